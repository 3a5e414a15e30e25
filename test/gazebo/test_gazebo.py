"""Replays in real Gazebo. `make test-gazebo` installs it and runs these."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
from PIL import Image

from support import IN_BACKGROUND, cli, cli_json, shared
from support.scenes import g1_case, icub_case


def robot_in(frame):
    """The height and width of what is darker or bluer than the floor and its lines."""
    red, _, blue = np.asarray(Image.open(frame).convert("RGB"), int).transpose(2, 0, 1)
    rows, columns = np.nonzero((blue - red > 8) & (red < 200))
    return np.ptp(rows), np.ptp(columns)


def test_the_real_icub_walk_replays_with_all_its_joints(tmp_path):
    options = ("--urdf", shared("icub/model.urdf"), "--frames", tmp_path / "frames", "--speed", 25)
    done = cli("replay", icub_case(tmp_path), "--gazebo", "--json", *options)
    found = json.loads(done.stdout)
    assert (found["joints_matched"], found["base_from"]) == (26, "/base_pose")
    assert found["joint_rms_error"] < 0.001
    assert found["base_max_error"] < 0.001
    assert "l_wrist_yaw" in found["joints_not_in_case"]
    assert "stand-in shapes" in done.stderr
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
    assert found["joint_rms_error"] < 0.001
    first, *_, last = map(robot_in, sorted((tmp_path / "frames").iterdir()))
    assert last[0] < first[0]
    assert last[1] > first[1]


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
