"""Listeners on a real action server, /diagnostics and /rosout."""

import pytest

from support import cli_json, manifest, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")
pytest.importorskip("test_msgs.action", reason="test_msgs is not installed")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import Log
from rclpy.action import ActionClient, ActionServer
from rclpy.action.server import GoalEvent
from test_msgs.action import Fibonacci


@pytest.fixture
def client(peer):
    """Of an action that aborts the order 0."""

    def execute(goal):
        if goal.request.order:
            goal.succeed()
        else:
            goal.abort()
        return Fibonacci.Result()

    server = ActionServer(peer.node, Fibonacci, "/arm/move", execute)
    client = ActionClient(peer.node, Fibonacci, "/arm/move")
    yield client
    server.destroy()
    client.destroy()


def test_what_a_robot_already_says_becomes_events_and_never_echoes(nodes, peer, client):
    nodes.start("listeners: {actions: /arm/*, diagnostics: '*', rosout: '*', debounce: 1h}")
    peer.emit("fail", code="mirrored_to_rosout")
    until(lambda: peer.node.count_subscribers("/arm/move/_action/status") == 2)

    def heard(source):
        return [(e["type"], e["code"]) for e in peer.events if e["source"].startswith(source)]

    for count, order in ((2, 1), (4, 0)):
        client.send_goal_async(Fibonacci.Goal(order=order))
        until(lambda count=count: len(heard("skill/arm/move")) == count)
    hot = DiagnosticStatus(name="knee", level=DiagnosticStatus.ERROR, message="hot")
    peer.stream(DiagnosticArray, "/diagnostics", lambda: DiagnosticArray(status=[hot]))
    peer.stream(Log, "/rosout", lambda: Log(name="driver", level=40, msg="bus off"))
    until(lambda: len(heard("controller")) >= 2)

    assert heard("skill/arm/move") == [
        ("start", None),
        ("success", None),
        ("start", None),
        ("fail", "aborted"),
    ]
    nodes.cases(1, "aborted")
    assert sorted(heard("controller")) == [("alarm", "knee"), ("alarm", "log_error")]


def test_a_goal_that_aborts_while_the_log_is_down_makes_a_case_and_is_logged_later(
    nodes, peer, client
):
    config = "listeners: {actions: /arm/*}\nwindow: {after: 0.3s}"
    nodes.start(config, only=["state_window", "failure_trigger"])
    until(lambda: peer.node.count_subscribers("/arm/move/_action/status") == 2)
    client.send_goal_async(Fibonacci.Goal(order=0))
    (case,) = nodes.cases(1, "aborted")
    nodes.stop()

    logged = nodes.logged_at_the_next_start(case)
    assert logged["stamp"] < logged["time"]


class HeldGoals:
    """A server whose goals run until the test ends them."""

    def __init__(self, peer, name):
        self._goals = []
        self._server = ActionServer(
            peer.node, Fibonacci, name, self._execute, handle_accepted_callback=self._goals.append
        )
        self._client = ActionClient(peer.node, Fibonacci, name)
        until(self._client.server_is_ready)

    def _execute(self, goal):
        raise AssertionError("no goal is executed")

    def begin(self):
        count = len(self._goals)
        self._client.send_goal_async(Fibonacci.Goal())
        goal = until(lambda: self._goals[count:])[0]
        goal._update_state(GoalEvent.EXECUTE)  # `execute` would also call back, and end it
        return goal


def test_with_no_listeners_a_failed_goal_makes_a_case_and_a_preempted_or_old_one_does_not(
    nodes, peer
):
    early = HeldGoals(peer, "/early")
    early.begin().abort()
    nodes.start("window: {after: 0.3s}")
    peer.emit("notice")
    drive = HeldGoals(peer, "/drive")
    until(lambda: getattr(nodes.check("actions"), "message", "") == "listening to /drive, /early")

    def heard(action):
        return [(e["type"], e["code"]) for e in peer.events if e["source"] == f"skill/{action}"]

    first, _ = drive.begin(), early.begin()
    until(lambda: heard("drive") and heard("early"))
    second = drive.begin()
    first.abort()
    until(lambda: len(heard("drive")) == 3)
    second.abort()
    nodes.cases(1)
    until(lambda: len(heard("drive")) == 4)

    started = ("start", None)
    assert heard("drive") == [started, started, ("notice", "preempted"), ("fail", "aborted")]
    assert heard("early") == [started]
    (row,) = cli_json("cases", "--data-dir", nodes.data_dir.path)
    (trigger,) = manifest(row["path"])["triggers"]
    assert trigger["id"] == f"goal-{bytes(second.goal_id.uuid).hex()}-end"
