"""Running cases again offline, comparing them, and the pool."""

import json
import random
import shutil
from unittest import mock
from xml.etree import ElementTree

import pytest

from memory_layer.cases.recording import Recording
from memory_layer.rerun.comparison import Comparison
from memory_layer.rerun.rerun import Rerun
from memory_layer.rerun.saving import save
from memory_layer.rerun.trial import ProgramOutput, Trial
from support import cli, cli_json, events_in, manifest, until
from support.messages import FLOAT, number
from support.scenes import Scene

CONFIG = """
window: {before: 3s, after: 1s}
signals:
  load: {topic: /load}
  mean: {of: load, smooth: 0.7s}
  stuck: {of: load, as: unchanged}
  touching: {of: load, as: contact, above: 0.8, below: 0.2}
  target_age: {topic: /target, as: age}
detectors:
  overload: {when: mean > 0.75, for: 0.4s, rearm: 12s}
  frozen: {when: stuck > 14}
  leaning: {when: touching, for: 2.5s}
  blind: {when: finite(target_age) and target_age > 4}
"""
TABLE = """
task: pick
phases:
  reach: {requires: target_age < 0.2, timeout: 4s, guards: {when: target_age > 0.8, fail: lost}}
  grasp: {until: touching, timeout: 3s, guards: {when: load > 0.95 for 0.6s, fail: crushed}}
  lift: {}
recovery: {look: {next: reach}}
retry: [{code: [slip, timeout], limit: 1, backoff: 0.35s}]
rollback: [{code: lost, to: look, limit: 2}]
"""


@pytest.fixture(scope="module", autouse=True)
def _always_fresh():
    with (
        mock.patch("memory_layer.tasks.signal_source.is_fresh", bool),
        mock.patch("memory_layer.signals.window.is_fresh", bool),
    ):
        yield


def scene_in(folder):
    scene = Scene(folder, CONFIG, TABLE)
    scene.use_real_signals()
    scene.load, scene.sees = 0.5, True
    scene.stream("/load", FLOAT, lambda _: number(scene.load), rate=50)
    scene.stream("/target", FLOAT, lambda _: scene.sees and number(1), rate=10)
    scene.wait(3.5)
    return scene


def act_at_random(scene, rng):
    task = next(iter(scene.log_writer.state.tasks.values()), None)
    choices = {
        "result": {
            "attempt": task and task.attempt,
            "ok": rng.random() < 0.6,
            "code": rng.choice(["slip", "x"]),
        },
        "claim": {
            "attempt": task and task.attempt,
            "owner": "arm",
            "lease": rng.choice([None, 0.5]),
        },
        "set": {"slots": {"n": rng.random()}},
        "takeover": {"operator": rng.choice(["a", None])},
        "correction": {"note": "moved it"},
        "release": {"phase": rng.choice([None, "grasp"])},
        "enter": {"phase": rng.choice("ab")},
        **{op: {} for op in ("resume", "abort")},
        "finish": {"ok": rng.random() < 0.5},
    }
    op = rng.choices(list(choices), [10, 3, 1, 1, 1, 5, 5, 5, 0.5, 1])[0]
    if task is None and rng.random() < 0.7:
        scene.send(
            "start", **rng.choice([{"task": "pick"}] * 3 + [{"task": "own", "mode": "follow"}])
        )
    else:
        scene.send(op, **choices[op])


def test_two_people_who_release_one_after_the_other_rerun_alike(tmp_path):
    scene = scene_in(tmp_path)
    scene.do("start", task="pick")
    for name in "ab":
        scene.do("takeover", operator=name)
    for takeover in scene.log_writer.state.holding():
        scene.wait(0.5)
        scene.do("release", takeover_id=takeover.takeover_id, phase="grasp")
    scene.wait(1.2)
    recording = Recording(scene.cases()[0])
    assert [round(each.duration, 1) for each in recording.manifest.takeovers] == [0.5, 1.0]
    again = Recording(save(Rerun(recording, Trial(), ProgramOutput()), tmp_path))
    assert Comparison(recording, again, {}).summary()["events"] == []


@pytest.mark.parametrize("seed", range(3))
def test_any_case_of_a_random_shift_reruns_with_no_difference(tmp_path, seed):
    scene, rng = scene_in(tmp_path), random.Random(seed)
    for step in range(170):
        if rng.random() < 0.15 and not 100 < step < 150:
            scene.load = rng.choice([0, 0.5, 0.9, 1])
        scene.sees ^= rng.random() < (0.07 if scene.sees else 0.15)
        if rng.random() < 0.6:
            act_at_random(scene, rng)
        scene.wait(rng.choice([0.1, 0.3, 0.7]))
    scene.wait(1.2)
    cases = scene.cases()
    assert {"frozen", "overload"} & {manifest(case)["code"] for case in cases}
    for case in cases:
        done = Rerun(recording := Recording(case), Trial(), ProgramOutput())
        found = Comparison(recording, Recording(save(done, tmp_path)), {}).summary()
        assert (found["events"], found["signals"], found["settings"], done.run.stops) == (
            [],
            [],
            [],
            [],
        ), case
        assert found["phases"]["a"] == found["phases"]["b"]


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    """The target is hidden for 1.6 s in `reach`, which began before the case's window."""
    scene = scene_in(tmp_path_factory.mktemp("lost"))
    scene.do("start", task="pick")
    scene.wait(2.2)
    scene.sees = False
    scene.wait(1.6)
    scene.sees = True
    scene.result()
    return scene.last_case()


def written(path, text):
    path.write_text(text)
    return path


