"""Events from the memory's own processes, resent until the log has them."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from memory_layer.timeline.events import Draft
from memory_layer.timeline.log import LenientReader

_MAX_WAITING = 10_000
_RESENT_AT_ONCE = 200
_RESEND_AFTER = 0.5  # seconds


class Outbox:
    """Events to resend. It looks for them in the log's file, and so need not hear every event."""

    def __init__(self, publish: Callable[[str], object], log: Path) -> None:
        self._publish = publish
        self._log = LenientReader(log)
        self._lock = threading.Lock()
        self._waiting: dict[str, tuple[str, float]] = {}

    def __contains__(self, event_id: str) -> bool:
        return event_id in self._waiting

    def send(self, draft: Draft) -> None:
        text = draft.model_dump_json(include=set(Draft.model_fields))
        with self._lock:
            if len(self._waiting) < _MAX_WAITING:
                self._waiting[draft.id] = (text, time.monotonic())
        self._publish(text)

    def resend(self) -> None:
        now = time.monotonic()
        with self._lock:
            due = [
                (key, text) for key, (text, at) in self._waiting.items() if now - at > _RESEND_AFTER
            ]
        if due:
            self._log.refresh()
        for key, text in due[:_RESENT_AT_ONCE]:
            logged = self._log.get(key) is not None
            with self._lock:
                self._waiting[key] = (text, now)
                if logged:
                    del self._waiting[key]
            if not logged:
                self._publish(text)
