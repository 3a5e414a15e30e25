"""JSON in `std_msgs/String`, and subscriptions that are drained instead of called back."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.context import Context
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from memory_layer.base import cdr
from memory_layer.base.payload import Json
from memory_layer.ros.transport.take_loop import TakenMessages, compiled_loop

DEPTH = 4096  # Fast DDS drops the newest messages of a queue that is deeper than 5,000
Taken = tuple[bytes, Json]


def reliable(depth: int = DEPTH, *, latched: bool = False) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.RELIABLE, durability=durability)


def best_effort(depth: int = DEPTH) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class _NeverCalled(CallbackGroup):
    """Keeps its subscriptions out of the executor, whose wake-ups are what makes rclpy slow."""

    def can_execute(self, entity: object) -> bool:
        return False

    def beginning_execution(self, entity: object) -> bool:
        return False

    def ending_execution(self, entity: object) -> None:
        pass


def _take_all(subscription: Any) -> list[Taken]:
    taken: list[Taken] = []
    with subscription.handle:
        take, message_type = subscription.handle.take_message, subscription.msg_type
        for _ in range(DEPTH):  # a flood on one topic must not keep the others waiting
            if (message := take(message_type, True)) is None:
                break
            taken.append(message)
    return taken


class PolledSubscription:
    """A subscription whose serialized messages wait in the middleware until they are taken."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self._node = node
        self._subscription = Node.create_subscription(
            node, message_type, topic, lambda _: None, qos, callback_group=_NeverCalled(), raw=True
        )

    def take(self) -> list[Taken]:
        return _take_all(self._subscription)

    def take_lists(self) -> TakenMessages:
        """The same, in a form that is cheaper for a fast topic."""
        if loop := compiled_loop():
            return loop.take(self._subscription, DEPTH)
        return TakenMessages.of(self.take())

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


class JsonSubscription:
    """Calls back with every JSON text that is waiting, so a burst costs one wake-up."""

    def __init__(
        self,
        node: Node,
        topic: str,
        receive: Callable[[list[bytes]], object],
        qos: QoSProfile | None = None,
    ) -> None:
        self._receive = receive
        self._subscription: Any = None
        self._subscription = node.create_subscription(
            String, topic, self._called, qos or reliable(), raw=True
        )

    def _called(self, first: bytes) -> None:
        self._receive([cdr.unpack_string(first), *self.take()])

    def take(self) -> list[bytes]:
        """Only for the executor's own thread, or the order would be lost."""
        taken = _take_all(self._subscription) if self._subscription else []
        return [cdr.unpack_string(message) for message, _ in taken]


class JsonPublisher:
    """A publisher of JSON texts."""

    def __init__(self, node: Node, topic: str, qos: QoSProfile | None = None) -> None:
        self._publisher = node.create_publisher(String, topic, qos or reliable())

    def send(self, text: str) -> None:
        self._publisher.publish(cdr.pack_string(text))

    @property
    def heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())


@contextlib.contextmanager
def private_node(name: str) -> Iterator[Node]:
    """A node with a context of its own, and no logging or parameter services."""
    context = Context()
    context.init(args=[], initialize_logging=False)
    node = Node(name, context=context, enable_rosout=False, start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()
        context.try_shutdown()
