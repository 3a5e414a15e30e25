"""Which triggers are of one incident, and which of them stands for it."""

from memory_layer.base.units import NS
from memory_layer.timeline.events import DETECTOR, OFF_BASELINE, Event

AFTER_A_WARNING = 10 * NS  # a fall may come this long after its early warning


def is_of_the_robot(event: Event) -> bool:
    """Whether it is about the whole robot, so that any failure near it belongs with it."""
    return event.source == DETECTOR or event.scope in ("degraded", "stop")


def is_early_warning(event: Event) -> bool:
    return (event.source, event.code) == (DETECTOR, OFF_BASELINE)


def severity_rank(event: Event) -> int:
    """The gravest trigger of an incident gives its case the code and the time."""
    if event.scope == "stop":
        return 4
    if event.type in ("fail", "abort", "takeover"):
        return 3
    if event.scope == "degraded":
        return 2
    return 0 if is_early_warning(event) else 1
