"""Collecting a recording's messages in memory, by topic."""

import io
import zlib
from array import array
from collections.abc import Iterable

import numpy as np

from memory_layer.bags.storage import Recorded
from memory_layer.base.errors import MemoryLayerError
from memory_layer.ring.segment import ENTRY, Batch
from memory_layer.ring.topic import Topic

MAX_BYTES, MAX_MESSAGES = 4_000_000_000, 10_000_000  # of one topic

Tracks = dict[str, tuple[Topic, Batch]]


class TrackBuilder:
    """One topic's messages, with one copy of their bytes."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self._fields = array("q")
        self._content = io.BytesIO()

    @property
    def size(self) -> int:
        return self._content.tell()

    def add(self, time: int, sent: int, content: bytes) -> None:
        offset = self._content.tell()
        if offset + len(content) > MAX_BYTES or len(self._fields) >= 5 * MAX_MESSAGES:
            raise MemoryLayerError(
                f"{self.topic.name} is too large to load: "
                f"the limit for a topic is 4 GB and {MAX_MESSAGES} messages"
            )
        self._fields.extend((time, sent, offset, len(content), zlib.crc32(content)))
        self._content.write(content)

    def batch(self, offset: int) -> Batch:
        """In order of time, with `offset` taken from each time."""
        columns = np.array(self._fields).reshape(-1, 5).T
        entries = np.zeros(columns.shape[1], ENTRY)
        for name, column in zip(("time", "sent", "offset", "size", "crc"), columns, strict=True):
            entries[name] = column
        entries["time"] -= offset
        batch = Batch(entries, self._content.getvalue())
        if (np.diff(batch.times) < 0).any():
            return batch.select(np.argsort(batch.times, kind="stable").tolist())
        return batch


def tracks_of(messages: Iterable[Recorded], offset: int = 0) -> Tracks:
    """All of them, with `offset` taken from each time."""
    builders: dict[str, TrackBuilder] = {}
    for topic, time, sent, content in messages:
        if topic.name not in builders:
            builders[topic.name] = TrackBuilder(topic)
        builders[topic.name].add(time, sent, content)
    return {name: (each.topic, each.batch(offset)) for name, each in builders.items()}
