"""What the log knows about a capture: its events, its task and its takeovers."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.capture.pending import Capture
from memory_layer.cases.masking import masked_event
from memory_layer.cases.provenance import Announcement
from memory_layer.tasks.state import Takeover, TaskRecord
from memory_layer.tasks.stored import read_takeover, read_task
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import LogReader

MAX_EVENTS = 20_000
_EARLIER_EVENTS = 2000


@dataclass
class LogExcerpt:
    """The log's share of a case."""

    trigger: Event
    events: list[Event]
    task: TaskRecord | None = None
    takeovers: list[Takeover] = field(default_factory=list)
    announced: list[Announcement] = field(default_factory=list)
    attempts: int = 0
    opening: Json = field(default_factory=dict)  # the fields of an Opening that the log knows
    outcome: str | None = None


def read_log_excerpt(capture: Capture, log_path: Path, warnings: list[str]) -> LogExcerpt:
    """A log that can't be read costs the case its events, and never its messages."""
    try:
        with LogReader(log_path) as log:
            return _read(capture, log, warnings)
    except (sqlite3.Error, MemoryLayerError) as error:
        warnings.append(f"the events are missing, because the log could not be read: {error}")
        return LogExcerpt(capture.trigger, [capture.trigger])


def _read(capture: Capture, log: LogReader, warnings: list[str]) -> LogExcerpt:
    trigger = capture.trigger
    if stored := log.get(trigger.id):
        trigger = trigger.model_copy(update={"seq": stored.seq})
    events = log.during(capture.epoch, capture.start / NS, capture.end / NS, MAX_EVENTS)
    if len(events) == MAX_EVENTS:
        warnings.append(f"the bag has only the first {MAX_EVENTS} events of the window")
    last = max([capture.log_seq, *(event.seq for event in events)])
    logged = LogExcerpt(trigger, [])
    tasks, held = (
        log.open_at(kind, capture.epoch, capture.start / NS) for kind in ("task", "takeover")
    )
    logged.opening = {"tasks": tasks, "takeovers": list(map(Takeover.model_validate, held))}
    if trigger.task_id:
        of_task = log.latest(_EARLIER_EVENTS, task_id=trigger.task_id)
        events += [e for e in of_task if e.seq <= last or len(events) == MAX_EVENTS]
        if task := log.rebuild("task", trigger.task_id, capture.log_seq):
            logged.task = TaskRecord.model_validate(task)
            logged.outcome = (read_task(log, trigger.task_id) or logged.task).status
    by_id = {event.id: event for event in [*events, *log.causes(trigger), trigger]}
    logged.events = sorted(by_id.values(), key=lambda event: event.seq or last + 1)
    named = (e.id if e.type == "takeover" else e.data.get("takeover_id") for e in logged.events)
    for takeover_id in dict.fromkeys(name for name in named if isinstance(name, str)):
        logged.takeovers += filter(None, [read_takeover(log, takeover_id)])
    logged.announced = announced(log, capture.log_seq)
    own = (capture.provenance.version, trigger.task, trigger.phase)
    logged.attempts = sum(t.count for t in log.attempts() if (t.version, t.task, t.phase) == own)
    return logged


def announced(log: LogReader, until_seq: int) -> list[Announcement]:
    kept = {"seq", "source", "code", "wall_time", "ref", "data"}
    events = [e for e in log.announcements(until_seq) if not e.source.startswith("memory/")]
    return [Announcement(**masked_event(e).model_dump(mode="json", include=kept)) for e in events]
