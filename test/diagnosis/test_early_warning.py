"""The relations as a stream: warnings, and the baseline that the nodes learn by themselves."""

from dataclasses import replace

import pytest

from memory_layer.config.robot_setup import Setup
from memory_layer.diagnosis import self_learning
from memory_layer.diagnosis.baseline import LearntFrom, read_baseline
from memory_layer.diagnosis.monitor import Monitor
from memory_layer.ring.reader import Ring
from support import arm, shared
from support.bench import START, later
from support.scenes import Scene
from support.walking import baseline_and_grid


class Watched(Scene):
    """A waving arm, whose ring is watched every `period` seconds."""

    def __init__(self, folder, weak=(), config="{}"):
        super().__init__(folder, config)
        arm.add_to(self, weak)
        self.found = []
        self.watch_as("v1")

    def watch_as(self, version):
        setup = Setup(self.config, self.data_dir, self.robot_id)
        software = {"version": {"robot software": version}}
        self.watch = setup.make_baseline_watch(Ring(self.data_dir.ring), software)

    def run_until(self, seconds, period=0.5):
        while self.seconds < seconds:
            self.wait(period)
            self.found += [draft for draft, _ in self.watch.poll(self.now)]

    @property
    def codes(self):
        return [draft.code for draft in self.found]


@pytest.fixture
def quick_learning(monkeypatch):
    for module in ("self_learning", "watch"):
        monkeypatch.setattr(f"memory_layer.diagnosis.{module}.NEEDED", 20)
    assert self_learning.NEEDED == 20


def test_the_nodes_learn_from_quiet_running_and_then_warn(tmp_path, quick_learning):
    scene = Watched(tmp_path, weak=(50, 60))
    scene.run_until(20)
    assert scene.watch.check().message.startswith("learning: ")
    scene.run_until(52)
    assert scene.codes == ["baseline_learnt", "off_baseline"]
    baseline = read_baseline(scene.data_dir.self_learnt_baseline)
    assert (baseline.learnt_from, baseline.robot_id) == (LearntFrom.RUNNING, "robot")
    assert not scene.data_dir.baseline.exists()


def test_running_near_a_trigger_is_not_learnt(tmp_path, quick_learning):
    scene = Watched(tmp_path, weak=(0, 28))  # so long that it would pass for normal
    scene.run_until(28)
    for seconds in (14, 28):
        scene.watch.note_trouble(later(START, seconds))
    scene.run_until(85)
    assert scene.codes == ["baseline_learnt"]
    servo = read_baseline(scene.data_dir.self_learnt_baseline).parameters["servo"]["weights"]
    stiffness = [sum(row[index] for index in (0, 1, 4, 5)) for row in servo]
    assert stiffness[1] == pytest.approx(stiffness[0], rel=0.25)


def test_new_software_is_reported_once_and_learnt_again(tmp_path, quick_learning):
    scene = Watched(tmp_path)
    arm.learn(tmp_path, scene.data_dir.path, "version: v0")
    given = scene.data_dir.baseline.read_bytes()
    scene.run_until(2)
    assert scene.watch.check().level == "warning"
    scene.run_until(45)
    assert scene.codes == ["baseline_outdated", "baseline_learnt"]
    assert scene.watch.check().level == "ok"
    assert scene.data_dir.baseline.read_bytes() == given


def test_it_looks_sooner_near_a_warning_but_not_for_ever(tmp_path):
    scene = Watched(tmp_path, weak=(4.4, 99))
    arm.learn(tmp_path, scene.data_dir.path, "version: v1")
    scene.run_until(4)
    usual = scene.watch.pause()
    while not scene.codes and scene.watch.pause() == usual:
        scene.run_until(scene.seconds + 0.05, period=0.1)
    assert scene.codes == []
    assert [scene.watch.pause() < usual for _ in range(8)] == [True] * 7 + [False]


def test_a_pause_in_the_recording_is_no_fault_and_warnings_can_be_turned_off(tmp_path):
    scene = Watched(tmp_path, weak=(9, 99))
    arm.learn(tmp_path, scene.data_dir.path, "version: v1")
    scene.run_until(3)
    scene.now = later(scene.now, 2)
    scene.run_until(8.5)
    assert scene.codes == []
    scene.run_until(25)
    assert scene.codes == ["off_baseline"]  # once, though the fault lasts
    scene.config = scene.config.model_validate({"baseline": {"warn": False}})
    scene.watch_as("v1")
    scene.run_until(28)
    assert scene.codes == ["off_baseline"]


@pytest.mark.parametrize("bag", ["run_31", "run_09"])
def test_the_same_rows_give_the_same_warnings_however_they_are_cut(bag):
    baseline, grid = baseline_and_grid(shared("walking/h1"), bag)
    now = replace(START, time=int(grid.times[-1]))
    found = []
    for rows in (7, 25, len(grid)):
        monitor = Monitor(baseline, is_outdated=False)
        parts = (grid.rows(start, start + rows) for start in range(0, len(grid), rows))
        found.append([draft for part in parts for draft, _ in monitor.check(part, now)])
    assert len(found[0]) == 1
    assert found[0] == found[1] == found[2]
