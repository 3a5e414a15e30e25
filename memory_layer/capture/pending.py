"""A case that has been promised and isn't written yet."""

import hashlib
import time

from pydantic import BaseModel, Field

from memory_layer.base.units import NS, to_ns
from memory_layer.cases.manifest import LastSuccess, SoftwarePeriod, TriggerSummary
from memory_layer.cases.opening import Opening
from memory_layer.cases.provenance import Provenance
from memory_layer.timeline.events import Event
from memory_layer.timeline.malformed import malformed_warning

FORMAT = 2  # its messages are no longer in the ring's own layout
MAX_TRIGGERS = 5000
_MOST_WARNINGS = 100


def case_id_for(trigger: Event) -> str:
    """Sorts by time, and is the same however often the trigger is handled."""
    unique = f"{trigger.robot_id}\0{trigger.id}\0{trigger.wall_time!r}".encode()
    when = time.strftime("%Y%m%d-%H%M%S", time.gmtime(trigger.wall_time))
    return f"{when}-{hashlib.sha256(unique).hexdigest()[:8]}"


class Capture(BaseModel):
    """A case in the making. Times are nanoseconds on the window's clock, in the trigger's epoch."""

    format: int = FORMAT
    case_id: str
    trigger: Event  # the gravest so far. The id stays that of the first.
    triggers: list[TriggerSummary] = []  # the first, and all that joined it
    unlisted: int = 0
    start: int
    end: int
    after: int
    latest: int  # the last trigger's time
    incident_until: int | None = None  # until when any trigger is of its incident
    storm_until: int | None = None  # until when a trigger is of its storm
    open_until: int | None = None  # after an early warning, it waits so long for what may follow
    ros_offset: int  # ROS time minus window time
    log_seq: int  # how far the log had come at the trigger
    joinable: bool = True
    lineage: list[str] = []  # the triggers' ids and their causes'
    held_by: list[str] = []  # takeovers whose release it waits for
    expected: list[str] = []  # the topics that the configuration names
    shed: dict[str, int] = {}  # bulky topics for which the spool had no room, and since when
    files: list[str] = []  # once it is closed: the spool's files that have its messages
    events_topic: str = "/memory/events"
    provenance: Provenance = Field(default_factory=Provenance)
    opening: Opening = Field(default_factory=Opening)
    last_success: LastSuccess | None = None
    software_periods: list[SoftwarePeriod] = []
    warnings: list[str] = []
    restarted: bool = False
    has_its_window: bool = False  # the ring has come to its end, though it may still be open
    closed: bool = False  # the spool has all there will be
    cut_short: str | None = None

    @property
    def epoch(self) -> str:
        return self.trigger.epoch

    @property
    def moment(self) -> int:
        return to_ns(self.trigger.window_time)

    @property
    def waits_until(self) -> int:
        """It stays open until then, for triggers that may follow."""
        waits = (time for time in (self.open_until, self.storm_until) if time is not None)
        return max(waits, default=self.start)

    def ros_seconds(self, window_time: int) -> float:
        return (window_time + self.ros_offset) / NS

    def lists(self, event: Event) -> bool:
        return any(listed.id == event.id for listed in self.triggers)

    def add(self, event: Event, lineage: list[str]) -> None:
        if len(self.triggers) >= MAX_TRIGGERS:
            self.unlisted += 1
            return
        self.triggers.append(TriggerSummary.of(event))
        if (warning := malformed_warning(event)) and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)
        self.lineage = list(dict.fromkeys([*self.lineage, *lineage]))[-MAX_TRIGGERS:]

    def shares_cause(self, event: Event, lineage: list[str]) -> bool:
        same = (event.task_id, event.source, event.code)
        return not set(lineage).isdisjoint(self.lineage) or any(
            (listed.task_id, listed.source, listed.code) == same for listed in self.triggers
        )
