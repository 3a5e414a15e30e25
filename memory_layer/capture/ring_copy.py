"""Copying to the spool what one generation of the ring holds for the open captures."""

import bisect
import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.units import NS
from memory_layer.capture.pending import Capture
from memory_layer.capture.spool_files import (
    TOPICS,
    Chunk,
    Listening,
    SpoolFile,
    SpoolHeader,
    parts_in,
)
from memory_layer.ring.latched import is_always_latched
from memory_layer.ring.reader import Generation, TopicReader, read_topic
from memory_layer.ring.segment import BULKY, ENTRY, NEVER, Batch, Segment

_LATE = NS  # by which a message's time may be earlier than a heartbeat that came before it


@dataclass(frozen=True)
class Wanted:
    """Messages in the ring that the spool lacks, and the captures that they are for."""

    topic: str
    chunk: Chunk
    batch: Batch
    captures: list[Capture]

    @property
    def start(self) -> int:
        return int(self.batch.times[0])

    @functools.cached_property
    def size(self) -> int:
        return int(self.batch.entries["size"].sum()) + len(self.batch) * ENTRY.itemsize

    @property
    def is_bulky(self) -> bool:
        return self.size >= BULKY * len(self.batch) and not is_always_latched(self.topic)


class RingCopy:
    """The writer of one generation's folder in the spool."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.parts = parts_in(folder)
        self._number = int(self.parts[-1].path.stem) if self.parts else 0
        self._described: object = None  # what `topics` was made from
        self._copied: dict[str, list[tuple[int, int]]] = {}  # messages' numbers, by track
        self._done: dict[str, tuple[int, int]] = {}  # by case id: a stretch that has been copied
        self._count_copied()

    @property
    def paths(self) -> list[Path]:
        return [self._folder / TOPICS, *(part.path for part in self.parts)] if self.parts else []

    def _count_copied(self) -> None:
        self._copied.clear()
        for part in self.parts:
            self._note_copied(part)

    def _note_copied(self, part: SpoolFile) -> None:
        for chunk, _, _ in part.header.chunks:
            numbers = (chunk.first, chunk.first + chunk.length)
            bisect.insort(self._copied.setdefault(chunk.track, []), numbers)

    def forget_deleted(self) -> bool:
        """Whether someone has deleted any of its files. Those messages are then wanted again."""
        names = set(files.names_in(self._folder))
        if all(path.name in names for path in self.paths):
            return False
        self.parts = [part for part in self.parts if part.path.name in names]
        self._described = None
        self._done.clear()
        self._count_copied()
        return True

    def update(
        self,
        generation: Generation,
        captures: Collection[Capture],
        choose: Callable[[list[Wanted]], list[Wanted]],
    ) -> None:
        """Make durable what is new. `choose` gives what has room, the most useful first."""
        spans = generation.spans()  # read first: all before their end is in the segments
        if generation.heartbeat() is None:
            return
        settled = {epoch: generation.settled(epoch) for epoch, _, _ in spans}
        listening = Listening(spans=spans, settled=settled)
        tracks = generation.tracks()
        wanted = choose([each for track in tracks for each in self._wanted(track, captures)])
        files.make_folder(self._folder)
        has_changed = self._describe(tracks)
        if wanted or not self.parts or self.parts[-1].header.listening != listening:
            for group in _in_groups(wanted):
                self._write_part(listening, group)
        elif has_changed:
            files.sync(self._folder)
        ends = {epoch: end for epoch, _, end in spans}
        self._done = {c.case_id: (c.start, min(c.end, ends.get(c.epoch, NEVER))) for c in captures}

    def _write_part(self, listening: Listening, group: list[Wanted]) -> None:
        path = self._folder / f"{self._number + 1:08}.part"
        chunks = [(each.chunk, each.batch.detached()) for each in group]
        part = SpoolFile.write(path, SpoolHeader(listening=listening), chunks)
        files.sync(self._folder)
        self._number += 1
        self.parts.append(part)
        self._note_copied(part)

    def _describe(self, tracks: list[TopicReader]) -> bool:
        """Write `topics`, unless nothing in it has changed."""
        heard = [track.folder.name for track in tracks if track.has_messages()]
        versions = [_version(t.folder / name) for t in tracks for name in ("topic.json", "latched")]
        if self._described == (heard, versions):
            return False
        header, chunks = SpoolHeader(heard=heard), []
        for track in tracks:
            header.topics[track.folder.name] = read_topic(track.folder) or track.topic
            if latched := track.latched():
                epoch, batch = latched
                chunk = Chunk(track.folder.name, 0, len(batch), epoch, NEVER, NEVER)
                chunks.append((chunk, batch.detached()))
        SpoolFile.write(self._folder / TOPICS, header, chunks)
        self._described = (heard, versions)
        return True

    def _start_of(self, capture: Capture) -> int:
        """From when it may lack messages."""
        start, until = self._done.get(capture.case_id, (None, NEVER))
        return max(capture.start, until - _LATE) if start == capture.start else capture.start

    def _wanted(self, track: TopicReader, captures: Collection[Capture]) -> Iterator[Wanted]:
        takers = [capture for capture in captures if track.topic.name not in capture.shed]
        for segment, own in _overlapping(track, [(c, self._start_of(c)) for c in takers]):
            stored = segment.read()
            copied = self._copied.get(track.folder.name, [])
            for first, stop in _missing(copied, segment.first, segment.first + len(stored)):
                skipped = first - segment.first
                batch = stored[skipped : stop - segment.first]
                previous = int(stored.times[skipped - 1]) if skipped else segment.previous
                end = int(batch.times.max())
                chunk = Chunk(track.folder.name, first, len(batch), segment.epoch, previous, end)
                yield Wanted(track.topic.name, chunk, batch, own)

    def needed_by(self, captures: Collection[Capture]) -> list[Path]:
        """Its files for these captures. The newest part says when the ring was listening."""
        starts: dict[str, int] = {}
        for capture in captures:
            starts[capture.epoch] = min(capture.start, starts.get(capture.epoch, capture.start))

        def is_late_enough(epoch: str, end: int) -> bool:
            return epoch in starts and end >= starts[epoch]

        listening = self.parts[-1].header.listening if self.parts else None
        if not listening or not any(is_late_enough(e, end) for e, _, end in listening.spans):
            return []
        needed = [self._folder / TOPICS, self.parts[-1].path]
        for part in self.parts[:-1]:
            if any(is_late_enough(chunk.epoch, chunk.end) for chunk, _, _ in part.header.chunks):
                needed.append(part.path)
        return needed

    def keep_only(self, paths: Collection[Path]) -> None:
        if unneeded := [part for part in self.parts if part.path not in paths]:
            self.parts = [part for part in self.parts if part.path in paths]
            self._count_copied()
            for part in unneeded:
                part.path.unlink(missing_ok=True)


def _version(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _overlapping(
    track: TopicReader, starts: list[tuple[Capture, int]]
) -> Iterable[tuple[Segment, list[Capture]]]:
    """The segments for each capture. The first after its end shows if the ring has dropped any."""
    found: dict[Segment, list[Capture]] = {}
    after_end: dict[str, tuple[Segment, Capture]] = {}
    for segment in track.segments(newest_first=True):
        if not starts:
            break
        if not len(times := segment.read().times):
            continue
        earliest, latest = times.min(), times.max()  # after a power cut, any one may be torn
        starts = [(c, start) for c, start in starts if c.epoch != segment.epoch or latest >= start]
        for capture in (c for c, _ in starts if c.epoch == segment.epoch):
            if earliest <= capture.end:
                found.setdefault(segment, []).append(capture)
            else:
                after_end[capture.case_id] = (segment, capture)
    for segment, capture in after_end.values():
        found.setdefault(segment, []).append(capture)
    return found.items()


def _missing(copied: list[tuple[int, int]], first: int, stop: int) -> Iterator[tuple[int, int]]:
    """The ranges from `first` to `stop` that are not among the sorted ranges in `copied`."""
    for low, high in copied[bisect.bisect_left(copied, (first, 0)) :]:
        if low >= stop:
            break
        if first < low:
            yield first, low
        first = high
    if first < stop:
        yield first, stop


def _in_groups(wanted: list[Wanted]) -> Iterator[list[Wanted]]:
    """At least one, even if it is empty."""
    group: list[Wanted] = []
    size = 0
    for each in wanted:
        if size > files.FLUSH_SIZE:
            yield group
            group, size = [], 0
        group.append(each)
        size += each.size
    yield group
