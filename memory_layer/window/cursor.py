"""Reading one topic onward from the ring, across segments and generations."""

from collections.abc import Iterator, Sequence

from memory_layer.window.ring import Generation, Track
from memory_layer.window.segment import NEVER, Batch
from memory_layer.window.topic import Topic


class Cursor:
    def __init__(self, topic: str, epoch: str, start: int = NEVER) -> None:
        """It begins with the last message before `start`, whose value still stood then."""
        self._topic = topic
        self._epoch = epoch
        self._start = start
        self._next: dict[Track, int] = {}

    def read(self, generations: Sequence[Generation], until: int) -> Iterator[tuple[Topic, Batch]]:
        tracks = [t for each in generations for t in each.named(self._topic)]
        self._next = {t: self._next[t] if t in self._next else self._first(t) for t in tracks}
        for track in tracks:
            for segment in track.segments(after=self._next[track]):
                skipped = max(0, self._next[track] - segment.first)
                batch = segment.read()[skipped:]
                if segment.epoch == self._epoch:
                    waiting = len(batch)
                    batch = batch[: batch.times.searchsorted(until, "right")]
                    if len(batch):
                        self._next[track] = segment.first + skipped + len(batch)
                        yield track.topic, batch
                    if len(batch) < waiting:
                        break

    def _first(self, track: Track) -> int:
        if self._start != NEVER:
            for segment in track.segments(newest_first=True):
                before = (
                    segment.read().times.searchsorted(self._start)
                    if segment.epoch == self._epoch
                    else 0
                )
                if before:
                    return segment.first + int(before) - 1
        return 0
