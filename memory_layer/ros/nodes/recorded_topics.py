"""Following the ROS graph: a TopicRecorder for each selected topic, and each type on it."""

import contextlib
import os
from collections.abc import Iterator

from rclpy.node import Node

from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.ring.selection import Selection, TopicChoice
from memory_layer.ring.writer import RingWriter
from memory_layer.ros.nodes.process import MemoryNode
from memory_layer.ros.nodes.topic_recorder import TopicRecorder
from memory_layer.ros.transport import pubsub

_MOST_TYPES = 3  # recorded at once on one topic


class RecordedTopics:
    """The recorders, and the reason for each selected topic that has none."""

    def __init__(self, node: MemoryNode, ring: RingWriter, selection: Selection) -> None:
        self._node = node
        self._ring = ring
        self._selection = selection
        self._recorders: dict[str, dict[str, TopicRecorder]] = {}  # by topic, then by type
        self._refused: dict[str, dict[str, str]] = {}  # likewise, the reasons
        self._considered: dict[str, list[str]] = {}
        self._nodes: list[Node] = [node]
        self._extra_nodes = contextlib.ExitStack()

    def recorders(self) -> Iterator[TopicRecorder]:
        for by_type in self._recorders.values():
            yield from by_type.values()

    def look(self, now: Moment, *, thorough: bool) -> None:
        for name, types in self._node.get_topic_names_and_types():
            current = self._published(name, types) if len(types) > 1 else types
            if self._considered.get(name) != current or (thorough and self._refused.get(name)):
                self._considered[name] = current
                self._consider(name, current)
        for recorder in self.recorders():
            with contextlib.suppress(OSError):  # the ring is full, and says so itself
                recorder.look_at_publishers(now, self._mismatch(recorder.name), thorough=thorough)

    def _published(self, name: str, types: list[str]) -> list[str]:
        """The graph also has the subscribers' types, and so those of this node's recorders."""
        publishers = self._node.get_publishers_info_by_topic(name)
        published = sorted({info.topic_type for info in publishers})
        return published or list(self._recorders.get(name, ()))[:1] or types[:1]

    def _consider(self, name: str, types: list[str]) -> None:
        choices = (self._selection.choose(name, kind) for kind in types)
        recorders = self._recorders.get(name, {})
        if (choice := next(filter(None, choices), None)) is None:
            return
        for kind in recorders.keys() - types:
            recorders.pop(kind).close()
        self._recorders[name], self._refused[name] = recorders, {}
        for kind in types:
            if kind not in recorders:
                self._record(name, kind, choice)

    def _record(self, name: str, kind: str, choice: TopicChoice) -> None:
        try:
            node, is_read = self._free_node(name), self._selection.is_read(name)
            recorder = TopicRecorder(node, self._ring, name, kind, choice, is_read=is_read)
        except (MemoryLayerError, OSError, RuntimeError, ImportError) as error:
            self._refused[name][kind] = f"not recorded: {error}"
            return
        self._recorders[name][kind] = recorder
        limit = f", at most {choice.max_rate:g} Hz" if choice.max_rate else ""
        self._node.log("info", f"recording {name} ({kind}, {choice.role}{limit})")

    def _free_node(self, name: str) -> Node:
        """Fast DDS lets a context have one type for each topic, so a second needs another."""
        busy = [recorder.node for recorder in self._recorders[name].values()]
        if len(busy) >= _MOST_TYPES:
            raise MemoryLayerError(f"the limit is {_MOST_TYPES} types on one topic")
        if len(busy) == len(self._nodes):
            hidden = f"_state_window_{os.getpid()}_{len(busy)}"
            self._nodes.append(self._extra_nodes.enter_context(pubsub.private_node(hidden)))
        return next(node for node in self._nodes if node not in busy)

    def _mismatch(self, name: str) -> str | None:
        """A warning, if the topic's publishers disagree on its type."""
        refused = self._refused[name]
        types = [*self._recorders[name], *(f"{kind} ({why})" for kind, why in refused.items())]
        if len(types) < 2:
            return None
        return f"its publishers have different types: {', '.join(sorted(types))}"

    def checks(self, now: Moment) -> list[Check]:
        """One for each topic, with the figures of its busiest type. Call once a second."""
        checks = []
        for name, recorders in sorted(self._recorders.items()):
            if each := [recorder.check(now) for recorder in recorders.values()]:
                check = max(each, key=lambda c: (c.values["rate"], c.values["messages"]))
            else:
                check = Check(name=name, level="warning", message=min(self._refused[name].values()))
            if mismatch := self._mismatch(name):
                check.level, check.message = "warning", mismatch
            checks.append(check)
        return checks

    def close(self) -> None:
        self._extra_nodes.close()
