"""Tasks of a two-joint arm with cameras and an operator. Each value tells its own time."""

import io

import numpy as np
import pytest

from support.messages import FLOAT, JOINTS, blank, joints, number, pack
from support.scenes import TABLE, Scene

Image = pytest.importorskip("PIL.Image", reason="the lerobot extra is not installed")

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
NAMES = ["shoulder", "elbow"]
CONFIG = """
window: {before: 3s, after: 0.5s}
triggers: {type: success, scope: task}
"""
BLIND = (12.5, 13.2)  # seconds in which the head camera is silent, in the task `dropped`


def colour(seconds):
    """Each frame's differs clearly from its neighbours'."""
    return (round(seconds * 10) * 37 % 200 + 20, 200, 40)


def raw(pixels, encoding, **more):
    fields = {"height": len(pixels), "width": len(pixels[0]), "step": pixels[0].nbytes}
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    return pack(blank(RAW, **fields | more, encoding=encoding, data=data))


def head(seconds):
    if BLIND[0] < seconds < BLIND[1]:
        return None
    Image.new("RGB", (64, 48), colour(seconds)).save(content := io.BytesIO(), "PNG")
    return pack(blank(COMPRESSED, format="png", data=np.frombuffer(content.getvalue(), np.uint8)))


def wrist(seconds):
    return raw(np.full((33, 41, 3), colour(seconds)[::-1], np.uint8), "bgr8")


def shift(folder, config=""):
    """`helped` runs from 1 to 8 s, with an operator from 4 to 6 s. `dropped`: 11.5 to 14 s."""
    scene = Scene(folder, CONFIG + config, TABLE)
    scene.stream("/joint_states", JOINTS, lambda t: joints(NAMES, [t, -t]))
    scene.stream("/policy", JOINTS, lambda t: joints(NAMES, [t + 1, 0.5]), 50, "command")
    scene.stream(
        "/leader", JOINTS, lambda t: 4 <= t < 6 and joints(NAMES, [t + 100, 2]), 50, "operator"
    )
    scene.stream("/load", FLOAT, number)
    scene.stream("/head/compressed", COMPRESSED, head, 10)
    scene.stream("/wrist", RAW, wrist, 10)
    scene.stream("/depth", RAW, lambda _: raw(np.full((8, 8), 900, np.uint16), "16UC1"), 10)
    scene.wait(1)
    scene.do("start", task="pick", task_id="helped", slots={"customer": "Acme"})
    scene.wait(3)
    scene.do("takeover", operator="ana", reason="stuck")
    scene.wait(2)
    scene.do("release", phase="grasp")
    scene.wait(2)
    scene.result()
    scene.wait(3.5)
    scene.do("start", task="pick", task_id="dropped")
    scene.emit(type="goal", source="planner", task_id="dropped", data={"message": "拿起杯子"})
    scene.wait(2.5)
    scene.result("dropped")
    scene.last_case()
    return scene
