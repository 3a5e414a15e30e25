"""Phases, retries and rollbacks."""

import json
import sqlite3

import pytest

from memory_layer.base.payload import MAX_BYTES
from memory_layer.tasks.machine import MAX_TASKS
from support.bench import Tasks

TABLE = """
task: pick
slots: [target]
phases:
  reach: {timeout: 30s}
  grasp: {timeout: 5s, on_restart: reach}
  lift: {}
recovery:
  open_hand: {}
  look: {next: reach}
retry:
  - {code: broken, limit: 0}
  - {phase: grasp, code: slip, limit: 2, backoff: 500ms, backoff_factor: 2}
  - {code: glitch, limit: 1}
rollback:
  - {code: lost, to: look, limit: 2}
  - {phase: grasp, to: reach, undo: [open_hand], limit: 1}
"""


@pytest.fixture
def tasks(tmp_path):
    started = Tasks(tmp_path / "log.db", TABLE)
    started.do("start", task="pick", work_order="w1", slots={"target": "cup"})
    return started


@pytest.mark.parametrize(
    ("op", "arguments", "code"),
    [
        ("abort", {"task_id": "absent"}, "unknown_task"),
        ("abort", {"task_id": "ended"}, "wrong_status"),
        ("start", {"task": "pick", "task_id": "ended"}, "task_exists"),
        ("release", {"task_id": "absent"}, "unknown_task"),
        ("correction", {}, "malformed"),
    ],
)
def test_a_command_that_fits_no_task_is_refused_and_moves_none(tasks, op, arguments, code):
    tasks.do("start", task="pick", task_id="ended")
    tasks.do("abort", task_id="ended")
    before = tasks.task.model_dump()
    assert tasks.refused(op, **arguments) == code
    assert tasks.task.model_dump() == before


