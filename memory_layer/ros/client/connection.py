"""A client's connection: a ROS context and thread of its own, which resends until it is answered.

Nothing here runs on the caller's executor, so waiting inside a node's callback can't deadlock.
"""

import contextlib
import json
import os
import queue
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.to_json import to_json
from memory_layer.ros.transport import profile, pubsub
from memory_layer.tasks.state import Overview

MAX_UNSENT_EVENTS = 10_000
_EVENTS_IN_FLIGHT = 500
_RESEND_COMMAND, _RESEND_EVENT, _RESEND_DUMP = 0.2, 1.0, 4.0  # seconds


class NoAnswer(MemoryLayerError, TimeoutError):
    """A wait ran out. A command that was being waited for may still have been carried out."""


@dataclass
class _Pending:
    text: str
    answered: Callable[[Json], object]
    until: float
    sent: float = 0.0


class Connection:
    """The publishers, subscriptions and thread behind a Client."""

    def __init__(
        self,
        namespace: str,
        on_overview: Callable[[Overview], object],
        on_turn: Callable[[], object],
    ) -> None:
        self.namespace = namespace
        self.dropped_events = 0
        self._on_turn = on_turn
        self._context = Context()
        self._context.init(args=[], initialize_logging=False)
        self.node = Node(
            f"_memory_client_{uuid.uuid4().hex[:8]}",
            namespace=namespace,
            context=self._context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._commands: dict[str, _Pending] = {}
        self._unsent: deque[tuple[str, str]] = deque()
        self._events: dict[str, _Pending] = {}
        self._command_publisher = pubsub.JsonPublisher(self.node, "memory/command")
        self._event_publisher = pubsub.JsonPublisher(self.node, "memory/emit")
        self._hearing_events = False
        pubsub.JsonSubscription(
            self.node, "memory/reply", lambda texts: _settle(texts, self._commands)
        )
        pubsub.JsonSubscription(
            self.node,
            "memory/task",
            lambda texts: list(map(on_overview, _overviews(texts))),
            pubsub.reliable(100, latched=True),
        )
        self._dump = self.node.create_client(Trigger, "memory/dump")
        self._nudge = self.node.create_guard_condition(lambda: None)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="memory_client", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def send_command(
        self, command: Json, timeout: float, answered: Callable[[Json], object]
    ) -> None:
        """`answered` is called on the link's thread: once, and for each retryable refusal."""
        self._require_open()
        now, text = time.monotonic(), to_json(command)
        self._commands[command["id"]] = _Pending(text, answered, now + timeout, sent=now)
        self._command_publisher.send(text)

    def send_event(self, event_id: str, text: str) -> None:
        """Never waits. Past the limit, the event is counted and dropped."""
        if len(self._unsent) >= MAX_UNSENT_EVENTS or not self._thread.is_alive():
            self.dropped_events += 1
            return
        self._unsent.append((event_id, text))
        if len(self._unsent) == 1:
            self._nudge.trigger()

    @property
    def unlogged_events(self) -> int:
        return len(self._unsent) + len(self._events)

    def dump(self, timeout: float) -> str:
        self._require_open()
        deadline, answers = time.monotonic() + timeout, queue.SimpleQueue[Any]()
        while (left := deadline - time.monotonic()) > 0:
            if not self._dump.service_is_ready():
                time.sleep(0.02)
                continue
            # A node that has died looks ready for a while. One case too many is better than none.
            self._dump.call_async(Trigger.Request()).add_done_callback(answers.put)
            with contextlib.suppress(queue.Empty):
                answer = answers.get(timeout=min(left, _RESEND_DUMP)).result()
                if not answer.success:
                    raise MemoryLayerError(answer.message)
                return str(answer.message)
        raise self.no_answer("failure_trigger", timeout)

    def no_answer(self, node: str, timeout: float) -> NoAnswer:
        text = (
            f"{node} did not answer within {timeout:g} s: are the memory nodes running in the "
            f"namespace {self.namespace}, with ROS_DOMAIN_ID {self._context.get_domain_id()}?"
        )
        if hint := profile.router_hint(os.environ):
            text += f" ({hint})"
        return NoAnswer(text)

    def _require_open(self) -> None:
        if self._closing or not self._context.ok():
            raise MemoryLayerError("this client has been closed, or ROS has been shut down")

    def _run(self) -> None:
        try:
            while not self._closing:
                self._executor.spin_once(
                    timeout_sec=0.05 if self._commands or self._unsent else 0.1
                )
                self._resend()
                self._on_turn()
        except Exception:
            if self._context.ok() and not self._closing:  # Ctrl-C shuts down every context
                raise

    def _resend(self) -> None:
        now = time.monotonic()
        for key, pending in list(self._commands.items()):
            if now > pending.until:
                del self._commands[key]
            elif now - pending.sent > _RESEND_COMMAND:
                pending.sent = now
                self._command_publisher.send(pending.text)
        if self._unsent and not self._hearing_events:  # only a client that emits pays for this
            pubsub.JsonSubscription(
                self.node, "memory/events", lambda texts: _settle(texts, self._events)
            )
            self._hearing_events = True
        if not self.unlogged_events or not self._event_publisher.heard:
            return
        while self._unsent and len(self._events) < _EVENTS_IN_FLIGHT:
            key, text = self._unsent[0]
            self._events[key] = _Pending(text, lambda _: None, float("inf"))
            self._unsent.popleft()
        for pending in self._events.values():
            if now - pending.sent > _RESEND_EVENT:
                pending.sent = now
                self._event_publisher.send(pending.text)

    def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        if self._context.ok():
            self._nudge.trigger()
        self._thread.join(5)
        self._executor.shutdown(timeout_sec=1)
        self.node.destroy_node()
        self._context.try_shutdown()


def _parse(text: bytes) -> Json:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _overviews(texts: list[bytes]) -> Iterator[Overview]:
    for text in texts:
        with contextlib.suppress(ValidationError):
            yield Overview.model_validate(_parse(text))


def _settle(texts: list[bytes], waiting: dict[str, _Pending]) -> None:
    for answer in map(_parse, texts if waiting else []):
        if pending := waiting.get(str(answer.get("id"))):
            pending.answered(answer)
            if not (answer.get("error") or {}).get("retryable"):
                del waiting[answer["id"]]
