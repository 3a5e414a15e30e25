"""Following one condition through time, at every sample of its signals."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.base.units import to_ns
from memory_layer.ring.segment import NEVER
from memory_layer.signals.conditions import Condition, Values
from memory_layer.signals.feed import SignalFrame

_COLUMNS_SHOWN = 64

Turn = tuple[int, bool | None]
TrackerState = tuple[bool | None, int | None, bool]
"""Its truth, since when that has been so, and whether it has begun and not yet ended."""


@dataclass(frozen=True)
class Edge:
    """The moment at which a condition began or ended."""

    kind: Literal["began", "ended"]
    time: int  # when it had been true for its hold time, or false for the time to re-arm
    since: int  # when it turned so


class ConditionTracker:
    """One condition's state. It must end before it can begin again. Unknown does neither."""

    def __init__(self, condition: Condition, rearm: float = 0) -> None:
        self.condition = condition
        self.active = False
        self.problem: str | None = None
        self.turns: list[Turn] | None = None  # if a list, every change of truth is added to it
        self._waits = {True: to_ns(condition.hold), False: to_ns(rearm)}
        self.forget()

    def forget(self) -> None:
        """Start again in another epoch, or after a jump in this one."""
        self.truth: bool | None = None
        self.held_at = NEVER  # the last instant at which it had been true for its hold time
        self.unknown_at = NEVER  # the last instant at which it was unknown
        self.began_at: int | None = None
        self._since: int | None = None

    def state(self) -> TrackerState:
        return self.truth, self._since, self.active

    def restore(self, state: TrackerState) -> None:
        self.truth, self._since, self.active = state

    @property
    def holds(self) -> bool | None:
        return self.truth and self._since is not None and self.held_at >= self._since

    def feed(self, frame: SignalFrame) -> list[Edge]:
        names = self.condition.signals
        edges: list[Edge] = []
        if self._since is not None and (
            all(map(frame.is_still, names))
            or (self.truth is not None and self.condition.throughout(frame.bounds) == self.truth)
        ):
            self._stand_until(frame.end, edges)
            return edges
        instants = frame.instants(names)
        if self._since is None:
            instants = np.append(frame.start, instants)
        if len(instants):
            try:
                truth = self.condition.evaluate({name: frame.at(name, instants) for name in names})
                self.problem = None
            except ValueError:
                self.problem = (
                    f"the signals of `{self.condition}` have different numbers of elements"
                )
                truth = np.full(len(instants), np.nan)
            codes = np.fmin(truth, 2)  # unknown becomes 2
            for index in (0, *(np.flatnonzero(codes[1:] != codes[:-1]) + 1).tolist()):
                now = {0: False, 1: True}.get(int(codes[index]))
                time = int(instants[index])
                if now != self.truth or self._since is None:
                    self._stand_until(time - 1, edges)
                    self.truth, self._since = now, time
                    if self.turns is not None:
                        self.turns.append((time, now))
        self._stand_until(frame.end, edges)
        return edges

    def _stand_until(self, time: int, edges: list[Edge]) -> None:
        if self._since is None:
            return
        if self.truth is None:
            self.unknown_at = time
        elif (due := self._since + self._waits[self.truth]) <= time:
            self.held_at = time if self.truth else self.held_at
            if self.active != self.truth:
                self.active = self.truth
                self.began_at = due if self.truth else self.began_at
                edges.append(Edge("began" if self.truth else "ended", due, self._since))


def _extremes(row: Values, most: int) -> list[int]:
    """The places of the lowest and the highest values, in their own order."""
    order = np.argsort(row).tolist()  # with NaN at its end
    known = int((~np.isnan(row)).sum())
    if known <= most:
        return sorted(order[:most])
    return sorted(order[: most // 2] + order[known - most // 2 : known])


def values_at(frame: SignalFrame, names: Any, time: int, most: int = _COLUMNS_SHOWN) -> Json:
    """Signals' values for an event: a number, or numbers by name. JSON's null stands for NaN.

    Of a signal with over `most` columns, it has the lowest and the highest.
    """
    found: Json = {}
    for name in names:
        row, labels = frame.at(name, np.array([time]))[0], frame.samples[name].labels
        if len(row) > most:
            kept = _extremes(row, most)
            row, labels = row[kept], tuple(labels[place] for place in kept)
        plain = [round(value, 6) if math.isfinite(value) else None for value in row.tolist()]
        found[name] = plain[0] if labels == ("",) else dict(zip(labels, plain, strict=False))
    return found
