"""The Python client, and the example that uses it."""

import subprocess
import sys

import numpy as np
import pytest

from support import ROOT, cli_json, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from memory_layer import Client, MemoryLayerError, NoAnswer, Refusal

TABLE = "task: t\nphases: [a, b]\nretry: [{limit: 5}]"


@pytest.fixture
def client(nodes):
    nodes.start("tasks: [t.yaml]", t=TABLE, only=["task_context"])
    with Client(timeout=40) as made:
        yield made


def test_a_decorated_skill_reports_its_inputs_outputs_and_exceptions(client):
    @client.skill("a")
    def move(goal, cloud=None, *, attempt):
        assert attempt.slots == {"target": "cup"}
        return np.float64(1 / goal) > 0 and {"error": np.float32(0.5)}

    task = client.start("t", slots={"target": "cup"})
    with pytest.raises(ZeroDivisionError):
        move(0)
    assert not move(-1)
    assert move(2, cloud=np.zeros(100_000)) == {"error": 0.5}

    assert [past.code for past in client.wait(task.task_id).history] == [
        "zero_division_error",
        "failed",
        None,
    ]
    events = {event["type"]: event["data"] for event in client.command("events")["events"]}
    assert (events["fail"]["snapshot"]["inputs"], events["success"]["outputs"]) == (
        {"goal": -1},
        {"error": 0.5},
    )
    assert client.start("t", rejoin=True).task_id == task.task_id


def test_it_follows_an_executive_and_learns_of_an_abort(client, peer):
    task = client.start("own_tree", mode="follow")
    with client.attempt("walk") as first:
        pass
    with client.attempt("grasp") as second:
        peer.do("abort")
        assert second.wait_cancelled(40)
    assert not first.cancelled
    assert (first.ok, second.ok, client.wait(task.task_id).status) == (True, None, "aborted")


def test_with_two_tasks_a_skill_never_takes_the_wrong_ones_attempt(client):
    for task_id in ("first", "second"):
        client.start("t", task_id=task_id)
    for ambiguous in (lambda: client.attempt("a"), lambda: client.start("t", rejoin=True)):
        with pytest.raises(Refusal, match="first, second"):
            ambiguous()
    client.wait("second")
    assert client.skill("a")(lambda attempt: attempt.task_id)() == "second"
    with pytest.raises(Refusal, match="no phase 'c'"):
        client.attempt("c")


def test_it_works_inside_a_nodes_callback(client, peer):
    done = []

    def callback():
        timer.cancel()
        client.start("t")
        with client.attempt("a") as attempt:
            pass
        done.append(attempt.ok)

    timer = peer.node.create_timer(0.5, callback)
    assert until(lambda: done) == [True]


def test_errors_are_clear_and_waits_are_bounded(client):
    with pytest.raises(Refusal, match="no table is called 'x'") as raised:
        client.start("x")
    assert raised.value.code == "unknown_task"
    with pytest.raises(MemoryLayerError, match="`source`"):
        client.emit("fail", "nobody")
    client.start("t", task_id="t1")
    with pytest.raises(NoAnswer, match="t1 is running in a"):
        client.attempt("b", timeout=0.1)
    with (
        Client(namespace="elsewhere", timeout=0.2) as lost,
        pytest.raises(NoAnswer, match="namespace /elsewhere"),
    ):
        lost.start("t")
    lost.emit("notice", "skill")
    with pytest.raises(MemoryLayerError, match="1 events were dropped"):
        lost.flush()


def test_events_emitted_while_the_log_is_down_arrive_once_and_in_order(nodes):
    with Client(timeout=60) as client:
        ids = [client.emit("notice", "controller", data={"n": n}) for n in range(1500)]
        nodes.start(only=["task_context"])
        client.flush()
    logged = [
        event["id"] for event in cli_json("events", "--limit", 0, "--data-dir", nodes.data_dir.path)
    ]
    assert logged == ids


def test_a_killed_skill_interrupts_its_task_and_the_example_rejoins_it(nodes, peer):
    nodes.start(f"tasks: [{ROOT / 'examples/pick.yaml'}]", only=["task_context"])
    command = [sys.executable, "-m", "examples.skills"]
    with subprocess.Popen(command, cwd=ROOT) as first:
        until(
            lambda: (
                peer.overviews
                and any(t["owner"] and t["phase"] == "lift" for t in peer.overviews[-1]["tasks"])
            )
        )
        first.kill()
    task = peer.task(status="interrupted")

    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as second:
        peer.do("resume")
        printed = second.communicate(timeout=60)[0]
    assert task["task_id"] in printed
    assert printed.splitlines()[1:] == ["lift", "succeeded after 1 retries"]
