"""A case in one row, for listings and for `memory/cases`."""

import os
from pathlib import Path

from pydantic import Field

from memory_layer.base.payload import Record
from memory_layer.cases.labels import Labels, labels_of
from memory_layer.cases.manifest import read_manifest
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import AttemptCount

_MOST_CODES = 200


class CaseRow(Record):
    """The payload of `memory/cases`, and a row of `memory-layer cases --json`."""

    case_id: str
    path: str | None = Field(description="Null in a fleet's listing.")
    code: str
    other_codes: list[str] = Field([], description="Of the other triggers of its incident.")
    robot_id: str
    version: str | None
    signature: str
    time: float
    wall_time: float
    complete: bool
    cut_short: str | None
    type: str
    source: str
    scope: str
    task: str | None
    task_id: str | None
    phase: str | None
    event_id: str = Field(description="Its trigger's.")
    work_order: str | None
    rerun_of: str | None
    outcome: str | None = Field(description="The task's status, as last known.")
    attempts: int
    labels: Labels | None = Field(None, description="In listings. Null if unreadable.")
    triggers: int
    messages: int
    duration: float
    size: int = Field(description="Bytes on disk.")

    @property
    def folder(self) -> Path:
        """Of a case on this computer."""
        return Path(self.path or "")

    @property
    def is_sampled_success(self) -> bool:
        """It was recorded for training, and nothing failed in it."""
        return self.type == "success" and not self.other_codes

    def with_labels(self) -> "CaseRow":
        self.labels = labels_of(self.folder)
        return self

    def fits(self, query: Query) -> bool:
        """Except for the label and the outcome, which can change."""
        stages = [(self.phase, code) for code in (self.code, *self.other_codes)]
        return query.fits(self, self.task_id, stages)

    def attempt_count(self) -> AttemptCount:
        """What this case tells of the attempts at its phase."""
        place = (self.version, self.task, self.phase, self.robot_id)
        return AttemptCount(*place, self.attempts, self.wall_time)


def row_of(folder: Path) -> CaseRow:
    case = read_manifest(folder)
    own = {"case_id", "code", "robot_id", "version", "signature", "time", "wall_time"}
    held = [t for topic in case.topics for t in (topic.first, topic.last) if t is not None]
    codes = dict.fromkeys(each.code or each.type for each in case.triggers)
    return CaseRow(
        **case.model_dump(include={*own, "complete", "cut_short", "outcome", "attempts"}),
        **case.trigger.model_dump(include={"type", "source", "scope", "task", "task_id", "phase"}),
        other_codes=[code for code in codes if code != case.code][:_MOST_CODES],
        rerun_of=case.rerun.of if case.rerun else None,
        event_id=case.trigger.id,
        work_order=case.task.work_order if case.task else None,
        triggers=len(case.triggers) + case.triggers_unlisted,
        messages=sum(topic.messages for topic in case.topics),
        duration=max(held, default=0) - min(held, default=0),
        size=sum(entry.stat().st_size for entry in os.scandir(folder)),
        path=str(folder),
    )
