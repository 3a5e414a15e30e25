"""The robot as the machine sees it: conditions and signals, read from the ring."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from memory_layer.base.clock import Moment
from memory_layer.base.payload import Json
from memory_layer.base.units import NS, to_ns
from memory_layer.ring.reader import Ring, is_fresh
from memory_layer.signals.condition_set import ConditionSet
from memory_layer.signals.condition_tracker import ConditionTracker
from memory_layer.signals.conditions import Condition
from memory_layer.signals.settings import Signal
from memory_layer.signals.window import Window
from memory_layer.timeline.events import Draft, alarm

_UNUSED_FOR = 2 * NS  # after which a condition is no longer followed
_STOPPED_FOR = 2 * NS  # before an alarm says that the ring has stopped
_SAY_AGAIN_AFTER = 60 * NS
_LONGEST_REST = NS // 2  # so that a condition that turns unknown is still noticed soon


def _false_until(condition_set: ConditionSet[None]) -> int:
    """A condition that is false can't hold until it has been true for its whole hold time."""
    tracker = condition_set.trackers[None]
    rest = min(to_ns(tracker.condition.hold), _LONGEST_REST) if tracker.truth is False else 0
    return condition_set.feed.time + rest


class RingSignalSource:
    """The ring's signals. A condition is followed only while asked about, to cost nothing idle."""

    def __init__(
        self,
        ring: Path,
        signals: Mapping[str, Signal],
        version: str | None,
        always: Sequence[Condition] = (),
    ) -> None:
        """Those in `always` have a memory, which would be lost between two askings."""
        self._always = always
        self._ring = Ring(ring)
        self._signals = signals
        self.version = version
        self._window = Window(self._ring, signals, simulated=False)
        self._condition_sets: dict[Condition, ConditionSet[None]] = {}
        self._asked: dict[Condition, int] = {}
        self._beat: Moment | None = None
        self.time: int | None = None
        self.same_until = 0  # no answer since the last look can change before this time
        self._steady = self._fresh_at = 0
        self._latest: Json | None = None
        self._said: dict[str, int] = {}
        self._alarms: list[Draft] = []

    def look(self, now: Moment) -> None:
        """Every answer until the next look is about the ring as it stands now."""
        beat = self._ring.heartbeat() if self._signals else None
        beat = beat if is_fresh(beat) and beat and beat.epoch == now.epoch else None
        if beat != self._beat:
            self._latest = None
        if beat or not self._fresh_at:
            self._fresh_at = now.steady
        for condition, asked in list(self._asked.items()):
            if self._steady - asked > _UNUSED_FOR:
                del self._asked[condition], self._condition_sets[condition]
        self._beat, self._steady, self.time = beat, now.steady, beat.time if beat else None
        self.same_until = now.time + _LONGEST_REST
        for condition in self._always if beat else ():
            self._tracker(condition, may_lag=True)

    def _tracker(
        self, condition: Condition, look_back: int = 0, *, may_lag: bool = False
    ) -> ConditionTracker | None:
        """With `may_lag`, the ring is not read until the condition could have begun to hold."""
        if missing := [name for name in condition.signals if name not in self._signals]:
            self._note_unknown(condition, f"the signal {missing[0]} is no longer configured")
            return None
        if self._beat is None:
            self.same_until = 0
            if self._steady - self._fresh_at > _STOPPED_FOR:
                self._note_unknown(condition, "state_window is not running")
            return None
        if (condition_set := self._condition_sets.get(condition)) is None:
            condition_set = self._condition_sets[condition] = ConditionSet(
                self._ring, self._signals, {None: ConditionTracker(condition)}
            )
            condition_set.rewind(
                self._beat.epoch, self._beat.time - condition_set.warm_up - look_back
            )
        self._asked[condition] = self._steady
        is_same_epoch = condition_set.feed.epoch == self._beat.epoch
        if not (may_lag and is_same_epoch and self._beat.time <= _false_until(condition_set)):
            for _ in condition_set.advance(self._beat):
                pass
            for cause in condition_set.newly_unknown().values():
                self._note_unknown(condition, cause)
        self.same_until = min(self.same_until, _false_until(condition_set))
        return condition_set.trackers[None]

    def _note_unknown(self, condition: Condition, cause: str) -> None:
        message = f"the condition {condition} can't be judged: {cause}"
        if self._steady - self._said.get(message, -_SAY_AGAIN_AFTER) >= _SAY_AGAIN_AFTER:
            self._alarms.append(alarm("signal_unknown", message, "task_context"))
        self._said[message] = self._steady

    def alarms(self) -> list[Draft]:
        found, self._alarms = self._alarms, []
        return found

    def holds(self, condition: Condition) -> bool | None:
        tracker = self._tracker(condition)
        return tracker.holds if tracker else None

    def held_since(self, condition: Condition, since: int) -> bool:
        tracker = self._tracker(condition, may_lag=True)
        return tracker is not None and tracker.held_at >= since

    def began(self, condition: Condition, look_back: int) -> int | None:
        """When it last began to hold. The first time it is asked, it looks back so many ns."""
        tracker = self._tracker(condition, look_back, may_lag=True)
        return tracker.began_at if tracker else None

    def snapshot(self) -> Json:
        if self._latest is None:
            self._latest = self._window.latest() if self._signals else {}
        return {"signals": self._latest, "version": self.version}
