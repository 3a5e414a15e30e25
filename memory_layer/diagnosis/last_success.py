"""What a case's events tell: its attempts, and what differs from a success."""

from dataclasses import dataclass
from typing import Any

from memory_layer.base.text import mask_secrets
from memory_layer.cases.differences import differences, flat_provenance
from memory_layer.cases.recording import Recording
from memory_layer.tasks.attempts import snapshot_of
from memory_layer.timeline.events import Event

_ENDINGS = ("success", "fail", "takeover", "interrupt", "abort")


@dataclass
class Try:
    """An attempt. Times are seconds after the trigger."""

    attempt: str
    task_id: str
    phase: str
    number: int
    start: float
    snapshot: dict[str, Any]
    end: float | None = None
    result: Event | None = None

    @property
    def outcome(self) -> str:
        if self.result is None:
            return "under way"
        return {"taken_over": "takeover", "left": "left"}.get(
            self.result.code or "", self.result.type
        )


def attempts_of(recording: Recording) -> list[Try]:
    by_task: dict[str, list[Event]] = {}
    for event in recording.events:
        if event.task_id and event.origin != "emit":
            by_task.setdefault(event.task_id, []).append(event)
    found: list[Try] = []
    for task_id, events in by_task.items():
        current: Try | None = None
        for event in events:
            if event.type == "start" and event.attempt:
                number = event.data.get("number", 1)
                snapshot = snapshot_of(event.attempt, events)
                current = Try(
                    event.attempt,
                    task_id,
                    event.phase or "",
                    number,
                    recording.when(event),
                    snapshot or {},
                )
                found.append(current)
            elif current and (event.type in _ENDINGS or event.code in ("taken_over", "left")):
                current.end = recording.when(event)
                current.result = event
                current = None
    return sorted(found, key=lambda attempt: attempt.start)


def since_success(recording: Recording) -> list[dict[str, Any]] | None:
    """What differs from the phase's last success. None if it has had none."""
    case = recording.manifest
    if not case.last_success:
        return None
    own = own_attempt(recording)
    return differences(
        case.last_success["facts"],
        flat_provenance(case.provenance, mask_secrets(own.snapshot) if own else None),
    )


def own_attempt(recording: Recording) -> Try | None:
    """The last attempt at the trigger's phase to begin before it."""
    trigger = recording.manifest.trigger
    fitting = (
        each
        for each in reversed(attempts_of(recording))
        if (each.task_id, each.phase) == (trigger.task_id, trigger.phase)
        and each.start <= 0
        and trigger.attempt in (None, each.attempt)
    )
    return next(fitting, None)
