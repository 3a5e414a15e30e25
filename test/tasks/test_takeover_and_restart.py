"""Conditions, takeovers, leases, restarts and `mode: follow`, with time moved by hand."""

import json
from dataclasses import replace

import pytest
import yaml

from memory_layer.tasks.diagram import mermaid
from memory_layer.tasks.table import Table
from support import cli, cli_json
from support.bench import Tasks, later

TABLE = """
task: pick
phases:
  reach: {timeout: 3s}
  grasp:
    requires: seen
    guards: [{when: lost, fail: target_lost}]
    timeout: 5s
    on_restart: reach
  lift: {until: high, timeout: 2s}
retry: [{code: slip, limit: 2, backoff: 1s}]
rollback: [{code: target_lost, to: reach, limit: 1}]
"""


def in_grasp(folder, table):
    started = Tasks(folder / "log.db", table)
    started.signal_source.values["seen"] = True
    started.do("start", task="pick", task_id="t")
    started.result()
    return started


@pytest.fixture
def tasks(tmp_path):
    return in_grasp(tmp_path, TABLE)


def test_an_unmet_precondition_waits_and_then_fails(tasks):
    tasks.signal_source.values["seen"] = None
    tasks.result("slip")
    tasks.wait(5.9)
    assert (tasks.task.status, tasks.task.attempt, tasks.task.preconditions_hold) == (
        "running",
        None,
        None,
    )
    tasks.wait(0.1)
    assert (tasks.task.status, tasks.task.code) == ("needs_operator", "precondition")


def test_a_guard_fires_on_true_and_never_on_unknown(tasks):
    tasks.signal_source.values["lost"] = None
    tasks.wait(1)
    assert tasks.task.phase == "grasp"
    tasks.signal_source.values["lost"] = True
    tasks.wait(0.1)
    assert (tasks.task.phase, tasks.task.failed, tasks.task.rollbacks) == ("reach", ["grasp"], 1)


@pytest.mark.parametrize(
    ("reported", "high", "status"),
    [(True, True, "succeeded"), (False, True, "succeeded"), (True, False, "needs_operator")],
)
def test_a_completion_condition_decides_and_not_the_skill(tasks, reported, high, status):
    tasks.result()
    if reported:
        assert tasks.result()["attempt"] is None
    tasks.signal_source.values["high"] = high
    tasks.wait(2)
    assert tasks.do("task", task_id="t")["status"] == status


def test_a_restarted_node_keeps_the_attempt_its_deadline_and_its_table(tmp_path):
    tasks = in_grasp(tmp_path, TABLE.replace("5s", "9s"))
    tasks.result("slip")
    tasks.wait(2)
    before = tasks.task
    tasks.restart(TABLE.replace("5s", "50s").replace("grasp", "grip"))
    assert tasks.task == before
    tasks.wait(8)
    assert (tasks.task.code, tasks.task.retries) == ("timeout", 1)


@pytest.mark.parametrize(("restarted", "grace"), [(True, 5), (False, 2)])
@pytest.mark.parametrize("in_time", [True, False])
def test_the_nodes_own_absence_costs_neither_the_lease_nor_a_result_sent_in_time(
    tasks, restarted, grace, in_time
):
    """A new process must first be discovered, which a frozen one needn't."""
    claim = {"attempt": tasks.task.attempt, "owner": "arm", "lease": 1}
    tasks.do("claim", **claim)
    tasks.now = later(tasks.now, 60)
    if restarted:
        tasks.restart()
    tasks.wait(grace + (-0.5 if in_time else 0.5))
    assert tasks.send("result", attempt=claim["attempt"], ok=True)["ok"] == in_time


def test_a_lapsed_lease_interrupts_until_resume_which_checks_preconditions_again(tasks):
    claim = {"attempt": tasks.task.attempt, "owner": "arm", "lease": 1}
    for _ in range(4):
        tasks.do("claim", **claim)
        assert tasks.refused("claim", **{**claim, "owner": "other"}) == "claimed"
        tasks.wait(0.8)
    assert len(tasks.events(code="claimed")) == 1
    tasks.wait(30)
    assert (tasks.task.status, tasks.task.code, tasks.task.attempt) == (
        "interrupted",
        "lease_lapsed",
        None,
    )
    tasks.signal_source.values["seen"] = False
    assert tasks.do("resume", phase="grasp")["attempt"] is None


