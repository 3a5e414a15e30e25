"""Reading topics onward from the ring, across segments and generations."""

from collections.abc import Iterator, Mapping, Sequence

from memory_layer.base.units import NS
from memory_layer.ring.reader import Generation, Ring, TopicReader
from memory_layer.ring.segment import NEVER, Batch, Segment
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
        self.knows_its_segments = False  # it has reached the newest segment of each track
        self._next: dict[str, int] = {}  # by each track's folder
        self._unread: list[tuple[TopicReader, Segment]] = []  # those that may have more for it

    def read(self, generations: Sequence[Generation], until: int) -> Iterator[tuple[Topic, Batch]]:
        tracks = [t for each in generations for t in each.named(self._topic)]
        if tracks:  # with none, the ring's files may have been deleted, and be back in a moment
            known = self._next
            self._next = {t.key: known.get(t.key) or self._first(t) for t in tracks}
        self._unread, self.knows_its_segments = [], False
        is_near_the_end = True
        for track in tracks:
            last = None
            for segment in track.segments(after=self._next[track.key]):
                last = segment
                batch, has_more = self._take(track, segment, until)
                if batch:
                    yield track.topic, batch
                if has_more:
                    break
            if last:
                is_near_the_end = is_near_the_end and track.is_newest(last)
                self._unread.append((track, last))
        self.knows_its_segments = is_near_the_end

    def read_on(self, until: int) -> Iterator[tuple[Topic, Batch]]:
        """As `read`, if it `knows_its_segments` and the ring has no new file since."""
        for track, segment in self._unread:
            if batch := self._take(track, segment, until)[0]:
                yield track.topic, batch

    def _take(self, track: TopicReader, segment: Segment, until: int) -> tuple[Batch | None, bool]:
        """What is new up to a time, and whether the segment has more after that."""
        if segment.epoch != self._epoch:
            return None, False
        skipped = max(0, self._next[track.key] - segment.first)
        batch = segment.read(skipped)
        has_more = bool(batch) and batch.entries.item(-1)[0] > until
        if has_more:
            batch = batch[: batch.times.searchsorted(until, "right")]
        if batch:
            self._next[track.key] = segment.first + skipped + len(batch)
        return batch, has_more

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
        self._revision: tuple[str, int] | None = None
        self._listed: set[str] = set()  # the topics whose files have been listed at this revision
        self._sure_since: int | None = None  # at this revision, no blind spell comes after it

    def look(self, since: int) -> Sequence[BlindInterval]:
        """See how the ring stands now, for `read`. Gives the blind spells since a time."""
        before, self._revision = self._revision, self._ring.revision()
        if self._revision is None or self._revision != before:
            self._listed.clear()
        elif self._sure_since is not None and self._sure_since <= since:
            return []
        self._sure_since = None
        generations = self._generations = self._ring.generations()
        if (
            generations
            and generations[-1].has_listened_since(self._epoch, since - AFTER_START)
            and generations[-1].settled(self._epoch) <= since
        ):
            self._sure_since = since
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
        cursor = self._cursors[name]
        if name in self._listed and cursor.knows_its_segments:
            return cursor.read_on(until)
        self._listed.add(name)
        return cursor.read(self._generations, until)
