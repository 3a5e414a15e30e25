"""A dataset in the `lerobot` package itself, against the bags. `make test-lerobot` runs it."""

import io
import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from support import ROOT, cli, teleoperation
from support.teleoperation import Image


def recorded(cases):
    """By topic and time, as an independent reader gives them."""
    found = {}
    for case in cases:
        with AnyReader([case]) as bag:
            for connection, time, content in bag.messages():
                found.setdefault(connection.topic, {})[time] = bag.deserialize(
                    content, connection.msgtype
                )
    return found


def test_lerobot_gives_the_values_that_the_bags_have_and_trains_on_them(tmp_path):
    scene = teleoperation.shift(tmp_path)
    cli("export", "--format", "lerobot", "--data-dir", scene.data_dir.path, "-o", tmp_path / "set")
    python = Path(os.environ.get("MEMORY_LAYER_LEROBOT", ROOT / ".lerobot"), "bin/python")
    environment = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    command = [python, Path(__file__).with_name("load_in_lerobot.py"), tmp_path / "set"]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    loaded, bags = json.loads(printed.splitlines()[-1]), recorded(scene.cases())
    assert (len(loaded["frames"]), math.isfinite(loaded["loss"])) == (71 + 11 + 9, True)
    for frame in loaded["frames"]:

        def latest(topic, now=frame["ros_time_ns"] + 1000):
            return bags[topic][max(time for time in bags[topic] if time <= now)]

        commands = latest("/leader" if frame["is_intervention"] else "/policy")
        assert np.allclose(frame["observation.state"], latest("/joint_states").position)
        assert np.allclose(frame["action"], commands.position)
        head = Image.open(io.BytesIO(latest("/head/compressed").data)).getpixel((0, 0))
        assert np.allclose(frame["observation.images.head_compressed"], head, atol=5)
        assert np.allclose(frame["observation.images.wrist"], latest("/wrist").data[2::-1], atol=5)
        assert frame["task"] == ("pick customer=Acme" if frame["success"] else "拿起杯子")
    assert sum(frame["is_intervention"] for frame in loaded["frames"]) == 20
