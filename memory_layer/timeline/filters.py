"""What a listing is narrowed to. Cases, events and tasks take the same query."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Query:
    """None matches everything. Times are wall seconds."""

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

    def fits(self, item: Mapping[str, Any]) -> bool:
        """By what a task and a case have alike."""
        return (
            self.names(item["task"], item["task_id"])
            and self.work_order in (None, item["work_order"])
            and self.robot in (None, item["robot_id"])
            and self.version in (None, item["version"])
            and (self.since is None or item["wall_time"] >= self.since)
            and (self.until is None or item["wall_time"] < self.until)
        )

    def fits_case(self, row: Mapping[str, Any]) -> bool:
        """But for its label and outcome, which can change."""
        return (
            self.code in (None, row["code"])
            and self.phase in (None, row["phase"])
            and self.fits(row)
        )

    def fits_task(self, task: Mapping[str, Any]) -> bool:
        """But for its label. A phase or code may be that of any of its attempts."""
        stages = [task, *task["history"]]
        return (
            self.fits(task)
            and self.outcome in (None, task["status"])
            and any(
                self.phase in (None, s["phase"]) and self.code in (None, s["code"]) for s in stages
            )
        )
