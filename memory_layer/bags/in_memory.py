"""A finished recording in memory, which the code that reads a ring can read as well."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory_layer.ring.cursor import Blind
from memory_layer.ring.segment import NEVER, Batch
from memory_layer.ring.topic import Topic


@dataclass(frozen=True)
class Tape:
    """Times are nanoseconds, all of one epoch."""

    tracks: Mapping[str, tuple[Topic, Batch]]
    start: int
    end: int
    blind: Sequence[Blind] = ()


class TapeReader:
    """It begins with each topic's first message."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._read: dict[str, int] = {}

    def look(self, since: int) -> Sequence[Blind]:
        return [blind for blind in self._tape.blind if blind[2] > since]

    def read(self, name: str, until: int) -> Iterator[tuple[Topic, Batch]]:
        if name in self._tape.tracks:
            topic, whole = self._tape.tracks[name]
            batch = whole.between(self._read.get(name, NEVER) + 1, until)
            self._read[name] = until
            if len(batch):
                yield topic, batch
