"""A finished recording in memory, which the code that reads a ring can read as well."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory_layer.ring.cursor import BlindInterval
from memory_layer.ring.segment import NEVER, Batch
from memory_layer.ring.topic import Topic


@dataclass(frozen=True)
class InMemoryBag:
    """A recording in memory. Times are nanoseconds, all of one epoch."""

    tracks: Mapping[str, tuple[Topic, Batch]]
    start: int
    end: int
    blind: Sequence[BlindInterval] = ()

    @property
    def topics(self) -> dict[str, Topic]:
        return {name: topic for name, (topic, _) in self.tracks.items()}


class InMemoryReader:
    """A reader of an InMemoryBag. It begins with each topic's first message."""

    def __init__(self, bag: InMemoryBag) -> None:
        self._bag = bag
        self._read: dict[str, int] = {}

    def look(self, since: int) -> Sequence[BlindInterval]:
        return [blind for blind in self._bag.blind if blind[2] > since]

    def read(self, name: str, until: int) -> Iterator[tuple[Topic, Batch]]:
        if name in self._bag.tracks:
            topic, whole = self._bag.tracks[name]
            batch = whole.between(self._read.get(name, NEVER) + 1, until)
            self._read[name] = until
            if len(batch):
                yield topic, batch
