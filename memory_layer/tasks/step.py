"""One step of the machine: a private copy of its state, and the events that changed it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from memory_layer.base.clock import Moment
from memory_layer.base.ids import digest
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.signals.conditions import Condition
from memory_layer.tasks.state import MachineState, Takeover, Task
from memory_layer.timeline.events import Draft, Event, stamp

SOURCE = "memory/task_context"


class SignalSource(Protocol):
    """The robot, as the machine's input."""

    version: str | None
    time: int | None  # up to which it knows the signals

    def holds(self, condition: Condition) -> bool | None:
        """Whether it is true now, and has been for its hold time. None if that is unknown."""

    def held_since(self, condition: Condition, since: int) -> bool:
        """Whether it has been so at any instant since a time on the window's clock."""

    def snapshot(self) -> Json:
        """The signals' values now, and the current versions."""


@dataclass
class StateChange:
    """An event, and the documents as it left them: (kind, id) to (body, still open)."""

    event: Event
    documents: dict[tuple[str, str], tuple[Json, bool]] = field(default_factory=dict)


class MachineStep:
    """One step of the task machine, which collects the changes to commit."""

    def __init__(
        self,
        state: MachineState,
        now: Moment,
        signal_source: SignalSource,
        robot_id: str,
        cause: str,
        count: int = 0,
    ) -> None:
        """`cause` is the id of the command, or is empty when only time has passed."""
        self.before = state
        self.state = copy.deepcopy(state)
        self.now = now
        self.signal_source = signal_source
        self.seed = digest(robot_id, cause, now, count)
        self.changes: list[StateChange] = []
        self.robot_id = robot_id
        self._origin = "command" if cause else "task"

    def next_id(self) -> str:
        return digest(self.seed, len(self.changes))

    def log(self, task: Task | None, kind: str, source: str = SOURCE, **fields: Any) -> Event:
        """Log an event. A task's event follows from its previous one, unless told otherwise."""
        context: dict[str, str | None] = {}
        event_id = self.next_id()
        if task:
            task.revision += 1
            event_id = digest(task.seed, task.revision)
            fields["parent"] = fields.get("parent") or task.cause
            context = {"task_id": task.task_id, "task": task.task, "phase": task.phase}
            context["attempt"] = fields.pop("attempt", task.attempt)
            if kind not in ("notice", "change", "correction"):
                task.cause = event_id
        fields["data"] = {k: v for k, v in fields.get("data", {}).items() if v is not None}
        draft = Draft.model_validate({"id": event_id, "type": kind, "source": source, **fields})
        self.changes.append(
            StateChange(stamp(draft, self.now, self.robot_id, self._origin, **context))
        )
        if self.signal_source.time is not None:
            self.changes[-1].event.window_lag = (self.now.time - self.signal_source.time) / NS
        if task:
            self._attach(task)
        return self.changes[-1].event

    def _attach(self, item: Task | Takeover) -> None:
        documents = self.changes[-1].documents
        if isinstance(item, Task):
            documents["task", item.task_id] = (item.document(), not item.ended)
        else:
            documents["takeover", item.takeover_id] = (item.model_dump(), self._needed(item))

    def _needed(self, takeover: Takeover) -> bool:
        return takeover.duration is None or any(
            task.last_takeover == takeover.takeover_id and not task.ended
            for task in self.state.tasks.values()
        )

    def finish(self) -> MachineState:
        """The state to go on with. Whatever has changed is stored with the last event."""
        if not self.changes:
            return self.before
        for task_id, task in self.state.tasks.items():
            if task != self.before.tasks.get(task_id):
                self._attach(task)
        for key, takeover in self.state.takeovers.items():
            if takeover != self.before.takeovers.get(key) or not self._needed(takeover):
                self._attach(takeover)
        return MachineState(
            {key: task for key, task in self.state.tasks.items() if not task.ended},
            {key: item for key, item in self.state.takeovers.items() if self._needed(item)},
        )


Action = Callable[[MachineStep], object]
"""A change that no command asked for, such as a takeover by button."""
