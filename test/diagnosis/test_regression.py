"""A phase that fails more often since its software changed."""

import random

import pytest

from memory_layer.cases.differences import Difference
from memory_layer.cases.manifest import SoftwarePeriod
from memory_layer.diagnosis.regression import find_regression
from support import cli, cli_json
from support.scenes import Scene

TABLE = "{task: pick, phases: [grasp], retry: {code: slip, limit: 1}, otherwise: fail}"


def pick(scene, *codes):
    """Each retry grips harder."""
    scene.do("start", task="pick")
    for number, code in enumerate(codes):
        scene.do("claim", attempt=scene.task.attempt, owner="arm", inputs={"force": 5 + 4 * number})
        scene.result(code)
    scene.wait(0.5)


def with_gain(scene, gain):
    scene.provenance = {"parameters": {"/gripper": {"values": {"gain": gain}}}}


@pytest.fixture
def scene(tmp_path):
    scene = Scene(tmp_path, "window: {before: 0.2s, after: 0.1s}", TABLE)
    with_gain(scene, 10)
    return scene


@pytest.mark.parametrize("change", ["version", "parameter"])
def test_the_change_is_named_with_its_rates_though_the_phase_has_succeeded_since(scene, change):
    for _ in range(12):
        pick(scene, None)
    if change == "version":
        scene.signal_source.version = "v2"
        scene.restart()
    else:
        with_gain(scene, 4)
    for _ in range(3):
        pick(scene, "slip", None)
        scene.restart_recorder()  # it then reads some of the log again
    pick(scene, None)
    pick(scene, "slip", "slip")
    verdict = cli_json("show", case := scene.last_case())["verdict"]
    assert (verdict["module"], verdict["thin"]) == ("process", False)
    assert [each["module"] for each in verdict["evidence"]] == ["process"]
    named = {"version": "'v1' -> 'v2'", "parameter": "/gripper gain: 10 -> 4"}[change]
    shown = cli("show", case).stdout
    assert "0 of 12 attempts (0%) before a change, and in 5 of 9 attempts (56%) since" in shown
    assert named in verdict["finding"]


def test_a_change_that_left_the_rate_alone_is_not_blamed_and_nor_is_a_retrys_input(scene):
    for gain in (10, 4):
        with_gain(scene, gain)
        for _ in range(4):
            pick(scene, "slip", None)
            pick(scene, None)
    pick(scene, "slip", "slip")
    verdict = cli_json("show", scene.last_case())["verdict"]
    assert (verdict["regression"], verdict["module"]) == (None, None)


def periods(*counts):
    changes = (Difference(kind="version", name="v", before=n, after=n + 1) for n in range(99))
    return [
        SoftwarePeriod(since=0, changes=[next(changes)], failures=failures, attempts=attempts)
        for failures, attempts in counts
    ]


def test_of_several_changes_the_one_at_which_the_rate_rose_is_named():
    found = find_regression(periods((1, 50), (2, 50), (9, 20), (5, 10)))
    assert [each.after for each in found.changes] == [3]
    assert (found.failures_after, found.attempts_after) == (14, 30)


def test_a_steady_rate_is_seldom_called_a_regression():
    rng = random.Random(0)

    def history():
        return periods(*((sum(rng.random() < 0.2 for _ in range(20)), 20) for _ in range(5)))

    assert sum(find_regression(history()) is not None for _ in range(200)) <= 20
