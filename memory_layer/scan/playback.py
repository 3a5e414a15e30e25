"""Feeding a recording into a ring of its own, so that the code that runs live can read it."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from memory_layer.bags.storage import MESSAGE_BYTES, Recorded
from memory_layer.base.clock import YEAR_2000, Moment, is_simulated
from memory_layer.base.units import NS
from memory_layer.ring.latched import is_always_latched, is_stream
from memory_layer.ring.messages import Messages
from memory_layer.ring.selection import Selection
from memory_layer.ring.topic import Topic
from memory_layer.ring.topic_writer import TopicWriter
from memory_layer.ring.writer import RingWriter

_STEP, _STEP_IN_SILENCE = 2 * NS, 60 * NS
_STEP_BYTES, _MOST_WAITING = 4_000_000, 64_000_000
_BACK, _FORWARD = 5 * NS, 86400 * NS  # a larger jump in time begins a new epoch


class Playback:
    """A bag that is being written into a ring, step by step."""

    def __init__(self, ring: RingWriter, selection: Selection, file: Path) -> None:
        self.skipped: set[str] = set()  # topics that aren't in CDR
        self.not_chosen: set[str] = set()
        self._ring = ring
        self._selection = selection
        self._modified = file.stat().st_mtime_ns
        self._writers: dict[int, TopicWriter | None] = {}
        self._waiting: dict[int, list[Recorded]] = {}
        self._epoch = ""
        self._steps = 0

    def steps(self, messages: Iterable[Recorded]) -> Iterator[Moment]:
        """Each moment up to which the ring is complete. The same bag gives the same epochs."""
        began = newest = size = 0
        for message in messages:
            topic, time, _, content = message
            if not self._epoch or not newest - _BACK <= time <= newest + _FORWARD:
                if self._epoch:
                    yield self._advance(newest)
                name = hashlib.sha256(
                    repr((self._epoch, topic.name, time)).encode() + content
                ).hexdigest()
                self._epoch = f"scan{'/' if time < YEAR_2000 else '-'}{name[:24]}"
                began = newest = time
                yield self._advance(time - 1)
            elif time > newest and (time - began > _STEP or size > _STEP_BYTES):
                for quiet in range(newest, time - 1, _STEP_IN_SILENCE):
                    yield self._advance(quiet)
                yield self._advance(time - 1)
                began, size = time, 0
            newest = max(newest, time)
            if id(topic) not in self._writers:
                self._writers[id(topic)] = self._add(topic)
            if self._writers[id(topic)]:
                self._waiting.setdefault(id(topic), []).append(message)
                size += len(content) + MESSAGE_BYTES
            if size > _MOST_WAITING:  # their time stands still
                self._record()
                size = 0
        if self._epoch:
            yield self._advance(newest)

    def _add(self, topic: Topic) -> TopicWriter | None:
        if topic.serialization != "cdr":
            self.skipped.add(topic.name)
            return None
        if (choice := self._selection.choose(topic.name, topic.type)) is None:
            self.not_chosen.add(topic.name)
            return None
        return self._ring.add(
            topic.model_copy(update={"role": choice.role, "max_rate": choice.max_rate})
        )

    def _record(self) -> None:
        for key, waiting in self._waiting.items():
            if writer := self._writers[key]:
                _, times, sent, contents = zip(*sorted(waiting, key=lambda m: m[1]), strict=True)
                name, rate = writer.topic.name, len(times) * NS / _STEP
                latch = is_always_latched(name) or (
                    writer.topic.latched and not is_stream(name, rate)
                )
                writer.record(self._epoch, Messages(contents, times, sent), latch=latch)
        self._waiting.clear()

    def _advance(self, time: int) -> Moment:
        self._record()
        self._steps += 1  # in place of the host's clock, which must show no stall
        wall = self._modified if is_simulated(self._epoch) else time
        now = Moment(self._epoch, time, time, wall, self._steps)
        self._ring.advance(now)
        return now
