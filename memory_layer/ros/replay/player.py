"""Publishing a case's messages, byte for byte, with `/clock`."""

import time
from collections.abc import Callable, Collection

from rclpy.duration import Duration
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.ros.transport import definitions, pubsub

NODE = "memory_replay"
_STEP = 0.004  # seconds of real time between two ticks of /clock


class Player:
    """A case's publishers. Times are the bag's. Latched topics begin as they stood at `start`."""

    def __init__(
        self, node: Node, recording: Recording, topics: Collection[str], start: int
    ) -> None:
        self.time = start
        self.sent = 0
        self.warnings: list[str] = []
        self.publishers: Json = {}
        self.latched = recording.manifest.latched_topics
        self._node = node
        self._offset = recording.offset
        self._clock = node.create_publisher(Clock, "/clock", pubsub.reliable(10))
        self._queue: list[tuple[int, str, bytes]] = []
        opening = max(start, recording.first_time)
        for name in topics:
            topic, batch = recording.bag.tracks[name]
            try:
                kind = definitions.message_class(topic.type)
                self.publishers[name] = node.create_publisher(
                    kind, name, pubsub.reliable(1000, latched=topic.latched)
                )
            except MemoryLayerError:
                self.warnings.append(f"{name} is left out: its type {topic.type} is not installed")
                continue
            for stamp, _, content in batch.timed():
                if name in self.latched and stamp <= opening:
                    self._publish(name, content)
                elif stamp >= start:
                    self._queue.append((stamp, name, content))
        self._queue.sort(key=lambda message: message[0])
        self._queue.reverse()

    def _publish(self, name: str, content: bytes) -> None:
        if publisher := self.publishers.get(name):
            publisher.publish(content)
            self.sent += 1

    @property
    def is_heard(self) -> bool:
        """Whether a node subscribes to a stream; or in a case that has none, to any topic."""
        streams = [each for name, each in self.publishers.items() if name not in self.latched]
        return any(each.get_subscription_count() for each in streams or self.publishers.values())

    def leave(self, name: str) -> None:
        """Stop publishing a topic, or `/clock`."""
        if name == "/clock":
            publisher, self._clock = self._clock, None
        else:
            publisher = self.publishers.pop(name, None)
        if publisher:
            self._node.destroy_publisher(publisher)

    def send_firsts(self) -> None:
        """Each topic's first message, for a simulation whose clock waits for a command."""
        for name, content in {name: content for _, name, content in self._queue}.items():
            self._publish(name, content)

    def advance(self, until: int) -> None:
        self.time = until
        if self._clock:
            tick = Clock()
            tick.clock.sec, tick.clock.nanosec = divmod(max(0, until + self._offset), NS)
            self._clock.publish(tick)
        while self._queue and self._queue[-1][0] <= until:
            self._publish(*self._queue.pop()[1:])

    def play(self, end: int, speed: float, each_step: Callable[[], object]) -> None:
        """A computer that is held up slows the replay, and skips nothing."""
        before = time.monotonic()
        while self.time < end:
            time.sleep(_STEP)
            now = time.monotonic()
            self.advance(min(end, self.time + int(min(now - before, 0.05) * speed * NS)))
            before = now
            each_step()

    def flush(self) -> None:
        for publisher in self.publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
