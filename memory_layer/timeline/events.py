"""What a sender gives, and what the log adds to it."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, Field, ValidationError

from memory_layer.base.clock import Moment
from memory_layer.base.ids import new_id
from memory_layer.base.payload import BadPayload, Json, Name, Payload, Text, describe, parse_object
from memory_layer.base.text import in_brief, shorten
from memory_layer.base.units import NS

EventType = Literal[
    "start", "success", "fail", "retry", "rollback", "abort", "takeover", "correction", "release",
    "interrupt", "resume", "change", "alarm", "notice",
    "goal", "observation", "decision", "action", "reward",
]  # fmt: skip
Scope = Literal["action", "task", "degraded", "stop"]
SOURCES = ("planner", "skill", "perception", "controller", "operator", "memory")
TROUBLE = ("fail", "abort", "takeover", "interrupt", "alarm")  # of the types
DETECTOR = "memory/detector"
OFF_BASELINE = "off_baseline"  # the code of an early warning
_SOURCE = f"^({'|'.join(SOURCES)})(/.+)?$"
_BULKY = ("snapshot", "history", "signals", "tasks", "takeover_id", "malformed")
_OLDEST_STAMP = 10  # seconds


def _check_source(source: str) -> str:
    if not re.fullmatch(_SOURCE, source):
        raise ValueError(f"it must be one of {', '.join(SOURCES)}, with an optional /name after it")
    return source


Source = Annotated[
    Name, AfterValidator(_check_source), Field(json_schema_extra={"pattern": _SOURCE})
]


class Draft(Payload):
    """An event as it is sent to `memory/emit`."""

    id: Name = Field(default_factory=new_id, description="Give one to be able to resend safely.")
    type: EventType
    source: Source
    code: str | None = Field(None, max_length=200)
    scope: Scope = "action"
    task_id: Name | None = None
    parent: Name | None = Field(None, description="The id of the event that caused this one.")
    ref: Text | None = Field(None, description="A file or URL with the raw data.")
    stamp: float | None = Field(None, ge=0, lt=9e9, description="When it happened, in ROS time.")
    data: Json = Field(default_factory=dict)


class Event(Payload):
    """An event as it is logged, and published on `memory/events`."""

    seq: int = Field(0, description="Its place in the log, from 1; 0 if it isn't logged yet.")
    id: str
    type: str
    source: str
    code: str | None = None
    scope: str = "action"
    time: float = Field(description="ROS time at which it was logged.")
    wall_time: float
    stamp: float | None = None
    robot_id: str
    version: str | None = Field(None, description="Of the robot's software.")
    origin: str = Field(description="The door it came through: emit, command, task, memory, scan.")
    task_id: str | None = None
    task: str | None = None
    phase: str | None = None
    attempt: str | None = None
    parent: str | None = None
    ref: str | None = None
    data: Json = Field(default_factory=dict)
    epoch: str = Field(description="Window times can be compared only within one epoch.")
    window_time: float = Field(description="When it happened, on the window's clock.")
    window_lag: float | None = Field(
        None, description="For a task's event: how old the signals were that it was judged on."
    )

    @property
    def happened(self) -> float:
        """`window_time` in ROS time: its own `stamp` if that lies in the recent past."""
        late = self.time - self.stamp if self.stamp else 0
        return self.time - late if 0 < late <= _OLDEST_STAMP else self.time

    @property
    def severity(self) -> Literal["info", "warning", "error"]:
        if self.type in ("fail", "abort") or self.scope == "stop":
            return "error"
        troubled = ("alarm", "retry", "rollback", "takeover", "interrupt")
        return "warning" if self.type in troubled or self.scope == "degraded" else "info"

    @property
    def takeover_id(self) -> str | None:
        """Of the takeover that it began, or that it put its task under."""
        if self.type == "takeover":
            return self.id
        return self.parent if (self.type, self.code) == ("notice", "taken_over") else None

    @property
    def signals_tripped(self) -> list[str]:
        """For a detection: the signals in its condition."""
        values = self.data.get("values") if self.source == DETECTOR else None
        return list(values) if isinstance(values, dict) else []

    @property
    def ends_task(self) -> bool:
        return self.scope == "task" and self.type in ("success", "fail", "abort")

    def detail(self) -> str:
        if message := self.data.get("message"):
            return shorten(str(message), 160)
        return in_brief({key: value for key, value in self.data.items() if key not in _BULKY})

    def headline(self) -> str:
        where = "/".join(filter(None, (self.task, self.phase)))
        what = " ".join(filter(None, (self.type, self.code)))
        who = f"{self.source} in {where}" if where else self.source
        message = self.data.get("message")
        return f"{what} from {who}{f': {message}' if message else ''}"


def parse_draft(text: bytes) -> Draft:
    fields = parse_object(text)
    if "message" in fields and isinstance(fields.setdefault("data", {}), dict):
        fields["data"].setdefault("message", fields["message"])
    try:
        return Draft.model_validate(fields)
    except ValidationError as error:
        raise BadPayload("malformed", describe(error), fields) from None


def stamp(draft: Draft, now: Moment, robot_id: str, origin: str, **context: str | None) -> Event:
    event = Event(
        **{**draft.__dict__, **context},
        time=now.ros / NS,
        wall_time=now.wall / NS,
        robot_id=robot_id,
        origin=origin,
        epoch=now.epoch,
        window_time=now.time / NS,
    )
    if draft.stamp:
        event.window_time -= event.time - event.happened
    return event


def alarm(code: str, message: str, node: str, **data: Any) -> Draft:
    """Trouble in the memory itself."""
    return Draft(
        type="alarm", source=f"memory/{node}", code=code, data={"message": message, **data}
    )


class TaskPosition(Protocol):
    """Where a task under way has come to."""

    task_id: str
    task: str
    phase: str | None
    attempt: str | None


def under_way(tasks: Iterable[TaskPosition], task_id: str | None) -> dict[str, str | None]:
    """The task, phase and attempt for an event: of the task it names, or else of the only one."""
    fitting = [task for task in tasks if task_id in (None, task.task_id)]
    if len(fitting) != 1:
        return {}
    return {key: getattr(fitting[0], key) for key in ("task_id", "task", "phase", "attempt")}


def chain_of(event: Event, by_id: Mapping[str, Event]) -> list[Event]:
    """From the earliest known cause to the event itself."""
    chain = {event.id: event}
    while event.parent and event.parent in by_id and event.parent not in chain:
        event = by_id[event.parent]
        chain[event.id] = event
    return list(reversed(chain.values()))
