"""What was done about a failed attempt. Lessons store it as text, which is part of their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from memory_layer.timeline.events import Event


class RecoveryKind(Enum):
    """A kind of recovery. The values are what format 1 stores, so none may be reworded."""

    RETRY = "retry"
    ROLLBACK = "roll back to "
    RESUME = "an operator resumes at "
    GO_TO = "go to "


WITH_INPUTS = " with "  # then follows how the inputs were changed


@dataclass(frozen=True)
class RecoveryAction:
    """A retry, or a move to another `phase`."""

    kind: RecoveryKind
    phase: str | None = ""

    def __str__(self) -> str:
        return f"{self.kind.value}{self.phase}"

    @classmethod
    def parse(cls, stored: str) -> "RecoveryAction | None":
        """Without its change of inputs. None for an agent's action, which is free text."""
        action = stored.partition(WITH_INPUTS)[0]
        for kind in RecoveryKind:
            if action.startswith(kind.value):
                return cls(kind, action.removeprefix(kind.value))
        return None

    @classmethod
    def after(cls, failure: Event, later: Iterable[Event]) -> "RecoveryAction | None":
        for event in later:
            begins = event.type == "start" and event.attempt
            if event.type == "retry" or (begins and event.phase == failure.phase):
                return cls(RecoveryKind.RETRY)
            if event.type == "rollback":
                return cls(RecoveryKind.ROLLBACK, event.data["to"])
            if event.type == "resume":
                return cls(RecoveryKind.RESUME, event.data.get("phase"))
            if begins:
                return cls(RecoveryKind.GO_TO, event.phase)
        return None
