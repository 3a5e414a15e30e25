"""What is counted. `stats.db` and the fleet have a table with each class's fields."""

from dataclasses import dataclass, field

from memory_layer.base.payload import Json

WHOLE_TASK = ""  # in place of a phase

EventTime = tuple[str, float, float]
"""An event's epoch, window time and wall time."""


@dataclass
class _Row:
    run: str  # from the id of the task's first event, since a task's own id may be used again
    task_id: str | None
    task: str | None
    version: str | None
    robot_id: str
    work_order: str | None
    wall_time: float  # when its task started; with no task, its own


@dataclass
class RunCount(_Row):
    """One task as a whole, or its attempts at one phase."""

    phase: str = WHOLE_TASK
    outcome: str | None = None  # the task's status, once that has ended
    attempts: int = 0  # that began
    runs: int = 0  # attempts with an outcome; for the whole task, 1 once it has ended
    succeeded: int = 0
    first_try: int = 0  # 1 if the first of them succeeded; for the whole task, with no setback
    failures: int = 0
    taken_over: int = 0  # 1 if it ever was
    working_ms: int = 0  # without the time in which it waited for a person
    cycle_ms: int | None = None  # of its last success


@dataclass
class FailureCount(_Row):
    """The events of one signature in one task; with no task, in one minute."""

    id: str = ""
    signature: str = ""
    phase: str | None = None
    code: str = ""
    of_attempt: int = 0  # 1 for a failed attempt, and 0 for an alarm or any other trigger
    count: int = 0
    first: float = 0
    last: float = 0


@dataclass
class TakeoverCount(_Row):
    """A takeover, for one of the tasks that it held, or for none."""

    id: str = ""
    phase: str | None = None
    began: float = 0
    seconds: float | None = None  # None until it is released


@dataclass
class OpenRun:
    """A task whose end has not been counted yet."""

    rows: dict[str, RunCount]  # by phase
    has_start: bool
    began: EventTime
    latest: EventTime
    phase: str | None = None
    attempt_began: EventTime | None = None
    in_attempt: bool = False
    is_waiting: bool = False

    @property
    def whole(self) -> RunCount:
        return self.rows[WHOLE_TASK]

    def stored(self) -> Json:
        return vars(self) | {"rows": {phase: vars(row) for phase, row in self.rows.items()}}

    @classmethod
    def restored(cls, stored: Json) -> "OpenRun":
        rows = {phase: RunCount(**row) for phase, row in stored["rows"].items()}
        fields: Json = stored | {"rows": rows}
        return cls(**fields)


@dataclass
class CountChanges:
    """What some events add. A failure's count adds to the stored one; the rest replace theirs."""

    runs: dict[str, OpenRun] = field(default_factory=dict)  # by `run`
    failures: dict[str, FailureCount] = field(default_factory=dict)
    takeovers: list[TakeoverCount] = field(default_factory=list)
    released: dict[str, float] = field(default_factory=dict)  # each takeover's seconds
