"""A remedy gets the credit for the next attempt alone, against how things go without it."""

import random
import shutil

import pytest

from memory_layer import Experience
from memory_layer.base.data_dir import DataDir
from memory_layer.config.model import Config
from memory_layer.config.robot_setup import Setup
from memory_layer.service.reflection_process import ReflectionProcess
from support import cli_json, manifest, until
from support.bench import Bench, Tasks
from support.golden import GOLDEN

TABLE = "{task: pick, phases: [reach, grasp, lift], retry: {code: slip, limit: 1}}"


class Robot(Tasks):
    def pick(self, *steps):
        """A step is an attempt's code or None, or an operator's note with a ! before it."""
        self.do("start", task="pick")
        for step in (None, *steps):
            if step and step.startswith("!"):
                self.do("takeover")
                self.do("correction", note=step[1:])
                self.do("release", phase="grasp")
            else:
                self.result(step)
        if self.log_writer.state.tasks:
            self.result() if self.task.status == "running" else self.do("abort")

    def lessons(self, kind):
        with Experience(self.path.parent) as memory:
            memory.reflect()
        found = cli_json("lessons", "--kind", kind, "--data-dir", self.path.parent)
        return {each["action"].partition(";")[0]: each for each in found}


@pytest.fixture
def robot(tmp_path):
    return Robot(tmp_path / "log.db", TABLE)


def score(lesson):
    return lesson["works"], lesson["hits"], lesson["count"]


def test_a_fix_that_did_nothing_gets_no_credit_for_what_came_later(robot):
    for _ in range(4):
        robot.pick("jam", "!wiped the camera", "jam", "!oiled the gripper", None)
        robot.pick("slip", "!waited", "!moved the box", None)  # the retry was taken over as well
    fixes = robot.lessons("operator")
    assert {action: score(each) for action, each in fixes.items()} == {
        "wiped the camera": (False, 0, 4),
        "oiled the gripper": (True, 4, 4),
        "waited": (False, 0, 4),
        "moved the box": (True, 4, 4),
    }
    assert (
        "That does not help: the next attempt succeeded in 0" in fixes["wiped the camera"]["text"]
    )
    assert score(robot.lessons("recovery")["retry"]) == (False, 0, 4)


def test_a_fix_is_not_blamed_for_a_later_phase_or_for_an_abort(robot):
    robot.pick("jam", "!oiled the gripper", None, "dropped")
    robot.do("start", task="pick")
    robot.do("takeover", reason="a cat is in the box")
    robot.do("abort")
    fixes = robot.lessons("operator")
    assert score(fixes["oiled the gripper"]) == (True, 1, 1)
    assert score(fixes["no note was left"]) == (None, 0, 0)


def test_a_fix_must_beat_a_plain_retry(robot):
    for number in range(12):
        robot.pick("slip", None if number % 4 else "slip")
        robot.pick("slip", "slip", "!tapped the gripper", None if number % 4 == 0 else "jam")
    for number in range(12):
        robot.pick("slip", None)
        robot.pick("slip", "slip", "!tapped the gripper", None if number % 4 else "jam")
    (fix,) = robot.lessons("operator").values()
    assert (score(fix), fix["otherwise"]) == ((False, 12, 24), {"hits": 21, "count": 48})
    assert "is not yet shown to help" in fix["text"]


def test_notes_that_differ_in_case_or_tense_are_one_lesson_and_opposites_are_not(robot):
    notes = ("Wiped the lens.", "wipe lens", "WIPED  THE LENS", "turned it on", "turned it off")
    for note in (*notes, "set it to 0.5", "set it to -0.5"):
        robot.pick("jam", f"!{note}", None)
    fixes = robot.lessons("operator")
    assert sorted(each["count"] for each in fixes.values()) == [1, 1, 1, 1, 3]
    assert fixes["Wiped the lens."]["wordings"] == ["wipe lens", "WIPED  THE LENS"]


def retries(memory, count, forces, cures, seed=0):
    """Beside the force, a measured input moves by far more, and a clock runs."""
    rng = random.Random(seed)
    for number in range(count):
        with memory.start("pick") as episode:
            for clock, force in enumerate((0.6, forces[number % len(forces)])):
                inputs = {"force": force, "x": rng.uniform(-1, 1), "stamp": 1e9 + clock}
                ok = bool(clock) and cures(force)
                episode.step(action="grasp", inputs=inputs, ok=ok, code=None if ok else "slip")
    memory.reflect()
    found = memory.recall(task="pick", code="slip", limit=20, tokens=9999)
    return {each["action"]: score(each) for each in found if each["kind"] == "recovery"}


def test_the_outcomes_decide_which_change_of_an_input_matters(tmp_path):
    with Experience(tmp_path / "a") as memory:
        assert len(retries(memory, 1, [0.75], lambda force: force > 0.7)) == 1
        assert retries(memory, 9, [0.75], lambda force: force > 0.7, 1) == {
            "grasp with higher force": (True, 10, 10)
        }
    with Experience(tmp_path / "b") as memory:
        assert retries(memory, 24, [0.6, 0.603], lambda force: force > 0.601) == {
            "grasp with higher force": (True, 12, 12),
            "grasp": (False, 0, 12),
        }
    with Experience(tmp_path / "c") as memory:
        assert retries(memory, 24, [0.1, 0.9], lambda _: True) == {"grasp": (True, 24, 24)}


def test_a_skill_that_crashes_leaves_a_case_a_failure_and_a_lower_reward(tmp_path):
    robot = Bench(tmp_path, "window: {before: 5s, after: 0s}", TABLE)
    robot.wait(10)
    for _ in range(5):
        robot.do("claim", attempt=robot.do("start", task="pick")["attempt"], owner="s", lease=1)
        robot.wait(2)
        robot.do("resume")
        for _ in range(3):
            robot.result()
    assert [manifest(case)["code"] for case in robot.cases()] == ["lease_lapsed"] * 5
    place = ("--data-dir", robot.data_dir.path)
    episode = cli_json("episodes", *place)[0]
    assert (episode["verdict"], episode["reward"]) == ("recovered", 0.85)
    (row,) = cli_json("stats", *place)
    assert (row["failures"], row["first_try_rate"]) == (5, 0)
    assert cli_json("reflect", *place)["proposals"] == []  # no row of a table could have helped


def test_a_robot_that_is_never_idle_reflects(robot, tmp_path):
    robot.pick("slip", None)
    robot.do("start", task="pick")
    config = Config(lessons={"quiet": 0.1})
    process = ReflectionProcess(Setup(config, DataDir(tmp_path), "robot", {}))
    with Experience(tmp_path) as memory:
        until(
            lambda: process.poll(robot.log_writer.state) or memory.recall(task="pick"), "a lesson"
        )
    process.close()


def test_the_first_releases_lessons_are_counted_again_from_its_episodes(tmp_path):
    data = shutil.copytree(GOLDEN / "0.1.0/data", tmp_path / "data")
    (before,) = cli_json("lessons", "--kind", "operator", "--data-dir", data)
    cli_json("reflect", "--mid-task", "--data-dir", data)
    (after,) = cli_json("lessons", "--kind", "operator", "--data-dir", data)
    assert after["lesson_id"] == before["lesson_id"]
    assert "That may work: the next attempt succeeded in 1 of 1." in after["text"]