def test_a_reboot_interrupts_before_any_result_counts(tasks):
    attempt = tasks.task.attempt
    tasks.now = replace(tasks.now, epoch="another-boot", time=5, steady=5)
    assert tasks.refused("result", attempt=attempt, ok=True) == "stale_attempt"
    assert (tasks.task.status, tasks.task.code) == ("interrupted", "reboot")
    assert tasks.do("resume")["phase"] == "reach"


def test_a_simulation_reset_restarts_the_timer(tasks):
    tasks.wait(4)
    tasks.now = replace(tasks.now, epoch=tasks.now.epoch + "/reset", time=0)
    tasks.wait(4)
    assert tasks.task.attempt


def test_a_takeover_wins_over_a_result_and_a_timeout_that_come_with_it(tasks):
    tasks.wait(4.9)
    tasks.now = later(tasks.now, 0.2)
    together = [tasks.text("result", attempt=tasks.task.attempt, ok=True), tasks.text("takeover")]
    replies = list(map(json.loads, tasks.log_writer.serve(tasks.now, together).replies))
    assert sorted(reply["ok"] for reply in replies) == [False, True]
    assert (tasks.task.status, tasks.task.phase, tasks.events(type="fail")) == (
        "takeover",
        "grasp",
        [],
    )


def test_a_takeover_stops_timers_outlasts_a_reboot_and_records_everything(tasks, tmp_path):
    tasks.result("slip")
    tasks.do("takeover", operator="ada", reason="jammed")
    tasks.wait(20)
    tasks.now = replace(tasks.now, epoch="another-boot")
    tasks.restart()
    assert (tasks.task.status, tasks.refused("resume")) == ("takeover", "wrong_status")
    tasks.do("correction", note="freed the cup")
    assert tasks.refused("release", phase="lft") == "unknown_phase"
    assert tasks.do("release")["status"] == "interrupted"
    tasks.restart()
    tasks.do("resume", phase="lift")

    data = ("--data-dir", tmp_path)
    (found,) = cli_json("takeovers", "--each", *data)
    assert (found["operator"], found["reason"], found["duration"]) == ("ada", "jammed", 20)
    assert (found["tasks"][0]["phase"], found["tasks"][0]["resumed_phase"]) == ("grasp", "lift")
    assert "freed the cup" in cli("task", "t", *data).stdout
    (group,) = cli_json("takeovers", *data)
    assert {"task": "pick", "phase": "grasp", "count": 1, "seconds": 20}.items() <= group.items()
    assert [task["phase"] for task in cli_json("tasks", *data)] == ["lift"]
    assert not tasks.log_writer.state.takeovers


def test_a_takeover_holds_one_task_or_all_and_works_with_none(tasks):
    tasks.do("start", task="pick", task_id="u")
    tasks.do("takeover", task_id="u")
    assert [task.status for task in tasks.log_writer.state.tasks.values()] == [
        "running",
        "takeover",
    ]
    for task_id in "tu":
        tasks.do("abort", task_id=task_id)
    tasks.do("release")

    assert tasks.do("takeover", task_id="mistyped") is None
    late = tasks.do("start", task="pick")
    assert (late["status"], late["attempt"]) == ("takeover", None)
    assert tasks.do("release", phase="reach")["attempt"]
    assert tasks.refused("release") == "no_takeover"


def test_waiting_for_an_operator_is_not_a_takeover(tasks, tmp_path):
    assert tasks.result("odd")["status"] == "needs_operator"
    assert tasks.log_writer.state.overview().takeover is None
    assert cli_json("takeovers", "--data-dir", tmp_path) == []


