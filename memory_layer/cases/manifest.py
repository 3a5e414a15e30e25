"""`case.json`: all that a case says about itself. Times are seconds of ROS time, as in the bag."""

import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json, Payload, numbers_in, parse_stored
from memory_layer.base.units import LATEST
from memory_layer.cases.differences import Difference
from memory_layer.cases.provenance import Provenance
from memory_layer.ring.streams import is_sensor_stream
from memory_layer.ring.topic import Role, Topic
from memory_layer.tasks.state import Takeover, TaskRecord
from memory_layer.timeline.events import Event

FORMAT = 1
_LONGEST = 7 * 86400  # seconds from a trigger to either end of its window


class Stretch(Payload):
    """A time interval."""

    start: float
    end: float


class GapReason(Enum):
    """Why a case has a gap. The values are what format 1 stores, so none may be reworded."""

    NOT_RUNNING = "state_window was not running"
    NOT_BEGUN = "the recording had not begun"
    NOT_IN_BAG = "the recording has nothing here"
    STALL = "state_window was held up; messages that waited in its queues were kept"
    UNDISCOVERED = "state_window had just started, and may not have found the publisher yet"
    OVERWRITTEN = "the ring no longer held these messages"
    THINNED = "only some messages were kept, so that they span the window within ring.size"
    SHED = "left out, to keep within the disk's free space and retention.cases.size"
    ESTIMATED = "estimated from the topic's rate: messages were lost, or its publisher paused"


class Gap(Stretch):
    """A time in which messages may be missing. A later release may have further reasons."""

    reason: GapReason | str = Field(union_mode="left_to_right")

    @property
    def explanation(self) -> str:
        return self.reason.value if isinstance(self.reason, GapReason) else self.reason


class TopicReport(Payload):
    """What a case holds of one topic, and what is missing."""

    name: str
    type: str
    role: Role
    max_rate: float | None = None
    latched: bool = False
    messages: int = 0
    first: float | None = None
    last: float | None = None
    longest_silence: float = Field(0, description="The longest time between two messages.")
    lost: int | None = Field(0, description="Published, and not recorded. Null if unknown.")
    lost_is: str = Field("exact", description="exact, estimated or unknown.")
    gaps: list[Gap] = Field([], description="Where its messages were not heard, or not kept.")

    @classmethod
    def of(cls, topic: Topic, **figures: Any) -> "TopicReport":
        about = topic.model_dump(include={"name", "type", "role", "max_rate"})
        return cls(**about, latched=topic.latched, **figures)

    @property
    def seconds_held(self) -> float:
        return (self.last or 0) - (self.first or 0)


class TriggerSummary(Payload):
    """An event that began a case, or joined it."""

    seq: int
    id: str
    type: str
    source: str
    code: str | None
    scope: str
    time: float
    task_id: str | None
    phase: str | None
    parent: str | None

    @classmethod
    def of(cls, event: Event) -> "TriggerSummary":
        return cls.model_validate(event, from_attributes=True)


class LastSuccess(Payload):
    """A phase's last success, with its inputs, versions and parameters."""

    event_id: str
    wall_time: float
    task_id: str | None
    attempt: str | None
    number: int = Field(1, description="Which attempt at the phase it was, in its task.")
    facts: dict[str, Json | Literal["***"]]

    @property
    def unmasked(self) -> dict[str, Json]:
        """The values by kind. A kind that a privacy rule has masked is unknown, not empty."""
        return {kind: values for kind, values in self.facts.items() if isinstance(values, dict)}


class SoftwarePeriod(Payload):
    """A phase's attempts between one change of version, parameter or model and the next."""

    since: float = Field(description="The wall time of its first result.")
    changes: list[Difference] = Field(description="What differed from the period before.")
    attempts: int = 0
    failures: int = 0


class CaseTakeover(Takeover):
    """A takeover in a case's window."""

    operator_topics: list[str] = Field([], description="Those on which the operator was heard.")


