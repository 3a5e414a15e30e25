"""Sampling a live graph, for `init`."""

import contextlib
import time

from rclpy.context import Context
from rclpy.node import Node

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import resolve
from memory_layer.ring.selection import Selection
from memory_layer.ring.topic import Topic
from memory_layer.ros.transport import definitions, pubsub
from memory_layer.scan.sample import TopicSample


def sample_graph(namespace: str, seconds: float) -> list[TopicSample]:
    """Every published topic, with messages of the usual ones."""
    context = Context()
    context.init(args=[], initialize_logging=False)
    node = Node(
        "_memory_init", context=context, enable_rosout=False, start_parameter_services=False
    )
    selection = Selection([], True, namespace)
    samples: dict[str, TopicSample] = {}
    drains: dict[str, pubsub.PolledSubscription] = {}
    end = time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            for name, (kind, *_) in node.get_topic_names_and_types():
                if (
                    name in samples
                    or not name.startswith(resolve("", namespace))
                    or not node.count_publishers(name)
                ):
                    continue
                samples[name] = TopicSample(Topic(name=name, type=kind))
                if selection.choose(name, kind) or kind == "std_msgs/msg/Bool":
                    qos = (
                        pubsub.reliable(1, latched=True)
                        if name.endswith("description")
                        else pubsub.best_effort()
                    )
                    with contextlib.suppress(MemoryLayerError):  # its type isn't installed
                        samples[name].topic.definition = definitions.definition(kind)
                        drains[name] = pubsub.PolledSubscription(
                            node, definitions.message_class(kind), name, qos
                        )
            time.sleep(0.05)
            for name, drain in drains.items():
                for content, info in drain.take():
                    samples[name].add(info["source_timestamp"] or time.time_ns(), content)
    finally:
        node.destroy_node()
        context.try_shutdown()
    return list(samples.values())
