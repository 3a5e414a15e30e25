"""A few seconds of a robot's topics, to learn from."""

import contextlib
import functools
from dataclasses import dataclass, field

import numpy as np

from memory_layer.bags.message_types import MessageField, structure
from memory_layer.bags.reader import Bag
from memory_layer.bags.storage import MESSAGE_BYTES
from memory_layer.base.errors import SignalError
from memory_layer.base.units import NS
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Topic
from memory_layer.signals.cdr_walk import Malformed, Walk
from memory_layer.signals.decoder import Decoded, Decoder
from memory_layer.signals.derive import NOTHING, Samples
from memory_layer.signals.field_path import FieldPath

_MOST_BYTES = 8_000_000  # for each topic
_FEWEST = 30  # messages of a slow topic, however long they take
_MOST_WALKED = 200  # messages, for their text
_LONGEST_WAIT, _MOST_SKIPPED = 60 * NS, 500_000_000  # for a topic that begins late; and in bytes


@dataclass
class TopicSample:
    """A few seconds of one topic."""

    topic: Topic
    times: list[int] = field(default_factory=list)
    contents: list[bytes] = field(default_factory=list)
    size: int = 0
    _decoded: dict[str, Decoded | None] = field(default_factory=dict)

    def add(self, time: int, content: bytes) -> None:
        if self.size < _MOST_BYTES:
            self.times.append(time)
            self.contents.append(content)
            self.size += len(content) + MESSAGE_BYTES

    @property
    def name(self) -> str:
        return self.topic.name

    @property
    def longest_silence(self) -> float:
        return float(np.diff(self.times).max(initial=0)) / NS

    @property
    def rate(self) -> float:
        span = self.times[-1] - self.times[0] if self.times else 0
        return (len(self.times) - 1) * NS / span if span > 0 else 0

    @property
    def lacks_definition(self) -> bool:
        topic = self.topic
        return topic.serialization == "cdr" and not topic.definition and topic.kind != "Empty"

    def _fields(self) -> dict[str, MessageField]:
        return structure(self.topic.type, self.topic.definition, self.topic.definition_encoding)

    @functools.cached_property
    def problem(self) -> str | None:
        """Why its messages can't be read."""
        if self.topic.serialization != "cdr":
            return f"it is in {self.topic.serialization}, and only CDR can be read"
        try:
            fields = self._fields()
        except SignalError as error:
            return str(error)
        problem = None
        for content in self.contents[:3]:
            try:
                Walk(content, fields, fields)
            except Malformed as error:
                problem = f"its messages can't be decoded: {error}"
            else:
                return None
        return problem

    def decode(self, path: str) -> Decoded | None:
        """None if the type has no such field."""
        if path not in self._decoded:
            self._decoded[path] = None
            with contextlib.suppress(SignalError):
                decoder = Decoder(self._fields(), [FieldPath.of(self._fields(), path)])
                (self._decoded[path],) = decoder.decode(Batch.of(self.contents, self.times))
        return self._decoded[path]

    def read(self, path: str) -> Samples:
        """A field's values. Nothing, if the type has no such field or it is always missing."""
        if (table := self.decode(path)) is None or not np.isfinite(table.values).any():
            return NOTHING
        return Samples(np.array(self.times), table.values, table.labels)

    def texts(self, path: str) -> list[str]:
        """The different values of a string field."""
        found: dict[str, None] = {}
        for content in self.contents[:_MOST_WALKED]:
            with contextlib.suppress(SignalError, Malformed):
                checked = FieldPath.of(self._fields(), path, length=True)
                walk = Walk(content, self._fields(), checked.top_fields)
                found |= dict.fromkeys(walk.texts(checked))
        return list(found)


def sample_bag(bag: Bag, seconds: float) -> list[TopicSample]:
    """The first `seconds` of each topic, also of one that begins later than the bag."""
    samples: dict[int, TopicSample] = {}
    whole: set[int] = set()
    first, skipped = None, 0
    with contextlib.closing(bag.messages()) as messages:
        for topic, time, _, content in messages:
            first = time if first is None else first
            sample = samples.setdefault(id(topic), TopicSample(topic))
            if len(sample.times) < _FEWEST or time - sample.times[0] <= seconds * NS:
                sample.add(time, content)
            else:
                whole.add(id(topic))
            if (overtime := time - first - seconds * NS) > 0:
                skipped += len(content)
                has_waited = overtime > _LONGEST_WAIT and bag.count > 1000
                if len(whole) == len(bag.topics) or has_waited or skipped > _MOST_SKIPPED:
                    break
    return [samples.get(id(topic)) or TopicSample(topic) for topic in bag.topics.values()]
