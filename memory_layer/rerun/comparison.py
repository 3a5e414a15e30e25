"""What differs between two cases. Times are seconds after the first one's trigger."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np
from pydantic import Field, computed_field

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json, Payload, flatten
from memory_layer.cases.channels import FLOORS
from memory_layer.cases.differences import FlatProvenance, differences, flat_provenance
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, traces_of
from memory_layer.rerun.task_run import LATENCY
from memory_layer.signals.conditions import Values
from memory_layer.timeline.events import DETECTOR, Event

_SLACK = 0.05  # seconds by which a signal may be early or late
_JUDGED = ("signals", "detectors", "triggers", "takeovers")


class EventDifference(Payload):
    """An event that only one side has, or that came at another time. `a` and `b` are its times."""

    time: float
    a: float | None
    b: float | None
    text: str


class SignalDifference(Payload):
    """A signal that differs from `time` on. With no `tolerance`, only one side has its topic."""

    name: str
    time: float
    worst: float | None = None
    tolerance: float | None = None
    what: str = Field(exclude=True)  # the rest of a sentence that begins with its name

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return f"{self.name} {self.what}"


@dataclass(frozen=True)
class Divergence:
    """Where two cases first differ."""

    time: float
    kind: Literal["signal", "event"]
    text: str


def _is_compared(event: Event) -> bool:
    is_own = event.source.startswith("memory/") and event.source != DETECTOR
    about_the_memory = is_own and event.type == "alarm" and event.origin not in ("task", "command")
    return event.type != "notice" and not about_the_memory


def _key(event: Event) -> tuple[str | None, ...]:
    """The phase of an event from outside depends on when the log got it, so it is left out."""
    where = (event.task, event.phase) if event.origin in ("command", "task") else ()
    return event.type, event.code, event.source, event.scope, *where


def _settings(recording: Recording) -> FlatProvenance:
    case = recording.manifest
    configuration = case.provenance.configuration
    judged = {key: configuration.get(key) for key in _JUDGED}
    tables = {table["task"]: table for table in configuration.get("tasks", [])}
    own = {
        "configuration": dict(flatten(judged, lists=True)),
        "table": dict(flatten(tables, lists=True)),
    }
    own["rerun"] = {"command": case.rerun and case.rerun.command}
    return flat_provenance(case.provenance) | own


def _beyond(one: SignalTrace, times: Values, other: SignalTrace, shift: float) -> Values:
    """How far each sample lies outside what the other trace did at about that time."""
    near = np.array([other.held_at(times + shift + lag) for lag in (-_SLACK, 0, _SLACK)])
    starts, ends = other.times.searchsorted([times + shift - _SLACK, times + shift + _SLACK])
    padded = np.append(other.values, np.nan)
    edges = np.column_stack((starts, ends)).ravel()
    low, high = (
        pick(pick.reduce(near), np.where(ends > starts, pick.reduceat(padded, edges)[::2], np.nan))
        for pick in (np.fmin, np.fmax)
    )
    own = one.values[one.times.searchsorted(times)]
    with np.errstate(invalid="ignore"):
        error: Values = np.nan_to_num(np.abs(own - np.clip(own, low, high)))
    return np.where(np.isfinite(own) & np.isnan(low), np.inf, error)


class Comparison:
    """Two cases, lined up by their triggers. A rerun is lined up with its first case."""

    def __init__(self, a: Recording, b: Recording, tolerances: Mapping[str, float]) -> None:
        self.a, self.b = a, b
        anchors = [
            case.rerun.time if case.rerun else case.time for case in (a.manifest, b.manifest)
        ]
        self.shift = b.manifest.time - a.manifest.time if anchors[0] == anchors[1] else 0.0
        self.start = max(a.seconds(a.bag.start), b.seconds(b.bag.start) + self.shift)
        self.end = min(a.seconds(a.bag.end), b.seconds(b.bag.end) + self.shift)
        self.traces = [{trace.name: trace for trace in traces_of(each)} for each in (a, b)]
        self._tolerances = tolerances
        every = [trace for traces in self.traces for trace in traces.values()]
        for pattern in tolerances:
            if not any(pattern == t.name or fnmatchcase(t.signal, pattern) for t in every):
                raise MemoryLayerError(
                    f"unknown signal {pattern!r}; {choices(pattern, {t.signal for t in every})}"
                )
        self.events = sorted(self._events(), key=lambda found: found.time)
        self.signals = sorted(self._signals(), key=lambda found: found.time)

    def _timed(self, side: Recording) -> list[tuple[float, Event]]:
        shift = self.shift if side is self.b else 0
        timed = ((side.when(event) + shift, event) for event in side.events if _is_compared(event))
        return [
            (time, event) for time, event in timed if self.start - 1e-6 <= time <= self.end + 1e-6
        ]

    def _events(self) -> Iterator[EventDifference]:
        groups: dict[tuple[str | None, ...], tuple[list[Any], list[Any]]] = {}
        for side, recording in enumerate((self.a, self.b)):
            for time, event in self._timed(recording):
                groups.setdefault(_key(event), ([], []))[side].append((time, event))
        for ours, theirs in groups.values():
            headline = (ours or theirs)[0][1].headline()
            for a, b in _pairs(
                sorted(time for time, _ in ours), sorted(time for time, _ in theirs)
            ):
                times = [time for time in (a, b) if time is not None]
                if len(times) == 2 and max(times) - min(times) > LATENCY:
                    text = f"{headline}: at {a:+.2f} s in A, and {b:+.2f} s in B"
                    yield EventDifference(time=min(times), a=a, b=b, text=text)
                elif len(times) == 1 and (times[0] < self.end - LATENCY or times[0] <= 1e-3):
                    event = next(
                        e for time, e in (theirs if a is None else ours) if time == times[0]
                    )
                    text = f"only in {'B' if a is None else 'A'}: {event.headline()}"
                    yield EventDifference(time=times[0], a=a, b=b, text=text)

    def tolerance(self, trace: SignalTrace) -> float:
        for pattern, value in reversed(list(self._tolerances.items())):
            if pattern == trace.name or fnmatchcase(trace.signal, pattern):
                return value
        spread = float(np.ptp(trace.between(-np.inf, np.inf)))
        return FLOORS.get(trace.channel.quantity, 0) / 10 or max(0.02 * spread, 1e-3)

    def _signals(self) -> Iterator[SignalDifference]:
        for side, (own, rest) in enumerate(((self.a, self.b), (self.b, self.a))):
            for name in own.bag.tracks.keys() - rest.bag.tracks.keys():
                time = max(
                    self.start,
                    own.seconds(int(own.bag.tracks[name][1].times[0])) + side * self.shift,
                )
                yield SignalDifference(name=name, time=time, what=f"is only in {'AB'[side]}")
        for name in sorted(self.traces[0].keys() & self.traces[1].keys()):
            a, b = self.traces[0][name], self.traces[1][name]
            if np.array_equal(a.values, b.values, equal_nan=True) and np.allclose(
                a.times, b.times + self.shift, atol=1e-3
            ):
                continue
            times, errors, tolerance = [], [], self.tolerance(a)
            for one, other, shift in ((a, b, 0.0), (b, a, self.shift)):
                inside = one.times[
                    (one.times + shift > self.start + LATENCY)
                    & (one.times + shift < self.end - LATENCY)
                ]
                if len(inside):
                    times += [inside + shift]
                    errors += [_beyond(one, inside, other, shift if one is b else -self.shift)]
            when = np.concatenate([[], *times])
            error = np.concatenate([[], *errors])
            if (error > tolerance).any():
                worst = float(error[np.isfinite(error)].max(initial=0))
                how = (
                    f"differs by up to {worst:.3g}, with a tolerance of {tolerance:.3g}"
                    if worst > tolerance
                    else "has samples in only one of them"
                )
                time = float(when[error > tolerance].min())
                yield SignalDifference(
                    name=name, time=time, worst=worst, tolerance=tolerance, what=how
                )

    def _phases(self, side: Recording) -> list[str]:
        shift = self.shift if side is self.b else 0
        found = []
        for each in side.attempts:
            end = np.inf if each.end is None else each.end + shift
            if each.start + shift <= self.end and end >= self.start:
                found.append(f"{each.phase}: {each.outcome if end <= self.end else 'under way'}")
        return found

    def summary(self) -> Json:
        found = [Divergence(each.time, "signal", each.text) for each in self.signals]
        found += [Divergence(each.time, "event", each.text) for each in self.events]
        first = min(found, key=lambda each: each.time, default=None)
        sides = {"a": self.a, "b": self.b}
        return {
            **{key: side.manifest.case_id for key, side in sides.items()},
            "same": first is None,
            "first_divergence": first,
            "phases": {key: self._phases(side) for key, side in sides.items()},
            "events": self.events,
            "signals": self.signals,
            "signals_compared": len(self.traces[0].keys() & self.traces[1].keys()),
            "settings": differences(_settings(self.a), _settings(self.b)),
            "notes": list(self._notes(sides)),
        }

    @staticmethod
    def _notes(sides: Mapping[str, Recording]) -> Iterator[str]:
        for key, side in sides.items():
            name, rerun = key.upper(), side.manifest.rerun
            if rerun and rerun.command and side.manifest.task:
                yield (
                    f"{name}: skills' results were only replayed, "
                    "so its phases may not fit its signals"
                )
            yield from (f"{name}: {problem}" for problem in side.problems)
            for stop in rerun.stops if rerun else ():
                yield f"{name} stops at {stop.time:+.2f} s: {stop.reason}"


def _pairs(
    ours: Sequence[float], theirs: Sequence[float]
) -> Iterator[tuple[float | None, float | None]]:
    """Those that agree first, then what is left in order. None stands for one with no partner."""
    left: tuple[list[float], list[float]] = ([], [])
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if abs(ours[i] - theirs[j]) <= LATENCY:
            i, j = i + 1, j + 1
        elif ours[i] < theirs[j]:
            left[0].append(ours[i])
            i += 1
        else:
            left[1].append(theirs[j])
            j += 1
    yield from itertools.zip_longest([*left[0], *ours[i:]], [*left[1], *theirs[j:]])
