"""The spool's copy of one generation of the ring. Few files, since each costs a wait for the disk.

spool/messages/<generation>/topics       each topic's description and latched messages
spool/messages/<generation>/<n>.part     messages of any topics, and when the ring was listening

Each file has its header's length in 8 bytes, that header as JSON, and then its chunks. A chunk is
a run of one topic's messages: their entries as in the ring, and then their bytes.
"""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.base.payload import Payload
from memory_layer.ring.reader import Span
from memory_layer.ring.segment import BULKY, ENTRY, NEVER, Batch
from memory_layer.ring.topic import Topic

FORMAT = 2
TOPICS = "topics"


class Chunk(NamedTuple):
    """Where a run of messages is from. Times are nanoseconds on the window's clock."""

    track: str  # its topic's folder in the ring
    first: int  # its first message's number
    length: int  # in the ring; torn records may have been left out of the copy
    epoch: str
    previous: int  # the time of the message before it, or NEVER
    end: int


class Listening(Payload):
    """When a generation of the ring was being written."""

    spans: list[Span] = []
    settled: dict[str, int] = {}  # by epoch; see Generation.settled


class SpoolHeader(Payload):
    """The start of a file."""

    format: int = FORMAT
    listening: Listening | None = None
    topics: dict[str, Topic] = {}  # by track
    heard: list[str] = []  # the tracks that have ever had a message
    chunks: list[tuple[Chunk, int, int]] = []  # with how many entries and bytes are stored


class StoredChunk(NamedTuple):
    """A chunk's place in a file."""

    chunk: Chunk
    path: Path
    offset: int
    entries: int
    size: int

    def read(self) -> Batch:
        """The messages whose checksums hold."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            entries = np.frombuffer(file.read(self.entries * ENTRY.itemsize), ENTRY)
            return Batch(entries, file.read(self.size)).intact()


@dataclass(frozen=True)
class SpoolFile:
    """One file, of which only the header has been read."""

    path: Path
    header: SpoolHeader
    start: int  # of its chunks
    size: int

    @classmethod
    def write(
        cls, path: Path, header: SpoolHeader, chunks: Sequence[tuple[Chunk, Batch]]
    ) -> "SpoolFile":
        """It is durable once its folder has been synced too. The batches must be `detached`."""
        header.chunks = [(chunk, len(batch), len(batch.buffer)) for chunk, batch in chunks]
        text = header.model_dump_json().encode()
        with files.drafting(path) as draft, draft.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for _, batch in chunks:
                file.write(batch.entries.tobytes())
                file.write(batch.buffer)
            file.flush()
            os.fsync(file.fileno())
            return cls(path, header, 8 + len(text), file.tell())

    @classmethod
    def open(cls, path: Path) -> "SpoolFile | None":
        """None if it has gone, or is damaged."""
        try:
            with path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                length = min(int.from_bytes(file.read(8), "little"), size)
                header = SpoolHeader.model_validate_json(file.read(length))
        except (FileNotFoundError, ValidationError):
            return None
        files.check_format(header.format, FORMAT, path)
        stored = sum(entries * ENTRY.itemsize + size for _, entries, size in header.chunks)
        return cls(path, header, 8 + length, size) if 8 + length + stored == size else None

    @functools.cached_property
    def bulky_size(self) -> int:
        return sum(size for _, entries, size in self.header.chunks if size >= BULKY * entries)

    def chunks(self) -> list[StoredChunk]:
        found, offset = [], self.start
        for chunk, entries, size in self.header.chunks:
            found.append(StoredChunk(chunk, self.path, offset, entries, size))
            offset += entries * ENTRY.itemsize + size
        return found


def parts_in(folder: Path) -> list[SpoolFile]:
    """Oldest first."""
    names = (name for name in files.names_in(folder) if name.endswith(".part"))
    return list(filter(None, (SpoolFile.open(folder / name) for name in names)))


@dataclass
class SpooledTrack:
    """One topic in one generation."""

    generation: str
    topic: Topic
    was_heard: bool
    latched: StoredChunk | None = None
    chunks: list[StoredChunk] = field(default_factory=list)  # in order


class SpooledGeneration:
    """All that the spool has of one generation, for reading."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self._listening = Listening()
        self.files: set[Path] = set()  # those that could be read
        tracks: dict[str, SpooledTrack] = {}
        if described := SpoolFile.open(folder / TOPICS):
            self.files.add(described.path)
            for key, topic in described.header.topics.items():
                tracks[key] = SpooledTrack(self.name, topic, key in described.header.heard)
            for stored in described.chunks():
                tracks[stored.chunk.track].latched = stored
        for part in parts_in(folder):
            self.files.add(part.path)
            self._listening = part.header.listening or self._listening
            for stored in part.chunks():
                if track := tracks.get(stored.chunk.track):
                    track.chunks.append(stored)
        self.tracks = list(tracks.values())
        for track in self.tracks:
            track.chunks.sort(key=lambda stored: stored.chunk.first)

    def spans(self, epoch: str) -> list[tuple[int, int]]:
        """The stretches of an epoch in which the ring was listening."""
        return [(start, end) for its, start, end in self._listening.spans if its == epoch]

    def settled(self, epoch: str) -> int:
        return self._listening.settled.get(epoch, NEVER)
