"""Following a robot's memory over ROS alone, for a viewer on another computer."""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import ValidationError

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check, Level
from memory_layer.ros.client.client import Client
from memory_layer.ros.transport import pubsub
from memory_layer.tasks.commands import MOST_LISTED
from memory_layer.tasks.state import Overview
from memory_layer.timeline.events import Event

HISTORY = 5000  # events that are fetched at first, and each time that more are asked for
_PREFIX = "memory_layer: "
_CHECK_EVERY, _CASES_EVERY = 3, 30  # seconds
_LEVELS: dict[int, Level] = {0: "ok", 1: "warning"}


class Viewer(Client):
    """A Client that follows a robot, and calls `notify(kind, update)` from its own threads.

    Events are heard best-effort, so that a viewer on a bad link never holds up the robot. What is
    missed is fetched by command.
    """

    def __init__(self, namespace: str, notify: Callable[[str, Any], object]) -> None:
        self._notify = notify
        self._lock = threading.Lock()
        self._oldest = self._whole_until = 0  # every event between these has been told
        self._log: str | None = None
        self._robot_id: str | None = None
        self._wanted = HISTORY
        self._cases_due = 0.0
        self._wake, self._stop = threading.Event(), threading.Event()
        super().__init__(namespace=namespace, timeout=5)
        node = self._connection.node
        pubsub.JsonSubscription(node, "memory/events", self._on_events, pubsub.best_effort())
        pubsub.JsonSubscription(
            node, "memory/cases", lambda _: self.refresh_cases(), pubsub.best_effort(10)
        )
        node.create_subscription(
            DiagnosticArray, "/diagnostics", self._on_health, pubsub.best_effort(50)
        )
        threading.Thread(target=self._keep_up, name="memory_viewer", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        self._wake.set()
        super().close()

    def earlier(self) -> None:
        self._wanted += HISTORY
        self._wake.set()

    def refresh_cases(self) -> None:
        self._cases_due = 0
        self._wake.set()

    def _on_overview(self, overview: Overview) -> None:
        super()._on_overview(overview)
        self._notify("tasks", overview)

    def _on_health(self, array: DiagnosticArray) -> None:
        checks = []
        for status in array.status:
            if status.name.startswith(_PREFIX) and self._is_ours(status.hardware_id):
                name, level = (
                    status.name.removeprefix(_PREFIX),
                    _LEVELS.get(ord(status.level), "error"),
                )
                values = {pair.key: pair.value for pair in status.values}
                checks.append(Check(name=name, level=level, message=status.message, values=values))
        self._notify("health", checks)

    def _is_ours(self, robot_id: str) -> bool:
        """Robots share `/diagnostics`. One with no event yet is known only by its namespace."""
        if self._robot_id is None and self._connection.namespace != "/":
            return robot_id.endswith(self._connection.namespace.replace("/", "-"))
        return self._robot_id in (None, robot_id)

    def _on_events(self, texts: list[bytes]) -> None:
        events = []
        for text in texts:
            with contextlib.suppress(ValidationError):
                events.append(Event.model_validate_json(text))
        with self._lock:
            for event in events:
                self._whole_until += event.seq == self._whole_until + 1
            self._take(events)
        if events and events[-1].seq > self._whole_until:
            self._wake.set()

    def _take(self, events: list[Event]) -> None:
        if events:
            self._robot_id = events[-1].robot_id
            self._notify("events", events)

    def _fetch(self, **arguments: int) -> list[Event]:
        """Nothing, if the log turns out to be another: then all begins again."""
        reply = self._exchange("events", **{"limit": MOST_LISTED} | arguments)[0]
        known, self._log = self._log, reply.log
        if known in (None, self._log):
            return reply.events or []
        with self._lock:
            self._oldest, self._whole_until, self._wanted = 0, 0, HISTORY
            self._notify("reset", None)
        self._wake.set()
        return []

    def _catch_up(self) -> None:
        while events := self._fetch(**({"after_seq": self._whole_until} if self._oldest else {})):
            with self._lock:
                self._oldest = self._oldest or events[0].seq
                self._whole_until = max(self._whole_until, events[-1].seq)
                self._take(events)
            if len(events) < MOST_LISTED:
                break
        while self._wanted > 0 and self._oldest > 1:
            after = max(0, self._oldest - 1 - MOST_LISTED)
            self._take(self._fetch(after_seq=after, limit=self._oldest - 1 - after))
            self._oldest = min(self._oldest, after + 1)
            self._wanted = self._wanted - MOST_LISTED
        if time.monotonic() >= self._cases_due:
            self._cases_due = time.monotonic() + _CASES_EVERY
            self._notify("cases", self._exchange("cases", limit=200)[0].cases)

    def _keep_up(self) -> None:
        while not self._stop.is_set():
            self._wake.clear()
            try:
                self._catch_up()
                self._notify("link", None)
            except MemoryLayerError as error:
                self._cases_due = 0
                self._notify("link", str(error))
            self._stop.wait(0.1)
            self._wake.wait(_CHECK_EVERY)
