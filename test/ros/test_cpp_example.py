"""examples/controller, built against the installed header and rclcpp, and run with real nodes."""

import os
import subprocess

import pytest

from memory_layer.base.package_share import shares
from support import ROOT, cli_json

if not any(share.is_dir() for share in shares("rclcpp")):
    pytest.skip("rclcpp comes only with a ROS install", allow_module_level=True)


def test_a_cmake_package_finds_the_header_and_its_reports_make_a_case(nodes, tmp_path):
    if not any((share / "cmake").is_dir() for share in shares("memory_layer")):
        pytest.skip("memory_layer is not in a sourced workspace")
    build = tmp_path / "build"
    prefixes = f"-DCMAKE_PREFIX_PATH={os.environ['AMENT_PREFIX_PATH'].replace(':', ';')}"
    subprocess.run(["cmake", "-S", ROOT / "examples/controller", "-B", build, prefixes], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    nodes.start("window: {after: 0.3s}")
    subprocess.run([build / "controller"], check=True, timeout=60)

    nodes.cases(1, "lost_balance")
    (alarm,) = cli_json("events", "--code", "tilt", "--data-dir", nodes.data_dir.path)
    assert (alarm["phase"], alarm["data"]["message"]) == ("balance", 'the "torso" leans too far')
