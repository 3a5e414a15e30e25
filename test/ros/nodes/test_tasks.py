"""Tasks over real DDS: each scenario with the client, and with raw JSON alone."""

import contextlib
import signal
import time

import pytest

from support import cli, cli_json, contents, events_in, manifest, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from geometry_msgs.msg import Twist
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from memory_layer import Client, SkillFailure

CONFIG = """
window: {before: 2s, after: 0.3s}
topics: [{name: /teleop, role: operator}]
signals: {target_age: {topic: /target, as: age}}
tasks: [pick.yaml]
"""
TABLE = """
task: pick
phases:
  approach: {}
  pre_grasp:
    requires: target_age < 0.2
    guards: [{when: target_age > 0.8, fail: target_lost}]
  grasp: {on_restart: approach}
  lift: {}
recovery: {reacquire_target: {next: pre_grasp}}
retry: [{code: slip, limit: 1}]
rollback: [{code: target_lost, to: reacquire_target}]
"""


class RawSkill:
    def __init__(self, peer):
        self.peer, self.command = peer, peer.do

    @contextlib.contextmanager
    def attempt(self, phase, code=None):
        attempt = self.peer.task(phase=phase)["attempt"]
        yield lambda: self.peer.overviews[-1]["tasks"][0]["attempt"] != attempt
        self.peer.send("result", attempt=attempt, ok=not code, code=code)
        until(lambda: attempt not in [task["attempt"] for task in self.peer.overviews[-1]["tasks"]])


class ClientSkill:
    def __init__(self, client):
        self.client, self.command = client, client.command

    @contextlib.contextmanager
    def attempt(self, phase, code=None):
        with self.client.attempt(phase, lease=20) as attempt:
            yield lambda: attempt.cancelled
            if code:
                raise SkillFailure(code)


@pytest.fixture(params=["client", "raw"])
def skill(request, peer):
    if request.param == "raw":
        yield RawSkill(peer)
    else:
        with Client(timeout=40) as client:
            yield ClientSkill(client)


@pytest.fixture
def target(peer):
    """Visible until the time in `hidden_until`, which may be infinite, is set."""
    state = {"hidden_until": 0}
    peer.stream(
        Bool,
        "/target",
        lambda: Bool() if time.monotonic() > state["hidden_until"] else None,
        rate=50,
    )
    return state


def begin(nodes, skill, *phases, config=CONFIG):
    nodes.start(config, pick=TABLE)
    skill.command("start", task="pick", task_id="t")
    for phase in phases:
        with skill.attempt(phase):
            pass


def logged(nodes, *filters):
    return cli_json("events", "--data-dir", nodes.data_dir.path, "--limit", 0, *filters)


@pytest.mark.usefixtures("target")
def test_killed_in_each_phase_the_task_goes_on_with_its_retry_counts(nodes, peer, skill):
    begin(nodes, skill)
    for retries, phase in enumerate(["approach", "pre_grasp", "grasp", "lift"], 1):
        with skill.attempt(phase, "slip"):
            pass
        with skill.attempt(phase) as cancelled:
            before = peer.do("task")
            nodes.kill("task_context")
            nodes.restart("task_context")
            assert peer.do("task") == before
            assert (before["phase"], before["retries"], before["retries_left"]) == (
                phase,
                retries,
                0,
            )
            assert not cancelled()
    assert peer.do("task", task_id="t")["status"] == "succeeded"


def test_a_hidden_target_is_ridden_out_and_a_lost_one_is_reacquired(nodes, peer, skill, target):
    begin(nodes, skill, "approach")
    with skill.attempt("pre_grasp") as cancelled:
        target["hidden_until"] = time.monotonic() + 0.3
        until(lambda: time.monotonic() > target["hidden_until"])
        count = nodes.recorded("/target") or 0
        until(lambda: (nodes.recorded("/target") or 0) > count + 100)
        assert not cancelled()
        target["hidden_until"] = float("inf")
        until(cancelled)
    with skill.attempt("reacquire_target"):
        pass
    peer.task(phase="pre_grasp", attempt=None, preconditions_hold=False)
    target["hidden_until"] = 0
    with skill.attempt("pre_grasp"):
        pass

    assert peer.task(phase="grasp")["rollbacks"] == 1
    (failure,) = logged(nodes, "--type", "fail")
    assert (
        failure["data"]["snapshot"]["signals"]["target_age"]
        < 0.8
        < failure["data"]["signals"]["target_age"]
    )
    assert (
        manifest(nodes.cases(1)[0])["signature"] == "pick|pre_grasp|target_lost|memory/task_context"
    )


