"""Which triggers are of one incident, and which of them stands for it."""

from collections.abc import Sequence

from memory_layer.base.units import NS, to_ns
from memory_layer.capture.pending import Capture
from memory_layer.timeline.events import DETECTOR, OFF_BASELINE, Event

AFTER_A_WARNING = 10 * NS  # a fall may come this long after its early warning
BEFORE_A_DETECTION = 2 * NS  # a phase may fail this long before a detector sees why
STORM_CASES = 4  # at once, after which further triggers are a storm
_STORM_RATE, _STORM_PAUSE = NS, 2 * NS  # "at once" is also within the first; the second ends it
_WARNING, _ALARM = 0, 1  # the ranks of triggers after which the robot carries on


def is_of_the_robot(event: Event) -> bool:
    """Whether it is about the whole robot, so that any failure near it belongs with it."""
    return event.source == DETECTOR or event.scope in ("degraded", "stop")


def is_early_warning(event: Event) -> bool:
    return (event.source, event.code) == (DETECTOR, OFF_BASELINE)


def includes(capture: Capture, event: Event) -> bool:
    """Whether a trigger with a cause of its own is still of a capture's incident."""
    moment = to_ns(event.window_time)
    if capture.incident_until is not None and moment <= capture.incident_until:
        return True
    return is_of_the_robot(event) and abs(moment - capture.latest) <= BEFORE_A_DETECTION


def is_storm(event: Event, within_reach: Sequence[Capture], begun: Sequence[Event]) -> bool:
    """Whether a trigger with a cause of its own is one too many. `begun` have begun cases."""
    moment = to_ns(event.window_time)
    recent = [
        each
        for each in begun
        if each.epoch == event.epoch and abs(moment - to_ns(each.window_time)) < _STORM_RATE
    ]
    goes_on = any(c.storm_until is not None and moment <= c.storm_until for c in within_reach)
    return goes_on or max(len(recent), len(within_reach)) >= STORM_CASES


def extend_storm(capture: Capture, event: Event) -> None:
    """The capture stays open for the rest of a storm."""
    if capture.storm_until is None:
        capture.warnings.append(
            "too many failures came at once, so the later failures were added to this case"
        )
    capture.storm_until = to_ns(event.window_time) + _STORM_PAUSE


def extend(capture: Capture, event: Event, after: int) -> None:
    """With a trigger that it has just been given, and that trigger's time after."""
    moment = to_ns(event.window_time)
    if is_early_warning(event) and severity_rank(capture.trigger) <= _ALARM:
        capture.open_until = moment + AFTER_A_WARNING
        after = max(after, AFTER_A_WARNING)
    elif severity_rank(event) > _ALARM:  # what it warned of has come
        capture.open_until = None
    if is_of_the_robot(event):
        capture.incident_until = max(capture.incident_until or moment, moment + after)


def severity_rank(event: Event) -> int:
    """The gravest trigger of an incident gives its case the code and the time."""
    if event.scope == "stop":
        return 4
    if event.type in ("fail", "abort", "takeover", "interrupt"):
        return 3
    if event.scope == "degraded":
        return 2
    return _WARNING if is_early_warning(event) else _ALARM
