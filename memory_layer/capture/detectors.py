"""Detectors: conditions over the window that log an alarm when they begin."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from memory_layer.bags.in_memory import Tape
from memory_layer.base.clock import Moment
from memory_layer.base.ids import digest
from memory_layer.base.payload import Payload
from memory_layer.base.units import NS, Duration
from memory_layer.ring.reader import Ring
from memory_layer.signals.condition_set import Watch
from memory_layer.signals.condition_tracker import Watcher, WatcherState, values_at
from memory_layer.signals.conditions import Held
from memory_layer.signals.feed import FeedState
from memory_layer.signals.settings import Signal
from memory_layer.timeline.events import DETECTOR, Draft, Scope, alarm


class Detector(Held):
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
    epoch: str
    time: int
    signals: FeedState
    detectors: dict[str, WatcherState]


class Detectors:
    """The same samples give the same events, ids included, however often they are read."""

    def __init__(
        self,
        medium: Ring | Tape,
        signals: Mapping[str, Signal],
        detectors: Mapping[str, Detector],
        keep: float = 0,
        also: Iterable[str] = (),
    ) -> None:
        """Checkpoints are kept for `keep` seconds, and hold the signals in `also` too."""
        self._checkpoints: deque[Checkpoint] = deque(maxlen=int(keep) + 2)
        self.detectors = detectors
        self.watch = Watch(
            medium, signals, {n: Watcher(d.condition, d.rearm) for n, d in detectors.items()}, also
        )

    def poll(self, beat: Moment) -> list[tuple[Draft, Moment]]:
        """Detections, and alarms about conditions that are unknown, each with when it happened."""
        found = []
        for name, edge, frame in self.watch.advance(beat):
            if edge.kind == "began":
                condition = self.watch.watchers[name].condition
                moment = beat.at(edge.time)
                values = values_at(frame, condition.signals, edge.time)
                data = {
                    "message": f"{condition}: {_in_words(values)}",
                    "condition": str(condition),
                    "values": values,
                    "since": beat.at(edge.since).ros / NS,
                }
                scope = self.detectors[name].scope
                found.append(
                    (
                        Draft(type="alarm", source=DETECTOR, code=name, scope=scope, data=data),
                        moment,
                    )
                )
        for name, cause in self.watch.newly_unknown().items():
            message = f"the detector {name} can't tell: {cause}"
            found.append((alarm("signal_unknown", message, "failure_trigger", detector=name), beat))
        for draft, moment in found:
            unique = (
                moment.epoch,
                moment.time,
                draft.code,
                draft.data.get("condition") or draft.data["detector"],
            )
            draft.id = digest(*unique)
            draft.stamp = max(0, moment.ros / NS)
        feed, last = self.watch.feed, self._checkpoints[-1] if self._checkpoints else None
        if not last or last.epoch != beat.epoch or feed.time - last.time >= NS:
            states = {name: watcher.state() for name, watcher in self.watch.watchers.items()}
            self._checkpoints.append(Checkpoint(beat.epoch, feed.time, feed.state(), states))
        return found

    def checkpoint_before(self, moment: Moment) -> Checkpoint | None:
        """From any thread."""
        earlier = [
            c
            for c in list(self._checkpoints)
            if c.epoch == moment.epoch and c.time < moment.time - 2
        ]
        return earlier[-1] if earlier else None

    def position(self) -> dict[str, Any]:
        active = [name for name, watcher in self.watch.watchers.items() if watcher.active]
        return {"epoch": self.watch.feed.epoch, "time": self.watch.feed.time, "active": active}

    def resume(self, position: Mapping[str, Any], beat: Moment) -> None:
        """Go on from where an earlier process had come to, so that nothing is missed or doubled."""
        if position["epoch"] == beat.epoch and position["time"] <= beat.time:
            self.watch.rewind(beat.epoch, position["time"] - self.watch.warm_up)
            list(self.watch.advance(beat.at(position["time"])))
            for name, watcher in self.watch.watchers.items():
                watcher.active = name in position["active"]


class Summary(Payload):
    """The payload of `memory/state`. Null stands for unknown."""

    time: float
    signals: dict[str, float | dict[str, float | None] | None]
    detectors: dict[str, bool | None] = Field(description="Whether each is firing.")
