"""Asking other nodes for their parameters, and following their changes. Nothing here waits."""

import functools
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from memory_layer.base.data_dir import NODES
from memory_layer.base.payload import Json
from memory_layer.base.ros_names import resolve
from memory_layer.capture.parameters import ParameterHistory
from memory_layer.ros.transport import pubsub

_PATIENCE, _FIRST_RETRY, _LAST_RETRY = 3.0, 2.0, 60.0  # seconds
_AT_ONCE = 16
_FIELDS = (
    "bool_value", "integer_value", "double_value", "string_value", "byte_array_value",
    "bool_array_value", "integer_array_value", "double_array_value", "string_array_value",
)  # fmt: skip


def _plain(value: Any) -> Any:
    if not 0 < value.type <= len(_FIELDS):
        return None
    name = _FIELDS[value.type - 1]
    found = getattr(value, name)
    if name == "byte_array_value":
        return list(b"".join(found))
    return list(found) if "array" in name else found


@dataclass
class _Request:
    lister: Any
    getter: Any
    began: float = field(default_factory=time.monotonic)
    asked_at: float | None = None
    unanswered: int = 0
    values: Json = field(default_factory=dict)
    done: bool = False


class ParameterClient:
    """Other nodes' parameters. It runs on the executor's thread; any thread may call `at`."""

    def __init__(self, node: Node, patterns: Sequence[str]) -> None:
        self._node = node
        namespace = node.get_namespace()
        self._patterns = [resolve(pattern, namespace) for pattern in patterns]
        self._own = {resolve(name, namespace) for name in NODES}
        self._history = ParameterHistory()
        self._lock = threading.Lock()
        self._questions: dict[str, _Request] = {}
        self._next_try: dict[str, tuple[float, float]] = {}  # when, and the wait before it
        if patterns:
            node.create_subscription(
                ParameterEvent, "/parameter_events", self._heard, pubsub.reliable(1000)
            )
            self._timer = node.create_timer(
                1.0, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME)
            )

    def at(self, wall_time: float) -> Json:
        with self._lock:
            return self._history.at(wall_time)

    def _wanted(self, name: str) -> bool:
        hidden = name in self._own or "/_" in name or "_NODE_NAME" in name
        return not hidden and any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def _heard(self, event: ParameterEvent) -> None:
        if not self._wanted(event.node):
            return
        now, stamp = time.time(), event.stamp.sec + event.stamp.nanosec / 1e9
        when = stamp if 0 <= now - stamp < 1 else now  # its clock may be simulated, or wrong
        with self._lock:
            for group in (event.new_parameters, event.changed_parameters, event.deleted_parameters):
                for parameter in group:
                    value = None if group is event.deleted_parameters else _plain(parameter.value)
                    declared = group is event.new_parameters
                    self._history.changed(
                        event.node, parameter.name, value, when, declared=declared
                    )

    def _look(self) -> None:
        found = self._node.get_node_names_and_namespaces()
        names = set(filter(self._wanted, (resolve(name, namespace) for name, namespace in found)))
        with self._lock:
            self._history.present(names, time.time())
        now = time.monotonic()
        self._next_try = {name: self._next_try.get(name, (0, _FIRST_RETRY / 2)) for name in names}
        for name, question in list(self._questions.items()):
            if question.done or now - question.began > _PATIENCE:
                self._drop(name)
        for name, (due, _) in sorted(self._next_try.items(), key=lambda item: item[1]):
            if due <= now and name not in self._questions and len(self._questions) < _AT_ONCE:
                self._questions[name] = _Request(
                    self._node.create_client(ListParameters, f"{name}/list_parameters"),
                    self._node.create_client(GetParameters, f"{name}/get_parameters"),
                )
        unasked = False
        for name, question in self._questions.items():
            unasked |= question.asked_at is None and not self._ask(name, question)
        self._timer.timer_period_ns = 200_000_000 if unasked else 1_000_000_000

    def _drop(self, name: str) -> None:
        question = self._questions.pop(name)
        self._node.destroy_client(question.lister)
        self._node.destroy_client(question.getter)
        if name in self._next_try:
            wait = min(2 * self._next_try[name][1], _LAST_RETRY)
            self._next_try[name] = (
                float("inf") if question.done else time.monotonic() + wait,
                wait,
            )

    def _ask(self, name: str, question: _Request) -> bool:
        if not (question.lister.service_is_ready() and question.getter.service_is_ready()):
            return False
        question.asked_at = time.time()
        question.lister.call_async(ListParameters.Request()).add_done_callback(
            lambda future: self._get(name, question, list(future.result().result.names))
        )
        return True

    def _get(self, name: str, question: _Request, keys: list[str]) -> None:
        if self._questions.get(name) is question:
            question.unanswered += 1
            future = question.getter.call_async(GetParameters.Request(names=keys))
            future.add_done_callback(functools.partial(self._got, name, question, keys))

    def _got(self, name: str, question: _Request, keys: list[str], future: Any) -> None:
        values = future.result().values
        if len(values) == len(keys):
            question.values.update(zip(keys, map(_plain, values), strict=True))
        elif len(keys) > 1:  # one parameter that has no value yet empties the whole answer
            self._get(name, question, keys[::2])
            self._get(name, question, keys[1::2])
        question.unanswered -= 1
        if not question.unanswered and self._questions.get(name) is question:
            question.done = True
            with self._lock:
                self._history.listed(name, question.values, question.asked_at or 0)
