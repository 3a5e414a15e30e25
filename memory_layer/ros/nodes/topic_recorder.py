"""One recorded topic: from the middleware's queue into the ring, with nothing decoded."""

import time
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from memory_layer.base.clock import Moment
from memory_layer.base.health import Check
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.ring.arrival import Arrivals, Losses
from memory_layer.ring.latched import MAX_MESSAGES, is_stream
from memory_layer.ring.messages import Messages
from memory_layer.ring.segment import BULKY
from memory_layer.ring.selection import TopicChoice
from memory_layer.ring.sim_clock import SimulatedClock
from memory_layer.ring.topic import Qos, Topic
from memory_layer.ring.writer import RingWriter
from memory_layer.ros.transport import definitions, pubsub
from memory_layer.ros.transport.take_loop import TakenMessages

_BACKLOG = 2 * NS  # what a new latched subscription hears this early was published before it
_STREAMING_SECONDS = 3
_WARN_FOR = 10 * NS


@dataclass(slots=True)
class Arrived:
    """The messages that one drain has taken from one subscription."""

    taken: TakenMessages
    times: list[int]  # on this host's monotonic clock
    is_estimated: bool  # from the send times


def take_arrived(
    subscription: pubsub.PolledSubscription,
    arrivals: Arrivals,
    since: int,
    began: Moment,
    *,
    stalled: bool,
) -> Arrived | None:
    """`since` is when the last drain began. After a stall, receive times are all bunched."""
    taken = subscription.take_lists()
    if not taken.contents:
        return None
    received = None if stalled else taken.received
    times = arrivals.times(received, taken.sent, since, began, time.monotonic_ns())
    return Arrived(taken, times, arrivals.is_estimated)


