"""Replays in real Gazebo. `make test-gazebo` installs it and runs these."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from PIL import Image

from memory_layer.cases.recording import Recording
from memory_layer.cases.trajectory import Trajectory
from memory_layer.gazebo.install import find_gazebo
from memory_layer.gazebo.player import GazeboPlayer, PlayOptions
from memory_layer.robot_model.urdf import RobotModel
from support import IN_BACKGROUND, ROOT, cli, cli_json, shared
from support.scenes import g1_case, icub_case

ONE_DEMO = pytest.mark.xdist_group("demo")  # in one worker, so that the demo runs once


def robot_in(frame):
    """The height and width of what is darker or bluer than the floor and its lines."""
    red, _, blue = np.asarray(Image.open(frame).convert("RGB"), int).transpose(2, 0, 1)
    rows, columns = np.nonzero((blue - red > 8) & (red < 200))
    return np.ptp(rows), np.ptp(columns)


def mujoco_poses(urdf, trajectory):
    """Each link's position and orientation at each step, by MuJoCo's own reading of the URDF."""
    robot = ElementTree.fromstring(urdf)
    compiler = '<compiler fusestatic="false" boundmass="1" boundinertia="1"/>'
    kinematics = ElementTree.fromstring(f"<robot><mujoco>{compiler}</mujoco></robot>")
    kinematics.extend(ElementTree.Element("link", link.attrib) for link in robot.findall("link"))
    kinematics.extend(robot.findall("joint"))
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(kinematics, "unicode"))
    data, steps = mujoco.MjData(model), []
    for step, base in enumerate(trajectory.base):
        model.body_pos[1] = base[:3]
        mujoco.mju_euler2Quat(model.body_quat[1], base[3:], "XYZ")
        for name, angles in trajectory.angles.items():
            data.joint(name).qpos = angles[step]
        mujoco.mj_kinematics(model, data)
        steps.append(np.hstack([data.xpos, data.xquat]))
    return {model.body(n).name: poses for n, poses in enumerate(np.swapaxes(steps, 0, 1))}


@pytest.mark.parametrize(
    ("robot", "links"), [pytest.param("demo", 19, marks=ONE_DEMO), ("icub", 33), ("g1", 30)]
)
def test_gazebo_has_every_link_where_mujoco_puts_it(robot, links, tmp_path, request):
    if robot == "demo":
        case = request.getfixturevalue("demo")[2]["fall"]
        urdf = ROOT / "memory_layer/demo/humanoid.urdf"
    elif robot == "icub":
        case, urdf = icub_case(tmp_path), shared("icub/model.urdf")
    else:
        case, urdf = g1_case(tmp_path), shared("unitree/g1_29dof.urdf")
    model = RobotModel(urdf.read_text())
    trajectory = Trajectory(Recording(Path(case)), model, -100, 100, None)
    player = GazeboPlayer(find_gazebo(), model, trajectory, PlayOptions(False, None, None, None))
    player.play(lambda _: None, lambda: None)
    expected = mujoco_poses(urdf.read_text(), trajectory)
    wanted = np.array([expected[name] for name in player.link_poses])
    shown = np.array(list(player.link_poses.values()))
    apart = np.linalg.norm(shown[..., :3] - wanted[..., :3], axis=2).max()
    alike = np.abs((shown[..., 3:] * wanted[..., 3:]).sum(axis=2))
    turned = 2 * np.arccos(min(1, alike.min()))
    print(f"{robot}: {len(shown)} links within {apart:.2g} m and {turned:.2g} rad")
    assert len(shown) == links
    assert np.ptp(wanted[..., :3], axis=1).max() > 0.1
    assert apart < 0.001
    assert turned < 0.001


def test_the_real_icub_walk_replays_with_all_its_joints(tmp_path):
    options = ("--urdf", shared("icub/model.urdf"), "--frames", tmp_path / "frames", "--speed", 25)
    done = cli("replay", icub_case(tmp_path), "--gazebo", "--json", *options)
    found = json.loads(done.stdout)
    assert (found["joints_matched"], found["base_from"]) == (26, "/base_pose")
    assert found["link_max_error"] < 0.001
    assert found["base_max_error"] < 0.001
    assert "l_wrist_yaw" in found["joints_not_in_case"]
    assert "simple shapes are drawn instead" in done.stderr
    frames = sorted((tmp_path / "frames").iterdir())
    assert 11 <= len(frames) == found["frames"] <= 14
    assert all(height > 1.5 * width > 50 for height, width in map(robot_in, frames))
    assert frames[0].read_bytes() != frames[-1].read_bytes()


def test_a_g1_in_low_state_form_replays_from_its_imu(tmp_path):
    options = (
        "--urdf",
        shared("unitree/g1_29dof.urdf"),
        "--frames",
        tmp_path / "frames",
        "--speed",
        10,
    )
    found = cli_json("replay", g1_case(tmp_path), "--gazebo", *options)
    assert (found["joints_matched"], found["base_from"]) == (29, "/lowstate")
    assert found["link_max_error"] < 0.001
    first, *_, last = map(robot_in, sorted((tmp_path / "frames").iterdir()))
    assert last[0] < first[0]
    assert last[1] > first[1]


@ONE_DEMO
def test_the_demos_fall_replays_on_its_own_model_into_a_video(demo, tmp_path):
    options = (
        "--start",
        -1,
        "--end",
        1,
        "--speed",
        5,
        "--frames",
        tmp_path,
        "--video",
        tmp_path / "fall.mp4",
    )
    printed = cli("replay", demo[2]["fall"], "--gazebo", *options).stdout
    assert "alarm fall" in printed
    assert "18 joints" in printed
    first, *_, last = map(robot_in, sorted(tmp_path.glob("*.png")))
    assert first[0] > first[1]
    assert last[0] < last[1]
    assert (tmp_path / "fall.mp4").read_bytes()[4:8] == b"ftyp"


@ONE_DEMO
def test_the_window_opens_plays_and_goes_with_the_command(demo):
    text = {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], **text) as screen:
        try:
            command = [
                *IN_BACKGROUND,
                sys.executable,
                "-m",
                "memory_layer",
                "replay",
                demo[2]["fall"],
                "--gazebo",
                "--start=-1",
            ]
            display = {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            with subprocess.Popen(
                command, env=os.environ | display, stderr=subprocess.STDOUT, **text
            ) as replay:
                try:
                    lines = iter(replay.stdout.readline, "")
                    assert any("alarm fall" in line for line in lines)
                    assert any("close Gazebo's window" in line for line in lines)
                    replay.send_signal(signal.SIGINT)
                    replay.communicate(timeout=120)
                finally:
                    replay.terminate()
            assert replay.returncode == 130
        finally:
            screen.terminate()
