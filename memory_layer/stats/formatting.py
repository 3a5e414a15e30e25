"""Statistics as the terminal and the console show them. A figure that is unknown is a dash."""

import math

_UNKNOWN = "-"


def percent(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{share:.1%}"


def rate_and_range(share: float | None, interval: tuple[float, float]) -> str:
    """The range is rounded outwards."""
    if share is None:
        return _UNKNOWN
    low, high = math.floor(interval[0] * 1000) / 10, math.ceil(interval[1] * 1000) / 10
    return f"{share:.1%} ({low:g}-{high:g})"


def number(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    return f"{value:.2g}" if 0 < value < 1 else f"{value:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return _UNKNOWN
    if seconds < 100:
        return f"{number(seconds)} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