class TopicRecorder:
    """The subscriptions of one recorded topic, for one type."""

    def __init__(
        self,
        node: Node,
        ring: RingWriter,
        name: str,
        type_name: str,
        choice: TopicChoice,
        *,
        is_read: bool,
    ) -> None:
        """A topic that `is_read` by a signal is stored whole, and only thinned later."""
        self._may_skip = not is_read
        self.node = node
        self._keep = ring.keep
        self._type = definitions.message_class(type_name)
        encoding, text = definitions.stored_definition(type_name)
        topic = Topic(
            name=name, type=type_name, definition=text, definition_encoding=encoding, **vars(choice)
        )
        # Best effort matches every publisher, and can never make one wait.
        bulky = type_name.endswith(("Image", "PointCloud2"))
        self._stream = pubsub.PolledSubscription(
            node, self._type, name, pubsub.best_effort(32 if bulky else pubsub.DEPTH)
        )
        try:
            self.writer = ring.add(topic)
        except OSError:
            self._stream.close()
            raise
        self._latched: pubsub.PolledSubscription | None = None
        self._latched_since = 0
        self._heard: deque[tuple[int, int]] = deque(maxlen=4 * MAX_MESSAGES)
        self._busy_seconds = 0
        self._streaming = False
        self._arrivals = Arrivals()
        self._losses = Losses(lambda: node.count_publishers(name))

        self._publishers = 0
        self._counted = (0, 0, 0)  # when last checked: the time, messages and losses
        self._lost_at: int | None = None
        self._hash_warning: str | None = None
        self._warned_at: dict[str, int] = {}  # when each warning was last true

    @property
    def name(self) -> str:
        return self.writer.topic.name

    def take(self, since: int, began: Moment, *, stalled: bool) -> Arrived | None:
        return take_arrived(self._stream, self._arrivals, since, began, stalled=stalled)

    def store(self, arrived: Arrived | None, clock: SimulatedClock, began: Moment) -> None:
        """Put what was taken into the ring, and any new latched messages."""
        if arrived:
            taken, times = arrived.taken, arrived.times
            lost = self._losses.before_each(taken.sequence_numbers)
            if arrived.is_estimated:
                times = clock.in_step_with_ticks(times, taken.sent)
            for epoch, part, placed in clock.place(times):
                lost_before = lost and lost[part]
                own = Messages(taken.contents[part], placed, taken.sent[part], lost_before)
                self._record(epoch, own)
        if self._latched and (taken := self._latched.take_lists()).contents:
            now = clock.read(began)
            own = Messages(taken.contents, [now.time] * len(taken.sent), taken.sent)
            self._record(now.epoch, own, backlog=began.steady - self._latched_since < _BACKLOG)

    def _record(self, epoch: str, messages: Messages, *, backlog: bool = False) -> None:
        may_be_latched = self._latched or self.writer.count < MAX_MESSAGES
        if may_be_latched and not (messages := self._first_heard(messages)):
            return
        latch = bool(self._latched)
        self.writer.record(
            epoch, messages, latch=latch, is_backlog=backlog, may_skip=self._may_skip
        )

    def _first_heard(self, messages: Messages) -> Messages:
        """A latched publisher's message comes through both subscriptions."""
        beginnings = (zlib.crc32(content[:BULKY]) for content in messages.contents)
        keys = list(zip(messages.sent, beginnings, strict=True))
        heard = set(self._heard) if self._latched else set()
        fresh = [index for index, key in enumerate(keys) if key not in heard]
        self._heard.extend(keys[index] for index in fresh)
        return messages if len(fresh) == len(keys) else messages.select(fresh)

    def look_at_publishers(self, now: Moment, warning: str | None, *, thorough: bool) -> None:
        """Cases get the `warning` for as long as the ring has messages from its time."""
        count = self.node.count_publishers(self.name)
        topic = self.writer.topic
        changes: Json = {"lost_is": self._losses.quality}
        if not count:
            self._hash_warning = None
        elif thorough or count != self._publishers:
            found = self.node.get_publishers_info_by_topic(self.name)
            if found := [info for info in found if info.topic_type == topic.type]:
                changes["type_hash"] = self._hash_to_store(found)
                changes["qos"] = [_offered(info.qos_profile) for info in found]
        self._publishers = count
        warned_at = self._warned_at | {t: now.steady for t in (warning, self._hash_warning) if t}
        self._warned_at = {t: at for t, at in warned_at.items() if now.steady - at <= self._keep}
        changes["warnings"] = [f"{self.name}: {text}" for text in self._warned_at]
        if any(getattr(topic, key) != value for key, value in changes.items()):
            self.writer.describe(topic.model_copy(update=changes))
        if self.writer.topic.latched and not (self._latched or self._streaming):
            qos = pubsub.reliable(MAX_MESSAGES, latched=True)
            self._latched = pubsub.PolledSubscription(self.node, self._type, self.name, qos)
            self._latched_since = now.steady
            self.writer.latch_held()

    def _hash_to_store(self, publishers: list[Any]) -> str:
        """Empty unless it fits the stored definition: otherwise rosbags refuses the bag."""
        kind = self.writer.topic.type
        offered = {str(getattr(info, "topic_type_hash", "")) for info in publishers}
        hashes = {each for each in offered if each.startswith("RIHS01_")}
        known = hashes | {definitions.installed_hash(kind)}
        self._hash_warning = None
        if len(known - {None}) > 1:
            self._hash_warning = (
                f"a publisher has another version of {kind} than the memory nodes, "
                "so its messages may be decoded wrongly"
            )
        if self._hash_warning or not definitions.hash_follows_from_definition(kind):
            return ""
        return next(iter(hashes), "")

    def check(self, now: Moment) -> Check:
        """Call once a second."""
        writer = self.writer
        then, count, lost = self._counted
        rate = (writer.count - count) * NS / (now.steady - then) if then else 0.0
        self._counted = (now.steady, writer.count, writer.lost)
        self._lost_at = now.steady if writer.lost > lost else self._lost_at
        self._stop_latching_a_stream(rate)
        check = Check(name=self.name, message="ok" if writer.count else "no message yet")
        if not self._publishers:
            check.message = "no publisher"
        check.values = {
            "type": writer.topic.type,
            "role": writer.topic.role,
            "rate": round(rate, 1),
            "seconds_held": round(writer.seconds_held, 1),
            "messages": writer.count,
            "lost": None if self._losses.quality == "unknown" and not writer.lost else writer.lost,
            "lost_is": self._losses.quality,
            "bytes": writer.size,
        }
        if writer.squeezed_at is not None and now.steady - writer.squeezed_at < _WARN_FOR:
            check.level = "warning"
            advice = "give it more space, or set a max_rate"
            check.message = f"only {writer.seconds_held:.0f} s fit in the ring: {advice}"
            if writer.topic.thinned:
                check.message = (
                    "some messages are skipped to fit the ring: raise ring.size to keep more"
                )
        elif self._lost_at is not None and now.steady - self._lost_at < _WARN_FOR:
            check.level, check.message = "warning", f"{writer.lost} messages have been lost"
        elif self._hash_warning:
            check.level, check.message = "warning", self._hash_warning
        return check

    def _stop_latching_a_stream(self, rate: float) -> None:
        """A reliable reader of a fast topic could hold up its publisher."""
        self._busy_seconds = self._busy_seconds + 1 if is_stream(self.name, rate) else 0
        if self._latched and self._busy_seconds >= _STREAMING_SECONDS:
            self._latched.close()
            self._latched, self._streaming = None, True
            self.writer.unlatch()

    def close(self) -> None:
        self._stream.close()
        if self._latched:
            self._latched.close()
        self.writer.close_segment()


def _offered(profile: Any) -> Qos:
    def period(duration: Any) -> int:
        return int(duration.nanoseconds) if duration.nanoseconds < 2**31 * NS - NS else 0

    # Discovery doesn't carry history or depth, so those keep their defaults.
    return Qos(
        reliability=int(profile.reliability),
        durability=int(profile.durability),
        liveliness=int(profile.liveliness),
        deadline=period(profile.deadline),
        lifespan=period(profile.lifespan),
        liveliness_lease_duration=period(profile.liveliness_lease_duration),
    )
