"""Points in time, as people type and read them."""

import contextlib
import re
import time
from datetime import date, datetime, timedelta

from memory_layer.base.units import parse_duration

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WORDS = {"second": "s", "minute": "min", "hour": "h", "day": "d"}


def parse_time(text: str, now: float, *, end: bool = False) -> float:
    """Wall seconds from `2h`, `yesterday` or ISO 8601. With `end`, a whole day gives its end."""
    given = text.strip().lower()
    with contextlib.suppress(ValueError, OverflowError):
        if given in _DAYS_AGO or re.fullmatch(r"\d{4}-\d\d-\d\d", given):
            ago = _DAYS_AGO.get(given)
            today = date.fromtimestamp(now)
            day = date.fromisoformat(given) if ago is None else today - timedelta(ago)
            return datetime.combine(day + timedelta(int(end)), datetime.min.time()).timestamp()
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", given):
            given = f"{date.fromtimestamp(now)} {given.zfill(5 if given.count(':') == 1 else 8)}"
        if re.match(r"\d{4}-", given):
            return datetime.fromisoformat(given.upper().replace("Z", "+00:00")).timestamp()
        if re.fullmatch(r"\d{9,10}(\.\d+)?", given):
            return float(given)
        if found := re.fullmatch(r"([\d.]+) *([a-z]+?)s?( ago)?", given):
            if found[2] in ("w", "week"):
                return now - 7 * parse_duration(f"{found[1]}d")
            return now - parse_duration(found[1] + _WORDS.get(found[2], found[2]))
    raise ValueError(f"{text!r} is not a time such as 2h, 3d, yesterday, 14:30 or 2026-12-24T14:30")


def local_time(wall_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(wall_time))
