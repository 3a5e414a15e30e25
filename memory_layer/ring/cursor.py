"""Reading topics onward from the ring, across segments and generations."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from memory_layer.base.units import NS
from memory_layer.ring.reader import Generation, Ring, TopicReader
from memory_layer.ring.segment import NEVER, Batch
from memory_layer.ring.topic import Topic

# The time that other nodes need to be heard again. A new Fast DDS participant often misses the
# reply to its first announcement, and then waits for the others' periodic ones, 3 s apart.
AFTER_START, AFTER_STALL = 5 * NS, NS // 2

BlindInterval = tuple[int, int, int]
"""The recorder stopped listening, listened again, and could be sure of hearing everyone."""


class Cursor:
    """A reader's place in one topic."""

    def __init__(self, topic: str, epoch: str, start: int = NEVER) -> None:
        """It begins with the last message before `start`, whose value still stood then."""
        self._topic = topic
        self._epoch = epoch
        self._start = start
        self._next: dict[Path, int] = {}  # by each track's folder

    def read(self, generations: Sequence[Generation], until: int) -> Iterator[tuple[Topic, Batch]]:
        tracks = [t for each in generations for t in each.named(self._topic)]
        if tracks:  # with none, the ring's files may have been deleted, and be back in a moment
            known = self._next
            self._next = {t.folder: known.get(t.folder) or self._first(t) for t in tracks}
        for track in tracks:
            for segment in track.segments(after=self._next[track.folder]):
                skipped = max(0, self._next[track.folder] - segment.first)
                batch = segment.read()[skipped:]
                if segment.epoch == self._epoch:
                    waiting = len(batch)
                    batch = batch[: batch.times.searchsorted(until, "right")]
                    if len(batch):
                        self._next[track.folder] = segment.first + skipped + len(batch)
                        yield track.topic, batch
                    if len(batch) < waiting:
                        break

    def _first(self, track: TopicReader) -> int:
        if self._start != NEVER:
            for segment in track.segments(newest_first=True):
                is_ours = segment.epoch == self._epoch
                before = segment.read().times.searchsorted(self._start) if is_ours else 0
                if before:
                    return segment.first + int(before) - 1
        return 0


class RingReader:
    """A cursor for each of several topics."""

    def __init__(self, ring: Ring, epoch: str, starts: Mapping[str, int]) -> None:
        self._ring = ring
        self._epoch = epoch
        self._cursors = {topic: Cursor(topic, epoch, start) for topic, start in starts.items()}
        self._generations: Sequence[Generation] = ()

    def look(self, since: int) -> Sequence[BlindInterval]:
        """See how the ring stands now, for `read`. Gives the blind spells since a time."""
        generations = self._generations = self._ring.generations()
        if (
            generations
            and generations[-1].has_listened_since(self._epoch, since - AFTER_START)
            and generations[-1].settled(self._epoch) <= since
        ):
            return []
        blind, stopped = [], NEVER
        for generation in generations:
            wait, settled = AFTER_START, generation.settled(self._epoch)
            for epoch, start, end in generation.spans():
                if epoch == self._epoch:
                    if (sure := max(start + wait, settled)) > since:
                        blind.append((stopped, start, sure))
                    stopped, wait, settled = end, AFTER_STALL, NEVER
        return blind

    def read(self, name: str, until: int) -> Iterator[tuple[Topic, Batch]]:
        return self._cursors[name].read(self._generations, until)
