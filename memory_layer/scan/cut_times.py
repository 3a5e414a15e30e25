"""`scan --at`: a trigger at each of some times from a bag's start."""

from collections.abc import Iterable

from memory_layer.base.clock import Moment
from memory_layer.base.ids import digest
from memory_layer.base.units import NS, to_ns
from memory_layer.timeline.events import Draft


class CutTimes:
    """Where a bag's time jumps, the count of seconds goes on from where it was."""

    def __init__(self, seconds: Iterable[float]) -> None:
        self.waiting = sorted(set(seconds))
        self._elapsed = 0
        self._last: Moment | None = None

    @property
    def length(self) -> float:
        """Of the bag so far, in seconds."""
        return self._elapsed / NS

    def poll(self, now: Moment) -> list[tuple[Draft, Moment]]:
        """Those that have come. An epoch begins a nanosecond before its first message."""
        last, self._last = self._last, now
        if last is None or last.epoch != now.epoch:
            self._elapsed -= 1
            return []
        self._elapsed += now.time - last.time
        found = []
        while self.waiting and (late := self._elapsed - to_ns(self.waiting[0])) >= 0:
            moment = now.at(now.time - late)
            draft = Draft(
                id=digest(moment.epoch, moment.time, "dump"),
                type="notice",
                source="operator",
                code="dump",
                stamp=max(0, moment.ros / NS),
                data={"message": f"cut at {self.waiting.pop(0):g} s from the bag's start"},
            )
            found.append((draft, moment))
        return found
