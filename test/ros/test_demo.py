"""The demo, and its cases run again: against themselves, a node, and a simulation."""

import json
import shlex
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from memory_layer.base.data_dir import PROCESSES, DataDir
from support import cli, cli_json, contents, manifest

PYTHON = shlex.quote(sys.executable)


def test_the_demo_loses_its_target_slips_is_taken_over_and_falls(demo):
    folder, printed, cases = demo
    assert {"target_lost", "grasp_slip", "takeover", "fall"} <= set(cases)
    assert manifest(cases["fall"])["trigger"]["source"] == "memory/detector"
    assert contents(cases["takeover"], "/teleop")
    assert "the task has succeeded" in printed
    assert cases["fall"] in printed
    assert str(folder / "fall.html") in printed
    assert printed.count(f"memory-layer serve --data-dir {folder}\n") == 2
    assert "Likely module" in (folder / "fall.html").read_text()
    assert len(contents(cases["fall"], "/robot_description")) == 1
    assert manifest(cases["grasp_slip"])["task"]["phase"] == "grasp"
    assert all(DataDir(folder).holder(name) is None for name in PROCESSES)


def test_the_demos_robot_walks_freely(demo):
    messages = defaultdict(list)
    with AnyReader([Path(demo[2]["fall"])]) as reader:  # another project's reader takes every topic
        for connection, _, content in reader.messages():
            messages[connection.topic].append(reader.deserialize(content, connection.msgtype))
    first, *_, last = messages["/odom"][:600]
    assert last.pose.pose.position.x - first.pose.pose.position.x > 1
    feet = (messages[f"/{side}_foot/wrench"][:600] for side in ("left", "right"))
    forces = [[each.wrench.force.z for each in foot] for foot in feet]
    assert np.mean(np.equal(forces, 0), axis=1).min() > 0.15  # each foot leaves the ground
    assert np.sum(forces, axis=0).mean() == pytest.approx(33 * 9.81, rel=0.05)  # they carry it all


def test_the_memory_warns_of_the_weak_knee_and_then_blames_it(demo):
    folder, printed, cases = demo
    events = cli_json("events", "--data-dir", folder, "--limit", 0)
    warning = next(event for event in events if event["code"] == "off_baseline")
    assert warning["data"]["joint"] == "left_knee"
    assert printed.index("begins to weaken") < printed.index("early warning:")
    assert f"early warning: {warning['data']['message']}" in printed
    fall, verdict = manifest(cases["fall"]), cli_json("show", cases["fall"])["verdict"]
    assert 3 < fall["time"] - warning["time"] < 8
    assert (verdict["module"], verdict["joint"], verdict["thin"]) == (
        "actuator",
        "left_knee",
        False,
    )
    assert fall["window"]["start"] < fall["time"] + verdict["onset"] - 2
    assert (fall["task"]["task"], fall["task"]["phase"]) == ("go_to_station", "walk")
    assert verdict["finding"] in printed
    shown = (folder / "fall.html").read_text().partition('id="early-warning"')[2].partition("<dt>")
    assert warning["data"]["message"] in shown[0]


def test_the_demos_lost_target_is_named(demo):
    assert cli_json("show", demo[2]["target_lost"])["verdict"]["module"] == "perception"


def test_each_case_reruns_with_no_difference(demo):
    for code in ("target_lost", "grasp_slip", "takeover", "fall"):
        found = cli_json("rerun", demo[2][code])
        assert (found["comparison"]["first_divergence"], found["stops"]) == (None, [])


def test_one_version_of_a_node_fails_the_pool_and_the_other_passes(demo, tmp_path):
    case, pool = demo[2]["target_lost"], ("--pool", tmp_path / "pool")
    old, new = (
        f"{PYTHON} examples/tracker.py --ros-args -p use_sim_time:=true -p coast:={coast}"
        for coast in (0.0, 3.0)
    )
    expected = ("always target_age < 0.8", "silent target_lost", "silent fall")
    cli("pool", "add", case, *(f"--expect={each}" for each in expected), *pool)

    def states(command, check):
        return [
            each["state"]
            for each in json.loads(
                cli("regress", *pool, "--with", command, "--json", check=check).stdout
            )
        ]

    assert states(old, False) == ["still failing", "still failing", "inconclusive"]
    assert states(new, True) == ["fixed", "fixed", "inconclusive"]
    found = cli_json("rerun", case, "--with", new)
    assert found["produced"] == ["/target"]
    assert "/target" in found["comparison"]["first_divergence"]["text"]
    assert any(
        "only in A: fail target_lost" in each["text"] for each in found["comparison"]["events"]
    )
    assert {"kind": "parameter", "name": "/tracker coast", "before": None, "after": 3.0} in found[
        "comparison"
    ]["settings"]
    assert contents(found["path"], "/imu") == contents(case, "/imu")


def test_a_simulation_judges_two_controller_gains(demo):
    stiff, soft = (
        cli_json(
            "rerun",
            demo[2]["grasp_slip"],
            "--simulate",
            f"{PYTHON} -m memory_layer.demo.simulation --gain {gain}",
        )
        for gain in (1, 0.02)
    )
    assert {"/imu", "/joint_states"} <= set(stiff["produced"])
    assert stiff["comparison"]["events"] == []
    found = cli_json("compare", stiff["path"], soft["path"])
    assert any("only in B: alarm fall" in each["text"] for each in found["events"])
    assert {
        "kind": "parameter",
        "name": "/controller leg_gain",
        "before": 1,
        "after": 0.02,
    } in found["settings"]
