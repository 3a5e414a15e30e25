"""The listeners' subscriptions. They are drained, so a chatty /rosout costs little."""

import contextlib
import math
import struct
import time
from collections.abc import Iterator
from typing import Any

from action_msgs.msg import GoalStatusArray
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import Log
from rclpy.serialization import deserialize_message

from memory_layer.base.health import Check
from memory_layer.base.units import NS
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.transport import pubsub
from memory_layer.timeline.events import Draft
from memory_layer.timeline.goals import GoalTracker, read_goals
from memory_layer.timeline.listeners import Listeners, matches

_STATUS = "/_action/status"
_LEVEL_AT, _ERROR, _FATAL = 12, 40, 50  # in a serialized Log, the level follows the stamp


class ListenerTopics:
    """The subscriptions that feed the Listeners."""

    def __init__(self, process: NodeProcess) -> None:
        settings, node = process.setup.config.listeners, process.node
        self._node = node
        self._listeners = Listeners(settings, process.setup.namespace)
        self._actions: dict[str, tuple[pubsub.PolledSubscription, GoalTracker]] = {}
        self._started = time.monotonic()
        self._looked = 0.0
        self._diagnostics = self._rosout = None
        if settings.diagnostics:
            topic, qos = "/diagnostics", pubsub.best_effort(100)
            self._diagnostics = pubsub.PolledSubscription(node, DiagnosticArray, topic, qos)
        if settings.rosout:
            self._rosout = pubsub.PolledSubscription(node, Log, "/rosout", pubsub.best_effort(1000))

    def poll(self, is_last: bool) -> Iterator[Draft]:
        now = time.monotonic()
        self._find_actions(now)
        self._hear_actions(now)
        for array in _read(self._diagnostics.take() if self._diagnostics else [], DiagnosticArray):
            for status in array.status:
                self._listeners.diagnostic(
                    status.name, status.hardware_id, status.level[0], status.message, now
                )
        taken = self._rosout.take() if self._rosout else []
        for log in _read([each for each in taken if each[0][_LEVEL_AT] >= _ERROR], Log):
            self._listeners.logged(
                log.name, f"{log.file}:{log.line}", log.msg, now, fatal=log.level >= _FATAL
            )
        return self._listeners.take(math.inf if is_last else now)

    def _find_actions(self, now: float) -> None:
        patterns = self._listeners.action_patterns
        if not patterns or now - self._looked < 0.5:
            return
        self._looked = now
        for topic, types in self._node.get_topic_names_and_types():
            action = topic.removesuffix(_STATUS)
            is_status = topic.endswith(_STATUS) and "action_msgs/msg/GoalStatusArray" in types
            if is_status and action not in self._actions and matches(action, patterns):
                qos = pubsub.reliable(100, latched=True)
                drain = pubsub.PolledSubscription(self._node, GoalStatusArray, topic, qos)
                self._actions[action] = (drain, GoalTracker())
                self._node.log("info", f"listening to the action {action}")

    def _hear_actions(self, now: float) -> None:
        for action, (drain, tracker) in self._actions.items():
            for content, info in drain.take():
                wall = time.time()  # it may have stepped since the start
                listening = (wall - (now - self._started), wall)
                sent = info["source_timestamp"] / NS or wall
                try:
                    goals = read_goals(content)
                except struct.error:
                    self._node.log("warning", f"a status of the action {action} can't be read")
                    continue
                for goal_id, change in tracker.update(goals, sent, listening):
                    self._listeners.goal(action, goal_id.hex(), change, now)

    def checks(self) -> list[Check]:
        if not self._actions:
            return []
        return [Check(name="actions", message=f"listening to {', '.join(sorted(self._actions))}")]


def _read(taken: list[pubsub.Taken], kind: type) -> Iterator[Any]:
    for content, _ in taken:
        with contextlib.suppress(UnicodeDecodeError, RuntimeError):  # C++ text may be any bytes
            yield deserialize_message(content, kind)
