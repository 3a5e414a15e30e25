"""Signals from the ring, a frame at a time: for detectors, guards, `Window` and `scan`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.bags.in_memory import InMemoryBag, InMemoryReader
from memory_layer.bags.message_types import structure
from memory_layer.base.clock import Moment
from memory_layer.base.errors import SignalError
from memory_layer.base.units import NS, to_ns
from memory_layer.ring.cursor import BlindInterval, RingReader
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import NEVER, Batch, Times
from memory_layer.ring.topic import Topic
from memory_layer.signals import derive
from memory_layer.signals.bounds import Bounds
from memory_layer.signals.conditions import Values
from memory_layer.signals.decoder import Decoded, Decoder
from memory_layer.signals.derive import NOTHING, Deriver, Samples
from memory_layer.signals.field_path import FieldPath
from memory_layer.signals.settings import Signal, in_order

TICK = NS // 100  # how often a signal that changes between samples is looked at
FeedState = dict[str, dict[str, Samples]]


@dataclass(slots=True)
class SignalFrame:
    """The signals after `start` and up to `end`. Each begins with the sample before those."""

    epoch: str
    start: int
    end: int
    samples: Mapping[str, Samples]
    signals: Mapping[str, Signal]
    blind: Sequence[BlindInterval]
    unreadable: Collection[str]

    def instants(self, names: Sequence[str]) -> Times:
        """Every instant at which one of these signals may change."""
        parts = [
            times[times.searchsorted(self.start, "right") :]
            for times in (self.samples[n].times for n in names)
        ]
        if self.blind or any(self.signals[name].follows_the_clock for name in names):
            parts.append(np.arange(self.start // TICK + 1, self.end // TICK + 1) * TICK)
        return parts[0] if len(parts) == 1 else np.unique(np.concatenate(parts))

    def is_still(self, name: str) -> bool:
        """Whether a signal has the same value as before, all through the frame."""
        times = self.samples[name].times
        if not len(times):
            return not self.blind and name not in self.unreadable
        return not (self.blind or self.signals[name].follows_the_clock or times[-1] > self.start)

    def bounds(self, name: str) -> Bounds | None:
        """No value of a signal in this frame lies outside these. None if one may be unknown."""
        samples, signal = self.samples[name], self.signals[name]
        is_known = len(samples) and samples.times[0] <= self.start
        if self.blind or name in self.unreadable or not is_known:
            return None
        if signal.follows_the_clock:
            oldest = (self.end - int(samples.times[0])) / NS
            if signal.kind == "age":
                return max(0, (self.start - int(samples.times[-1])) / NS), oldest
            if oldest >= (signal.max_age or 0):
                return None
        low, high = float(samples.values.min()), float(samples.values.max())
        return (low, high) if low <= high else None

    def at(self, name: str, instants: Times) -> Values:
        """A signal's values at some instants: each sample stands until the next."""
        samples, signal = self.samples[name], self.signals[name]
        rows = samples.times.searchsorted(instants, "right") - 1
        if not len(samples):
            heard = np.full(len(instants), NEVER)
            values = np.full((len(instants), 1), np.nan)
        else:
            heard, values = samples.times[rows], samples.values[rows]
            if len(rows) and rows[0] < 0:
                heard[rows < 0], values[rows < 0] = NEVER, np.nan
        if name in self.unreadable:
            return np.full_like(values, np.nan)
        if signal.kind == "age":
            values = np.where(heard == NEVER, np.inf, (instants - heard) / NS)[:, None]
        elif signal.max_age is not None:
            silent = np.nan if signal.when_silent is None else signal.when_silent
            values[instants - heard > to_ns(signal.max_age)] = silent
        for stopped, resumed, sure in self.blind:
            unheard = heard < (resumed if signal.follows_the_clock else stopped + 1)
            values[(instants > stopped) & (instants < sure) & unheard] = np.nan
        return values