def test_slots_and_open_tasks_are_bounded(tasks):
    tasks.do("set", slots={"a": "x" * (MAX_BYTES // 2)})
    assert tasks.refused("set", slots={"b": "x" * (MAX_BYTES // 2)}) == "oversized"
    for _ in range(MAX_TASKS - 1):
        tasks.do("start", task="pick")
    assert tasks.refused("start", task="pick") == "too_many_tasks"


def test_a_damaged_log_is_set_aside_with_no_task_lost_and_a_full_one_is_kept(tasks, tmp_path):
    tasks.do("takeover", operator="ana")
    tasks.log_writer.failed(sqlite3.OperationalError("database or disk is full"))
    assert not list(tmp_path.glob("*.damaged-*"))
    tasks.tick()
    tasks.log_writer.failed(sqlite3.DatabaseError("database disk image is malformed"))
    tasks.tick()
    tasks.restart()
    assert list(tmp_path.glob("log.db.damaged-*"))
    assert tasks.events()[0].code == "log_damaged"
    assert tasks.do("release", phase="grasp")["slots"] == {"target": "cup"}


def test_the_last_phases_success_ends_the_task(tasks):
    assert [tasks.result()["phase"] for _ in range(2)] == ["grasp", "lift"]
    done = tasks.result()
    assert (done["status"], done["attempt"], done["completed"]) == (
        "succeeded",
        None,
        ["reach", "grasp", "lift"],
    )
    assert not tasks.log_writer.state.tasks
    assert tasks.do("task", task_id=done["task_id"]) == done


def test_a_failure_goes_to_retry_then_rollback_then_the_operator(tasks):
    for entry in range(2):
        assert tasks.result()["retries_left"] == 2
        for backoff in (0.5, 1):
            waiting = tasks.result("slip")
            assert waiting["attempt"] is None
            assert waiting["not_before"] == pytest.approx(tasks.now.ros / 1e9 + backoff)
            tasks.wait(backoff - 0.1)
            assert tasks.task.attempt is None
            tasks.wait(0.1)
        after = tasks.result("slip")
        if not entry:
            assert (after["phase"], tasks.result()["phase"]) == ("open_hand", "reach")
            assert "reach" not in tasks.task.completed
    assert (after["status"], after["retries"], after["attempt"]) == ("needs_operator", 4, None)
    assert tasks.do("resume")["phase"] == "reach"


def test_a_code_with_a_limit_of_zero_is_never_retried(tasks):
    assert tasks.result("broken")["status"] == "needs_operator"


def test_a_failure_carries_its_context_and_links_to_its_causes(tasks):
    tasks.result("glitch")
    tasks.do("claim", attempt=tasks.task.attempt, owner="arm", inputs={"speed": 2})
    tasks.wait(1)
    tasks.result("lost", suggest="look again", outputs={"error": 0.2})

    failure = tasks.events(type="fail")[-1]
    assert failure.data["snapshot"] == {
        "inputs": {"speed": 2},
        "slots": {"target": "cup"},
        "thresholds": {"timeout": 30},
        "signals": {"tilt": 0.1},
        "version": "v1",
    }
    assert [past["code"] for past in failure.data["history"]] == ["glitch", "lost"]
    assert (failure.data["duration"], failure.data["suggest"], failure.data["next"]) == (
        1,
        "look again",
        "rollback",
    )
    chain = [event.type for event in tasks.log_writer.log.causes(failure)]
    assert chain == ["start", "retry", "fail", "start", "start"]


def test_a_repeated_id_gets_the_first_reply_even_after_a_restart(tasks):
    command = {"id": "once", "attempt": tasks.task.attempt, "ok": True}
    first = tasks.send("result", **command)
    tasks.restart()
    assert tasks.send("result", **command) == first
    assert tasks.refused("result", **{**command, "ok": False}) == "id_reused"
    assert tasks.task.phase == "grasp"


def test_a_superseded_result_is_refused_and_logged(tasks):
    old = tasks.task.attempt
    tasks.wait(30)
    assert tasks.events(type="fail")[0].code == "timeout"
    assert tasks.refused("result", attempt=old, ok=True) == "stale_attempt"
    assert tasks.events(code="stale_attempt")[0].attempt == old
    assert tasks.task.status == "needs_operator"


def test_several_tasks_run_at_once_and_then_need_their_ids(tasks):
    first = tasks.task
    second = tasks.do("start", task="pick")
    assert tasks.events(code="missing_slot")[0].task_id == second["task_id"]
    assert tasks.refused("set", slots={"target": "jug"}) == "ambiguous_task"
    assert tasks.do("result", attempt=second["attempt"], ok=True)["phase"] == "grasp"
    assert tasks.do("abort", task_id=second["task_id"])["status"] == "aborted"
    assert tasks.task == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"{", "not JSON"),
        (b'{"op": "start", "task": "pick"}', "`id` is missing"),
        (b'{"id": 1, "op": "strat"}', "did you mean start?"),
        (b'{"id": 1, "op": "start", "task": "pik"}', "did you mean pick?"),
        (b'{"id": 1, "op": "result", "ok": true}', "`attempt` is missing"),
        (b'{"id": 1, "op": "result", "attempt": "x", "ok": "maybe"}', "`ok`"),
        (b'{"id": 1, "op": "enter", "phase": "grasp"}', "mode: follow"),
        (b'{"id": 1, "op": "set", "slots": ' + b'{"a":' * 40 + b"1" + b"}" * 41, "nested"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(tasks, text, cause):
    before = tasks.task
    (reply,) = map(json.loads, tasks.log_writer.serve(tasks.now, [text]).replies)
    assert (reply["ok"], reply["error"]["retryable"], tasks.task) == (False, False, before)
    assert cause in reply["error"]["message"]


def test_values_that_json_cannot_hold_never_reach_a_reply(tasks):
    text = b'{"id": 1, "op": "set", "slots": {"x": NaN, "y": 1e999}}'
    (reply,) = tasks.log_writer.serve(tasks.now, [text]).replies
    slots = json.loads(reply, parse_constant=pytest.fail)["task"]["slots"]
    assert slots == {"target": "cup", "x": None, "y": None}
