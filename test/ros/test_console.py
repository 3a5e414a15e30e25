"""The console in Chromium, against the real nodes."""

import contextlib
import os
import signal
import socket
import time

import pytest

from memory_layer import MemoryLayerError
from memory_layer.timeline.log import LogReader
from memory_layer.web import robot_state
from memory_layer.web.commands import CommandSender, OperatorCommand
from support import until
from support.bench import Bench
from support.console import HOSTILE, Console, Page
from support.webhook import receiver

TABLE = """
task: pick
phases: [reach, grasp, lift]
retry: {code: slip, limit: 1}
otherwise: needs_operator
"""
# It counts the tones that the page really starts.
LISTEN = """
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) {
  window.tones = (window.tones ?? 0) + 1;
  start.call(this, at);
};
"""
NOTIFICATIONS = """
return navigator.serviceWorker.getRegistration("/static/")
  .then((worker) => worker?.getNotifications() ?? []).then((all) => all.map((each) => each.title));
"""
WORDS = {
    "desktop": ("en", "g1-07 needs an operator", "has taken over", "aborted"),
    "phone": ("zh", "g1-07 需要操作员处理", "已接管", "已中止"),
}


def command(page, op, **typed):
    page.click(f"[data-command={op}]")
    page.fill("dialog", **typed)
    page.check(op)
    page.click("dialog [type=submit]")
    page.lacks("dialog")


def logged(nodes, **wanted):
    """The data of the newest such event."""
    with LogReader(nodes.data_dir.log) as log:
        return until(lambda: log.latest(1, **wanted), f"an event with {wanted}")[0].data


def run_the_floor(page, nodes, peer, calls):
    language, needs, has_taken_over, aborted = WORDS[page.size]
    calls.clear()
    page.browser.devtools("Browser.grantPermissions", permissions=["notifications"])
    page.go(f"/?lang={language}")
    page.run(LISTEN)
    page.click("h2")  # a browser plays no sound before the first touch
    task = peer.do("start", task="pick", work_order=HOSTILE)
    task = peer.do("result", attempt=task["attempt"], ok=True)
    task = peer.do("result", attempt=task["attempt"], ok=False, code="slip")
    page.sees("[aria-current=step].running", "grasp")
    page.sees("[data-retries]", "1")
    page.sees(".console-facts", HOSTILE)
    page.sees("[data-part=timeline]", "retry slip")
    assert len(page.texts("[data-check] .ok")) >= 4
    assert not page.run("return window.tones")
    page.check("running")

    peer.do("result", attempt=task["attempt"], ok=False, code="slip")
    page.sees("[data-alert]", needs)
    until(lambda: page.run("return window.tones"), "the sound")
    until(lambda: page.run(NOTIFICATIONS) == [needs], "the notification")
    assert needs in page.browser.driver.title
    assert until(lambda: calls, "the webhook")[0].body["task_id"] == task["task_id"]
    message = "left_knee_joint gave 71% of the torque that its command called for"
    peer.emit("alarm", "memory/detector", code="off_baseline", data={"message": message})
    page.sees(".console-warning", message)
    page.sees("[data-part=warnings]", message)
    page.check("waiting")
    page.click("[data-silence]")
    page.lacks("[data-silence]")

    command(page, "resume", operator="李娜", reason="wiped the box", phase="reach")
    assert peer.task(phase="reach")["status"] == "running"
    expected = {"operator": "李娜", "reason": "wiped the box", "phase": "reach"}
    assert expected.items() <= logged(nodes, type="resume").items()
    page.lacks("[data-alert]")
    until(lambda: page.run(NOTIFICATIONS) == [], "the notification to close")

    command(page, "takeover", reason=HOSTILE)  # the name is remembered
    assert logged(nodes, type="takeover")["reason"] == HOSTILE
    page.go("/cases")  # every page has the banners, and their commands
    page.sees(".console-takeover", f"李娜 {has_taken_over}")
    command(page, "release", operator="Sam", reason="clear", phase="lift")
    assert peer.task(phase="lift")["status"] == "running"
    release = logged(nodes, type="release")
    assert (release["operator"], release["by"], release["release_reason"]) == (
        "李娜",
        "Sam",
        "clear",
    )

    page.go("/")
    command(page, "abort", reason="end of shift")
    assert logged(nodes, type="abort")["operator"] == "Sam"
    page.sees(".console-task .console-chip", aborted)
    command(page, "dump", reason=f"a noise, on the {page.size}")
    page.sees("[data-part=timeline]", f"operator=Sam reason=a noise, on the {page.size}")
    dump = logged(nodes, code="dump_reason")
    page.sees(f"[data-part=cases] a[href='/cases/{dump['case_id']}']", "dump")
    page.check("ended")
    assert len(calls) == 1


