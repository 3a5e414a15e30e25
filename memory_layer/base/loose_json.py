"""Reading text that is nearly JSON: a comma too many, other quotes or none, or a missing end."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

_DEEPEST = 30
_DOUBLE, _SINGLE = '"\u201c\u201d', "'\u2018\u2019"
_TOKEN = re.compile(
    r'"(?P<text>(?:[^"\\]|\\.)*)"?'
    rf"|[{_DOUBLE}](?P<typeset>[^{_DOUBLE}]*)[{_DOUBLE}]?"
    rf"|[{_SINGLE}](?P<single>(?:[^{_SINGLE}\\]|\\.)*)[{_SINGLE}]?"
    r"|(?P<mark>[\[\]{}:=,])"
    r'|(?P<bare>[^\s\[\]{}:=,"]+)',
    re.DOTALL,
)
_WORDS = {"True": True, "False": False, "None": None}


@dataclass(frozen=True)
class Scalar:
    """A value with the keys and indices that lead to it, and its place, inside any quotes."""

    path: tuple[str | int, ...]
    value: Any
    start: int
    end: int


def _value_of(token: re.Match[str]) -> Any:
    kind = token.lastgroup or ""
    with contextlib.suppress(ValueError):
        if kind == "text":
            return from_json(f'"{token[kind]}"')
        if kind == "bare":
            return _WORDS[token[kind]] if token[kind] in _WORDS else from_json(token[kind])
    return token[kind]


def scalars_in(text: str) -> Iterator[Scalar]:
    """The outermost braces may be left out. What follows no key is passed over."""
    tokens = list(_TOKEN.finditer(text))
    path: list[str | int | None] = [None]  # at each depth, the next value's key or index
    has_braces = False
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        mark, place = token["mark"], path[-1]
        if mark == "{" and path == [None] and not has_braces:
            has_braces = True
        elif mark in ("{", "["):
            path.append(None if mark == "{" else 0)
        elif mark in ("}", "]") and len(path) > 1:
            path.pop()
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif mark:
            continue
        elif following and following["mark"] in (":", "=") and place is None:
            path[-1] = str(_value_of(token))
        elif place is not None:
            known = tuple(each for each in path[: _DEEPEST + 1] if each is not None)
            yield Scalar(known, _value_of(token), *token.span(token.lastgroup or 0))
            path[-1] = place + 1 if isinstance(place, int) else None


def read_object(text: str) -> dict[str, Any]:
    """Of a key that is given twice, the first value counts."""
    root: dict[Any, Any] = {}
    for scalar in scalars_in(text):
        parent: Any = root
        for key in scalar.path[:-1]:
            parent = parent.setdefault(key, {}) if isinstance(parent, dict) else None
        if isinstance(parent, dict) and len(scalar.path) <= _DEEPEST:
            parent.setdefault(scalar.path[-1], scalar.value)
    return {str(key): _with_lists(value) for key, value in root.items()}


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, int) for key in value):
        return list(map(_with_lists, value.values()))
    return {str(key): _with_lists(item) for key, item in value.items()}


def unwrapped(text: str) -> str:
    """JSON that has been encoded twice, as it was after the first time."""
    if text.lstrip().startswith('"{'):
        return str(_value_of(next(_TOKEN.finditer(text))))
    return text
