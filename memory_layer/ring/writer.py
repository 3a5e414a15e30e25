"""Writing the ring: one generation for each run of the writer, one folder for each topic.

<ring>/generations/<number>/generation.json    when the writer was listening, and how it ended
                           /clock              the time up to which the ring is complete
                           /<topic number>/    topic.json, latched, <first message>.seg ...
"""

import contextlib
import errno
import mmap
import os
import resource
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from memory_layer.base import files
from memory_layer.base.clock import PACKED_SIZE, Moment
from memory_layer.base.memory_map import map_file
from memory_layer.base.units import NS
from memory_layer.ring import heartbeat
from memory_layer.ring.cursor import AFTER_START
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import FORMAT
from memory_layer.ring.topic import Topic
from memory_layer.ring.topic_writer import TopicWriter

STALL = NS * 3 // 10  # a longer wait between two drains is recorded as a gap
_LARGEST = 4 * 1024 * 1024  # bytes of a segment
_OTHER_FILES = 150  # descriptors that are left for DDS and the rest
DELETED = (
    "the ring's files were deleted, and have been made again; the messages in them are lost. "
    "If this was at a logout, set RemoveIPC=no in /etc/systemd/logind.conf"
)
_SPANS_KEPT = 200
_LEFT_FREE = 16_000_000
_T = TypeVar("_T")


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
        self.restored_at: int | None = None  # when its files were last found deleted
        self._restored = 0
        self._revision = 0
        self.keep = keep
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
        self.root = root.resolve()
        self.folder = self.root / "generations" / f"{number:018}"
        self._clock_path = str(self.folder / "clock")
        files.make_folder(self.folder)
        self.largest_segment = min(_LARGEST, budget / 32, shutil.disk_usage(self.folder).total / 32)
        self._clock = self.with_room(self._map_clock)
        self._save(closed=False)

    def _map_clock(self) -> mmap.mmap:
        with open(self._clock_path, "w+b") as file:
            os.posix_fallocate(file.fileno(), 0, heartbeat.SIZE)
            return map_file(file.fileno(), heartbeat.SIZE, writable=True)

    @property
    def size(self) -> int:
        return sum(writer.size for writer in self.topics)

    def add(self, topic: Topic) -> TopicWriter:
        """Each topic keeps one file open."""
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if 0 < limit <= len(self.topics) + min(_OTHER_FILES, limit // 2):
            raise OSError(errno.EMFILE, f"too many topics for `ulimit -n`, which is {limit}")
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
        self._clock[:] = heartbeat.pack(now, self._revision)

    def _settle(self, now: Moment) -> bool:
        """Whether the time to find publishers has just run out."""
        if self._settles_at is None:
            return False
        if over := now.steady >= self._settles_at:
            self._settles_at = None
        self._settled = (now.epoch, now.time if over else None)
        return over

    def is_deleted(self) -> bool:
        """A quick look. `restore` makes a thorough one."""
        return not os.access(self._clock_path, os.F_OK)

    def restore(self) -> None:
        """Make deleted files again. systemd's RemoveIPC deletes them all at a user's logout."""
        was_deleted = self.is_deleted()
        if was_deleted:
            files.make_folder(self.folder)
            last = self._clock[:]
            self._clock = self.with_room(self._map_clock)
            self._clock[:] = last
        deleted = [writer.restore() for writer in self.topics]
        if was_deleted or any(deleted) or not (self.folder / "generation.json").exists():
            if self.restored_at is None or self.steady - self.restored_at > 2 * NS:
                self._restored += 1  # one deletion may be found in parts
            self.restored_at = self.steady
            self._save(closed=False)

    def tidy(self) -> None:
        """Call about once a second: drops old segments, and flushes a ring that is on disk."""
        for writer in self.topics:
            if self._now:
                writer.expire(self._now, self.keep)
            if self.on_disk:
                writer.flush()
        if self.on_disk:
            self._clock.flush()

    def make_room(self, size: int, asking: TopicWriter) -> None:
        """Over budget, bulky topics give way first, and then the topic that holds the most."""
        if self.is_deleted():
            self.restore()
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
        self.problem = f"{self.root.parent} is too small or too full for the window"

    def with_room(self, write: Callable[[], _T]) -> _T:
        """Make a file with `write`, dropping the oldest data while the file system is full."""
        self._revision += 1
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
        droppable = [writer for writer in self.topics if writer.droppable]
        able = [writer for writer in droppable if writer.is_bulky]
        able = able or [w for w in droppable if w is asking or w.size >= at_least]
        if not able:
            return False
        max(able, key=lambda writer: writer.size).shrink()
        return True

    def _shrink_earlier(self) -> bool:
        segments = [path for folder in self._earlier for path in folder.glob("*/*.seg")]
        with contextlib.suppress(FileNotFoundError):
            if segments:
                min(segments, key=lambda path: path.stat().st_mtime_ns).unlink()
        return bool(segments)

    def _save(self, *, closed: bool) -> None:
        content = {"format": FORMAT, "spans": self._spans, "settled": self._settled}
        content |= {"closed": closed, "restored": self._restored}
        path = self.folder / "generation.json"
        self.with_room(lambda: files.write_json(path, content, durable=self.on_disk))

    def close(self) -> None:
        """Mark a clean stop."""
        for writer in self.topics:
            writer.close_segment()
        self._save(closed=True)
        self._clock[PACKED_SIZE:] = bytes(heartbeat.SIZE - PACKED_SIZE)  # no revision holds now
        self._clock.close()
