"""Sampling a live graph, for `init`."""

import contextlib
import time

from rclpy.node import Node

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import resolve
from memory_layer.ring.selection import Selection
from memory_layer.ring.topic import Topic
from memory_layer.ros.transport import definitions, pubsub
from memory_layer.scan.sample import TopicSample

_ALSO_SAMPLED = ("Bool", "DynamicJointState", "JointTrajectoryControllerState")


def _subscribe(node: Node, name: str, kind: str) -> pubsub.PolledSubscription:
    qos = pubsub.reliable(1, latched=True) if name.endswith("description") else pubsub.best_effort()
    return pubsub.PolledSubscription(node, definitions.message_class(kind), name, qos)


def sample_graph(namespace: str, seconds: float) -> list[TopicSample]:
    """Every published topic, with messages of the usual ones.

    One whose type is not installed has no definition.
    """
    selection = Selection([], True, namespace)
    samples: dict[tuple[str, str], TopicSample] = {}
    drains: dict[str, tuple[TopicSample, pubsub.PolledSubscription]] = {}
    with pubsub.private_node("_memory_init") as node:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name, kinds in node.get_topic_names_and_types():
                is_ours = name.startswith(resolve("", namespace)) or name == "/tf"
                if not is_ours or all((name, kind) in samples for kind in kinds):
                    continue
                for kind in {each.topic_type for each in node.get_publishers_info_by_topic(name)}:
                    new = TopicSample(Topic(name=name, type=kind))
                    sample = samples.setdefault((name, kind), new)
                    is_wanted = selection.choose(name, kind) or kind.endswith(_ALSO_SAMPLED)
                    with contextlib.suppress(MemoryLayerError):  # its type isn't installed
                        sample.topic.definition = definitions.definition(kind)
                        if is_wanted and name not in drains:
                            drains[name] = sample, _subscribe(node, name, kind)
            time.sleep(0.05)
            for sample, drain in drains.values():
                for content, info in drain.take():
                    sample.add(info["source_timestamp"] or time.time_ns(), content)
    return list(samples.values())
