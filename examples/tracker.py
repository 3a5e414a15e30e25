"""A small perception node in two versions, to run against the demo's `target_lost` case.

It turns the camera's `detections` into `target`. With `coast` at 0, the target is lost whenever the
view is blocked. With 3, its last place stands for three seconds.

    python examples/tracker.py --ros-args -p use_sim_time:=true -p coast:=3.0
"""

import contextlib

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node


class Tracker(Node):
    def __init__(self) -> None:
        super().__init__("tracker")
        self.coast = Duration(seconds=self.declare_parameter("coast", 0.0).value)
        self.last: PointStamped | None = None
        self.seen_at = self.get_clock().now()
        self.target = self.create_publisher(PointStamped, "target", 10)
        self.create_subscription(PointStamped, "detections", self.see, 10)
        self.create_timer(0.1, self.keep_up)

    def see(self, detection: PointStamped) -> None:
        self.last, self.seen_at = detection, self.get_clock().now()
        self.target.publish(detection)

    def keep_up(self) -> None:
        if self.last and Duration(seconds=0.1) < self.get_clock().now() - self.seen_at < self.coast:
            self.target.publish(self.last)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Tracker())
