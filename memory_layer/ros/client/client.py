"""The Python client, for skills and executives."""

import atexit
import functools
import math
import os
import queue
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.ids import new_id
from memory_layer.base.payload import BadPayload, Json
from memory_layer.base.ros_names import check_namespace
from memory_layer.base.to_json import abridged, to_json
from memory_layer.ros.client.attempt import Attempt
from memory_layer.ros.client.connection import Connection, NoAnswer
from memory_layer.ros.client.skill import as_skill
from memory_layer.service.replies import Reply
from memory_layer.signals.window import Window
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.state import ENDED, Overview, TaskView
from memory_layer.timeline.events import parse_draft
from memory_layer.timeline.malformed import failure_in_event

_T = TypeVar("_T")
_ENDED_KEPT = 100


@dataclass
class _Claim:
    attempt: Attempt
    lease: float | None
    renewed: float
    reported: bool = False


class Client:
    """Talks to the memory nodes from any thread, and from inside any callback.

    It has a ROS context of its own, so it needs no `rclpy.init` and no spinning. `timeout` bounds
    each wait for an answer, in seconds; meanwhile the question is resent.
    """

    def __init__(
        self,
        *,
        namespace: str = "",
        timeout: float = 10.0,
        data_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self._data_dir = data_dir
        self._timeout = timeout
        self._owner = f"{socket.gethostname()}/{os.getpid()}/{new_id()[:4]}"
        self._changed = threading.Condition()
        self._tasks: dict[str, TaskView] = {}
        self._advice: dict[str, list[Json]] = {}
        self._heard = False
        self._thread_state = threading.local()
        self._held: dict[str, _Claim] = {}
        self._doubtful: set[str] = set()
        self._reported_drops = self._flushed_drops = 0
        self._connection = Connection(check_namespace(namespace), self._on_overview, self._on_turn)
        self._connection.start()
        atexit.register(self.close)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Gives emitted events two seconds to reach the log. `flush` says whether they have."""
        atexit.unregister(self.close)
        self._wait_for_log(min(2, self._timeout))
        self._connection.close()

    def command(self, op: str, **arguments: Any) -> Json:
        """Send any command, and give its reply. Raises `Refusal` or `NoAnswer`."""
        return self._exchange(op, **arguments)[1]

    def _exchange(self, op: str, **arguments: Any) -> tuple[Reply, Json]:
        """The reply, parsed and as it came."""
        command = {"id": new_id(), **arguments, "op": op}
        replies: queue.SimpleQueue[Json] = queue.SimpleQueue()
        deadline = time.monotonic() + self._timeout
        self._connection.send_command(command, self._timeout, replies.put)
        error: MemoryLayerError = self._connection.no_answer("task_context", self._timeout)
        while not isinstance(error, Refusal) or error.retryable:
            try:
                fields = replies.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                break
            reply = self._on_reply(fields)
            if not reply.error:
                return reply, fields
            error = Refusal(**dict(reply.error))
        raise error

    def _task_after(self, op: str, **arguments: Any) -> TaskView:
        task = self._exchange(op, **arguments)[0].task
        assert task
        return task.model_copy(deep=True)  # the caller may change it

    def start(
        self,
        task: str,
        *,
        rejoin: bool = False,
        task_id: str | None = None,
        mode: str | None = None,
        work_order: str | None = None,
        step: str | None = None,
        scene_id: str | None = None,
        slots: Json | None = None,
    ) -> TaskView:
        """Begin a task. With `rejoin`, one under way with that name and work order will do."""
        if rejoin and not task_id:
            same = [
                t for t in self.tasks() if t.task == task and work_order in (None, t.work_order)
            ]
            if known := _only([t for t in same if t.slots == slots] or same):
                return known
        details = {"work_order": work_order, "step": step, "scene_id": scene_id, "slots": slots}
        return self._task_after("start", task=task, task_id=task_id, mode=mode, **details)

    def tasks(self) -> list[TaskView]:
        """The tasks under way."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._heard, self._timeout):
                raise self._connection.no_answer("task_context", self._timeout)
            return [task for task in self._tasks.values() if task.status not in ENDED]

    def advice(self, task_id: str) -> list[Json]:
        """The lessons that came with this client's last start of a task, or failure in it."""
        return self._advice.get(task_id, [])

    def wait(self, task_id: str, *, timeout: float = 60.0) -> TaskView:
        """The task, once it has an attempt for a skill to perform, or has ended.

        Until it ends, this thread's attempts are for this task unless they name another.
        """
        self._thread_state.task_id = task_id
        if task_id not in self._tasks:
            self.command("task", task_id=task_id)

        def ready() -> TaskView | None:
            task = self._tasks[task_id]
            return task if task.status in ENDED or self._is_free(task) else None

        return self._await(ready, timeout, f"attempt of {task_id}")

    def attempt(
        self,
        phase: str,
        *,
        task_id: str | None = None,
        inputs: Json | None = None,
        lease: float | None = 3.0,
        timeout: float | None = None,
    ) -> Attempt:
        """Claim the next attempt at a phase, waiting for it if need be. Use it in a `with`.

        For a task in `mode: follow` this enters the phase. If this process dies or freezes for
        `lease` seconds, the task is interrupted.
        """

        inputs = abridged(inputs or {})
        under_way = {task.task_id for task in self.tasks()}
        awaited = getattr(self._thread_state, "task_id", None)
        task_id = task_id or (awaited if awaited in under_way else None)
        ready = functools.partial(self._due, phase, task_id)
        deadline = time.monotonic() + (self._timeout if timeout is None else timeout)
        while True:
            task = self._await(ready, deadline - time.monotonic(), f"attempt at {phase}")
            if task.mode == "follow":
                task = self._task_after("enter", task_id=task.task_id, phase=phase, inputs=inputs)
            try:
                self.command(
                    "claim", attempt=task.attempt, owner=self._owner, inputs=inputs, lease=lease
                )
            except Refusal as refusal:
                if refusal.code not in ("stale_attempt", "claimed") or time.monotonic() > deadline:
                    raise
                continue
            attempt = Attempt(task, self._report)
            with self._changed:
                self._held[attempt.id] = _Claim(attempt, lease, time.monotonic())
                self._cancel_superseded()
            return attempt

    def skill(
        self, phase: str, **options: Any
    ) -> Callable[[Callable[..., _T]], Callable[..., _T | None]]:
        """Make each call of a function an attempt, with the options of `attempt`.

        Its arguments are the inputs, and what it returns is the outputs. Returning False fails the
        attempt. A parameter called `attempt` is given the `Attempt`.
        """

        return functools.partial(
            as_skill, lambda given: self.attempt(phase, inputs=given, **options)
        )

    def emit(self, type: str, source: str, **fields: Any) -> str:
        """Queue an event and give its id, without ever waiting. It is resent until it is logged."""
        event = {"type": type, "source": source, **fields, "id": fields.get("id") or new_id()}
        text = to_json(event)
        try:
            event_id = parse_draft(text.encode()).id
        except BadPayload as bad:
            if (failure := failure_in_event(text.encode(), bad)) is None or bad.id != failure.id:
                raise MemoryLayerError(f"the event was refused: {bad}") from None
            self._connection.send_event(failure.id, text)
            raise MemoryLayerError(
                f"the event is not valid: {bad}. It reports a failure, so it is still sent"
            ) from None
        self._connection.send_event(event_id, text)
        return event_id

    def flush(self) -> None:
        """Wait until every emitted event is in the log. Raises if one is not, or was dropped."""
        dropped = self._connection.dropped_events - self._flushed_drops
        self._flushed_drops = self._connection.dropped_events
        if dropped:
            raise MemoryLayerError(
                f"{dropped} events were dropped: too many were waiting, or the client had stopped"
            )
        if not self._wait_for_log(self._timeout):
            raise self._connection.no_answer("event_timeline", self._timeout)

    @functools.cached_property
    def window(self) -> Window:
        """The window in `data_dir`, for a client on the nodes' own computer."""
        return Window.open(self._data_dir, namespace=self._connection.namespace)

    def dump(self, *, operator: str | None = None, reason: str | None = None) -> str:
        """Capture now. Gives the case's id; its folder appears when its window has ended.

        Who and why are emitted as a `dump_reason` notice, since the service takes no arguments.
        """
        case_id = self._connection.dump(self._timeout)
        if operator or reason:
            data = {"operator": operator, "reason": reason, "case_id": case_id}
            self.emit("notice", "operator", code="dump_reason", data=data)
        return case_id

    def _wait_for_log(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while self._connection.unlogged_events and time.monotonic() < deadline:
            time.sleep(0.005)
        return not self._connection.unlogged_events

    def _due(self, phase: str, task_id: str | None) -> TaskView | None:
        tasks = [task for task in self._tasks.values() if task_id in (None, task.task_id)]
        if task_id and tasks and tasks[0].status in ENDED:
            raise Refusal("wrong_status", f"{task_id} has already ended: {tasks[0].status}")
        if task_id and tasks and phase not in (tasks[0].phases or [phase]):
            raise Refusal(
                "unknown_phase",
                f"{task_id} has no phase {phase!r}; {choices(phase, tasks[0].phases)}",
            )
        fitting = [
            t for t in tasks if t.mode == "lead" and t.status not in ENDED and phase in t.phases
        ]
        due = [task for task in fitting if task.phase == phase and self._is_free(task)]
        followed = [t for t in tasks if t.mode == "follow" and t.status == "running"]
        return _only(due if fitting else followed)

    def _is_free(self, task: TaskView) -> bool:
        mine = task.owner == self._owner and task.attempt not in self._held
        return task.attempt is not None and (task.owner is None or mine)

    def _await(self, ready: Callable[[], TaskView | None], timeout: float, what: str) -> TaskView:
        with self._changed:
            if task := self._changed.wait_for(ready, None if math.isinf(timeout) else timeout):
                return task
            known = [task for task in self._tasks.values() if task.status not in ENDED]
        state = "; ".join(
            f"{t.task_id} is {t.status} in {t.phase} (of {', '.join(t.phases) or 'any'})"
            for t in known
        )
        raise NoAnswer(f"no {what} appeared in time: {state or 'no task is under way'}")

    def _report(self, attempt: Attempt, result: Json | None) -> None:
        self._held[attempt.id].reported = True
        try:
            if result is not None:  # even when cancelled: the log then has what the skill saw
                outputs = abridged(result["outputs"])
                self.command("result", attempt=attempt.id, **result | {"outputs": outputs})
        finally:
            with self._changed:
                self._held.pop(attempt.id, None)

    def _on_reply(self, fields: Json) -> Reply:
        reply = Reply.model_validate(fields)
        if reply.task:
            self._learn([reply.task])
            if reply.lessons is not None:
                self._advice[reply.task.task_id] = reply.lessons
        return reply

    def _on_overview(self, overview: Overview) -> None:
        with self._changed:
            listed = {task.task_id for task in overview.tasks}
            under_way = {key for key, task in self._tasks.items() if task.status not in ENDED}
            self._doubtful |= under_way - listed  # it has ended, or this overview is older than it
            self._heard = True
            self._learn(overview.tasks)

    def _learn(self, views: list[TaskView]) -> None:
        with self._changed:
            for task in views:
                known = self._tasks.get(task.task_id)
                if known is None or task.revision >= known.revision:
                    self._tasks[task.task_id] = task
            for key in [key for key, task in self._tasks.items() if task.status in ENDED][
                :-_ENDED_KEPT
            ]:
                del self._tasks[key]
                self._advice.pop(key, None)
            self._cancel_superseded()
            self._changed.notify_all()

    def _cancel_superseded(self) -> None:
        for key, held in self._held.items():
            task = self._tasks.get(held.attempt.task_id)
            if not held.reported and (task is None or task.attempt != key):
                held.attempt._cancelled.set()

    def _on_turn(self) -> None:
        """On the link's thread, which must never wait for an answer."""
        now, questions = time.monotonic(), []
        with self._changed:
            while self._doubtful:
                questions.append({"op": "task", "task_id": self._doubtful.pop()})
            for key, held in self._held.items():
                is_due = held.lease and now - held.renewed > held.lease / 4
                if is_due and not held.attempt.cancelled:
                    held.renewed = now
                    questions.append({"op": "claim", "attempt": key, "owner": self._owner})
        for question in questions:
            question["id"] = new_id()
            patience = self._timeout if question["op"] == "task" else 0.5
            self._connection.send_command(
                question, patience, functools.partial(self._on_answer, question)
            )
        dropped = self._connection.dropped_events - self._reported_drops
        if dropped and self._heard and not self._connection.unlogged_events:
            self._reported_drops += dropped
            message = f"{self._owner} dropped {dropped} events while the log could not be reached"
            data = {"message": message, "count": dropped}
            self.emit("alarm", "memory/client", code="events_dropped", data=data)

    def _on_answer(self, question: Json, fields: Json) -> None:
        error = self._on_reply(fields).error
        if error and error.code == "unknown_task":  # the log has been replaced
            with self._changed:
                if lost := self._tasks.get(question.get("task_id", "")):
                    ended = {"status": "aborted", "attempt": None, "code": "unknown_task"}
                    self._learn([lost.model_copy(update=ended)])


def _only(tasks: list[TaskView]) -> TaskView | None:
    if len(tasks) > 1:
        found = ", ".join(task.task_id for task in tasks)
        raise Refusal("ambiguous_task", f"several tasks match, so name one with `task_id`: {found}")
    return tasks[0] if tasks else None