class _Source:
    """The signals that read one topic, so that its messages are decoded once."""

    def __init__(self, signals: Mapping[str, Signal], problems: dict[str, str]) -> None:
        self.signals = signals
        self._problems = problems
        self._type: tuple[str, str] | None = None
        self._decoder: Decoder | None = None
        self._paths: dict[str, int] = {}
        self._has_decoded = False

    def _prepare(self, topic: Topic) -> None:
        self._type, self._decoder, self._paths = (topic.type, topic.definition), None, {}
        self._has_decoded = False
        keys: dict[tuple[str | None, bool], int] = {}
        paths = []
        for name, signal in self.signals.items():
            self._problems.pop(name, None)
            if not signal.reads_content:
                continue
            try:
                fields = structure(topic.type, topic.definition, topic.definition_encoding)
                if (key := (signal.field, signal.kind == "length")) not in keys:
                    paths.append(FieldPath.of(fields, key[0], length=key[1]))
                self._paths[name] = keys.setdefault(key, len(keys))
                self._decoder = Decoder(fields, paths)
            except SignalError as error:
                self._problems[name] = f"{topic.name} ({topic.type}): {error}"

    def feed(
        self, topic: Topic, batch: Batch, times: Times, derivers: Mapping[str, Deriver]
    ) -> dict[str, Samples]:
        if self._type != (topic.type, topic.definition):
            self._prepare(topic)
        tables = self._decode(topic, batch)
        found = {}
        for name in self.signals:
            if name in self._paths:
                table = tables[self._paths[name]]
                samples, named = Samples(times, table.values, table.labels), table.named
                found[name] = _derive(name, derivers[name], self._problems, samples, named)
            elif name not in self._problems:
                found[name] = Samples(times, np.zeros((len(times), 1)))
        return found

    def _decode(self, topic: Topic, batch: Batch) -> list[Decoded]:
        """Until one message fits its type, the reason why none does is its signals' problem."""
        if (decoder := self._decoder) is None:
            return []
        before = decoder.malformed
        tables = decoder.decode(batch)
        if not self._has_decoded:
            self._has_decoded = decoder.malformed - before < len(batch)
            for name in self._paths:
                self._problems.pop(name, None)
                if not self._has_decoded:
                    cause = f"no message can be decoded: {decoder.why_malformed}"
                    self._problems[name] = f"{topic.name} ({topic.type}): {cause}"
        return tables

    @property
    def damage(self) -> str | None:
        """What was wrong with some of its messages, where others could be decoded."""
        if not (self._decoder and self._decoder.malformed and self._has_decoded):
            return None
        count, why = self._decoder.malformed, self._decoder.why_malformed
        return f"{count} of its messages can't be decoded, and read as unknown: {why}"


def _derive(name: str, deriver: Deriver, problems: dict[str, str], *inputs: object) -> Samples:
    try:
        return deriver.feed(*inputs)  # type: ignore[arg-type]
    except SignalError as error:
        problems[name] = str(error)
        return NOTHING


