"""The condition language of detectors and guards: `tilt > 0.8 and not on_gantry for 50ms`.

The text is parsed into a tree of NumPy operations; none of it is ever run as Python. A truth value
is 1, 0 or NaN for unknown. Every value is a table with a row for each instant and a column for
each element of a signal, and a condition is true when it is true in any column.
"""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from memory_layer.base.errors import choices
from memory_layer.base.settings import Settings, problems_at
from memory_layer.base.units import SECONDS, Duration, parse_duration
from memory_layer.signals import bounds

Values = NDArray[np.float64]
_Term = Callable[[Mapping[str, Values]], Values]

MAX_LENGTH = 1000
_MAX_DEPTH = 50
_HOLD = re.compile(r"(.*)\sfor\s(.*)", re.DOTALL)
_DURATION = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)\s*(us|ms|s|min)\b")
_CONSTANTS = {"true": 1.0, "false": 0.0, "none": 0.0, "left": 1.0, "right": 2.0, "both": 3.0}


def _known(result: Any, *inputs: Values) -> Values:
    return np.where(functools.reduce(np.logical_or, map(np.isnan, inputs)), np.nan, result)


def _truth(value: Values) -> Values:
    return np.sign(np.abs(value))


def _and(first: Values, second: Values) -> Values:
    return np.where((first == 0) | (second == 0), 0.0, _truth(first) * _truth(second))


def _not(value: Values) -> Values:
    return 1 - _truth(value)


def _or(first: Values, second: Values) -> Values:
    return _not(_and(_not(first), _not(second)))


def _across(pick: np.ufunc, pair: np.ufunc) -> Callable[..., Values]:
    """Within a signal, missing elements are passed over. A missing argument makes it unknown."""
    return lambda *values: functools.reduce(
        pair, (pick.reduce(value, axis=1, keepdims=True) for value in values)
    )


def _bit(value: Values, index: Values) -> Values:
    return np.floor(value / 2.0**index) % 2


def _comparison(test: np.ufunc) -> Callable[[Values, Values], Values]:
    return lambda first, second: _known(test(first, second), first, second)


_FUNCTIONS: dict[str, tuple[Callable[..., Values], int | None]] = {
    "abs": (np.abs, 1),
    "max": (_across(np.fmax, np.maximum), None),
    "min": (_across(np.fmin, np.minimum), None),
    "norm": (lambda value: np.sqrt((value * value).sum(axis=1, keepdims=True)), 1),
    "bit": (_bit, 2),
    "finite": (lambda value: _known(np.isfinite(value), value), 1),
}
_OPERATORS: dict[type[ast.AST], Callable[..., Values]] = {
    ast.And: _and,
    ast.Or: _or,
    ast.Not: _not,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
}
RESERVED = frozenset(_CONSTANTS)


@dataclass(frozen=True)
class Condition:
    """A parsed condition, with its hold time."""

    text: str
    hold: float  # seconds for which it must be true without a break
    signals: tuple[str, ...] = field(compare=False)
    _term: _Term = field(compare=False, repr=False)
    _bounds: bounds.Decide = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.text} for {self.hold:g}s" if self.hold else self.text

    def held_for(self, hold: float) -> "Condition":
        return replace(self, hold=max(hold, self.hold))

    def throughout(self, bounds_of: Callable[[str], bounds.Bounds | None]) -> bool | None:
        """Its truth, if that is the same for all values within each signal's bounds."""
        low, high = bounds.truth(self._bounds(bounds_of) or (0, 1))
        return bool(low) if low == high else None

    def evaluate(self, values: Mapping[str, Values]) -> Values:
        """A truth value for each row. Raises ValueError if two signals' widths don't match."""
        with np.errstate(all="ignore"):
            truth = _truth(self._term(values))
        result: Values = truth[:, 0] if truth.shape[1] == 1 else np.fmax.reduce(truth, axis=1)
        return result


