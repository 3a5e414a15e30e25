"""Listeners on a real action server, /diagnostics and /rosout."""

import pytest

from support import until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")
pytest.importorskip("test_msgs.action", reason="test_msgs is not installed")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import Log
from rclpy.action import ActionClient, ActionServer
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
