"""The demo's humanoid as a closed-loop simulation, for `memory-layer rerun --simulate`.

It starts from the case's state, follows the case's joint commands, and keeps the clock.
"""

import argparse
import contextlib
import json
import os
import time
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from memory_layer.demo.body import STEP
from memory_layer.demo.robot import STEPS, Robot

_PUBLISHED = ("joint_states", "imu", "left_foot/wrench", "right_foot/wrench", "odom")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gain", type=float, default=1.0, help="scales the legs' stiffness")
    gain = parser.parse_args().gain
    if "MEMORY_LAYER_START" not in os.environ:
        parser.error("run this with `memory-layer rerun CASE --simulate`")
    start = json.loads(Path(os.environ["MEMORY_LAYER_START"]).read_text())
    rclpy.init(args=[])
    robot, commands = Robot(_PUBLISHED), list[JointState]()
    robot.declare_parameter("leg_gain", gain)
    body = robot.body
    body.begin(start, gain)
    clock = robot.create_publisher(Clock, "/clock", 100)
    robot.create_subscription(JointState, "joint_commands", commands.append, 1)
    while not commands:
        rclpy.spin_once(robot)
    due = time.monotonic()
    while True:
        rclpy.spin_once(robot, timeout_sec=0)
        body.move(1e-9, **dict(zip(commands[-1].name, commands[-1].position, strict=True)))
        del commands[:-1]
        body.advance(1)  # the move is over after one step
        body.advance(STEPS - 1)
        tick = Clock()
        tick.clock.sec, tick.clock.nanosec = divmod(round(body.time * 1e9), 10**9)
        clock.publish(tick)
        robot.publish(robot.sensor_messages(with_target=False))
        due = max(due + STEPS * STEP, time.monotonic())
        time.sleep(max(0, due - time.monotonic()))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        main()
