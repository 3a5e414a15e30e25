"""Durations and sizes as people type them."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator

NS = 1_000_000_000
LATEST = 9e9  # seconds: no later time fits in 64 bits of nanoseconds
SECONDS = {"": 1, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1}
SECONDS |= {"m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*")
_LONGEST = 100 * 365 * 86400  # keeps nanoseconds inside 64 bits


def _quantity(value: object, units: dict[str, float] | dict[str, int], expected: str) -> float:
    match = _QUANTITY.fullmatch(str(value).lower())
    if not match or match[2] not in units:
        raise ValueError(f"{value!r} is not {expected}")
    number = float(match[1]) * units[match[2]]
    if number < 0 or not math.isfinite(number):
        raise ValueError(f"{value!r} is {'negative' if number < 0 else 'too large'}")
    return number


def parse_duration(value: object) -> float:
    """Seconds from `500ms`, `0.5 s`, `2min` or a bare number."""
    seconds = _quantity(value, SECONDS, "a duration such as 500ms, 20s or 2min")
    if seconds > _LONGEST:
        raise ValueError(f"{value!r} is too large")
    return round(seconds, 9)


def parse_size(value: object) -> int:
    """Bytes from `64MB`, `1 GiB` or a bare number."""
    return int(_quantity(value, _BYTES, "a size such as 128MB or 2GB"))


def to_ns(seconds: float) -> int:
    return round(seconds * NS)


def format_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} B"


Duration = Annotated[float, BeforeValidator(parse_duration)]
Size = Annotated[int, BeforeValidator(parse_size)]
