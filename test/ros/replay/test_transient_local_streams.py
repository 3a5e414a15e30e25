"""A stream that is offered as transient local, as ros2_control's are, is replayed as a stream."""

import os

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from sensor_msgs.msg import Imu

from support import cli, cli_json, contents, shared, until

IMU = "/imu_sensor_broadcaster/imu"


def test_the_replay_begins_once_a_node_subscribes_to_it(peer, tmp_path):
    bag = shared("field/system-default-qos")
    (found,) = cli_json("scan", bag, "--config", bag / "memory.yaml", "--data-dir", tmp_path)
    case, heard = tmp_path / "cases" / found["cases"][0], []
    peer.node.create_subscription(Imu, IMU, heard.append, 100, raw=True)
    cli("replay", case, "--domain", os.environ["ROS_DOMAIN_ID"], "--wait", "--speed", 4)
    until(lambda: len(heard) >= 41)
    assert heard == contents(case, IMU)
