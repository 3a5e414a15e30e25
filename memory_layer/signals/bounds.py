"""Deciding a condition for a whole frame at once, from the least and greatest of each signal.

Nearly always a detector is far from its threshold, and this spares looking at each sample. Where
the bounds don't settle it, or the condition uses more than is known here, the answer is None.
"""

import ast
import math
from collections.abc import Callable, Mapping

Bounds = tuple[float, float]
Decide = Callable[[Callable[[str], Bounds | None]], Bounds | None]
_FALSE, _TRUE, _EITHER = (0.0, 0.0), (1.0, 1.0), (0.0, 1.0)


def truth(bounds: Bounds) -> Bounds:
    low, high = bounds
    return _TRUE if low > 0 or high < 0 else _FALSE if low == high else _EITHER


def _less(first: Bounds, second: Bounds) -> Bounds:
    return float(first[1] < second[0]), float(first[0] < second[1])


def _not(bounds: Bounds) -> Bounds:
    low, high = truth(bounds)
    return 1 - high, 1 - low


def _least(*parts: Bounds) -> Bounds:
    return min(low for low, _ in parts), min(high for _, high in parts)


def _greatest(*parts: Bounds) -> Bounds:
    return max(low for low, _ in parts), max(high for _, high in parts)


def _finite(bounds: Bounds) -> Bounds:
    if math.isfinite(bounds[0]) and math.isfinite(bounds[1]):
        return _TRUE
    return _FALSE if bounds[0] == bounds[1] else _EITHER


_RULES: dict[object, Callable[..., Bounds]] = {
    ast.Lt: _less,
    ast.Gt: lambda first, second: _less(second, first),
    ast.GtE: lambda first, second: _not(_less(first, second)),
    ast.LtE: lambda first, second: _not(_less(second, first)),
    ast.Not: _not,
    ast.And: lambda *parts: _least(*map(truth, parts)),
    ast.Or: lambda *parts: _greatest(*map(truth, parts)),
    ast.USub: lambda bounds: (-bounds[1], -bounds[0]),
    "abs": lambda bounds: (max(bounds[0], -bounds[1], 0), max(-bounds[0], bounds[1])),
    "max": _greatest,
    "min": _least,
    "finite": _finite,
}


def compile_bounds(node: ast.expr, constants: Mapping[str, float]) -> Decide:
    """For a tree that has already been accepted as a condition."""
    key: object = None
    operands: list[ast.expr] = []
    match node:
        case ast.Constant(value=int() | float() as number):
            return lambda _: (number, number)
        case ast.Name(id=name) if name in constants:
            return lambda _: (constants[name], constants[name])
        case ast.Name(id=name):
            return lambda bounds_of: bounds_of(name)
        case ast.UnaryOp(op=op, operand=operand):
            key, operands = type(op), [operand]
        case ast.BoolOp(op=op, values=operands):
            key = type(op)
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            key, operands = type(op), [left, right]
        case ast.Call(func=ast.Name(id=key), args=operands):
            pass
    if key not in _RULES:
        return lambda _: None
    rule = _RULES[key]
    parts = [compile_bounds(operand, constants) for operand in operands]

    def decide(bounds_of: Callable[[str], Bounds | None]) -> Bounds | None:
        found = [part(bounds_of) for part in parts]
        return None if None in found else rule(*found)

    return decide
