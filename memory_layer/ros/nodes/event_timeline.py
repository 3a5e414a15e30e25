"""The node `event_timeline`: it takes events from outside, and publishes the whole log."""

import time
from collections.abc import Sequence

from memory_layer.base.health import Check
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.transport import pubsub
from memory_layer.service.task_context import TaskContext
from memory_layer.timeline.events import Event

_MIRRORED_A_SECOND = 10  # for each severity, so that chatter can't hide an error


class EventTimeline:
    """The topics of `event_timeline`."""

    def __init__(self, process: NodeProcess, context: TaskContext) -> None:
        self.node = process.add_node("event_timeline")
        self._process = process
        self._context = context
        self._events = pubsub.JsonPublisher(self.node, "memory/events")
        self._emitted = pubsub.JsonSubscription(self.node, "memory/emit", self._receive)
        self._last_seq = 0
        self._dropped = 0
        self._second = 0
        self._mirrored: dict[str, int] = {}

    def _receive(self, texts: list[bytes]) -> None:
        self._context.receive_events(texts, self._process.now())

    def catch_up(self) -> None:
        """Take in the events that came with a command, before that command moves their task on."""
        if texts := self._emitted.take():
            self._receive(texts)

    def publish(self, events: Sequence[tuple[Event, bool]]) -> None:
        for event, is_new in events:
            self._events.send(event.model_dump_json())
            if is_new:
                self._last_seq = event.seq
                self._mirror(event)

    def _mirror(self, event: Event) -> None:
        if (second := int(time.monotonic())) != self._second:
            skipped = sum(max(0, count - _MIRRORED_A_SECOND) for count in self._mirrored.values())
            self._second, self._mirrored = second, {}
            if skipped:
                self.node.log("info", f"{skipped} more events are in the log")
        self._mirrored[event.severity] = self._mirrored.get(event.severity, 0) + 1
        if self._mirrored[event.severity] <= _MIRRORED_A_SECOND:
            self.node.log(event.severity, event.headline())

    def check(self) -> Check:
        inbox, problem = self._context.inbox, self._context.log_writer.problem
        values = {"waiting": len(inbox), "refused": inbox.refused, "dropped": inbox.dropped}
        check = Check(name="event_timeline", values={"last_seq": self._last_seq, **values})
        if problem:
            check.level, check.message = "error", problem
        elif inbox.dropped > self._dropped:
            check.level, check.message = "warning", "events come faster than they can be stored"
        self._dropped = inbox.dropped
        return check