class TaskStop(Payload):
    """Where a rerun's task took a path that was not recorded."""

    task_id: str
    phase: str | None
    time: float = Field(description="Seconds after the trigger.")
    reason: str


class Origin(Payload):
    """How a rerun came about."""

    of: str = Field(description="The id of the case that was run again.")
    time: float = Field(description="The first case's.")
    kind: str = Field(description="configuration, nodes or simulation.")
    command: str | None
    produced: list[str] = Field(description="The topics that are new. The rest were replayed.")
    stops: list[TaskStop] = Field(description="Where a task took an unrecorded path.")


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
    trigger: Event = Field(description="The gravest of an incident's triggers.")
    triggers: list[TriggerSummary] = Field(description="The first, and all that joined it.")
    triggers_unlisted: int = 0
    window: Stretch = Field(description="What was asked for.")
    complete: bool = Field(description="False if anything is missing, or it was cut short.")
    cut_short: str | None = Field(description="Why the recording ends before the window does.")
    gaps: list[Gap] = Field(description="Where nothing was being recorded.")
    warnings: list[str]
    task: TaskRecord | None = Field(description="The task as the trigger left it.")
    outcome: str | None = Field(None, description="The task's status when the case was written.")
    attempts: int = Field(0, description="At this phase so far, by this robot in this version.")
    last_success: LastSuccess | None = Field(None, description="Of this phase, before the trigger.")
    software_periods: list[SoftwarePeriod] = Field([], description="Of this phase, oldest first.")
    takeovers: list[CaseTakeover]
    topics: list[TopicReport]
    events_topic: str
    provenance: Provenance
    writer: str
    rerun: Origin | None = None
    definitions: dict[str, str] = Field(description="Each message type's definition.")

    @property
    def namespace(self) -> str:
        return str(self.provenance.configuration.get("namespace", "/"))

    @property
    def latched_topics(self) -> set[str]:
        """Without the sensors' streams, which release 0.1.0 called latched by their QoS alone."""
        return {
            topic.name
            for topic in self.topics
            if topic.latched and not is_sensor_stream(topic.type.rpartition("/")[2], topic.messages)
        }

    @property
    def other_triggers(self) -> list[TriggerSummary]:
        return [each for each in self.triggers if each.id != self.trigger.id]

    def all_gaps(self) -> list[tuple[str, Gap]]:
        """Each with its topic's name, which is empty for a gap in them all."""
        own = [(topic.name, gap) for topic in self.topics for gap in topic.gaps]
        return [("", gap) for gap in self.gaps] + own


def read_manifest(folder: Path) -> Manifest:
    path = folder / "case.json"
    if (found := files.read_versioned(path, FORMAT)) is None:
        if path.exists():
            raise MemoryLayerError(f"{path} is damaged: it is cut off, or is not a JSON object")
        is_a_bag = (folder / "metadata.yaml").exists() or folder.suffix in (".mcap", ".db3", ".bag")
        hint = "; to cut a case from a bag, run `memory-layer scan BAG --at SECONDS`" * is_a_bag
        raise MemoryLayerError(f"{folder} is not a case: it has no case.json{hint}")
    case = parse_stored(Manifest, found, path)
    if problem := next(_problems(case), None):
        raise MemoryLayerError(f"{path} is damaged: {problem}")
    return case


def _problems(case: Manifest) -> Iterator[str]:
    """What its types allow, and no writer of a case gives."""
    for name, number in numbers_in(case):
        if abs(number) >= (LATEST if isinstance(number, float) else 2**63):
            yield f"`{name}` is out of range"
    try:
        case.model_dump_json(include={"trigger", "triggers", "task"}, warnings=False)
    except ValueError:
        yield "its trigger or task has text that is not Unicode"
    if not case.time - _LONGEST <= case.window.start <= case.window.end <= case.time + _LONGEST:
        yield "its `window` is not around its `time`"
    if case.signature.count("|") < 3:
        yield "its `signature` lacks a part"
    if not isinstance(case.provenance.configuration.get("signals", {}), dict):
        yield "the `signals` in its configuration are not a JSON object"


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
