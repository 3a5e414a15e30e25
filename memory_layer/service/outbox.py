"""Events from `failure_trigger`, resent until the log has them, also after a restart."""

import contextlib
import threading
import time
from collections.abc import Callable

from pydantic import ValidationError

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import NS
from memory_layer.service.unlogged_events import UnloggedEvents
from memory_layer.timeline.events import Draft, alarm
from memory_layer.timeline.log import LenientReader

MAX_WAITING = 10_000
_RESENT_AT_ONCE = 200
_RESEND_AFTER, _SAVE_EVERY = 0.5, 1.0  # seconds


class Outbox:
    """Events to resend. It looks for them in the log's file, and so need not hear every event."""

    def __init__(
        self, publish: Callable[[str], object], data_dir: DataDir, now: Callable[[], Moment]
    ) -> None:
        self.dropped = 0
        self._publish = publish
        self._now = now
        self._log = LenientReader(data_dir.log)
        self._file = UnloggedEvents(data_dir, "failure_trigger")
        self._lock = threading.Lock()
        self._waiting: dict[str, tuple[str, float]] = {}  # with when each was last sent
        self._unsaid = 0  # of the dropped ones
        for text in self._file.load():
            with contextlib.suppress(ValidationError):
                self._waiting[Draft.model_validate_json(text).id] = (text, -_SAVE_EVERY)
        self._saved, self._saved_at = set(self._waiting), 0.0

    def __contains__(self, event_id: str) -> bool:
        return event_id in self._waiting

    def __len__(self) -> int:
        return len(self._waiting)

    def send(self, draft: Draft, *, past_the_limit: bool = False) -> None:
        """From any thread. Past the limit an event is sent once, and counted as dropped."""
        with self._lock:
            if draft.stamp is None:  # it may be logged much later
                draft = draft.model_copy(update={"stamp": self._now().ros / NS})
            text = draft.model_dump_json(include=set(Draft.model_fields))
            if past_the_limit or len(self._waiting) < MAX_WAITING:
                self._waiting[draft.id] = (text, time.monotonic())
            else:
                self.dropped += 1
                self._unsaid += 1
        self._publish(text)

    def resend(self) -> None:
        now = time.monotonic()
        with self._lock:
            due = [key for key, (_, sent) in self._waiting.items() if now - sent > _RESEND_AFTER]
        unlogged = self._drop_logged(due[:_RESENT_AT_ONCE])
        for key in unlogged:
            with self._lock:
                text, _ = self._waiting[key]
                self._waiting[key] = (text, now)
            self._publish(text)
        if len(self._waiting) < MAX_WAITING:
            self._report_drops()
        is_due = (unlogged or self._saved) and now - self._saved_at >= _SAVE_EVERY
        if is_due and (self._unsaid or set(self._waiting) != self._saved):
            self._save()

    def _drop_logged(self, keys: list[str]) -> list[str]:
        """Gives the others."""
        if keys:
            self._log.refresh()
        logged = {key for key in keys if self._log.get(key)}
        with self._lock:
            for key in logged:
                del self._waiting[key]
        return [key for key in keys if key not in logged]

    def _report_drops(self) -> None:
        with self._lock:
            count, self._unsaid = self._unsaid, 0
        if count:
            message = f"up to {count} events were dropped: {MAX_WAITING} were waiting for the log"
            draft = alarm("events_dropped", message, "failure_trigger", count=count)
            self.send(draft, past_the_limit=True)

    def _save(self) -> bool:
        with self._lock:
            waiting = dict(self._waiting)
        texts = [text for text, _ in waiting.values()]
        if self._unsaid:
            message = f"{self._unsaid} or more events were dropped while the log was down"
            texts.append(alarm("events_dropped", message, "failure_trigger").model_dump_json())
        self._saved_at = time.monotonic()
        if is_saved := self._file.save(texts):
            self._saved = set(waiting)
        return is_saved

    def close(self) -> int:
        """Keep for the next start what the log still lacks. Gives how many could not be kept."""
        self._report_drops()
        self._drop_logged(list(self._waiting))
        self._log.close()
        return 0 if self._save() else len(self._waiting)
