"""Loading a case's messages: all of them, or as many as a review needs, in bounded memory."""

import bisect
import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.storage import Recorded
from memory_layer.bags.tracks import TrackBuilder, Tracks
from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import NS, to_ns
from memory_layer.cases.channels import channels_of, is_bulky
from memory_layer.cases.manifest import Manifest, TopicReport
from memory_layer.ring.segment import BULKY, NEVER, Batch, TimedMessage
from memory_layer.ring.topic import Topic
from memory_layer.signals.feed import Feed
from memory_layer.signals.settings import Signal

MOST_FRAMES = 48  # of a camera
_WHOLE_FRAMES = 10_000_000  # bytes of a bulky topic, up to which all of it is loaded
_WHOLE_SIGNALS = 100_000_000  # bytes of the other topics together
_SAMPLED = 2000  # messages at the bag's start, which show the usual topics' sizes
_LEAST_WHOLE, _WHOLE_AFTER = 31 * NS, 5 * NS  # around the trigger, and of that after it
_HUGE = 100_000  # bytes a message, from which `_LEAST_WHOLE` would be too much
_STEP, _STRETCHES = NS // 10, 100
_MOST_BYTES = 400_000_000  # of one topic in an overview


class Detail(Enum):
    """How much of a case is loaded."""

    ALL = "every message"
    SIGNALS = "of bulky topics that no signal reads, only the times and a few frames"
    OVERVIEW = "as SIGNALS, and of a long case fewer samples far from the trigger"


@dataclass
class Loaded:
    """A case's messages. Times are nanoseconds on the window's clock."""

    tracks: Tracks = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)  # of the messages in the bag
    emptied: set[str] = field(default_factory=set)  # topics most of whose messages have no bytes
    thinned: set[str] = field(default_factory=set)
    whole: tuple[int, int] = (NEVER, -NEVER)  # where the thinned topics have every message


class _Frames(TrackBuilder):
    """Every message's time. Only compressed images keep some bytes, most near the trigger."""

    def __init__(self, topic: Topic, report: TopicReport, trigger: float) -> None:
        super().__init__(topic)
        ends = np.arcsinh([(report.first or trigger) - trigger, (report.last or trigger) - trigger])
        count = MOST_FRAMES if topic.kind == "CompressedImage" else 0
        times = np.sinh(np.linspace(ends[0], ends[1], count)) + trigger
        self._wanted = [to_ns(time) - 1000 for time in times.tolist()]

    def add(self, time: int, sent: int, content: bytes) -> None:
        due = bisect.bisect_right(self._wanted, time)
        del self._wanted[:due]
        super().add(time, sent, content if due and self.size < _WHOLE_SIGNALS else b"")


