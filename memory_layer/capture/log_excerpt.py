"""What the log knows about a capture: its events, its task and its takeovers."""

import contextlib
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import mask_secrets
from memory_layer.base.units import NS
from memory_layer.capture.pending import Capture
from memory_layer.tasks.state import TaskView
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import LogReader

MAX_EVENTS = 20_000
_EARLIER_EVENTS = 2000


@dataclass
class LogExcerpt:
    trigger: Event
    events: list[Event]
    task: dict[str, Any] | None = None
    takeovers: list[dict[str, Any]] = field(default_factory=list)
    announced: list[dict[str, Any]] = field(default_factory=list)
    attempts: int = 0
    opening: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    outcome: str | None = None


def read_log_excerpt(capture: Capture, log_path: Path, warnings: list[str]) -> LogExcerpt:
    """A log that can't be read costs the case its events, and never its messages."""
    try:
        with contextlib.closing(LogReader(log_path)) as log:
            return _read(capture, log, warnings)
    except (sqlite3.Error, MemoryLayerError) as error:
        warnings.append(f"the events are missing, since the log could not be read: {error}")
        return LogExcerpt(capture.trigger, [capture.trigger])


def _read(capture: Capture, log: LogReader, warnings: list[str]) -> LogExcerpt:
    trigger = capture.trigger
    if logged := log.get(trigger.id):
        trigger = trigger.model_copy(update={"seq": logged.seq})
    events = log.during(capture.epoch, capture.start / NS, capture.end / NS, MAX_EVENTS)
    if len(events) == MAX_EVENTS:
        warnings.append(f"the bag has only the first {MAX_EVENTS} events of the window")
    last = max([capture.log_seq, *(event.seq for event in events)])
    log_excerpt = LogExcerpt(trigger, [])
    log_excerpt.opening = {
        f"{kind}s": log.open_at(kind, capture.epoch, capture.start / NS)
        for kind in ("task", "takeover")
    }
    if trigger.task_id:
        of_task = log.latest(_EARLIER_EVENTS, task_id=trigger.task_id)
        events += [e for e in of_task if e.seq <= last or len(events) == MAX_EVENTS]
        if task := log.rebuild("task", trigger.task_id, capture.log_seq):
            log_excerpt.task = TaskView.model_validate(task).model_dump(mode="json")
            log_excerpt.task["table"] = task["table"]
            log_excerpt.outcome = (log.document("task", trigger.task_id) or task)["status"]
    by_id = {event.id: event for event in [*events, *log.causes(trigger), trigger]}
    log_excerpt.events = sorted(by_id.values(), key=lambda event: event.seq or last + 1)
    named = (
        e.id if e.type == "takeover" else e.data.get("takeover_id") for e in log_excerpt.events
    )
    for takeover_id in dict.fromkeys(name for name in named if isinstance(name, str)):
        log_excerpt.takeovers += filter(None, [log.document("takeover", takeover_id)])
    log_excerpt.announced = announced(log, capture.log_seq)
    own = (capture.provenance.get("version"), trigger.task, trigger.phase)
    log_excerpt.attempts = sum(
        t["count"] for t in log.attempts() if (t["version"], t["task"], t["phase"]) == own
    )
    return log_excerpt


def announced(log: LogReader, until_seq: int) -> list[dict[str, Any]]:
    kept = {"seq", "source", "code", "wall_time", "ref", "data"}
    events = [e for e in log.announcements(until_seq) if not e.source.startswith("memory/")]
    return [mask_secrets(event.model_dump(mode="json", include=kept)) for event in events]
