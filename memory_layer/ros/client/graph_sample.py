"""Sampling a live graph, for `init`."""

import contextlib
import time

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import resolve
from memory_layer.ring.selection import Selection
from memory_layer.ring.topic import Topic
from memory_layer.ros.transport import definitions, pubsub
from memory_layer.scan.sample import TopicSample


def sample_graph(namespace: str, seconds: float) -> list[TopicSample]:
    """Every published topic, with messages of the usual ones."""

    selection = Selection([], True, namespace)
    samples: dict[str, TopicSample] = {}
    drains: dict[str, pubsub.PolledSubscription] = {}
    with pubsub.private_node("_memory_init") as node:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name, (kind, *_) in node.get_topic_names_and_types():
                is_ours = name.startswith(resolve("", namespace))
                if name in samples or not is_ours or not node.count_publishers(name):
                    continue
                samples[name] = TopicSample(Topic(name=name, type=kind))
                if selection.choose(name, kind) or kind == "std_msgs/msg/Bool":
                    latched = name.endswith("description")
                    qos = pubsub.reliable(1, latched=True) if latched else pubsub.best_effort()
                    with contextlib.suppress(MemoryLayerError):  # its type isn't installed
                        samples[name].topic.definition = definitions.definition(kind)
                        drains[name] = pubsub.PolledSubscription(
                            node, definitions.message_class(kind), name, qos
                        )
            time.sleep(0.05)
            for name, drain in drains.items():
                for content, info in drain.take():
                    samples[name].add(info["source_timestamp"] or time.time_ns(), content)

    return list(samples.values())
