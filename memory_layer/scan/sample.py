"""A few seconds of a robot's topics, to learn from."""

import contextlib
from dataclasses import dataclass, field

import numpy as np

from memory_layer.bags.message_types import structure
from memory_layer.bags.reader import Bag
from memory_layer.bags.storage import MESSAGE_BYTES
from memory_layer.base.errors import SignalError
from memory_layer.base.units import NS
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Topic
from memory_layer.signals.decoder import Decoder
from memory_layer.signals.derive import NOTHING, Samples
from memory_layer.signals.field_path import FieldPath

_MOST_BYTES = 8_000_000  # for each topic


@dataclass
class TopicSample:
    """A few seconds of one topic."""

    topic: Topic
    times: list[int] = field(default_factory=list)
    contents: list[bytes] = field(default_factory=list)
    size: int = 0

    def add(self, time: int, content: bytes) -> None:
        if self.size < _MOST_BYTES:
            self.times.append(time)
            self.contents.append(content)
            self.size += len(content) + MESSAGE_BYTES

    @property
    def longest_silence(self) -> float:
        return float(np.diff(self.times).max(initial=0)) / NS

    def read(self, path: str) -> Samples:
        """A field's values. Nothing, if the type has no such field or it is always missing."""
        topic = self.topic
        with contextlib.suppress(SignalError):
            fields = structure(topic.type, topic.definition, topic.definition_encoding)
            (table,) = Decoder(fields, [FieldPath.of(fields, path)]).decode(
                Batch.of(self.contents, self.times)
            )
            if np.isfinite(table.values).any():
                return Samples(np.array(self.times), table.values, table.labels)
        return NOTHING


def sample_bag(bag: Bag, seconds: float) -> list[TopicSample]:
    samples: dict[str, TopicSample] = {}
    first = None
    with contextlib.closing(bag.messages()) as messages:
        for topic, time, _, content in messages:
            first = time if first is None else first
            if time - first > seconds * NS and bag.count > 1000:
                break
            samples.setdefault(topic.name, TopicSample(topic)).add(time, content)
    silent = {topic.name: TopicSample(topic) for topic in bag.topics.values()}
    return list((silent | samples).values())
