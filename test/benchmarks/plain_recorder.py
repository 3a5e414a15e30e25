"""A ring buffer as one would first write it: a typed callback for each message."""

import contextlib
from collections import deque

import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Imu, JointState

from support.load import TOPICS

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("plain_recorder")
    for kind, name in zip((JointState, Imu, WrenchStamped, WrenchStamped), TOPICS, strict=True):
        ring = deque(maxlen=30_000)
        node.create_subscription(kind, name, lambda message, ring=ring: ring.append(message), 100)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
