"""`case.json`: all that a case says about itself. Times are seconds of ROS time, as in the bag."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Payload, describe
from memory_layer.timeline.events import Event

FORMAT = 1


class Stretch(Payload):
    start: float
    end: float


STALL = "state_window was held up; messages that waited in its queues were kept"
UNFOUND = "state_window had just started, and may not have found the publisher yet"


class Gap(Stretch):
    reason: str

    @property
    def is_stall(self) -> bool:
        return self.reason == STALL


class TopicReport(Payload):
    name: str
    type: str
    role: str
    max_rate: float | None = None
    latched: bool = False
    messages: int = 0
    first: float | None = None
    last: float | None = None
    longest_silence: float = Field(0, description="The longest time between two messages.")
    lost: int | None = Field(0, description="Published, and not recorded. Null if unknown.")
    lost_is: str = Field("exact", description="exact, estimated or unknown.")
    gaps: list[Gap] = Field([], description="Where its messages were not heard, or not kept.")


class Origin(Payload):
    """How a rerun came about."""

    of: str = Field(description="The id of the case that was run again.")
    time: float = Field(description="The first case's.")
    kind: str = Field(description="configuration, nodes or simulation.")
    command: str | None
    produced: list[str] = Field(description="The topics that are new. The rest were replayed.")
    stops: list[dict[str, Any]] = Field(description="Where a task took an unrecorded path.")


class Manifest(Payload):
    """The content of `case.json`."""

    format: int = FORMAT
    case_id: str
    robot_id: str
    version: str | None
    code: str
    signature: str
    time: float = Field(description="When the trigger happened.")
    wall_time: float
    simulated: bool = Field(description="Whether ROS time was simulated.")
    trigger: Event
    triggers: list[dict[str, Any]] = Field(description="The first, and all that joined it.")
    triggers_unlisted: int = 0
    window: Stretch = Field(description="What was asked for.")
    complete: bool = Field(description="False if there is any gap or loss, or it was cut short.")
    cut_short: str | None = Field(description="Why the recording ends before the window does.")
    gaps: list[Gap] = Field(description="Where nothing was being recorded.")
    warnings: list[str]
    task: dict[str, Any] | None = Field(description="The task as the trigger left it.")
    outcome: str | None = Field(None, description="The task's status when the case was written.")
    attempts: int = Field(0, description="At this phase so far, by this robot in this version.")
    last_success: dict[str, Any] | None = Field(
        None, description="Of this phase, with what was in force."
    )
    takeovers: list[dict[str, Any]]
    topics: list[TopicReport]
    events_topic: str
    provenance: dict[str, Any]
    writer: str
    rerun: Origin | None = None
    definitions: dict[str, str] = Field(description="Each message type's definition.")

    @property
    def namespace(self) -> str:
        return str((self.provenance.get("configuration") or {}).get("namespace", "/"))

    def all_gaps(self) -> list[tuple[str, Gap]]:
        """Each with its topic's name, which is empty for a gap in them all."""
        own = [(topic.name, gap) for topic in self.topics for gap in topic.gaps]
        return [("", gap) for gap in self.gaps] + own

    def row(self) -> dict[str, Any]:
        """What listings and `memory/cases` show, but for the path."""
        own = {"case_id", "code", "robot_id", "version", "signature", "time", "wall_time"}
        held = [t for topic in self.topics for t in (topic.first, topic.last) if t is not None]
        return {
            **self.model_dump(include={*own, "complete", "cut_short", "outcome", "attempts"}),
            **self.trigger.model_dump(
                include={"type", "source", "scope", "task", "task_id", "phase"}
            ),
            "rerun_of": self.rerun and self.rerun.of,
            "event_id": self.trigger.id,
            "work_order": (self.task or {}).get("work_order"),
            "triggers": len(self.triggers) + self.triggers_unlisted,
            "messages": sum(topic.messages for topic in self.topics),
            "duration": max(held, default=0) - min(held, default=0),
        }


class CaseRow(Payload):
    """The payload of `memory/cases`, and a row of `memory-layer cases --json`."""

    case_id: str
    path: str
    code: str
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
    event_id: str = Field(description="Its first trigger's.")
    work_order: str | None
    rerun_of: str | None
    outcome: str | None = Field(description="The task's status, as last known.")
    attempts: int
    labels: dict[str, Any] | None = Field(None, description="In listings. Null if unreadable.")
    triggers: int
    messages: int
    duration: float
    size: int = Field(description="Bytes on disk.")


def read_manifest(folder: Path) -> Manifest:
    path = folder / "case.json"
    found = files.read_json(path)
    if not isinstance(found, dict):
        problem = "its case.json is not a JSON object" if path.exists() else "it has no case.json"
        raise MemoryLayerError(f"{folder} is not a case: {problem}")
    files.check_format(found.get("format"), FORMAT, path)
    try:
        return Manifest.model_validate(found)
    except ValidationError as error:
        raise MemoryLayerError(f"{path} is damaged: {describe(error)}") from None


def check_id(case_id: str) -> str:
    """An id from outside becomes a folder's name."""
    if not re.fullmatch(r"\w[\w.-]{0,199}", case_id, re.ASCII):
        raise MemoryLayerError(f"{case_id!r} is not a case's id")
    return case_id


def code_of(event: Event) -> str:
    return event.code or event.type


def signature(event: Event) -> str:
    """What the cases of one bucket share."""
    parts = (event.task, event.phase, code_of(event), event.source)
    return "|".join(map(without_ids, parts))
