"""Text for people to read: short, and with no control codes for a terminal."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """One line, with control characters spelt out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def count_tokens(text: str) -> int:
    """An estimate on the high side of what usual tokenizers give."""
    return sum(1 if piece.isascii() else 2 for piece in re.findall(r"[A-Za-z]{1,4}|\d\d?|\S", text))


def in_brief(values: Mapping[str, Any]) -> str:
    def brief(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3g}"
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return shorten(
        " ".join(f"{k}={brief(v)}" for k, v in values.items() if v not in (None, {}, [])), 100
    )


def counted(count: int, noun: str) -> str:
    """`1 case`, or `2 cases`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some_of(names: Sequence[str], most: int = 4) -> str:
    """The first few, and how many more there are."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def joined(*parts: object, by: str = "/") -> str:
    return by.join(str(part) for part in parts if part)
