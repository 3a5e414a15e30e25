"""Reading the ring, or a copy of part of it. Readers take no lock and never hold up the writer."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.base.units import NS
from memory_layer.window.clock import Moment, boot_id
from memory_layer.window.segment import FORMAT, Batch, Segment
from memory_layer.window.topic import Topic

DRAIN_PERIOD = NS // 25  # on multiples of the monotonic clock, so readers can wake just after
_DRAIN_TAKES = NS // 200
STALE = NS // 2  # a writer that has been quiet for longer counts as stopped
_MAPPED = 4  # each mapping costs file descriptors, so only the newest few stay open

Span = tuple[str, int, int]


class Track:
    """One topic in one generation."""

    def __init__(self, folder: Path, topic: Topic) -> None:
        self.folder = folder
        self.topic = topic
        self._mapped: dict[str, Segment] = {}

    def segments(self, *, newest_first: bool = False, after: int = 0) -> Iterator[Segment]:
        """The segments that hold message number `after` or a later one."""
        names = [name for name in files.names_in(self.folder) if name.endswith(".seg")]
        recent = names[-_MAPPED:]
        self._mapped = {name: self._mapped[name] for name in recent if name in self._mapped}
        if after:
            names = names[max(0, sum(name <= f"{after:012}.seg" for name in names) - 1) :]
        for name in reversed(names) if newest_first else names:
            if segment := self._mapped.get(name) or Segment.open(self.folder / name):
                if name in recent:
                    self._mapped[name] = segment
                yield segment

    def latched(self) -> tuple[str, Batch] | None:
        """The latched messages, and the epoch of their times."""
        segment = Segment.open(self.folder / "latched")
        return (segment.epoch, segment.read().intact()) if segment else None


class Generation:
    """What one run of the writer stored."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._tracks: dict[str, Track] = {}

    def tracks(self, *, refresh: bool = False) -> list[Track]:
        """`refresh` rereads the descriptions, whose QoS and loss quality can change."""
        for name in files.names_in(self.folder):
            if name.isdigit() and (refresh or name not in self._tracks):
                try:
                    topic = Topic.model_validate(files.read_json(self.folder / name / "topic.json"))
                except ValidationError:
                    continue  # not written yet
                self._tracks.setdefault(name, Track(self.folder / name, topic)).topic = topic
        return list(self._tracks.values())

    def named(self, topic: str) -> list[Track]:
        """Usually one. A topic whose type has changed has a track for each."""
        return [track for track in self.tracks() if track.topic.name == topic]

    def heartbeat(self) -> Moment | None:
        """The moment up to which this generation is complete."""
        for _ in range(5):
            try:
                packed = (self.folder / "clock").read_bytes()
            except FileNotFoundError:
                return None
            if moment := Moment.unpack(packed):
                return moment
        return None

    def _description(self) -> dict[str, Any]:
        path = self.folder / "generation.json"
        found: dict[str, Any] = files.read_json(path) or {"format": FORMAT, "spans": []}
        files.check_format(found.get("format"), FORMAT, path)
        return found

    def spans(self) -> list[Span]:
        """The stretches in which the writer was listening."""
        beat = self.heartbeat()
        return [
            (epoch, start, end if end is not None else beat.time if beat else start)
            for epoch, start, end in self._description()["spans"]
            if end is not None or not beat or beat.epoch == epoch
        ]

    def closed(self) -> bool:
        """Whether the writer stopped cleanly."""
        return bool(self._description().get("closed"))

    def needs_salvage(self) -> bool:
        """For a generation whose writer is gone: it died, and no case has been made of it."""
        return not self.closed() and not (self.folder / "salvaged").exists()

    def mark_salvaged(self) -> None:
        (self.folder / "salvaged").touch()


class Ring:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[str, Generation] = {}

    def generations(self) -> list[Generation]:
        """Oldest first."""
        folder = self.root / "generations"
        self._known = {
            name: self._known.get(name) or Generation(folder / name)
            for name in files.names_in(folder)
            if name.isdigit()
        }
        return list(self._known.values())

    def heartbeat(self) -> Moment | None:
        return next(
            (beat for each in reversed(self.generations()) if (beat := each.heartbeat())), None
        )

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
