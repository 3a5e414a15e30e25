"""What differs between two cases. Times are seconds after the first one's trigger.

Two cases that begin alike are compared sample by sample. Separate runs never match like that: their
steps are out of phase, and their goals differ. They diverge where a relation breaks in only one of
them, or where a signal differs by more than it varied at first.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Literal

import numpy as np

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json, flatten
from memory_layer.base.text import some_of
from memory_layer.cases.differences import FlatProvenance, differences, flat_provenance
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, left_out, traces_of
from memory_layer.diagnosis.case_check import CaseCheck
from memory_layer.rerun.event_comparison import EventDifference, event_differences, timed_events
from memory_layer.rerun.signal_comparison import SLACK, SignalDifference, SignalPair
from memory_layer.rerun.task_run import LATENCY

_JUDGED = ("signals", "detectors", "triggers", "takeovers")
_OF_THE_HOST = ("tasks", "data_dir", "file", "robot_id", "version", "namespace")
_OPENING = 1.0  # seconds in which two cases show whether they begin alike
_SEPARATE_SHARE, _SEPARATE_COUNT = 0.25, 3  # of the moving signals that then differ
_TOGETHER = 0.02  # seconds within which the order of two signals' samples says nothing


@dataclass(frozen=True)
class Divergence:
    """Where two cases first differ."""

    time: float
    kind: Literal["signal", "event"]
    text: str


@dataclass(frozen=True)
class Fault:
    """The relation that is blamed in one of two separate runs, and not in the other."""

    side: str
    check: CaseCheck
    shift: float  # from that case's time to A's
    time: float
    text: str


Found = Fault | SignalDifference | EventDifference


def _settings(recording: Recording, other: Recording) -> FlatProvenance:
    case = recording.manifest
    configuration = case.provenance.configuration
    judged = {key: configuration.get(key) for key in _JUDGED}
    tables = {table["task"]: table for table in configuration.get("tasks", [])}
    own = {
        "configuration": dict(flatten(judged, lists=True)),
        "table": dict(flatten(tables, lists=True)),
    }
    own["rerun"] = {"command": case.rerun and case.rerun.command}
    places = {
        (each.manifest.trigger.task, each.manifest.trigger.phase) for each in (recording, other)
    }
    attempt = recording.own_attempt if len(places) == 1 else None  # with its inputs
    return flat_provenance(case.provenance, attempt) | own


def _fits(pattern: str, trace: SignalTrace) -> bool:
    return pattern == trace.name or fnmatchcase(trace.signal, pattern)


def _span(recording: Recording, shift: float) -> tuple[float, float]:
    first, last = recording.seconds(recording.first_time), recording.seconds(recording.bag.end)
    return first + shift, last + shift


class Comparison:
    """Two cases, lined up by their triggers. A rerun is lined up with its first case."""

    def __init__(
        self, a: Recording, b: Recording, tolerances: Mapping[str, float] | None = None
    ) -> None:
        self.a, self.b = a, b
        self._tolerances = tolerances or {}
        self._traces = [{trace.name: trace for trace in traces_of(each)} for each in (a, b)]
        self._check_tolerances()
        self._is_of_a_rerun = self._line_up_reruns()
        if not self._is_of_a_rerun:
            self._line_up_others()
        timed = timed_events(a, 0), timed_events(b, self.shift)
        events = sorted(event_differences(*timed, self.start, self.end), key=lambda e: e.time)
        self.events = [each for each in events if not self._is_undecided(each)]
        self._undecided = [each for each in events if self._is_undecided(each)]
        self.signals = self._signals()

    def _check_tolerances(self) -> None:
        every = [trace for traces in self._traces for trace in traces.values()]
        for pattern in self._tolerances:
            if not any(_fits(pattern, trace) for trace in every):
                raise MemoryLayerError(
                    f"unknown signal {pattern!r}; {choices(pattern, {t.signal for t in every})}"
                )

    def _line_up(self, shift: float, margin: float = 0) -> None:
        self.shift = shift
        starts, ends = zip(_span(self.a, 0), _span(self.b, shift), strict=True)
        self.start, self.end = max(starts), min(ends)
        self.pairs: dict[str, SignalPair] = {}
        for name in sorted(self._traces[0].keys() & self._traces[1].keys()):
            a, b = (traces[name] for traces in self._traces)
            given = [value for pattern, value in self._tolerances.items() if _fits(pattern, a)]
            span = self.start + margin, self.end - margin
            shifted = replace(b, times=b.times + shift)
            self.pairs[name] = SignalPair(a, shifted, *span, given[-1] if given else None)
        self.are_separate_runs = not margin and self._begin_apart()

    def _line_up_reruns(self) -> bool:
        a, b = self.a.manifest, self.b.manifest
        anchors = {case.rerun.time if case.rerun else case.time for case in (a, b)}
        is_of_a_rerun = len(anchors) == 1 and bool(a.rerun or b.rerun)
        if is_of_a_rerun:  # its nodes take a moment to answer
            self._line_up(b.time - a.time, margin=LATENCY - SLACK)
        return is_of_a_rerun

    def _line_up_others(self) -> None:
        """A repeatable simulation may run alike up to a point, and then fail at another time."""
        self._line_up(0)
        shift = self.b.manifest.time - self.a.manifest.time
        start, end = _span(self.b, shift)
        if self.are_separate_runs and shift and start < self.end and end > self.start:
            self._line_up(shift)
            if self.are_separate_runs or not any(p.difference() for p in self.pairs.values()):
                self._line_up(0)

    def _begin_apart(self) -> bool:
        until = self.start + min(_OPENING, (self.end - self.start) / 4)
        moving = [pair for pair in self.pairs.values() if pair.varies_until(until)]
        errors = [pair.errors(SLACK, until) for pair in moving]
        if not any(error[times < self.start + LATENCY].any() for times, error in errors):
            return False
        sizes = (error.max(initial=0) for _, error in errors)
        differing = sum(size > pair.tolerance for size, pair in zip(sizes, moving, strict=True))
        return bool(differing >= max(_SEPARATE_COUNT, _SEPARATE_SHARE * len(moving)))

    def _is_undecided(self, found: EventDifference) -> bool:
        """Its partner may have come just after the end."""
        return None in (found.a, found.b) and found.time >= max(self.end - LATENCY, 1e-3)

    @property
    def usual_until(self) -> float:
        """The end of the part that shows how much separate runs differ anyway."""
        return (self.start + min(0, self.shift, self.end)) / 2

    def _one_sided_signals(self) -> Iterator[SignalDifference]:
        for side, (own, rest) in enumerate(((self.a, self.b), (self.b, self.a))):
            topics = own.bag.tracks.keys() - rest.bag.tracks.keys()
            firsts = {name: own.seconds(int(own.bag.tracks[name][1].times[0])) for name in topics}
            for name, trace in self._traces[side].items():
                if name not in self.pairs and trace.channel.topic not in topics:
                    firsts[name] = float(trace.finite().times[0])
            for name, first in sorted(firsts.items()):
                time = min(max(self.start, first + side * self.shift), self.end)
                what, at_once = f"is only in {'AB'[side]}", time < self.start + _OPENING
                yield SignalDifference(name=name, time=time, what=what, from_the_start=at_once)

    def _signals(self) -> list[SignalDifference]:
        """The earliest first; and of those that begin together, the one that differs most."""
        found = list(self._one_sided_signals())
        for pair in self.pairs.values():
            if self.are_separate_runs:
                found += filter(None, [pair.difference_in_separate_runs(self.usual_until)])
            else:
                found += filter(None, [pair.difference()])
        begun = [each for each in found if self._can_be_first(each)]
        first = min((each.time for each in begun), default=0)

        def place(each: SignalDifference) -> tuple[bool, float, float]:
            time = max(each.time, first + _TOGETHER)
            return not self._can_be_first(each), time, -each.suddenness

        return sorted(found, key=place)

    def _can_be_first(self, found: SignalDifference) -> bool:
        """A rerun begins where its first case does. Other cases differed before they began."""
        return self._is_of_a_rerun or not found.from_the_start

    @functools.cached_property
    def faults(self) -> list[Fault]:
        """The earliest first."""
        if not self.are_separate_runs:
            return []
        found, causes = [], set()
        for side, recording, shift in (("A", self.a, 0.0), ("B", self.b, self.shift)):
            check = CaseCheck(recording)
            if check.blame and not (cause := check.blame.cause).from_the_start:
                text = f"in {side}, {cause.text}"
                found.append(Fault(side, check, shift, cause.onset + shift, text))
                causes.add((cause.relation.id, cause.name))
        if found[1:] and len(causes) == 1 and abs(found[0].time - found[1].time) <= LATENCY:
            return []
        return sorted(found, key=lambda fault: fault.time)

    @functools.cached_property
    def first(self) -> Found | None:
        """What differs first. What has always differed counts only if nothing else does."""
        events = [each for each in self.events if each.is_of_one_side or not self.are_separate_runs]
        signals = [each for each in self.signals[:1] if self._can_be_first(each)]
        if self.faults:  # a signal that strays long before any relation breaks does so by chance
            signals = []
        begun: list[Found] = [*self.faults, *signals, *events]
        others: list[Found] = [*self.signals[:1], *self.events]
        return min(begun or others, key=attrgetter("time"), default=None)

    def _phases(self, side: Recording) -> list[str]:
        shift = self.shift if side is self.b else 0
        found = []
        for each in side.every_attempt:
            end = np.inf if each.end is None else each.end + shift
            if each.start + shift <= self.end and end >= self.start:
                found.append(f"{each.phase}: {each.outcome if end <= self.end else 'under way'}")
        return found

    def summary(self) -> Json:
        first = None
        if self.first is not None:
            is_an_event = isinstance(self.first, EventDifference)
            first = Divergence(
                self.first.time, "event" if is_an_event else "signal", self.first.text
            )
        sides = {"a": self.a, "b": self.b}
        settings = _settings(self.a, self.b), _settings(self.b, self.a)
        return {
            **{key: side.manifest.case_id for key, side in sides.items()},
            "same": first is None,
            "first_divergence": first,
            "phases": {key: self._phases(side) for key, side in sides.items()},
            "events": self.events,
            "signals": self.signals,
            "signals_compared": len(self.pairs),
            "settings": differences(*settings),
            "notes": [*self._method_notes(), *self._side_notes(), *self._settings_notes(*settings)],
        }

    def _method_notes(self) -> Iterator[str]:
        if self.are_separate_runs:
            yield (
                "these are separate runs, whose samples differ from the start: a signal is listed "
                f"only if it differs by more than it varied before {self.usual_until:+.1f} s"
            )
            if not all(each.is_of_one_side for each in self.events):
                yield (
                    "an event that both cases have, at any time, does not count as the first "
                    "divergence"
                )
            headings = {pair.a.signal for pair in self.pairs.values() if pair.is_of_heading}
            if headings:
                names = some_of(sorted(headings))
                yield f"not compared, because they always differ between separate runs: {names}"
        if isinstance(self.first, Fault):
            yield "the first divergence is where a relation broke: signals may differ by chance"
        if self.shift and not self._is_of_a_rerun:
            yield (
                "the cases start alike by their clocks, so they are aligned by clock time: B's "
                f"trigger is at {self.shift:+.2f} s"
            )
        for fault in self.faults:
            if fault is not self.first:
                yield f"at {fault.time:+.2f} s {fault.text}"
        for each in self._undecided:
            yield f"too near the end to be judged, at {each.time:+.2f} s: {each.text}"

    def _side_notes(self) -> Iterator[str]:
        for name, side, shift in (("A", self.a, 0.0), ("B", self.b, self.shift)):
            start, end = _span(side, shift)
            if start < self.start - LATENCY or end > self.end + LATENCY:
                yield (
                    f"{name} runs from {start:+.1f} s to {end:+.1f} s, and only the part that both "
                    f"have is compared: {self.start:+.1f} s to {self.end:+.1f} s"
                )
            rerun = side.manifest.rerun
            if rerun and rerun.command and side.manifest.task:
                yield (
                    f"{name}: skills' results were only replayed, "
                    "so its phases may not fit its signals"
                )
            yield from (f"{name}: {problem}" for problem in (*side.problems, *left_out(side)))
            for stop in rerun.stops if rerun else ():
                yield f"{name} stops at {stop.time:+.2f} s: {stop.reason}"

    def _settings_notes(self, ours: FlatProvenance, theirs: FlatProvenance) -> Iterator[str]:
        for name, own, other in (("A", ours, theirs), ("B", theirs, ours)):
            if kinds := [kind for kind, values in own.items() if values and kind not in other]:
                yield f"not compared, because only {name} has them: {some_of(kinds, 8)} values"
        a, b = (side.manifest.provenance.configuration for side in (self.a, self.b))
        others = [key for key in a if key not in (*_JUDGED, *_OF_THE_HOST) and a[key] != b.get(key)]
        if others:
            yield f"their configurations also differ in {some_of(others, 20)}"
