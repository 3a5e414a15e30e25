"""The robot as the task machine sees it, from a recording."""

import bisect
from collections.abc import Mapping

from memory_layer.base.payload import Json
from memory_layer.base.units import to_ns
from memory_layer.signals.condition_tracker import ConditionTracker, TrackerState, Turn, values_at
from memory_layer.signals.conditions import Condition
from memory_layer.signals.feed import SignalFrame


def turns_of(
    condition: Condition, frame: SignalFrame, before: TrackerState | None = None
) -> list[Turn]:
    """Each instant at which a condition turned true, false or unknown. Its hold time is ignored."""
    if not set(condition.signals) <= set(frame.signals):
        return [(frame.start, None)]
    tracker = ConditionTracker(condition)
    tracker.turns = []
    if before and before[1] is not None:
        tracker.restore(before)
        tracker.turns.append((before[1], before[0]))
    tracker.feed(frame)
    return tracker.turns


class BagSignalSource:
    """A recording's signals. `time` is how far they have come; None while they can't be read."""

    def __init__(
        self, frame: SignalFrame, opening: Mapping[str, TrackerState], version: str | None
    ) -> None:
        self.version = version
        self.time: int | None = None
        self._frame = frame
        self._opening = opening
        self._turns: dict[Condition, list[Turn]] = {}

    def _so_far(self, condition: Condition, time: int) -> list[Turn]:
        if condition not in self._turns:
            self._turns[condition] = turns_of(
                condition, self._frame, self._opening.get(str(condition))
            )
        turns = self._turns[condition]
        return turns[: max(1, bisect.bisect_right(turns, time, key=lambda turn: turn[0]))]

    def holds(self, condition: Condition) -> bool | None:
        if self.time is None:
            return None
        since, truth = self._so_far(condition, self.time)[-1]
        return truth and max(0, self.time - since) >= to_ns(condition.hold)

    def held_since(self, condition: Condition, since: int) -> bool:
        if (end := self.time) is None:
            return False
        for start, truth in reversed(self._so_far(condition, end)):
            if end < since:
                break
            if truth and end - start >= to_ns(condition.hold):
                return True
            end = start - 1
        return False

    def snapshot(self) -> Json:
        names = self._frame.signals
        signals = (
            dict.fromkeys(names) if self.time is None else values_at(self._frame, names, self.time)
        )
        return {"signals": signals, "version": self.version}
