"""A task's attempts, rebuilt from its events: for cases, reports, reruns and lessons alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from memory_layer.base.payload import Json
from memory_layer.timeline.events import Event

FAILURES = ("fail", "interrupt")  # of the outcomes. An interrupt is a skill's crash, or a reboot.
_ENDINGS = ("success", "fail", "takeover", "interrupt", "abort")
_ENDING_NOTICES = {"taken_over": "takeover", "left": "left"}  # and the outcome of each


@dataclass
class AttemptRecord:
    """One try at a phase. `start` and `end` are on the clock that `attempts_in` was given."""

    attempt: str | None
    task_id: str
    phase: str
    number: int
    start: float
    has_start: bool = False  # not if its precondition never held, or its event has been pruned
    inputs: Json = field(default_factory=dict)  # with those that its skill added by claiming it
    slots: Json = field(default_factory=dict)
    thresholds: Json = field(default_factory=dict)
    signals: Json = field(default_factory=dict)
    end: float | None = None
    result: Event | None = None
    outcome: str | None = None  # as in PastAttempt; None while it is under way


def _mapping(value: object) -> Json:
    """A privacy rule may have put a mask in an object's place."""
    return value if isinstance(value, dict) else {}


def _begun_by(event: Event, time: float) -> AttemptRecord:
    number = event.data.get("number", 1)
    record = AttemptRecord(event.attempt, event.task_id or "", event.phase or "", number, time)
    if event.type == "start":
        record.has_start, snapshot = True, _mapping(event.data.get("snapshot"))
        for key in ("inputs", "slots", "thresholds", "signals"):
            setattr(record, key, _mapping(snapshot.get(key)))
    return record


def outcome_of(event: Event) -> str | None:
    """For the attempt that is under way, if the event ends it."""
    if event.type == "notice":
        return _ENDING_NOTICES.get(event.code or "")
    return event.type if event.type in _ENDINGS else None


def attempts_in(
    events: Iterable[Event], when: Callable[[Event], float] = attrgetter("wall_time")
) -> list[AttemptRecord]:
    """From events in the log's order, of any number of tasks. Emitted events move no task."""
    found: list[AttemptRecord] = []
    current: dict[str, AttemptRecord] = {}  # by task
    for event in events:
        if not event.task_id or event.origin == "emit":
            continue
        record = current.get(event.task_id)
        is_result = event.type in ("success", "fail") and event.scope == "action"
        if (event.type == "start" and event.attempt) or (is_result and record is None):
            record = current[event.task_id] = _begun_by(event, when(event))
            found.append(record)
        if record is None:
            continue
        if (event.type, event.code) == ("notice", "claimed"):
            record.inputs = record.inputs | _mapping(event.data.get("inputs"))
        elif outcome := outcome_of(event):
            record.end, record.result, record.outcome = when(event), event, outcome
            del current[event.task_id]
    return found
