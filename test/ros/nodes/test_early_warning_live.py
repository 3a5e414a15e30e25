"""The early warning on a live graph."""

import time

import pytest

from support import arm, cli_json, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from sensor_msgs.msg import JointState


def test_running_nodes_take_up_a_new_baseline_and_a_weak_joint_makes_a_case(nodes, peer, tmp_path):
    nodes.start(arm.CONFIG)
    peer.emit("notice")
    began, weak = time.monotonic(), []
    commands = peer.node.create_publisher(JointState, "/joint_commands", 100)

    def state():
        commands.publish(arm.command(seconds := time.monotonic() - began))
        return arm.state(seconds, weak)

    peer.stream(JointState, "/joint_states", state, rate=200)
    arm.learn(tmp_path, nodes.data_dir.path)
    until(lambda: (check := nodes.check("baseline")) and "relations" in check.message)
    weak += [time.monotonic() - began, float("inf")]

    def is_warned():
        return any(event["data"].get("joint") == "elbow" for event in peer.events)

    until(is_warned, "the warning")
    nodes.stop()
    (case,) = nodes.cases(1, "off_baseline")
    verdict = cli_json("show", case)["verdict"]
    assert (verdict["module"], verdict["joint"], verdict["baseline"]) == (
        "actuator",
        "elbow",
        "bags",
    )