def test_another_table_is_named_as_the_difference_and_stops_where_the_recording_ends(
    lost, tmp_path
):
    patient = written(
        tmp_path / "patient.yaml", TABLE.replace("target_age > 0.8", "target_age > 2")
    )
    found = cli_json("rerun", lost, "--table", patient)
    compared = found["comparison"]
    assert compared["first_divergence"]["time"] == 0
    assert any("only in A: fail lost" in each["text"] for each in compared["events"])
    assert [(s["name"], s["after"]) for s in compared["settings"]] == [
        ("pick.phases.reach.guards.0.when", "target_age > 2")
    ]
    assert (
        "reach continues, where the recording ends it with fail lost" in found["stops"][0]["reason"]
    )
    assert manifest(found["path"])["rerun"]["of"] == lost.name
    assert cli_json("rerun", lost, "--table", patient) == found
    assert [row["rerun_of"] for row in cli_json("cases")] == [lost.name]
    assert cli_json("buckets") == []


def test_a_table_that_takes_another_path_stops_at_its_first_step(lost, tmp_path):
    retrying = written(tmp_path / "t.yaml", TABLE.replace("[slip, timeout]", "[lost]"))
    found = cli_json("rerun", lost, "--config", retrying)
    assert "continues with reach, where the recording has look" in found["stops"][0]["reason"]
    assert events_in(found["path"])[-1]["code"] == "unrecorded"
    bad = written(tmp_path / "t.yaml", TABLE.replace("touching", "touch"))
    assert "t.yaml:5" in cli("rerun", lost, "--table", bad, check=False).stderr


def test_another_configuration_brings_its_own_detectors(lost, tmp_path):
    keen = written(tmp_path / "c.yaml", CONFIG.replace("target_age > 4", "target_age > 0.3"))
    first = cli_json("rerun", lost, "--config", keen)["comparison"]["first_divergence"]
    assert "only in B: alarm blind" in first["text"]
    assert first["time"] == pytest.approx(-0.7, abs=0.11)


def test_signals_are_compared_against_tolerances_and_drawn(tmp_path, browser):
    def case(name, late, size):
        scene = Scene(tmp_path / name, "window: {before: 3s, after: 1s}")
        scene.stream("/step", FLOAT, lambda t: number(float(t > 3 + late)))
        scene.stream("/push", FLOAT, lambda t: number(size * (t > 2.5)))
        scene.wait(4)
        scene.emit()
        return scene.last_case()

    a, b = case("a", 0, 1), case("b", 0.03, 1.5)
    (push,) = cli_json("compare", a, b, "-o", tmp_path / "page.html")["signals"]
    assert (push["name"], push["time"], push["worst"]) == (
        "/push",
        pytest.approx(-1.49, abs=0.06),
        0.5,
    )
    assert cli_json("compare", a, b, "--tolerance", "/push=0.6")["same"]
    assert "did you mean /push" in cli("compare", a, b, "--tolerance", "/psh=1", check=False).stderr
    browser.open(tmp_path / "page.html")
    until(lambda: len(browser.all(".plot .js-line")) == 2)
    assert "/push differs by up to 0.5" in browser.text("#verdict")


def test_regress_fails_on_one_table_and_passes_on_the_other(lost, tmp_path):
    pool = ("--pool", tmp_path / "pool")
    cli("pool", "add", lost, "--expect", "lost stays silent", "--expect", "target_age < 1", *pool)
    cli("pool", "add", lost, "--expect", "silent:blind", "--expect", "reaches lift", *pool)
    assert json.loads((lost / "labels.json").read_text())["pinned"]

    def states(*options, check):
        done = cli("regress", *pool, "--json", "--junit", tmp_path / "r.xml", *options, check=check)
        suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
        assert (suite.get("failures") == "0") == check
        return [each["state"] for each in json.loads(done.stdout)]

    patient = written(tmp_path / "t.yaml", TABLE.replace("target_age > 0.8", "target_age > 2"))
    keen = written(tmp_path / "c.yaml", CONFIG.replace("target_age > 4", "target_age > 0.3"))
    assert states(check=False) == ["still failing", "inconclusive", "passing", "still failing"]
    assert states("--table", patient, check=True) == [
        "fixed",
        "inconclusive",
        "passing",
        "inconclusive",
    ]
    barely = written(tmp_path / "b.yaml", TABLE.replace("target_age > 0.8", "target_age > 1.5"))
    assert states("--table", barely, check=False)[0] == "still failing"
    blinkered = written(tmp_path / "n.yaml", CONFIG.replace("  blind:", "  renamed:"))
    assert "no detector" in cli("regress", *pool, "--config", blinkered, check=False).stdout
    assert states("--table", patient, "--strict", check=False)[0] == "fixed"
    assert states("--table", patient, "--config", keen, check=False)[2] == "newly broken"


def test_a_misspelt_name_a_damaged_case_or_an_empty_pool_never_passes(lost, tmp_path):
    pool = ("--pool", tmp_path / "pool")
    assert "has no cases" in cli("regress", *pool, check=False).stderr
    assert (
        "is not `fires" in cli("pool", "add", lost, "--expect", "works", *pool, check=False).stderr
    )
    assert "did you mean blind" in cli("pool", "add", lost, "--expect", "silent blnd", *pool).stderr
    assert "did you mean blind" in cli("regress", *pool, check=False).stdout
    entry = tmp_path / "pool" / lost.name
    (entry / "expect.yaml").write_text("expect: [silent: lost]\nknown_failure: true")
    assert "1 still failing" in cli("regress", *pool).stdout
    shutil.copyfile(entry / "case.json", next(entry.glob("*.mcap")))
    assert "1 error" in cli("regress", *pool, check=False).stdout
