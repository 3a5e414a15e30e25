"""Reading the ring, or a copy of part of it. Readers take no lock and never hold up the writer."""

import bisect
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.base.clock import Moment, boot_id
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.ring.heartbeat import HeartbeatReader
from memory_layer.ring.segment import FORMAT, NEVER, Batch, Segment
from memory_layer.ring.topic import Topic

DRAIN_PERIOD = 75_000_000  # ns; on multiples of the monotonic clock, so readers wake just after
_DRAIN_TAKES = 4_000_000
STALE = NS // 2  # a writer that has been quiet for longer counts as stopped
_MAPPED = 4  # a mapping keeps a dropped segment's memory in use, so only the newest few stay

Span = tuple[str, int, int]


class _Listing:
    """A folder's numbered entries. Readers ask many times a second, and it seldom changes."""

    def __init__(self, folder: Path, suffix: str = "") -> None:
        self.names: list[str] = []
        self._folder = str(folder)
        self._suffix = suffix
        self._found: list[str] = []

    def has_changed(self) -> bool:
        try:
            found = os.listdir(self._folder)
        except (FileNotFoundError, NotADirectoryError):
            found = []
        if found == self._found:
            return False
        self._found = found
        self.names = sorted(
            n for n in found if n.endswith(self._suffix) and n.removesuffix(self._suffix).isdigit()
        )
        return True


def read_topic(folder: Path) -> Topic | None:
    """As it is described now. None if that is not written yet."""
    try:
        return Topic.model_validate(files.read_json(folder / "topic.json"))
    except ValidationError:
        return None


class TopicReader:
    """One topic in one generation."""

    def __init__(self, folder: Path, topic: Topic) -> None:
        self.folder = folder
        self.key = str(folder)  # a Path is slow to hash
        self.topic = topic
        self._listing = _Listing(folder, ".seg")
        self._mapped: dict[str, Segment | None] = {}

    def segments(self, *, newest_first: bool = False, after: int = 0) -> Iterator[Segment]:
        """The segments that hold message number `after` or a later one."""
        if self._listing.has_changed():
            self._mapped = {name: self._mapped.get(name) for name in self._listing.names[-_MAPPED:]}
        names = self._listing.names
        if after:
            names = names[max(0, bisect.bisect(names, f"{after:012}.seg") - 1) :]
        for name in reversed(names) if newest_first else names:
            if segment := self._mapped.get(name) or Segment.open(self.folder / name):
                if name in self._mapped:
                    self._mapped[name] = segment
                yield segment

    def is_newest(self, segment: Segment) -> bool:
        """Of those that `segments` last found."""
        return self._listing.names[-1:] == [segment.path.name]

    def has_messages(self) -> bool:
        return next(self.segments(newest_first=True), None) is not None

    def latched(self) -> tuple[str, Batch] | None:
        """The latched messages, and the epoch of their times."""
        segment = Segment.open(self.folder / "latched")
        return (segment.epoch, segment.read().intact()) if segment else None


class Generation:
    """What one run of the writer stored."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._tracks: dict[str, TopicReader] = {}
        self._listing = _Listing(folder)
        self.clock = HeartbeatReader(str(folder / "clock"))
        self._described = str(folder / "generation.json")
        self._description_at: tuple[object, Json] = ((), {})

    def tracks(self) -> list[TopicReader]:
        """Each as it was described when it was first seen."""
        self._listing.has_changed()
        for name in self._listing.names:
            if name not in self._tracks and (topic := read_topic(self.folder / name)):
                self._tracks[name] = TopicReader(self.folder / name, topic)
        return list(self._tracks.values())

    def named(self, topic: str) -> list[TopicReader]:
        """Usually one. A topic whose type has changed has a track for each."""
        return [track for track in self.tracks() if track.topic.name == topic]

    def heartbeat(self) -> Moment | None:
        """The moment up to which this generation is complete."""
        return self.clock.read()

    def _description(self) -> Json:
        try:
            status = os.stat(self._described)
            version: object = (status.st_ino, status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            version = None
        if version != self._description_at[0]:
            path = Path(self._described)
            found: Json = files.read_json(path) or {"format": FORMAT, "spans": []}
            files.check_format(found.get("format"), FORMAT, path)
            self._description_at = (version, found)
        return self._description_at[1]

    def has_listened_since(self, epoch: str, time: int) -> bool:
        """Whether its latest span had begun by then."""
        spans = self._description()["spans"]
        return bool(spans) and spans[-1][0] == epoch and spans[-1][1] <= time

    def settled(self, epoch: str) -> int:
        """Before this time, it may not have found a publisher that was there when it started."""
        when, time = self._description().get("settled") or (None, None)
        if when != epoch:
            return NEVER
        if time is None:  # not yet, so some time after all that it has stored
            return beat.time + NS if (beat := self.heartbeat()) else NEVER
        return int(time)

    def spans(self) -> list[Span]:
        """The stretches in which the writer was listening."""
        beat = self.heartbeat()
        return [
            (epoch, start, end if end is not None else beat.time if beat else start)
            for epoch, start, end in self._description()["spans"]
            if end is not None or not beat or beat.epoch == epoch
        ]

    def times_restored(self) -> int:
        """How often its files have been deleted under the writer."""
        return int(self._description().get("restored", 0))

    def closed(self) -> bool:
        """Whether the writer stopped cleanly."""
        return bool(self._description().get("closed"))

    def needs_salvage(self) -> bool:
        """For a generation whose writer is gone: it died, and no case has been made of it."""
        return not self.closed() and not (self.folder / "salvaged").exists()

    def mark_salvaged(self) -> None:
        (self.folder / "salvaged").touch()


class Ring:
    """A ring's folder, for reading."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[str, Generation] = {}
        self._newest: Generation | None = None  # with a heartbeat
        self._listing = _Listing(root / "generations")

    def generations(self) -> list[Generation]:
        """Oldest first."""
        if self._listing.has_changed():
            folder, names = self.root / "generations", self._listing.names
            self._known = {
                name: self._known.get(name) or Generation(folder / name) for name in names
            }
        return list(self._known.values())

    def heartbeat(self) -> Moment | None:
        if self._newest and (recent := self._newest.clock.recent()):
            return recent[0]
        for generation in reversed(self.generations()):
            if beat := generation.heartbeat():
                self._newest = generation
                return beat
        return None

    def revision(self) -> tuple[str, int] | None:
        """While it stays the same, the ring has no new file. None if that is not known."""
        if self._newest and (recent := self._newest.clock.recent()):
            return self._newest.name, recent[1]
        return None

    def now(self, *, simulated: bool) -> Moment:
        """The window's clock. Simulated time stands still while the writer is away."""
        host = Moment.now()
        beat = self.heartbeat() if simulated else None
        if beat and beat.simulated and beat.boot == host.boot:
            return replace(beat, wall=host.wall, steady=host.steady)
        return host


def until_drained() -> float:
    """Seconds until the writer will most likely have finished its next drain."""
    return (DRAIN_PERIOD - (time.monotonic_ns() - _DRAIN_TAKES) % DRAIN_PERIOD) / NS


def is_fresh(beat: Moment | None) -> bool:
    """Whether a heartbeat shows a writer that is running now."""
    return beat is not None and beat.boot == boot_id() and time.monotonic_ns() - beat.steady < STALE
