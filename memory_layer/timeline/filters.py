"""What a listing is narrowed to. Cases, events and tasks take the same query."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

Stage = tuple[str | None, str | None]
"""A phase and a code: a case's own, or those of one of a task's attempts."""


class Filterable(Protocol):
    """What a case, a task and an episode all have."""

    work_order: str | None
    version: str | None
    wall_time: float

    @property
    def task(self) -> str | None: ...
    @property
    def robot_id(self) -> str | None: ...


@dataclass(frozen=True)
class Query:
    """A listing's filters. None matches everything. Times are wall seconds."""

    task: str | None = None  # a name, an id, or the start of an id
    work_order: str | None = None
    robot: str | None = None
    phase: str | None = None
    code: str | None = None
    outcome: str | None = None  # the task's status
    version: str | None = None
    label: str | None = None
    since: float | None = None
    until: float | None = None

    def names(self, task: str | None, task_id: str | None) -> bool:
        """An id begins with its task's name, so `pick` must not find the tasks of `pick_up`."""
        wanted, task_id = self.task, task_id or ""
        if wanted is None or wanted in (task, task_id):
            return True
        return task_id.startswith(wanted) and not (task or "").startswith(wanted)

    def fits(self, item: Filterable, task_id: str | None, stages: Iterable[Stage]) -> bool:
        """Except for the label and the outcome, which can change. One stage must fit."""
        return (
            self.names(item.task, task_id)
            and self.work_order in (None, item.work_order)
            and self.robot in (None, item.robot_id)
            and self.version in (None, item.version)
            and (self.since is None or item.wall_time >= self.since)
            and (self.until is None or item.wall_time < self.until)
            and any(
                self.phase in (None, phase) and self.code in (None, code) for phase, code in stages
            )
        )