@pytest.mark.usefixtures("target")
def test_a_takeovers_reason_corrections_and_resume_phase_are_in_the_log_and_its_case(
    nodes, peer, skill
):
    begin(nodes, skill, "approach", "pre_grasp")
    with skill.attempt("grasp") as cancelled:
        skill.command("takeover", operator="ada", reason="cup is wedged")
        until(cancelled)
    peer.stream(Twist, "/teleop", Twist)
    until(lambda: (nodes.recorded("/teleop") or 0) > 50)
    skill.command("correction", note="pulled it free")
    skill.command("release", phase="lift")
    peer.task(phase="lift")

    (case,) = nodes.cases(1)
    (record,) = manifest(case)["takeovers"]
    assert (record["reason"], record["corrections"][0]["note"]) == (
        "cup is wedged",
        "pulled it free",
    )
    assert (record["tasks"][0]["phase"], record["tasks"][0]["resumed_phase"]) == ("grasp", "lift")
    assert record["operator_topics"] == ["/teleop"]
    assert len(contents(case, "/teleop")) > 50
    for events in (logged(nodes), events_in(case)):
        data = {event["type"]: event["data"] for event in events}
        assert (
            data["takeover"]["reason"],
            data["correction"]["note"],
            data["resume"]["phase"],
        ) == ("cup is wedged", "pulled it free", "lift")


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("how", ["killed", "frozen"])
def test_the_recorders_own_death_fires_no_guard(nodes, peer, how):
    begin(nodes, RawSkill(peer), "approach")
    attempt = peer.task(phase="pre_grasp")["attempt"]
    if how == "killed":
        nodes.kill("state_window")
    else:
        nodes.signal(signal.SIGSTOP, "state_window")
    until(lambda: "signal_unknown" in [event["code"] for event in peer.events])
    count = nodes.recorded("/target") or 0 if how == "frozen" else 0
    if how == "killed":
        nodes.restart("state_window")
    else:
        nodes.signal(signal.SIGCONT, "state_window")
    until(lambda: (nodes.recorded("/target") or 0) > count + 250)
    assert peer.do("task")["attempt"] == attempt


def test_a_deadman_button_takes_over_once_and_letting_go_resumes_nothing(nodes, peer):
    config = CONFIG.replace("signals: {", "signals: {deadman: {topic: /joy, field: 'buttons[1]'}, ")
    begin(nodes, RawSkill(peer), config=config + "takeovers: {stick: deadman}")
    presses = []
    peer.stream(Joy, "/joy", lambda: Joy(buttons=[0, presses.pop() if presses else 0]))
    until(lambda: nodes.recorded("/joy"))
    presses += [1, 0, 0, 0, 0] * 20
    peer.task(status="takeover")
    peer.task(status="interrupted")
    assert [e["type"] for e in logged(nodes, "--source", "operator")] == ["takeover", "release"]

    data = ("--data-dir", nodes.data_dir.path)
    cli("correction", "moved the cup", "--operator", "ada", "--reason", "in the way")
    assert cli_json("takeovers", *data)[0]["reason"] == "in the way"
    assert "t: running, in approach" in cli("resume").stdout

    nodes.kill("task_context")  # a tap while it is down still counts
    presses += [1] * 5
    nodes.restart("task_context")
    until(lambda: len(cli_json("takeovers", "--each", *data)) == 2)


def test_the_operators_services(nodes, peer):
    begin(nodes, RawSkill(peer))
    assert (answer := peer.call("release")).success is False
    assert "no takeover" in answer.message
    answers = [peer.call(name).message for name in ("takeover", "release", "resume", "abort")]
    assert answers == [
        f"t: {status}" for status in ("takeover", "interrupted", "running", "aborted")
    ]
