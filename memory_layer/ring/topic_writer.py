"""One topic in the ring: its row of segments, its latched messages, and what it gives up."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from memory_layer.base import files
from memory_layer.base.clock import Moment
from memory_layer.base.units import NS
from memory_layer.ring.latched import MAX_MESSAGES, Latched
from memory_layer.ring.messages import Messages
from memory_layer.ring.rate_limit import RateLimit
from memory_layer.ring.reader import DRAIN_PERIOD
from memory_layer.ring.segment import BULKY, NEVER, Batch, Segment, SegmentWriter, size_for
from memory_layer.ring.topic import Topic

_SEGMENT_SECONDS = 2
_BULKY_SEGMENT_SECONDS = 0.1  # thinning drops whole segments
_SMALLEST = 8 * 1024
_DENSEST = NS // 4  # the newest part of a thinned topic, which is thinned last
_THINNING = 0.7  # the time between kept messages grows as this power of their age
_SQUEEZED_FOR = 2 * NS

_T = TypeVar("_T")


class RingSpace(Protocol):
    """What a topic needs of the ring that it shares with the others."""

    on_disk: bool
    keep: int
    steady: int
    largest_segment: float
    problem: str | None

    def make_room(self, size: int, asking: "TopicWriter") -> None: ...

    def with_room(self, write: Callable[[], _T]) -> _T: ...


@dataclass
class _StoredSegment:
    path: Path
    size: int
    epoch: str
    first: int
    last: int
    touched: int  # steady time, for ageing a segment whose epoch is over


class TopicWriter:
    """Writes one topic's segments in the ring."""

    def __init__(self, ring: RingSpace, folder: Path, topic: Topic) -> None:
        self._ring = ring
        self._folder = folder
        self._open: SegmentWriter | None = None
        self._held: deque[_StoredSegment] = deque()
        self._latched = Latched()
        self._latched_size = 0
        self._latched_epoch = ""
        self._limit = RateLimit(topic.max_rate) if topic.max_rate else None
        self._last = ("", NEVER)
        self._unreported = 0
        self.count = 0
        self.lost = 0
        self.size = 0
        self.is_bulky = False
        self._is_skipping = False
        self.squeezed_at: int | None = None  # when the budget last cost it part of its window
        folder.mkdir(exist_ok=True)
        self.describe(topic)

    def describe(self, topic: Topic) -> None:
        content = topic.model_dump_json().encode()
        self._ring.with_room(
            lambda: files.replace(self._folder / "topic.json", content, durable=self._ring.on_disk)
        )
        self.topic = topic

    @property
    def seconds_held(self) -> float:
        held = [part for part in self._held if part.epoch == self._last[0]]
        return (held[-1].last - held[0].first) / NS if held else 0.0

    def record(
        self,
        epoch: str,
        messages: Messages,
        *,
        latch: bool = False,
        is_backlog: bool = False,
        may_skip: bool = False,
    ) -> None:
        """Store what the topic's `max_rate` lets through. A backlog has no times of its own.

        With `may_skip`, these are the messages of one drain, and no signal reads them.
        """
        if latch:
            kept = messages.select(range(len(messages))[-MAX_MESSAGES:]).copied()
            if is_backlog:
                kept.entries["time"] = NEVER
            self.latch(epoch, kept)
        if not (passed := self._limit.apply(messages) if self._limit else messages):
            return
        self._is_skipping = may_skip and self._is_far_too_large(len(passed.contents[-1]))
        if self._is_skipping and len(passed) > 1 and epoch == self._last[0]:
            passed = self._skip_to_newest(passed)
        self.append(epoch, passed.copied())

    def _is_far_too_large(self, message_size: int) -> bool:
        """Whether thinning would drop most of its messages, even with only one from each drain."""
        if self.squeezed_at is None or self._ring.steady - self.squeezed_at > _SQUEEZED_FOR:
            return False
        one_a_drain = message_size * self._ring.keep // DRAIN_PERIOD
        return self.topic.thinned and one_a_drain > 2 * self.size

    def _skip_to_newest(self, messages: Messages) -> Messages:
        """The others are not copied. Readers see the hole that a dropped segment would leave."""
        self.close_segment()
        self.count += len(messages) - 1
        self._last = (self._last[0], max(self._last[1], messages.times[-2]))
        newest = messages.select([-1])
        newest.lost = [sum(messages.lost or ())]
        return newest

    def append(self, epoch: str, batch: Batch) -> None:
        """Store a batch, which this may change. What can't be stored is counted as lost."""
        if epoch != self._last[0]:
            self.close_segment()
            self._last = (epoch, NEVER)
        if batch.entries.item(0)[0] < self._last[1]:
            np.maximum(batch.times, self._last[1], out=batch.times)
        self.lost += sum(batch.entries["lost"].tolist())
        if self._unreported:
            batch.entries["lost"][0] += self._unreported
            self._unreported = 0
        while len(batch):
            if self._open and (stored := self._open.append(batch)):
                self.count += stored
                held = self._held[-1]
                held.last = batch.entries.item(stored - 1)[0]
                held.touched = self._ring.steady
                self._last = (epoch, held.last)
                if stored == len(batch):
                    return
                batch = batch[stored:]
                continue
            try:
                self._open_segment(epoch, batch)
            except OSError as error:
                self._ring.problem = f"cannot store {self.topic.name}: {error.strerror}"
                self._unreported = len(batch) + int(batch.entries["lost"].sum())
                self.lost += len(batch)
                return

    def _open_segment(self, epoch: str, batch: Batch) -> None:
        self.close_segment()
        sizes = batch.entries["size"].tolist()
        typical = max(1, sum(sizes) // len(sizes))
        self.is_bulky = typical >= BULKY
        length, largest = float(_SEGMENT_SECONDS), self._ring.largest_segment
        if self.is_bulky:
            length, largest = _BULKY_SEGMENT_SECONDS, largest / 4
        wanted: float = _SMALLEST
        if (
            self._held and not self._is_skipping
        ):  # aim at a steady length in seconds, growing fourfold at the most
            before = self._held[-1]
            seconds = max(int(batch.times[0]) - before.first, 1) / NS
            wanted = before.size * min(4, length / seconds)
        wanted = min(max(wanted, _SMALLEST), largest)
        capacity = max(1, int(wanted) // (typical + 32))
        size = size_for(capacity, max(capacity * typical, sizes[0]))
        path = self._folder / f"{self.count:012}.seg"
        self._ring.make_room(size, self)
        self._open = self._ring.with_room(
            lambda: SegmentWriter(path, size, capacity, epoch, self._last[1])
        )
        first = int(batch.times[0])
        self._held.append(_StoredSegment(path, size, epoch, first, first, self._ring.steady))
        self.size += size

    def latch(self, epoch: str, batch: Batch) -> None:
        """Also keep these for as long as the writer runs."""
        self._latched.add(epoch, batch)
        self._latched_epoch = epoch
        self._write_latched()

    def _write_latched(self) -> None:
        epoch = self._latched_epoch
        kept = self._latched.batch(epoch, NEVER)
        size = size_for(len(kept), len(kept.buffer))
        draft = self._folder / ".next"
        try:
            self._ring.make_room(size - self._latched_size, self)
            segment = self._ring.with_room(
                lambda: SegmentWriter(draft, size, len(kept), epoch, NEVER)
            )
            segment.append(kept)
            segment.flush()
            segment.close()
            draft.replace(self._folder / "latched")
        except OSError as error:
            self._ring.problem = f"cannot store {self.topic.name}: {error.strerror}"
            return
        self.size += size - self._latched_size
        self._latched_size = size

    def latch_held(self) -> None:
        """Latch what arrived before the topic was known to be latched."""
        for held in list(self._held)[-2:]:
            if (segment := Segment.open(held.path)) and len(batch := segment.read()):
                self.latch(held.epoch, batch[-MAX_MESSAGES:])

    def unlatch(self) -> None:
        (self._folder / "latched").unlink(missing_ok=True)
        self.size -= self._latched_size
        self._latched, self._latched_size = Latched(), 0

    @property
    def droppable(self) -> bool:
        return len(self._held) > (1 if self._open else 0)

    def shrink(self) -> None:
        """Give up a segment: the oldest, or of a bulky topic the one that will be missed least."""
        self.squeezed_at = self._ring.steady
        held = list(self._held)
        if not self.is_bulky or len(held) < 3 or held[0].epoch != held[-1].epoch:
            self._drop(0)
            return

        def harm(index: int) -> tuple[bool, float]:
            """The hole that it would leave, against its age. So the newest stay densest."""
            age = held[-1].last - held[index].last
            hole = held[index + 1].first - held[index - 1].last
            return age < _DENSEST, hole / (age + _DENSEST) ** _THINNING

        self._drop(min(range(1, len(held) - 1), key=harm))
        if not self.topic.thinned:
            self.topic = self.topic.model_copy(update={"thinned": True})
            self.describe(self.topic)

    def _drop(self, index: int) -> None:
        held = self._held[index]
        del self._held[index]
        self.size -= held.size
        held.path.unlink(missing_ok=True)

    def expire(self, now: Moment, keep: int) -> None:
        """Drop what is older than `keep`, except the newest segment: it has the last value."""
        while len(self._held) > 1:
            oldest = self._held[0]
            same_epoch = oldest.epoch == now.epoch
            if (now.time - oldest.last if same_epoch else now.steady - oldest.touched) <= keep:
                break
            self._drop(0)

    def restore(self) -> bool:
        """Write again what it still has of any deleted file. True if there was one."""
        is_described = os.path.exists(self._folder / "topic.json")
        if not is_described:
            self._folder.mkdir(exist_ok=True)
            self.describe(self.topic)
        lacks_latched = bool(self._latched_size) and not (self._folder / "latched").exists()
        if lacks_latched:
            self._write_latched()
        lacks_open = bool(self._open and self._open.restore(self._held[-1].path))
        if lacks_open:
            self.close_segment()
        if is_described and not lacks_latched and not lacks_open:
            return False
        for index in reversed(range(len(self._held))):
            if not self._held[index].path.exists():
                self._drop(index)
        return True

    def flush(self) -> None:
        if self._open:
            self._open.flush()
        files.sync(self._folder)

    def close_segment(self) -> None:
        if self._open:
            if self._ring.on_disk:
                self._open.flush()
            self._open.close()
            self._open = None
