"""What left its usual range before a trigger, when, and by how much.

The first half of the lead-up stands for "usual". A joint with a command is judged by how well it
follows it, since going somewhere new on command is no fault.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.cases.channels import FLOORS
from memory_layer.cases.manifest import GapReason
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, longest_step
from memory_layer.ring.streams import EVENT_KINDS
from memory_layer.ring.topic import Topic
from memory_layer.signals.conditions import Values

_TRACKING_FLOOR, _JUMP_FLOOR, _ANY_FLOOR = 0.08, 0.15, 0.02
_LAGS = (0, 0.05, 0.1)  # seconds by which a sound joint may trail its command
_FEWEST_USUAL = 5
_LEADS_UP = 1.0  # a deviation that ended longer than this before the trigger is not its cause
LATE = 0.05  # seconds after the trigger that still count as its lead-up
_LONG_AGO = 5.0  # seconds for which a robot ran on without a topic, and so did not need it
_AT_REST = 0.02
_OUTSIDE = "went outside its usual {low} to {high}, reaching {peak}"


@dataclass(frozen=True)
class SignalChange:
    """A change in a signal. `kind` is silence, invalid, jump, tracking, or the trace's group."""

    kind: str
    name: str
    time: float  # when it began
    score: float  # its peak beyond the usual range, in widths of that range
    what: str  # the rest of a sentence that begins with its name
    trace: SignalTrace | None = None
    length: float = 0.0  # of a silence, in seconds
    peak_time: float | None = None  # of the figure in `what`

    @property
    def text(self) -> str:
        return f"{self.name} {self.what}"


@dataclass(frozen=True)
class Deviation:
    """How far, and since when, one series was outside its usual range."""

    score: float = 0
    onset: float | None = None  # of the run that leads up to the trigger
    peak: float = 0
    usual: tuple[float, float] = (0, 0)
    peak_time: float | None = None


def usual_until(recording: Recording) -> float:
    firsts = [batch.times[0] for _, batch in recording.bag.tracks.values() if len(batch) > 1]
    first = max(min(firsts, default=recording.zero), recording.whole_bag.start)
    return float(recording.seconds(first)) / 2


def deviation(times: Values, values: Values, split: float, floor: float) -> Deviation:
    first, last = times.searchsorted([split, _LEADS_UP])
    usual = values[:first][np.isfinite(values[:first])]
    if len(usual) < _FEWEST_USUAL or first == last:
        return Deviation()
    low, high = float(usual.min()), float(usual.max())
    times, values = times[first:last], values[first:last]
    excess = np.nan_to_num(np.maximum(low - values, values - high), posinf=0) / max(
        high - low, floor
    )
    score = max(0.0, float(excess.max()))
    strong = np.flatnonzero((excess >= 1) & (times <= LATE))
    if not len(strong) or times[strong[-1]] < -_LEADS_UP:
        return Deviation(score)
    out = times[np.flatnonzero(excess[: strong[-1] + 1] > 0.25)]
    breaks = np.flatnonzero(np.diff(out) > max(0.3, longest_step(times) / 2))
    peak = strong[excess[strong].argmax()]
    onset = float(out[breaks[-1] + 1 if len(breaks) else 0])
    return Deviation(score, onset, float(values[peak]), (low, high), float(times[peak]))


def tracking_error(trace: SignalTrace, command: SignalTrace) -> Values:
    errors = np.array([trace.values - command.held_at(trace.times - lag) for lag in _LAGS])
    error: Values = np.clip(0, errors.min(axis=0), errors.max(axis=0))
    return error


def _figure(value: float) -> str:
    """A whole number keeps every digit, since it may be a code."""
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{value:.3g}"


def _judge(
    trace: SignalTrace, split: float, commanded: set[str]
) -> tuple[float, SignalChange | None]:
    """How deviant a trace is, and its change if that says anything about the cause."""
    channel, times, values, kind = trace.channel, trace.times, trace.values, trace.group
    what = _OUTSIDE
    informative = channel.quantity not in ("pose", "orientation")
    floor = FLOORS.get(channel.quantity) or max(
        _ANY_FLOOR, 0.1 * float(np.ptp(trace.between(-np.inf, np.inf)))
    )
    if channel.quantity == "position" and channel.is_command:
        kind, what, floor = "jump", "jumped by {peak} in one step", _JUMP_FLOOR
        times, values = times[1:], np.diff(values)
    elif channel.quantity == "position" and trace.command:
        kind = "tracking"
        what = "differed from its command, by up to {size}"
        floor = _TRACKING_FLOOR
        values = tracking_error(trace, trace.command)
    elif channel.is_command or (
        channel.quantity in ("velocity", "effort") and trace.joint in commanded
    ):
        informative = False
    elif kind == "other" and not channel.configured:  # what it means is unknown: only leaps count
        informative = (
            informative and np.abs(np.diff(trace.between(split, LATE))).max(initial=0) > 3 * floor
        )
    found = deviation(times, values, split, floor)
    if found.onset is None or not informative:
        return found.score / 4, None
    low, high = found.usual
    if what == _OUTSIDE and low == high:
        what = "changed from {low} to {peak}"
    figures = {"peak": found.peak, "size": abs(found.peak), "low": low, "high": high}
    text = what.format(**{key: _figure(value) for key, value in figures.items()})
    change = SignalChange(
        kind, trace.name, found.onset, found.score, text, trace, peak_time=found.peak_time
    )
    return found.score, change


