"""Detectors: conditions over the window that log an alarm when they begin."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.base.clock import Moment
from memory_layer.base.ids import digest
from memory_layer.base.payload import Json, Payload
from memory_layer.base.units import NS, Duration
from memory_layer.ring.reader import Ring
from memory_layer.signals.condition_set import ConditionSet
from memory_layer.signals.condition_tracker import ConditionTracker, TrackerState, values_at
from memory_layer.signals.conditions import TimedCondition
from memory_layer.signals.feed import FeedState
from memory_layer.signals.settings import Signal
from memory_layer.timeline.events import DETECTOR, Draft, Scope, alarm


class Detector(TimedCondition):
    """The settings of one detector: an entry under `detectors`."""

    rearm: Duration = 0.0
    scope: Scope = "action"


def _in_words(values: Mapping[str, Any]) -> str:
    parts = []
    for name, value in values.items():
        if isinstance(value, dict):
            label = max(value, key=lambda key: abs(value[key] or 0))
            parts.append((f"{name}[{label}]", value[label]))
        else:
            parts.append((name, value))
    return ", ".join(f"{name} is {'unknown' if v is None else f'{v:.4g}'}" for name, v in parts)


@dataclass(frozen=True)
class Checkpoint:
    """The detectors' state at one time, from which they can go on."""

    epoch: str
    time: int
    signals: FeedState
    detectors: dict[str, TrackerState]


class Detectors:
    """The running detectors. The same samples always give the same events, ids included."""

    def __init__(
        self,
        medium: Ring | InMemoryBag,
        signals: Mapping[str, Signal],
        detectors: Mapping[str, Detector],
        keep: float = 0,
        also: Iterable[str] = (),
    ) -> None:
        """Checkpoints are kept for `keep` seconds, and hold the signals in `also` too."""
        self._checkpoints: deque[Checkpoint] = deque(maxlen=int(keep) + 2)
        self.detectors = detectors
        trackers = {n: ConditionTracker(d.condition, d.rearm) for n, d in detectors.items()}
        self.condition_set = ConditionSet(medium, signals, trackers, also)

    def poll(self, beat: Moment) -> list[tuple[Draft, Moment]]:
        """Detections, and alarms about conditions that are unknown, each with when it happened."""
        found = []
        for name, edge, frame in self.condition_set.advance(beat):
            if edge.kind == "began":
                condition = self.condition_set.trackers[name].condition
                moment = beat.at(edge.time)
                values = values_at(frame, condition.signals, edge.time)
                data = {
                    "message": f"{condition}: {_in_words(values)}",
                    "condition": str(condition),
                    "values": values,
                    "since": beat.at(edge.since).ros / NS,
                }
                scope = self.detectors[name].scope
                draft = Draft(type="alarm", source=DETECTOR, code=name, scope=scope, data=data)
                found.append((draft, moment))
        for name, cause in self.condition_set.newly_unknown().items():
            message = f"the detector {name} cannot decide: {cause}"
            found.append((alarm("signal_unknown", message, "failure_trigger", detector=name), beat))
        for draft, moment in found:
            about = draft.data.get("condition") or draft.data["detector"]
            unique = (moment.epoch, moment.time, draft.code, about)
            draft.id = digest(*unique)
            draft.stamp = max(0, moment.ros / NS)
        feed, last = self.condition_set.feed, self._checkpoints[-1] if self._checkpoints else None
        if not last or last.epoch != beat.epoch or feed.time - last.time >= NS:
            states = {
                name: tracker.state() for name, tracker in self.condition_set.trackers.items()
            }
            self._checkpoints.append(Checkpoint(beat.epoch, feed.time, feed.state(), states))
        return found

    def checkpoint_before(self, moment: Moment) -> Checkpoint | None:
        """From any thread."""
        same_epoch = (each for each in list(self._checkpoints) if each.epoch == moment.epoch)
        earlier = [each for each in same_epoch if each.time < moment.time - 2]
        return earlier[-1] if earlier else None

    def position(self) -> Json:
        active = [name for name, tracker in self.condition_set.trackers.items() if tracker.active]
        feed = self.condition_set.feed
        return {"epoch": feed.epoch, "time": feed.time, "active": active}

    def resume(self, position: Mapping[str, Any], beat: Moment) -> None:
        """Go on from where an earlier process had come to, so that nothing is missed or doubled."""
        if position["epoch"] == beat.epoch and position["time"] <= beat.time:
            self.condition_set.rewind(beat.epoch, position["time"] - self.condition_set.warm_up)
            list(self.condition_set.advance(beat.at(position["time"])))
            for name, tracker in self.condition_set.trackers.items():
                tracker.active = name in position["active"]


class Summary(Payload):
    """The payload of `memory/state`. Null stands for unknown."""

    time: float
    signals: dict[str, float | dict[str, float | None] | None]
    detectors: dict[str, bool | None] = Field(description="Whether each is firing.")
