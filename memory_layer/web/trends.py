"""The console's charts of a figure from day to day. Places are percent of a chart's size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from memory_layer.stats.summary import GroupStats

MOST_DAYS = 90

_Figure = tuple[float | None, float | None, float | None]  # a value, and the ends of its range
_FIGURES: dict[str, Callable[[GroupStats], _Figure]] = {
    "success": lambda day: (day.success_rate, *day.success_interval),
    "takeovers": lambda day: (day.takeovers_per_hour, None, None),
    "mtbf": lambda day: (day.mean_time_between_failures, None, None),
    "cycle": lambda day: (day.cycle_time_median, day.cycle_time_median, day.cycle_time_p90),
}


@dataclass(frozen=True)
class TrendPoint:
    """One day. `y` is from the top."""

    day: str
    value: float
    x: float
    y: float
    y_range: tuple[float, float]


@dataclass(frozen=True)
class TrendChart:
    """One figure, on a scale from zero to `top`."""

    top: float
    points: list[TrendPoint]


def _round_top(highest: float) -> float:
    unit = 10.0 ** math.floor(math.log10(highest or 1))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * unit >= highest)


def _chart(days: Sequence[GroupStats], name: str) -> TrendChart:
    numbers = [date.fromisoformat(day.group or "").toordinal() for day in days]
    figures = list(map(_FIGURES[name], days))
    highest = max((high or value or 0 for value, _, high in figures), default=0)
    top, points = 1 if name == "success" else _round_top(highest), []
    for day, number, (value, low, high) in zip(days, numbers, figures, strict=True):
        if value is not None:
            x = 100 * (number - numbers[0] + 0.5) / (numbers[-1] - numbers[0] + 1)
            ends = (value, value if low is None else low, value if high is None else high)
            y, y_low, y_high = (round(100 - 100 * each / top, 2) for each in ends)
            points.append(TrendPoint(day.group or "", value, round(x, 2), y, (y_low, y_high)))
    return TrendChart(top, points)


def trend_charts(days: Sequence[GroupStats]) -> dict[str, TrendChart]:
    return {name: _chart(days, name) for name in _FIGURES}
