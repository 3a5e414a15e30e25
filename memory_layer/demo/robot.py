"""The humanoid as a ROS node: it runs the physics in real time, and publishes what a robot does."""

import threading
import time
from collections.abc import Collection
from typing import Any

from geometry_msgs.msg import Point, PointStamped, Quaternion, Twist, Vector3, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Header, String

from memory_layer.demo.body import STEP, URDF, Body, Vector

STEPS = 10  # of physics for each sample: 100 Hz
_TOPICS = {
    "joint_states": JointState,
    "joint_commands": JointState,
    "imu": Imu,
    "left_foot/wrench": WrenchStamped,
    "right_foot/wrench": WrenchStamped,
    "odom": Odometry,
    "detections": PointStamped,
    "target": PointStamped,
    "teleop": Twist,
}


def _filled(kind: Any, values: Vector, fields: str = "xyz") -> Any:
    return kind(**dict(zip(fields, values.tolist(), strict=True)))


class Robot(Node):
    """The node that publishes the simulated humanoid's sensors."""

    def __init__(self, topics: Collection[str] = (*_TOPICS, "robot_description")) -> None:
        super().__init__("controller")
        self.body = Body()
        self.lock = threading.Lock()  # for the body
        self.sees_target = True
        self.teleop_turn: float | None = None  # what an operator's stick asks for
        self.declare_parameter("grip_force", 0.4)
        kinds = {name: kind for name, kind in _TOPICS.items() if name in topics}
        self._outputs = {
            name: self.create_publisher(kind, name, 50) for name, kind in kinds.items()
        }
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        if "robot_description" in topics:
            self.create_publisher(String, "robot_description", latched).publish(String(data=URDF))

    def simulate(self, stop: threading.Event) -> None:
        due, sample = time.monotonic(), 0
        while not stop.wait(max(0, due - time.monotonic())):
            due = max(due + STEPS * STEP, time.monotonic() - 0.1)
            with self.lock:
                self.body.grip_force = self.get_parameter("grip_force").value
                self.body.advance(STEPS)
                messages = self.sensor_messages(with_target=self.sees_target and sample % 5 == 0)
            self.publish(messages)
            sample += 1

    def publish(self, messages: dict[str, Any]) -> None:
        for name, output in self._outputs.items():
            if name in messages:
                output.publish(messages[name])

    def sensor_messages(self, *, with_target: bool) -> dict[str, Any]:
        body, stamp = self.body, self.get_clock().now().to_msg()
        local = Header(stamp=stamp, frame_id="pelvis")
        world = Header(stamp=stamp, frame_id="world")
        position, velocity, effort = (values.tolist() for values in body.joint_state())
        place, turn = body.pose("pelvis")
        spin, acceleration = body.inertial()
        orientation = _filled(Quaternion, turn, "wxyz")
        odometry = Odometry(header=world, child_frame_id="pelvis")
        odometry.pose.pose.position = _filled(Point, place)
        odometry.pose.pose.orientation = orientation
        messages = {
            "joint_states": JointState(
                header=local, name=body.joints, position=position, velocity=velocity, effort=effort
            ),
            "joint_commands": JointState(
                header=local, name=body.joints, position=body.commanded.tolist()
            ),
            "imu": Imu(
                header=local,
                orientation=orientation,
                angular_velocity=_filled(Vector3, spin),
                linear_acceleration=_filled(Vector3, acceleration),
            ),
            "odom": odometry,
        }
        for side in ("left", "right"):
            wrench = messages[f"{side}_foot/wrench"] = WrenchStamped(header=world)
            wrench.wrench.force = _filled(Vector3, body.foot_force(side))
        if self.teleop_turn is not None:
            messages["teleop"] = Twist(angular=Vector3(z=self.teleop_turn))
        if with_target:
            messages["detections"] = messages["target"] = PointStamped(
                header=world, point=_filled(Point, body.pose("box")[0])
            )
        return messages