class Feed:
    """A stream of frames. `signals` name their topics in full. It begins at a `rewind`."""

    def __init__(
        self, medium: Ring | InMemoryBag, signals: Mapping[str, Signal], wanted: Iterable[str]
    ) -> None:
        self.signals = {name: signals[name] for name in in_order(signals, wanted)}
        self.problems: dict[str, str] = {}  # signals that their topic's type can't give
        self.epoch: str | None = None
        self.time = NEVER
        self._medium = medium
        topics = dict.fromkeys(signal.topic for signal in self.signals.values() if signal.topic)
        self._sources = {}
        for topic in topics:
            own = {name: each for name, each in self.signals.items() if each.topic == topic}
            self._sources[topic] = _Source(own, self.problems)
        self._derivers: dict[str, Deriver] = {}

    def rewind(self, epoch: str, time: int) -> None:
        """The next frame starts at `time`, with derived signals already warmed up."""
        self.epoch, self.time = epoch, time
        derived = sum(derive.lead_in(signal) for signal in self.signals.values() if signal.of)
        starts = {
            topic: time - derived - max(map(derive.lead_in, source.signals.values()))
            for topic, source in self._sources.items()
        }
        medium = self._medium
        self._reader = (
            InMemoryReader(medium)
            if isinstance(medium, InMemoryBag)
            else RingReader(medium, epoch, starts)
        )
        self._derivers = {name: Deriver(signal) for name, signal in self.signals.items()}
        self._last = dict.fromkeys(self.signals, NOTHING)
        self._floors = dict.fromkeys(self._sources, NEVER)

    def state(self) -> FeedState:
        return {
            name: deriver.state() | ({"last": self._last[name]} if len(self._last[name]) else {})
            for name, deriver in self._derivers.items()
        }

    def restore(self, state: FeedState) -> None:
        """Go on from where another feed was, at the time that this one has come to."""
        for name in state.keys() & self.signals.keys():
            self._derivers[name].restore(state[name])
            self._last[name] = state[name].get("last", NOTHING)

    def beginning(self, until: Moment) -> int:
        """Where its ring or bag begins, in a moment's epoch."""
        if isinstance(self._medium, InMemoryBag):
            return self._medium.start
        spans = self._medium.generations()[-1].spans()
        return (
            min((start for epoch, start, _ in spans if epoch == until.epoch), default=until.time)
            - NS
        )

    def mistakes(self, new: Mapping[str, Samples] | None = None) -> dict[str, str]:
        """The signals that their topic's messages can't give, and why."""
        notes = {name: deriver.note for name, deriver in self._derivers.items() if deriver.note}
        heard = [name for name in notes if len(self._last[name]) or len((new or {}).get(name, ()))]
        return {name: note for name, note in notes.items() if name not in heard} | self.problems

    def damage(self) -> list[str]:
        """Warnings about the topics of which some messages can't be decoded."""
        return [f"{name}: {each.damage}" for name, each in self._sources.items() if each.damage]

    def why_unknown(self, name: str) -> str:
        for needed in in_order(self.signals, [name]):
            if cause := self.problems.get(needed) or self._derivers[needed].note:
                return f"{needed}: {cause}"
            if (topic := self.signals[needed].topic) and not len(self._last[needed]):
                return f"{needed}: nothing has been received on {topic}"
        if self.signals[name].kind == "tilt":
            return f"{name} is NaN, as from an IMU that gives no orientation, or out of date"
        return f"{name} is NaN, out of date, or has no such column"

    def advance(self, until: Moment) -> SignalFrame:
        """All that the ring has, up to a moment of this epoch at which it was complete."""
        blind = self._reader.look(self.time - TICK)
        new = dict.fromkeys(self.signals, NOTHING)
        for name, source in self._sources.items():
            for topic, batch in self._reader.read(name, until.time):
                times = self._own_instants(name, batch.times)
                for key, samples in source.feed(topic, batch, times, self._derivers).items():
                    new[key] = new[key].then(samples)
        start = self.time
        end = max(self.time, until.time, *self._floors.values())
        known: dict[str, Samples] = {}
        frame = SignalFrame(until.epoch, start, end, known, self.signals, blind, self.mistakes(new))
        for name, signal in self.signals.items():
            if signal.kind == "support":
                instants = frame.instants(signal.of)
                instants = instants if len(self._last[name]) else np.append(start, instants)
                new[name] = Samples(
                    instants, derive.support(*(frame.at(side, instants) for side in signal.of))
                )
            elif signal.of:
                given = new[signal.of[0]]
                modes = frame.at(signal.of[1], given.times)[:, 0] if signal.of[1:] else None
                new[name] = _derive(name, self._derivers[name], self.problems, given, None, modes)
            known[name] = self._last[name].then(new[name])
            if len(new[name]):
                self._last[name] = known[name][-1:]
        self.time = end
        self._floors = dict.fromkeys(self._floors, end)
        return frame

    def _own_instants(self, topic: str, times: Times) -> Times:
        """A message that is late, or shares its time, is moved on by a nanosecond to be seen."""
        floor, self._floors[topic] = self._floors[topic], int(times[-1])
        if times[0] > floor and (times[1:] > times[:-1]).all():
            return times.copy()
        steps = np.arange(len(times))
        own: Times = np.maximum.accumulate(np.maximum(times - steps, floor + 1)) + steps
        self._floors[topic] = int(own[-1])
        return own
