"""The floor for any recorder in Python: it takes each message with rclpy, and drops it."""

import os
import sys
import time

from memory_layer.base.memory_map import keep_freed_memory
from memory_layer.ring.reader import DRAIN_PERIOD
from memory_layer.ros.transport import profile


def main(*topics):
    keep_freed_memory()
    profile.configure(os.environ)
    from memory_layer.ros.transport import definitions, pubsub

    with pubsub.private_node("bare_subscriber") as node:
        while not set(topics) <= (types := dict(node.get_topic_names_and_types())).keys():
            time.sleep(0.1)
        subscriptions = [
            pubsub.PolledSubscription(
                node, definitions.message_class(types[topic][0]), topic, pubsub.best_effort()
            )
            for topic in topics
        ]
        while True:
            time.sleep(DRAIN_PERIOD / 1e9)
            for subscription in subscriptions:
                subscription.take()


if __name__ == "__main__":
    main(*sys.argv[1:])
