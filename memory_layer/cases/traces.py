"""A case's signals, one column at a time, each joint beside what it was told to do."""

from dataclasses import dataclass, replace

import numpy as np

from memory_layer.cases.channels import GROUPS, Channel
from memory_layer.cases.recording import Recording
from memory_layer.signals.conditions import Values

_MOST_COLUMNS = 64
UNITS = {"tilt": "rad", "spin": "rad/s", "acceleration": "m/s²", "force": "N", "torque": "N·m"}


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


def traces_of(recording: Recording, *, unused: bool = False) -> list[SignalTrace]:
    """Motor slots that are numbered and always zero are left out, unless `unused` is given."""
    found = []
    for name, channel in recording.channels.items():
        samples = recording.frame.samples[name]
        if channel.quantity == "age" or not len(samples):
            continue
        samples = samples[int(samples.times.searchsorted(recording.bag.start - 1000)) :]
        times = recording.seconds(samples.times)
        columns = samples.values[:, :_MOST_COLUMNS].T
        for label, values in zip(samples.labels, columns, strict=False):
            of_a_motor = channel.quantity in ("position", "velocity", "effort")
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
