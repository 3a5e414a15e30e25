"""An agent looks into failures, through the official client."""

import base64
import io
import json

import numpy as np
import pytest

from memory_layer.mcp.bounds import MOST_CHARACTERS, bounded
from support import cli, cli_json, teleoperation, work_weeks
from support.mcp_client import talk
from support.messages import JOINTS, joints
from support.scenes import Scene, humanoid
from support.teleoperation import Image, colour


def fall_on_weak_legs(folder, name):
    scene = humanoid(folder / name)
    scene.do("start", task="stand", task_id=name, mode="follow")
    scene.wait(len(name) / 10)
    scene.do("enter", phase="balance")
    scene.wait(4)
    scene.body._stiffness[
        [name.endswith(("ankle_pitch", "knee")) for name in scene.body.joints]
    ] = 0
    scene.wait(2.5)
    scene.do("finish", ok=False, code="fell")
    scene.last_case()
    return scene


def test_from_why_did_the_last_task_fail_to_the_blamed_joints_numbers(tmp_path):
    earlier, scene = (fall_on_weak_legs(tmp_path, name) for name in ("earlier", "last"))
    cli("import", earlier.data_dir.path, "--data-dir", scene.data_dir.path)

    async def conversation(call, _):
        (task,) = (await call("search_episodes", outcome="failed", limit=1))["episodes"]
        (fall,) = (await call("search_cases", task=task["episode_id"]))["cases"]
        case = {"case_id": fall["case_id"]}
        verdict = await call("explain_case", **case)
        assert (verdict["module"], verdict["joint"].endswith(("ankle_pitch", "knee"))) == (
            "actuator",
            True,
        )
        span = {"start": verdict["onset"] - 1, "end": verdict["onset"] + 0.2}
        found = await call("get_signal", **case, joint=verdict["joint"], **span)
        columns = {each["name"].partition("[")[0]: each for each in found["columns"]}
        assert set(columns) <= set(verdict["signals"])
        assert columns["/joint_commands.position"]["is_command"]
        times, effort = np.array(columns["/joint_states.effort"]["points"]).T
        before, after = (
            effort[times < verdict["onset"] - 0.2],
            effort[times > verdict["onset"] + 0.1],
        )
        assert np.abs(before).min() > 0.5
        assert np.abs(after - before.mean()).min() > 0.5
        (similar,) = (await call("similar_cases", **case, limit=1))["cases"]
        assert similar["case_id"] in [each.name for each in earlier.cases()]
        compared = await call("compare_cases", a=fall["case_id"], b=similar["case_id"])
        assert compared["signals_compared"] > 10
        assert "did you mean left_knee" in await call("get_signal", **case, joint="left_kne")
        assert "the case runs from" in await call("get_signal", **case, signal="tilt", start=99)
        assert "no camera" in await call("get_camera_frame", **case)

    talk(scene.data_dir.path, conversation)


def test_a_thinned_signal_keeps_its_spike_and_its_gap_and_a_wide_one_is_cut(tmp_path):
    names, scene = [f"j{n}" for n in range(200)], Scene(tmp_path, "window: {before: 5s, after: 0s}")
    scene.stream(
        "/joints", JOINTS, lambda t: not 1 < t < 2 and joints(names, [9 if t == 3.21 else t] * 200)
    )
    scene.wait(5)
    scene.emit()
    case = {"case_id": scene.last_case().name}

    async def conversation(call, _):
        (column,) = (await call("get_signal", **case, joint="j7", points=10))["columns"]
        assert (column["max"], column["gaps"]) == ([-1.79, 9], [[-4, -3]])
        assert [-1.79, 9] in column["points"]
        assert [-3.5, None] in column["points"]
        assert len(column["points"]) < 20 < column["samples"]
        wide = await call("get_signal", **case, signal="/joints", points=600)
        assert (len(wide["columns"]), len(json.dumps(wide)) <= MOST_CHARACTERS) == (8, True)
        assert await call("get_signal", **case, signal="/joints", joint="", points=600) == wide

    talk(scene.data_dir.path, conversation)


def test_a_camera_frame_is_the_one_nearest_to_the_time(tmp_path):
    scene = teleoperation.shift(tmp_path)
    case = {"case_id": scene.cases()[-1].name}  # its trigger is at 14 s

    async def conversation(call, _):
        for camera, at, seconds in (("/wrist", -0.52, 13.5), ("/head/compressed", -1.3, 12.5)):
            text, frame = await call("get_camera_frame", **case, camera=camera, at=at)
            assert text.text.startswith(f"{camera} at {seconds - 14:+.3f} s")
            picture = Image.open(io.BytesIO(base64.b64decode(frame.data)))
            assert picture.getpixel((5, 5)) == pytest.approx(colour(seconds), abs=4)
        assert len(await call("get_camera_frame", **case, camera="/depth")) == 2
        assert "did you mean /wrist" in await call("get_camera_frame", **case, camera="/wrst")

    talk(scene.data_dir.path, conversation)


def test_statistics_are_those_of_the_verb(tmp_path):
    work_weeks.two_versions(tmp_path, 50)
    stats = ("stats", "--data-dir", tmp_path)

    async def conversation(call, _):
        assert (await call("statistics", by="phase"))["groups"] == cli_json(*stats, "--by", "phase")
        found = await call("compare_versions", a="v1", b="v2")
        assert (found["better"], found["comparisons"][0]["phase"]) == ("v1", "grasp")

    talk(tmp_path, conversation)


def test_a_large_reply_is_cut_to_its_bound_and_says_what_is_left_out():
    reply = {"text": "x" * 99_999, "few": [1, 2], "deep": {"rows": [{"n": n} for n in range(9999)]}}
    found = bounded(reply)
    assert len(json.dumps(found)) <= MOST_CHARACTERS
    assert (found["few"], len(found["deep"]["rows"]) + found["left_out"]["rows"]) == ([1, 2], 9999)
