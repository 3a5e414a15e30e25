"""`init` on a running robot."""

import subprocess
import sys

import pytest

from memory_layer.config.robot_setup import load_setup

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState

WITHOUT_TWIST = """
import sys
import sensor_msgs.msg
sys.modules["geometry_msgs.msg"] = None
from memory_layer.cli.main import main
sys.exit(main())
"""


def test_a_type_that_is_not_installed_fails_it_after_the_rest_is_written(peer, tmp_path):
    peer.stream(Twist, "/cmd_vel", Twist)
    peer.stream(JointState, "/joint_states", lambda: JointState(name=["knee"], position=[1.0]))
    config = tmp_path / "memory.yaml"
    command = [sys.executable, "-c", WITHOUT_TWIST, "init", "--seconds", "4", "-o", config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert done.returncode == 1
    assert "leaves out /cmd_vel (geometry_msgs/msg/Twist)" in done.stderr
    assert "source the workspace that has geometry_msgs" in done.stderr
    assert "joint_position" in load_setup(config=str(config)).signals
