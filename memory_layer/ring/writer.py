"""Writing the ring: one generation for each run of the writer, one folder for each topic.

<ring>/generations/<number>/generation.json    when the writer was listening, and how it ended
                           /clock              the time up to which the ring is complete
                           /<topic number>/    topic.json, latched, <first message>.seg ...
"""

import contextlib
import errno
import mmap
import os
import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from memory_layer.base import files
from memory_layer.base.clock import PACKED_SIZE, Moment
from memory_layer.base.units import NS
from memory_layer.ring.cursor import AFTER_START
from memory_layer.ring.latched import MAX_MESSAGES, Latched
from memory_layer.ring.rate_limit import RateLimit
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import FORMAT, NEVER, Batch, Segment, SegmentWriter, size_for
from memory_layer.ring.topic import Topic

STALL = NS * 3 // 10  # a longer wait between two drains is recorded as a gap
_SEGMENT_SECONDS = 2
_SMALLEST, _LARGEST = 8 * 1024, 4 * 1024 * 1024
_SPANS_KEPT = 200
_LEFT_FREE = 16_000_000
_T = TypeVar("_T")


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

    def __init__(self, ring: "RingWriter", folder: Path, topic: Topic) -> None:
        self._ring = ring
        self._folder = folder
        self._open: SegmentWriter | None = None
        self._held: deque[_StoredSegment] = deque()
        self._latched = Latched()
        self._latched_size = 0
        self._limit = RateLimit(topic.max_rate) if topic.max_rate else None
        self._last = ("", NEVER)
        self._unreported = 0
        self.count = 0
        self.lost = 0
        self.size = 0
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
        self, epoch: str, batch: Batch, *, latch: bool = False, is_backlog: bool = False
    ) -> None:
        """Store what the topic's `max_rate` lets through. A backlog has no times of its own."""
        if latch:
            kept = Batch(batch.entries[-MAX_MESSAGES:].copy(), batch.buffer)
            if is_backlog:
                kept.entries["time"] = NEVER
            self.latch(epoch, kept)
        if passed := self._limit.apply(batch) if self._limit else batch:
            self.append(epoch, passed)

    def append(self, epoch: str, batch: Batch) -> None:
        """Store a batch, which this may change. What can't be stored is counted as lost."""
        if epoch != self._last[0]:
            self.close_segment()
            self._last = (epoch, NEVER)
        if batch.times[0] < self._last[1]:
            np.maximum(batch.times, self._last[1], out=batch.times)
        self.lost += int(batch.entries["lost"].sum())
        if self._unreported:
            batch.entries["lost"][0] += self._unreported
            self._unreported = 0
        while len(batch):
            if self._open and (stored := self._open.append(batch)):
                self.count += stored
                held = self._held[-1]
                held.last = int(batch.times[stored - 1])
                held.touched = self._ring.steady
                self._last = (epoch, held.last)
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
        wanted: float = _SMALLEST
        if self._held:  # aim at a steady length in seconds, growing fourfold at the most
            before = self._held[-1]
            seconds = max(before.last - before.first, 1) / NS
            wanted = before.size * min(4, _SEGMENT_SECONDS / seconds)
        wanted = min(max(wanted, _SMALLEST), self._ring.largest_segment)
        sizes = batch.entries["size"]
        typical = max(1, int(sizes.mean()))
        capacity = max(1, int(wanted) // (typical + 32))
        size = size_for(capacity, max(capacity * typical, int(sizes[0])))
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

    def drop_oldest(self) -> None:
        held = self._held.popleft()
        self.size -= held.size
        held.path.unlink(missing_ok=True)

    def expire(self, now: Moment, keep: int) -> None:
        """Drop what is older than `keep`, except the newest segment: it has the last value."""
        while len(self._held) > 1:
            oldest = self._held[0]
            same_epoch = oldest.epoch == now.epoch
            if (now.time - oldest.last if same_epoch else now.steady - oldest.touched) <= keep:
                break
            self.drop_oldest()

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


class RingWriter:
    """Holds `keep` nanoseconds of every topic, within `budget` bytes for all of them.

    One that is `live` has publishers to find, which takes real time however fast the clock runs.
    """

    def __init__(
        self, root: Path, budget: int, keep: int, *, on_disk: bool = False, live: bool = True
    ) -> None:
        self.budget = budget
        self.on_disk = on_disk
        self.steady = 0
        self.problem: str | None = None  # the latest failure to store; whoever reports it clears it
        self.topics: list[TopicWriter] = []
        self._keep = keep
        self._spans: list[tuple[str, int, int | None]] = []
        self._now: Moment | None = None
        self._live = live
        self._settles_at: int | None = None  # steady time
        self._settled: tuple[str, int | None] | None = None  # an epoch, and a time once it has come
        earlier = Ring(root).generations()
        self.previous = next((beat for old in reversed(earlier) if (beat := old.heartbeat())), None)
        # However often the writer crashes, two old generations remain: the one that saw the
        # trouble begin, and the latest.
        first_crash = next((old for old in earlier if old.needs_salvage()), None)
        for old in earlier[:-1]:
            if old is not first_crash:
                shutil.rmtree(old.folder, ignore_errors=True)
        self._earlier = [old.folder for old in earlier if old.folder.exists()]
        number = max(time.time_ns() // 1000, int(earlier[-1].name) + 1 if earlier else 0)
        self.folder = root / "generations" / f"{number:018}"
        files.make_folder(self.folder)
        self.largest_segment = min(_LARGEST, budget / 32, shutil.disk_usage(self.folder).total / 32)
        self._clock = self.with_room(self._map_clock)
        self._save(closed=False)

    def _map_clock(self) -> mmap.mmap:
        with (self.folder / "clock").open("w+b") as file:
            os.posix_fallocate(file.fileno(), 0, PACKED_SIZE)
            return mmap.mmap(file.fileno(), PACKED_SIZE)

    @property
    def size(self) -> int:
        return sum(writer.size for writer in self.topics)

    def add(self, topic: Topic) -> TopicWriter:
        self.topics.append(TopicWriter(self, self.folder / f"{len(self.topics):04}", topic))
        return self.topics[-1]

    def advance(self, now: Moment) -> None:
        """Announce that every message up to `now` is in the ring."""
        before, self._now, self.steady = self._now, now, now.steady
        if before and (last := self.previous) and before.time == last.time < now.time:
            before, self._spans = None, []  # simulated time stood still until /clock was heard
        if before is None and self._live:
            self._settles_at = now.steady + AFTER_START
        changed = self._settle(now)
        if before is None or before.epoch != now.epoch or now.steady - before.steady > STALL:
            if before:
                self._spans[-1] = (before.epoch, self._spans[-1][1], before.time)
            self._spans = [*self._spans[-_SPANS_KEPT:], (now.epoch, now.time, None)]
            changed = True
        if changed:
            with contextlib.suppress(OSError):
                self._save(closed=False)
        self._clock[:] = now.pack()

    def _settle(self, now: Moment) -> bool:
        """Whether the time to find publishers has just run out."""
        if self._settles_at is None:
            return False
        if over := now.steady >= self._settles_at:
            self._settles_at = None
        self._settled = (now.epoch, now.time if over else None)
        return over

    def tidy(self) -> None:
        """Call about once a second: drops old segments, and flushes a ring that is on disk."""
        for writer in self.topics:
            if self._now:
                writer.expire(self._now, self._keep)
            if self.on_disk:
                writer.flush()
        if self.on_disk:
            self._clock.flush()

    def make_room(self, size: int, asking: TopicWriter) -> None:
        """Over budget, the topic that holds the most gives way, so it can't push out another."""
        while self.size + size > self.budget:
            if not self._shrink_largest(at_least=asking.size + size, asking=asking):
                raise OSError(errno.ENOSPC, "its messages are too large for ring.size")
        # The robot's own processes need shared memory too, so the last of it is left to them.
        while (disk := shutil.disk_usage(self.folder)).free - size < min(
            _LEFT_FREE, disk.total // 10
        ):
            self._note_full()
            if not self._shrink_largest() and not self._shrink_earlier():
                break

    def _note_full(self) -> None:
        self.problem = f"{self.folder.resolve().parents[2]} is too small or too full for the window"

    def with_room(self, write: Callable[[], _T]) -> _T:
        """Run `write`, giving up the oldest data for as long as the file system is full."""
        while True:
            try:
                return write()
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                self._note_full()
                if not self._shrink_largest() and not self._shrink_earlier():
                    raise

    def _shrink_largest(self, at_least: int = 0, asking: TopicWriter | None = None) -> bool:
        able = [w for w in self.topics if w.droppable and (w is asking or w.size >= at_least)]
        if not able:
            return False
        largest = max(able, key=lambda writer: writer.size)
        largest.drop_oldest()
        largest.squeezed_at = self.steady
        return True

    def _shrink_earlier(self) -> bool:
        segments = [path for folder in self._earlier for path in folder.glob("*/*.seg")]
        with contextlib.suppress(FileNotFoundError):
            if segments:
                min(segments, key=lambda path: path.stat().st_mtime_ns).unlink()
        return bool(segments)

    def _save(self, *, closed: bool) -> None:
        content = {"format": FORMAT, "spans": self._spans, "settled": self._settled}
        content["closed"] = closed
        path = self.folder / "generation.json"
        self.with_room(lambda: files.write_json(path, content, durable=self.on_disk))

    def close(self) -> None:
        """Mark a clean stop."""
        for writer in self.topics:
            writer.close_segment()
        self._save(closed=True)
        self._clock.close()