def _invalid(trace: SignalTrace, split: float) -> SignalChange | None:
    if trace.channel.comes_and_goes:
        return None
    bad = np.flatnonzero(~np.isfinite(trace.values))
    times = trace.times[bad][trace.times[bad] <= LATE]
    if len(times) and times[0] > split and times[-1] > -_LEADS_UP:
        text = f"turned NaN or infinite, in {len(times)} samples before the trigger"
        return SignalChange("invalid", trace.name, float(times[0]), 50, text, trace)
    return None


def _had_finished(topic: Topic, last: float, traces: Sequence[SignalTrace]) -> bool:
    """Whether it stopped with no harm: long before, or as a command that had come to rest."""
    if last < -_LONG_AGO:
        return True
    own = [trace for trace in traces if trace.channel.topic == topic.name]
    if topic.role != "command" and not any(trace.channel.is_command for trace in own):
        return False
    for trace in own:
        final = trace.values[-max(2, len(trace.between(last - 0.1, np.inf))) :]
        is_a_position = trace.channel.quantity == "position"
        left = np.ptp(final) if is_a_position else abs(final[-1])
        is_motion = is_a_position or trace.channel.quantity == "velocity" or "Twist" in topic.kind
        if is_motion and left > _AT_REST:
            return False
    return True


def _is_occasional(topic: Topic) -> bool:
    """Whether it speaks only when it has something to say, as a log or an action does."""
    return topic.kind in EVENT_KINDS or "/_action/" in topic.name


def _silences(
    recording: Recording, traces: Sequence[SignalTrace], watched: Collection[str]
) -> Iterator[SignalChange]:
    """A regular topic's pause, much longer than any before it, while the recorder was listening."""
    case, bag = recording.manifest, recording.bag
    watched_stops = [  # a topic that stopped with one that set off the trigger had not finished
        recording.seconds(batch.times[-1])
        for name, (_, batch) in bag.tracks.items()
        if name in watched
    ]
    for name, (topic, batch) in bag.tracks.items():
        if name not in watched and _is_occasional(topic):
            continue
        times = recording.seconds(np.append(batch.times, bag.end))
        steps = np.diff(times)
        own = (gap for t in case.topics if t.name == name for gap in t.gaps)
        ours = [*case.gaps, *(gap for gap in own if gap.reason is not GapReason.ESTIMATED)]
        for index in np.flatnonzero(steps > longest_step(times)).tolist():
            start, end = times[index : index + 2]
            leads_up = index >= _FEWEST_USUAL and start < 0 and end > -_LEADS_UP
            usual = steps[:index].max(initial=0)
            was_overdue = start + usual < 0  # or else its silence began after the trigger
            is_unusual = leads_up and was_overdue and steps[index] > 3 * usual
            in_gap = any(
                g.start - case.time < min(end, 0) and g.end - case.time > start for g in ours
            )
            is_last = index == len(steps) - 1
            is_watched = any(abs(start - stop) < _LEADS_UP for stop in watched_stops)
            if is_last and not is_watched and _had_finished(topic, start, traces):
                continue
            if topic.role != "operator" and is_unusual and not in_gap:
                length = float(steps[index])
                what = "went silent until the end" if is_last else f"went silent for {length:.2f} s"
                yield SignalChange("silence", name, float(start), 100, what, length=length)


def find_changes(
    recording: Recording, traces: Sequence[SignalTrace]
) -> tuple[list[SignalChange], dict[str, float]]:
    """The changes that lead up to the trigger, earliest first, and every trace's score."""
    split, changes, scores = usual_until(recording), list[SignalChange](), {}
    tripped = recording.manifest.trigger.signals_tripped
    if not recording.is_cut_off:
        watched = [recording.channels[name].topic for name in tripped if name in recording.channels]
        changes += _silences(recording, traces, watched)
    silent = {change.name for change in changes}
    commanded = {t.joint for t in traces if t.command and t.channel.quantity == "position"}
    whole = recording.seconds(recording.whole_bag.start - 1000)
    for trace in (each.since(whole) for each in traces):
        score, change = _judge(trace, split, commanded)
        own = [found for found in (change, _invalid(trace, split)) if found]
        changes += [c for c in own if trace.signal not in tripped or c.time < -LATE]  # the trigger
        scores[trace.name] = max(
            [score, 100 * (trace.channel.topic in silent), *(c.score for c in own)]
        )
    return sorted(changes, key=lambda change: (round(change.time, 2), -change.score)), scores