def test_follow_mode_records_what_an_executive_reports_and_gives_it_back(tmp_path):
    tasks = Tasks(tmp_path / "log.db")
    assert tasks.do("start", task="deliver", mode="follow", task_id="d")["phase"] is None
    for phase, ok in (("walk", True), ("grasp", False)):
        tasks.do("enter", phase=phase, inputs={"speed": 1})
        assert tasks.do("result", ok=ok)["attempt"] is None
    tasks.do("enter", phase="grasp")
    tasks.restart()

    back = tasks.do("start", task="deliver", mode="follow", task_id="d")
    assert (back["phase"], back["completed"], back["retries"]) == ("grasp", ["walk"], 1)
    assert tasks.events(type="fail")[0].phase == "grasp"
    tasks.do("takeover")
    assert tasks.refused("enter", phase="lift") == "wrong_status"
    tasks.do("release", phase="grasp")
    assert tasks.do("finish", ok=True)["status"] == "succeeded"


def test_a_misspelt_field_is_refused_and_an_unknown_one_ignored(tasks):
    assert tasks.do("takeover", reasn="never refused")["status"] == "takeover"
    assert "did you mean phase?" in tasks.send("release", phse="lift")["error"]["message"]
    assert tasks.do("release", phase="lift", trace_context="x")["phase"] == "lift"


def test_a_table_is_drawn_with_its_text_escaped():
    drawn = mermaid(Table.model_validate(yaml.safe_load(TABLE.replace("lift:", "'<b>\"':"))))
    assert 'p1 -.->|"roll back target_lost, up to 1"| p0' in drawn
    assert "#60;b#62;#34;" in drawn


def test_release_resume_and_abort_log_who_and_why(tasks):
    tasks.do("takeover", operator="Ana", reason="blocked")
    tasks.do("release", operator="Li", reason="it is clear")
    tasks.do("resume", operator="Sam", reason="checked")
    tasks.do("abort", operator="Kim", reason="end of shift")
    release, resume, abort = (tasks.events(type=t)[0].data for t in ("release", "resume", "abort"))
    assert (release["operator"], release["reason"]) == ("Ana", "blocked")
    assert (release["by"], release["release_reason"]) == ("Li", "it is clear")
    assert (resume["operator"], resume["reason"]) == ("Sam", "checked")
    assert (abort["operator"], abort["reason"]) == ("Kim", "end of shift")


@pytest.mark.parametrize("extra", [{"operator": ""}, {"operator": {"id": 7}}, {"operator_id": 7}])
def test_no_form_of_a_name_costs_a_release_resume_or_abort(tasks, extra):
    tasks.do("takeover")
    statuses = [tasks.do(op, **extra)["status"] for op in ("release", "resume", "abort")]
    assert statuses == ["interrupted", "running", "aborted"]


def test_a_second_person_has_a_takeover_that_the_first_does_not_end(tasks):
    for name, reason in (("Ana", "first"), ("Bo", "my hand is in it"), ("ana", None), (None, None)):
        tasks.do("takeover", operator=name, reason=reason)
    tasks.do("correction", operator="Ana", note="moved it")
    ana, bo = tasks.log_writer.state.holding()
    assert (ana.reason, ana.notes(), bo.reason) == ("first", ["moved it"], "my hand is in it")
    tasks.do("start", task="pick", task_id="late")
    for _ in range(2):  # the second is from a dialog that was left open
        reply = tasks.send("release", takeover_id=ana.takeover_id, task_id="t", phase="lift")
        assert {task.status for task in tasks.log_writer.state.tasks.values()} == {"takeover"}
    assert (
        reply["error"]["message"] == "that takeover has ended, and Bo has started another takeover"
    )
    tasks.do("release", takeover_id=bo.takeover_id)
    assert {task.status for task in tasks.log_writer.state.tasks.values()} == {"interrupted"}


def test_a_release_with_no_id_ends_the_takeovers_of_any_number_of_people(tasks):
    for number in range(20):
        tasks.do("takeover", operator=f"person {number}")
    assert len(tasks.log_writer.state.holding()) == 8
    assert tasks.do("release", takeover="an unknown field", phase="lift")["status"] == "running"


def test_a_release_or_resume_that_comes_too_late_changes_nothing(tasks):
    tasks.do("takeover")
    for op, status in (("release", "interrupted"), ("resume", "running")):
        now = tasks.now.wall / 1e9
        assert tasks.refused(op, not_after=now - 1) == "expired"
        assert tasks.do(op, not_after=now + 1)["status"] == status
