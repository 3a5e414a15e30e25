"""The manual's examples, typed as they stand.

Those with `--with` or `--simulate` are in test_demo, Gazebo's in test/gazebo, and the fleet's in
test/fleet. Those of ROS's own tools are not run here.
"""

import os
import shutil
from pathlib import Path

import pytest

from memory_layer.base.data_dir import DataDir
from support import ROOT, arm, cli_json, until
from support.manual import Shell, blocks, lines

ELSEWHERE = ("--gazebo", "--with", "--simulate", "micromamba", "rqt ", "ros2 ", "send ", "send(")


def typed(page):
    return [
        line
        for line in lines(page, "sh")
        if line and not any(word in line.split("#")[0] for word in ELSEWHERE)
    ]


@pytest.fixture
def after_the_demo(demo, tmp_path):
    pytest.importorskip("pandas", reason="the test extra is not installed")
    folder, _, cases = demo
    shutil.copytree(folder, Path(os.environ["ROS_HOME"]) / "memory_layer")
    for copy in ("copied/cases", "bags"):
        shutil.copytree(cases["fall"], tmp_path / copy / "fall")
    ids = {code.upper(): Path(path).name for code, path in cases.items()}
    return Shell(tmp_path, CASE=ids["FALL"], **ids)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("review", "loose ankle cable"),
        ("replay", "still failing"),
        ("lessons", '"pull" works'),
        ("training", "grasp"),
    ],
)
def test_the_examples_that_follow_the_demo(after_the_demo, page, expected):
    printed = [after_the_demo.type(line) for line in typed(page)]
    printed += [after_the_demo.python(code) for code in blocks(page, "python")]
    assert expected in "".join(printed)


def test_the_examples_that_start_from_a_bag(after_the_demo, tmp_path):
    (tmp_path / "my_bag").symlink_to("bags/fall")
    (tmp_path / "robot.urdf").symlink_to("memory_layer/demo/humanoid.urdf")
    printed = []
    for line in typed("init"):
        if " init " in line:  # these are alternatives, and each writes the file
            (tmp_path / "memory.yaml").unlink(missing_ok=True)
        if "running" not in line:
            printed.append(after_the_demo.type(line))
    assert "fall" in printed[-1]


def test_the_examples_that_learn_a_baseline(tmp_path):
    for name, weak in (("healthy_bag", ()), ("other_bag", ()), ("fall_bag", (5, 99))):
        arm.write_bag(tmp_path / name, 10, weak)
    shell = Shell(tmp_path, CASE="20270115")
    (block,) = (text for text in blocks("diagnosis", "sh") if "baseline learn" in text)
    printed = [shell.type(line) for line in block.splitlines()]
    assert "elbow gave 30% of the torque" in printed[-1]


def test_the_examples_that_need_the_nodes(nodes, peer, tmp_path):
    from sensor_msgs.msg import Imu, JointState
    from std_msgs.msg import Float64

    shell, imu = Shell(tmp_path), Imu()
    imu.linear_acceleration.z = 9.8
    peer.stream(Imu, "/imu", lambda: imu)
    peer.stream(JointState, "/joint_states", lambda: JointState(name=["knee"], position=[0.5]))
    peer.stream(Float64, "/target", Float64)
    shell.type("memory-layer init")
    config = (tmp_path / "memory.yaml").read_text() + "tasks: [table.yaml, pick.yaml]\n"
    nodes.data_dir = DataDir.find()
    nodes.start(
        config.replace("\nsignals:\n", "\nsignals:\n  target_age: {topic: /target, as: age}\n"),
        table=blocks("tasks", "yaml")[0],
        pick=(ROOT / "examples/pick.yaml").read_text(),
    )
    until(lambda: nodes.recorded("/joint_states") and nodes.recorded("/target"))

    for line in typed("README"):
        if line.startswith(("memory-layer status", "memory-layer emit", "memory-layer cases")):
            shell.type(line)
        elif line.startswith("memory-layer show"):
            shell.names["CASE"] = nodes.cases(1, "grasp_slip")[0].name
            assert "grasp_slip" in shell.type(line)
    for line in blocks("tutorial", "console")[-1].splitlines():
        shell.type(line)
    assert len(nodes.cases(1, "dump")) == 1
    assert "knee" in shell.python(blocks("signals", "python")[0] + "print(joints.names)")

    theirs = """
skills = {"grasp": grasp}
close_hand = lambda stop_if: True
for phase in ("approach_object", "pre_grasp", "lift", "reacquire_target"):
    skills[phase] = memory.skill(phase)(lambda target: None)
"""
    code = blocks("tasks", "python")[0].replace("\ntask = ", theirs + "task = ")
    assert shell.python(code + "print(task.status)") == "succeeded\n"

    peer.do("start", task="pick_and_place", slots={"target": "cup"})
    assert "cup is wedged" in [shell.type(line) for line in typed("tasks")][-1]
    peer.do("abort")

    for line in typed("plans"):
        shell.type(line)
    shell.python(blocks("plans", "python")[0])
    started = cli_json("tasks", "--work-order", "order-7")
    assert sorted(task["slots"]["target"] for task in started) == ["cup", "lid"]