@pytest.fixture
def floor(nodes):
    """The console's own shell has another ROS domain, and does not know the namespace."""
    with receiver() as (url, calls):
        config = f"{{robot_id: g1-07, tasks: pick.yaml, window: {{after: 0.2s}}, webhook: '{url}'}}"
        nodes.start(config, namespace="/g1", pick=TABLE)
        elsewhere = {**os.environ, "ROS_DOMAIN_ID": "19"}
        with Console("--data-dir", nodes.data_dir.path, env=elsewhere) as console:
            yield console, calls


def test_an_operator_runs_the_floor_and_sees_what_has_stopped(floor, nodes, peers, browser):
    (console, calls), peer = floor, peers("peer", "/g1")
    for size in WORDS:
        page = Page(browser, console, size)
        run_the_floor(page, nodes, peer, calls)
    assert not any("secret" in path.read_text() for path in nodes.data_dir.cases.glob("*/*.json"))

    # A refusal is shown, and what was typed stays.
    task = peer.do("start", task="pick")
    page.go("/?lang=en")
    page.click("[data-command=abort]")
    page.fill("dialog", reason="too late")
    peer.do("abort")
    page.click("dialog [type=submit]")
    page.sees("dialog .console-problem", f"{task['task_id']} has already ended")
    assert page.run("return document.querySelector('dialog [name=reason]').value") == "too late"
    page.check("refused")
    page.click("[data-cancel]")

    # A dialog that was left open does not end a later takeover, and a second person has their own.
    peer.do("start", task="pick")
    peer.do("takeover", operator="ada", reason="first")
    page.click(".console-takeover [data-command=release]")
    page.sees("dialog", "ada has taken over: first")
    peer.do("release")
    peer.do("takeover", operator="bob", reason="my hand is in it")
    page.fill("dialog", phase="lift")
    page.click("dialog [type=submit]")
    page.sees(
        "dialog .console-problem", "that takeover has ended, and bob has started another takeover"
    )
    page.click("[data-cancel]")
    command(page, "takeover", operator="Sam")
    page.sees(".console-takeover", "Sam has taken over")
    page.check("two-people")
    command(page, "release", phase="lift")
    until(lambda: len(page.texts(".console-takeover")) == 1, "one takeover")
    assert peer.do("task")["status"] == "takeover"
    late = console.ask("/command", {"op": "release", "seen_at": time.time() - 11})
    assert "came too late" in late.text
    command(page, "release", phase="lift")
    peer.do("abort")

    # The nodes answer, and call the webhook, while the console is frozen. The page then heals.
    calls.clear()
    console.process.send_signal(signal.SIGSTOP)
    try:
        task = peer.do("start", task="pick")
        peer.do("result", attempt=task["attempt"], ok=False, code="jam")
        assert until(lambda: calls, "the webhook")[0].body["code"] == "jam"
        page.sees("#console-lost", "No connection")
        until(lambda: "No connection" in browser.driver.title, "the tab's title")
        page.check("lost")
    finally:
        console.process.send_signal(signal.SIGCONT)
    page.lacks("#console-lost")
    page.sees("[data-alert]", "jam")

    nodes.kill("task_context")
    page.sees("[data-alert]", "task_context")
    page.check("stopped")
    assert "task_context is not running" in console.ask("/command", {"op": "resume"}).text
    command(page, "dump", reason="while the log is down")
    nodes.restart("task_context")
    page.sees("[data-part=timeline]", "while the log is down")
    command(page, "resume")
    page.lacks("[data-alert]")
    page.close()


def test_a_new_console_still_alarms_for_dead_nodes_but_not_on_another_computer(nodes, monkeypatch):
    nodes.start()
    until(lambda: robot_state.RobotReader(nodes.data_dir).state().has_run, "the nodes")
    nodes.kill("task_context")
    assert not robot_state.RobotReader(nodes.data_dir).state().stopped_since  # they may be starting
    monkeypatch.setattr(robot_state, "_NODES_START_IN", 0)
    assert robot_state.RobotReader(nodes.data_dir).state().stopped_since
    monkeypatch.setattr(socket, "gethostname", lambda: "a-laptop")
    assert not robot_state.RobotReader(nodes.data_dir).state().has_run


def test_no_command_goes_to_another_robot_that_answers_in_its_place(nodes, peer, tmp_path):
    nodes.start(only=["task_context"])
    peer.do("start", task="theirs", mode="follow")
    shown = Bench(tmp_path / "shown").data_dir
    with (
        shown.lock("task_context"),
        contextlib.closing(CommandSender(shown)) as sender,
        pytest.raises(MemoryLayerError, match="another robot's nodes answer"),
    ):
        sender.send(OperatorCommand(op="abort"))
    assert peer.do("task")["status"] == "running"
