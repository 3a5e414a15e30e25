"""A case's signals, one column at a time, each joint beside what it was told to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from memory_layer.base.errors import MemoryLayerError, SignalError, choices
from memory_layer.cases.channels import GROUPS, MOST_FIELDS, Channel, obvious_fields
from memory_layer.cases.recording import Recording
from memory_layer.signals.cdr_walk import MAX_COLUMNS
from memory_layer.signals.conditions import Values
from memory_layer.signals.derive import Samples

_MOST_NUMBERED = 256  # columns of an array that has no names, and that no signal asks for


@dataclass(frozen=True, eq=False)
class SignalTrace:
    """One column of a signal over a case's window."""

    signal: str
    column: str
    channel: Channel
    times: Values  # seconds after the trigger
    values: Values
    command: "SignalTrace | None" = None

    @property
    def name(self) -> str:
        return f"{self.signal}[{self.column}]" if self.column else self.signal

    @property
    def group(self) -> str:
        return GROUPS.get(self.channel.quantity, "other")

    @property
    def joint(self) -> str:
        return self.column or next(iter(self.channel.signal.joint), "")

    def between(self, start: float, end: float) -> Values:
        found = self.values[self.times.searchsorted(start) : self.times.searchsorted(end, "right")]
        return found[np.isfinite(found)]

    def finite(self) -> "SignalTrace":
        known = np.isfinite(self.values)
        return replace(self, times=self.times[known], values=self.values[known])

    def since(self, start: float) -> "SignalTrace":
        """Without its earlier samples, unless it has no others."""
        first = int(self.times.searchsorted(start))
        if not first or not np.isfinite(self.values[first:]).any():
            return self
        return replace(self, times=self.times[first:], values=self.values[first:])

    def held_at(self, times: Values) -> Values:
        """Each sample stands until the next, unless that comes after a gap."""
        rows = self.times.searchsorted(times, "right") - 1
        known = (rows >= 0) & (times - self.times[rows] <= longest_step(self.times))
        return np.where(known, self.values[rows], np.nan)


def longest_step(times: Values) -> float:
    """Between two samples, beyond which there is a gap."""
    if len(times) < 3:
        return float("inf")
    return max(0.25, 5 * float(np.median(np.diff(times[:2000]))))


def rows_at(samples: Values, times: Values) -> NDArray[np.intp]:
    """The samples that stand at some times: the first before it, and the last through a gap."""
    return np.maximum(samples.searchsorted(times, "right") - 1, 0)


def gaps_in(times: Values, start: float, end: float) -> list[tuple[float, float]]:
    """The stretches from `start` to `end` that have no sample."""
    edges = np.concatenate(([start], times[(times > start) & (times < end)], [end]))
    found = np.flatnonzero(np.diff(edges) > longest_step(times))
    return [(float(edges[row]), float(edges[row + 1])) for row in found]


def _most_columns(channel: Channel, samples: Samples) -> int:
    is_numbered = samples.labels[0].partition(".")[0].isdigit() if samples.labels else False
    return _MOST_NUMBERED if is_numbered and not channel.configured else MAX_COLUMNS


def left_out(recording: Recording) -> Iterator[str]:
    """Warnings about the numbers in a case that its traces lack."""
    frame, channels = recording.frame, recording.channels
    for name, (topic, _) in recording.bag.tracks.items():
        try:
            if len(obvious_fields(topic)) == MOST_FIELDS:
                yield f"{name}: only the first {MOST_FIELDS} fields are shown"
        except SignalError as error:
            yield f"{name} is not shown: {error}"
    yield from recording.unreadable
    for name, channel in channels.items():
        width, most = len(frame.samples[name].labels), _most_columns(channel, frame.samples[name])
        if width == MAX_COLUMNS == most:
            yield f"{name}: only the first {most} columns are shown, which is the limit"
        elif width > most:
            yield f"{name}: only the first {most} columns are shown; make it a signal to get all"


def traces_of(recording: Recording, *, unused: bool = False) -> list[SignalTrace]:
    """Motor slots that are numbered and always zero are left out, unless `unused` is given."""
    found = []
    for name, channel in recording.channels.items():
        samples = recording.frame.samples[name]
        if channel.quantity == "age" or not len(samples):
            continue
        samples = samples[int(samples.times.searchsorted(recording.bag.start - 1000)) :]
        times = recording.seconds(samples.times)
        columns = samples.values[:, : _most_columns(channel, samples)].T
        for label, values in zip(samples.labels, columns, strict=False):
            of_a_motor = channel.quantity in ("position", "velocity", "effort")
            of_a_motor |= (channel.signal.field or "").startswith("motor_state.")
            unused_motor = of_a_motor and label.isdigit() and not values.any()
            if np.isfinite(values).any() and not (
                unused_motor and not channel.configured and not unused
            ):
                found.append(SignalTrace(name, label, channel, times, values))
    commands = {
        (trace.channel.quantity, trace.joint): trace
        for trace in reversed(found)
        if trace.channel.is_command and trace.group == "joint"
    }
    return [
        trace
        if trace.channel.is_command
        else replace(trace, command=commands.get((trace.channel.quantity, trace.joint)))
        for trace in found
    ]


def traces_fitting(traces: Sequence[SignalTrace], patterns: Sequence[str]) -> list[SignalTrace]:
    """By a column's name, a topic, or a pattern for signals. With none, all of them."""

    def fits(trace: SignalTrace, pattern: str) -> bool:
        return pattern in (trace.name, trace.channel.topic) or fnmatchcase(trace.signal, pattern)

    for pattern in patterns:
        if not any(fits(trace, pattern) for trace in traces):
            raise MemoryLayerError(
                f"unknown signal {pattern!r}; {choices(pattern, {t.signal for t in traces})}"
            )
    return [trace for trace in traces if not patterns or any(fits(trace, p) for p in patterns)]
