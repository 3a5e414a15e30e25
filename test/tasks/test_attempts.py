"""Attempts, rebuilt from the events that the machine logged."""

import pytest

from memory_layer.tasks.attempts import attempts_in
from support.bench import Tasks

TABLE = """
task: pick
phases: [reach, grasp]
retry: {limit: 5}
"""


@pytest.fixture
def robot(tmp_path):
    made = Tasks(tmp_path / "log.db", TABLE)
    made.do("start", task="pick", slots={"box": 3})
    return made


def rebuilt(robot):
    return [(each.phase, each.number, each.outcome) for each in attempts_in(robot.events())]


@pytest.mark.parametrize("code", ["slip", "left", "taken_over", "claimed"])
def test_they_agree_with_the_machines_own_history_whatever_the_failures_code(robot, code):
    robot.result()
    robot.result(code)
    robot.do("takeover")
    robot.do("release", phase="grasp")
    ended = [(each.phase, each.number, each.outcome) for each in robot.task.history]
    assert ended == [("reach", 1, "success"), ("grasp", 1, "fail"), ("grasp", 2, "takeover")]
    assert rebuilt(robot) == [*ended, ("grasp", 1, None)]


def test_an_emitted_failure_ends_no_attempt(robot):
    robot.emit(type="fail", code="overheat")
    assert rebuilt(robot) == [("reach", 1, None)]


def test_an_attempt_has_its_slots_and_the_inputs_of_its_claim(robot):
    robot.do("claim", attempt=robot.task.attempt, owner="arm", inputs={"speed": 2})
    robot.wait(1)
    robot.result()
    first, _ = attempts_in(robot.events())
    assert (first.slots, first.inputs, first.has_start) == ({"box": 3}, {"speed": 2}, True)
    assert first.end - first.start == pytest.approx(1)


def test_a_result_whose_start_was_pruned_is_still_an_attempt(robot):
    robot.result("slip")
    first, _ = attempts_in(robot.events()[2:])
    assert (first.phase, first.outcome, first.has_start) == ("reach", "fail", False)