def parse_condition(given: object) -> Condition:
    if isinstance(given, Condition):
        return given
    if not isinstance(given, str):
        raise ValueError("a condition is one line of text, such as `tilt > 0.8`")
    if len(given) > MAX_LENGTH:
        raise ValueError(f"the condition has {len(given)} characters; the limit is {MAX_LENGTH}")
    text, hold = " ".join(given.split()), 0.0
    if match := _HOLD.fullmatch(text):
        text, hold = match[1], parse_duration(match[2])
    plain = _DURATION.sub(lambda found: repr(float(found[1]) * SECONDS[found[2]]), text)
    try:
        if set(plain) & set("#'\"\\"):
            raise SyntaxError
        tree = ast.parse(plain, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        if text.count("(") > text.count(")"):
            raise ValueError(
                f"the condition {text!r} lacks a `)`: if it has a comma, quote it"
            ) from None
        raise ValueError(
            f"cannot read the condition {text!r}: use signals, numbers, + - * /, "
            "< <= > >= == !=, and, or, not"
        ) from None
    signals: list[str] = []
    term = _compile(tree, signals, _MAX_DEPTH)
    if not signals:
        raise ValueError(f"the condition {text!r} names no signal")
    return Condition(
        text, hold, tuple(dict.fromkeys(signals)), term, bounds.compile_bounds(tree, _CONSTANTS)
    )


def _compile(node: ast.expr, signals: list[str], depth: int) -> _Term:
    if not depth:
        raise ValueError(f"the condition is nested deeper than the limit of {_MAX_DEPTH}")

    def apply(function: Callable[..., Values], *operands: ast.expr) -> _Term:
        terms = [_compile(operand, signals, depth - 1) for operand in operands]
        return lambda values: function(*(term(values) for term in terms))

    match node:
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            constant = np.full((1, 1), float(number))
            return lambda _: constant
        case ast.Name(id=name) if name in _CONSTANTS:
            return _compile(ast.Constant(_CONSTANTS[name]), signals, depth)
        case ast.Name(id=name):
            signals.append(name)
            return lambda values: values[name]
        case ast.Subscript(value=inner, slice=ast.Constant(value=int() as index)) if index < 2**31:
            return apply(functools.partial(_column, index), inner)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.BoolOp(op=op, values=operands):
            return apply(lambda *parts: _join(_OPERATORS[type(op)], parts), *operands)
        case ast.Compare(left=left, ops=ops, comparators=rest) if set(map(type, ops)) <= set(
            _OPERATORS
        ):
            return apply(
                functools.partial(_chain, [_OPERATORS[type(op)] for op in ops]), left, *rest
            )
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _FUNCTIONS:
                raise ValueError(f"unknown function {name!r}; {choices(name, _FUNCTIONS)}")
            function, count = _FUNCTIONS[name]
            if len(arguments) != (count or max(1, len(arguments))):
                raise ValueError(f"{name} takes {count or 'at least 1'} argument(s)")
            return apply(function, *arguments)
    raise ValueError(f"a condition cannot contain `{ast.unparse(node)}`")


def _column(index: int, value: Values) -> Values:
    return value[:, index : index + 1] if index < value.shape[1] else value[:, :1] * np.nan


def _join(operator: Callable[..., Values], parts: tuple[Values, ...]) -> Values:
    """Column by column where the widths agree; otherwise each side stands for "any column"."""
    if len({part.shape[1] for part in parts} - {1}) > 1:
        parts = tuple(np.fmax.reduce(_truth(part), axis=1, keepdims=True) for part in parts)
    return functools.reduce(operator, parts)


def _chain(tests: list[Callable[..., Values]], *values: Values) -> Values:
    pairs = zip(tests, values, values[1:], strict=False)
    return functools.reduce(_and, (test(first, second) for test, first, second in pairs))


When = Annotated[Condition, PlainValidator(parse_condition), PlainSerializer(Condition.__str__)]


class TimedCondition(Settings):
    """A setting whose condition may have its hold time as a key of its own."""

    when: When
    hold: Duration = Field(0.0, alias="for")

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"when": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_hold(self) -> "TimedCondition":
        if self.hold and self.when.hold:
            raise problems_at(
                [(("for",), "the condition already has a `for`: give the duration only once")]
            )
        return self

    @functools.cached_property
    def condition(self) -> Condition:
        return self.when.held_for(self.hold)