class _Thinned(TrackBuilder):
    """Every message within `whole`. Outside it, regular ones and those with an extreme value."""

    def __init__(
        self,
        topic: Topic,
        signals: dict[str, Signal],
        whole: tuple[int, int],
        step: int,
        length: int,
    ) -> None:
        super().__init__(topic)
        self._signals, self._whole, self._step = signals, whole, step
        self._stretch = max(length // _STRETCHES, 1)
        self._waiting: list[TimedMessage] = []
        self._waiting_size = 0
        self._last = NEVER

    def add(self, time: int, sent: int, content: bytes) -> None:
        is_whole = self._whole[0] <= time <= self._whole[1]
        is_due = self._waiting and time - self._waiting[0][0] > self._stretch
        if is_whole or is_due or self._waiting_size > _WHOLE_FRAMES * 4:
            self._choose()
        if is_whole:
            super().add(time, sent, content)
        else:
            self._waiting.append((time, sent, content))
            self._waiting_size += len(content)

    def _choose(self) -> None:
        waiting, self._waiting, self._waiting_size = self._waiting, [], 0
        extremes = self._extremes(waiting) if waiting and self._signals else set()
        for index, (time, sent, content) in enumerate(waiting):
            if index in extremes or time // self._step != self._last // self._step:
                self._last = time
                super().add(time, sent, content)

    def _extremes(self, messages: list[TimedMessage]) -> set[int]:
        """Each column's least and greatest value, and its first NaN: a plot keeps its spikes."""
        count, signals = len(messages), self._signals
        batch = Batch.of([content for _, _, content in messages], np.arange(count))
        feed = Feed(InMemoryBag({self.topic.name: (self.topic, batch)}, 0, count), signals, signals)
        feed.rewind("", -1)
        found = {count - 1}
        for samples in filter(None, feed.advance(Moment("", *[count] * 4)).samples.values()):
            values = samples.values
            is_nan = np.isnan(values)
            lowest = np.where(is_nan, np.inf, values).argmin(axis=0)
            highest = np.where(is_nan, -np.inf, values).argmax(axis=0)
            found.update(samples.times[np.r_[lowest, highest, is_nan.argmax(axis=0)]].tolist())
        return found

    def batch(self, offset: int) -> Batch:
        self._choose()
        return super().batch(offset)


class CaseLoader:
    """Reads one case's bag. `offset` is ROS time minus the window's."""

    def __init__(
        self, case: Manifest, configured: Mapping[str, Signal], offset: int, detail: Detail
    ) -> None:
        self._case, self._configured, self._offset, self._detail = case, configured, offset, detail
        held = [time for t in case.topics for time in (t.first, t.last) if time is not None]
        self._start = to_ns(min(held, default=case.time)) - 1000
        self._length = to_ns(max(held, default=case.time)) - self._start
        self._reports = {report.name: report for report in case.topics}
        self._loaded = Loaded()
        self._total = 0  # bytes of the topics that are read as signals, as far as is known

    def load(self, messages: Iterable[Recorded]) -> Loaded:
        builders: dict[str, TrackBuilder] = {}
        loaded, rest = self._loaded, iter(messages)
        for topic, time, sent, content in itertools.chain(self._sample(rest), rest):
            if topic.name not in builders:
                builders[topic.name] = self._builder(topic, len(content))
            builder = builders[topic.name]
            builder.add(time, sent, content)
            loaded.counts[topic.name] += 1
            if self._detail is Detail.OVERVIEW and builder.size > _MOST_BYTES:
                raise MemoryLayerError(f"{topic.name} is far larger than its case.json says")
        for name, builder in builders.items():
            loaded.tracks[name] = (builder.topic, builder.batch(self._offset))
        return loaded

    def _sample(self, messages: Iterator[Recorded]) -> Iterator[Recorded]:
        """The first messages, once their sizes have been noted."""
        sampled, size, totals = deque[Recorded](), 0, {}
        for message in itertools.islice(messages, _SAMPLED):
            sampled.append(message)
            topic, length = message[0], len(message[3])
            if length < _HUGE and not self._is_unread_frames(topic, length):
                totals[topic.name] = length * self._report(topic).messages
            if (size := size + length) > _WHOLE_SIGNALS / 2:
                break
        self._total = sum(totals.values())
        while sampled:
            yield sampled.popleft()

    def _report(self, topic: Topic) -> TopicReport:
        return self._reports.get(topic.name) or TopicReport.of(topic)

    def _is_unread_frames(self, topic: Topic, size: int) -> bool:
        return is_bulky(topic, size) and not any(
            signal.topic == topic.name and signal.reads_content
            for signal in self._configured.values()
        )

    def _builder(self, topic: Topic, size: int) -> TrackBuilder:
        """By the size of its first message, and the case's count."""
        report = self._report(topic)
        topic.role = report.role
        topic.definition = self._case.definitions.get(topic.type) or topic.definition
        if self._detail is Detail.ALL or topic.name == self._case.events_topic:
            return TrackBuilder(topic)
        total = size * report.messages
        if self._is_unread_frames(topic, size):
            if size >= BULKY and total <= _WHOLE_FRAMES:  # such as a robot's description
                return TrackBuilder(topic)
            self._loaded.emptied.add(topic.name)
            return _Frames(topic, report, self._case.time)
        length = to_ns(report.seconds_held)
        if self._detail is Detail.SIGNALS or total < _WHOLE_SIGNALS // 100:
            return TrackBuilder(topic)
        if size >= _HUGE:
            affordable = length * _WHOLE_SIGNALS // max(2 * total, 1)
        else:
            affordable = max(
                self._length * _WHOLE_SIGNALS // max(self._total, total, 1), _LEAST_WHOLE
            )
        if affordable >= (length if size >= _HUGE else self._length):
            return TrackBuilder(topic)
        return self._thinned(topic, size, length, affordable)

    def _thinned(self, topic: Topic, size: int, length: int, affordable: int) -> TrackBuilder:
        lead_up = affordable - min(_WHOLE_AFTER, affordable // 5)
        start = max(to_ns(self._case.time) - lead_up, self._start)
        whole, signals = (start, start + affordable), {}
        if size < _HUGE:
            channels = channels_of({topic.name: topic}, self._configured, "/").items()
            signals = {n: c.signal for n, c in channels if c.signal.topic == topic.name}
            first, last = self._loaded.whole
            own = (whole[0] - self._offset, whole[1] - self._offset)
            self._loaded.whole = (max(first, own[0]), min(last, own[1]))
        self._loaded.thinned.add(topic.name)
        step = max(_STEP, 4 * length * size // _WHOLE_SIGNALS)
        return _Thinned(topic, signals, whole, step, length)
