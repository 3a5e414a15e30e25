"""The node `task_context`, whose process also hosts `event_timeline` and writes the log."""

import contextlib
import functools
import json
import queue
import sqlite3
import threading
import time
from collections import deque
from typing import Any

from std_srvs.srv import Trigger

from memory_layer.base.health import Check
from memory_layer.base.ids import new_id
from memory_layer.ring.reader import until_drained
from memory_layer.ros.nodes.event_timeline import EventTimeline
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.transport import pubsub
from memory_layer.service.annex import NodeAnnex
from memory_layer.service.log_upkeep import LogUpkeep
from memory_layer.service.log_writer import LogWriter
from memory_layer.service.reflection_process import ReflectionProcess
from memory_layer.tasks.state import MachineState, Takeover
from memory_layer.tasks.step import Action
from memory_layer.tasks.takeover_conditions import TakeoverMonitor
from memory_layer.timeline.events import Event, stamp, under_way

MAX_WAITING_COMMANDS = 10_000
_COMMANDS_A_COMMIT = 50
_EVENTS_A_COMMIT, _EVENTS_BESIDE_COMMANDS = 200, 20
_IDLE, _RETRY = 0.5, 0.5  # seconds between looks


class TaskContext:
    def __init__(self, process: NodeProcess) -> None:
        setup, node = process.setup, process.node
        self._process = process
        self._wake = threading.Event()
        self._signal_source = setup.signal_source()
        self._log_writer = LogWriter(
            setup.data_dir.log,
            setup.tables,
            setup.robot_id,
            self._signal_source,
            NodeAnnex(setup),
        )
        self._takeover_conditions = TakeoverMonitor(
            setup.config.takeovers, self._signal_source, self._latest_takeover
        )
        self._upkeep = LogUpkeep(setup, self._log_writer)
        self._reflection = ReflectionProcess(setup)
        self._published: MachineState | None = None
        self._under_way: list[dict[str, Any]] = []
        self._commands: deque[bytes] = deque()
        self._calls: dict[str, queue.SimpleQueue[dict[str, Any]]] = {}
        self._unstored: list[Event] = []
        self._undone: list[Action] = []
        self._retry_at = 0.0
        self._reports = 0
        self._timeline = EventTimeline(process, lambda: self._under_way, self._wake.set)
        self._overview = pubsub.JsonPublisher(node, "memory/task", pubsub.reliable(1, latched=True))
        self._replies = pubsub.JsonPublisher(node, "memory/reply")
        self._subscription = pubsub.JsonSubscription(node, "memory/command", self._receive)
        for op in ("takeover", "release", "resume", "abort"):
            node.create_service(Trigger, f"memory/{op}", functools.partial(self._call, op))

    def _latest_takeover(self) -> Takeover | None:
        with contextlib.suppress(sqlite3.Error, OSError):
            return self._log_writer.latest_takeover()
        return None

    def _receive(self, texts: list[bytes]) -> None:
        self._timeline.catch_up()
        for text in texts:  # one that is dropped goes unanswered, and so is sent again
            if len(self._commands) < MAX_WAITING_COMMANDS or b'"takeover"' in text:
                self._commands.append(text)
        self._wake.set()

    def _call(self, op: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        command_id = new_id()
        answer = self._calls[command_id] = queue.SimpleQueue()
        self._receive([json.dumps({"id": command_id, "op": op}).encode()])
        try:
            reply = answer.get(timeout=5)
            task = reply["task"]
            done = f"{task['task_id']}: {task['status']}" if task else f"{op} is logged"
            response.success = reply["ok"]
            response.message = done if reply["ok"] else reply["error"]["message"]
        except queue.Empty:
            response.message = "the log did not answer within 5 s"
        del self._calls[command_id]
        return response

    def turn(self) -> None:
        """One commit: the commands that are waiting, with some events."""
        now, inbox = self._process.now(), self._timeline.inbox
        requests = [
            self._commands.popleft() for _ in range(min(_COMMANDS_A_COMMIT, len(self._commands)))
        ]
        if not requests and time.monotonic() < self._retry_at:
            return
        limit = _EVENTS_BESIDE_COMMANDS if requests else _EVENTS_A_COMMIT
        events = self._unstored or inbox.take(limit, now)
        self._signal_source.look(now)
        for draft in self._signal_source.alarms():
            context = under_way(self._under_way, None)
            events.append(stamp(draft, now, self._process.setup.robot_id, "memory", **context))
        actions = [
            *self._undone[-100:],
            *self._takeover_conditions.actions(self._log_writer.state, now),
        ]
        upkeep = [] if requests else self._upkeep.actions(now)
        served = self._log_writer.serve(now, requests, events, [*actions, *upkeep])
        self._unstored, self._undone = ([], []) if served.stored else (events, actions)
        self._retry_at = 0 if served.stored else time.monotonic() + _RETRY
        if served.stored and self._log_writer.state is not self._published:
            self._published = self._log_writer.state
            overview = self._published.view()
            self._under_way = overview["tasks"]
            self._overview.send(json.dumps(overview))
        for reply in served.replies:
            self._replies.send(reply)
            if self._calls and (answer := self._calls.get((fields := json.loads(reply))["id"])):
                answer.put(fields)
        self._timeline.publish(served.events)

    @property
    def has_work(self) -> bool:
        return bool(self._commands or (len(self._timeline.inbox) and not self._retry_at))

    def wait(self) -> None:
        if not self.has_work:
            running = any(
                task.status == "running" for task in self._log_writer.state.tasks.values()
            )
            watching = (
                running or self._process.setup.config.takeovers or self._upkeep.pruner.at_work
            )
            self._wake.wait(until_drained() if watching else _IDLE)
        self._wake.clear()

    def checks(self) -> list[Check]:
        self._reports += 1
        if self._reports < 5 or self._reports % 30 == 0:
            self._signal_source.snapshot()  # a type's first reading is slow: keep it off a command
        problem, tasks = self._log_writer.problem, self._log_writer.state.tasks.values()
        own = Check(name="task_context", values={task.task_id: task.status for task in tasks})
        self._reflection.poll(self._log_writer.state)
        if self._reflection.problem:
            own.level, own.message = "warning", self._reflection.problem
        if problem:
            own.level, own.message = "error", f"commands are refused: {problem}"
        return [own, self._timeline.check(problem)]

    def close(self) -> None:
        deadline = time.monotonic() + 2
        while self.has_work and time.monotonic() < deadline:
            self.turn()
        self._reflection.close()
        self._log_writer.close()


def serve(process: NodeProcess) -> None:
    context = TaskContext(process)
    context.turn()
    process.start()
    while not process.stop.is_set():
        context.turn()
        if process.report_due():
            process.report(context.checks())
        context.wait()
    context.close()
