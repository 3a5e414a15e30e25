"""A set of conditions over one feed, and what to say when one of them can't be judged."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.base.clock import Moment
from memory_layer.base.units import NS, to_ns
from memory_layer.ring.reader import Ring
from memory_layer.signals.condition_tracker import ConditionTracker, Edge
from memory_layer.signals.feed import Feed, SignalFrame
from memory_layer.signals.settings import Signal

_Key = TypeVar("_Key")
_LONGEST_FRAME = 10 * NS
_FURTHEST_BACK = 3600 * NS
_SAY_AGAIN_AFTER = 60 * NS  # of being known


class ConditionSet(Generic[_Key]):
    """Several ConditionTrackers over one Feed."""

    def __init__(
        self,
        medium: Ring | InMemoryBag,
        signals: Mapping[str, Signal],
        trackers: Mapping[_Key, ConditionTracker],
        also: Iterable[str] = (),
    ) -> None:
        self.trackers = trackers
        self.feed = Feed(
            medium, signals, [*also, *(n for w in trackers.values() for n in w.condition.signals)]
        )
        self._troubled: dict[_Key, int] = {}  # when each was last unknown, once that has been said
        self._unsaid: dict[_Key, str] = {}

    @property
    def warm_up(self) -> int:
        """How far back to begin, for every hold time to be judged now."""
        return to_ns(max((w.condition.hold for w in self.trackers.values()), default=0) + 0.1)

    def rewind(self, epoch: str, time: int) -> None:
        self.feed.rewind(epoch, time)
        for tracker in self.trackers.values():
            tracker.forget()

    def advance(self, until: Moment) -> Iterator[tuple[_Key, Edge, SignalFrame]]:
        """What began and ended, up to a moment at which the ring was complete."""
        feed = self.feed
        if feed.epoch != until.epoch:
            self.rewind(until.epoch, feed.beginning(until))
            self._troubled.clear()
        if until.time - feed.time > _FURTHEST_BACK:  # a simulated clock may leap by years
            self.rewind(until.epoch, until.time - _LONGEST_FRAME)
        while feed.time < until.time:
            frame = feed.advance(until.at(min(until.time, feed.time + _LONGEST_FRAME)))
            edges = [(key, edge) for key, w in self.trackers.items() for edge in w.feed(frame)]
            self._note_unknowns(frame)
            for key, edge in sorted(edges, key=lambda found: found[1].time):
                yield key, edge, frame

    def _note_unknowns(self, frame: SignalFrame) -> None:
        settled = max([frame.start, *(sure + NS // 10 for _, _, sure in frame.blind)])
        for key, tracker in self.trackers.items():
            if tracker.unknown_at > settled:
                if (
                    key not in self._troubled
                    or tracker.unknown_at - self._troubled[key] > _SAY_AGAIN_AFTER
                ):
                    self._unsaid[key] = self.why_unknown(key)
                self._troubled[key] = tracker.unknown_at

    def is_troubled(self, key: _Key) -> bool:
        """Whether it is unknown for some reason other than that the recorder has just begun."""
        return self._troubled.get(key) == self.trackers[key].unknown_at

    def why_unknown(self, key: _Key) -> str:
        tracker = self.trackers[key]
        return tracker.problem or "; ".join(
            dict.fromkeys(map(self.feed.why_unknown, tracker.condition.signals))
        )

    def newly_unknown(self) -> dict[_Key, str]:
        """The conditions that have turned unknown and why: once, until known for a minute."""
        found, self._unsaid = self._unsaid, {}
        return found
