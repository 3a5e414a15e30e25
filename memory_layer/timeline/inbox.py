"""Emitted events on their way into the log: bounded, and stamped with when they arrived."""

import re
import threading
from collections import deque
from collections.abc import Sequence

from memory_layer.base.clock import Moment
from memory_layer.base.payload import MAX_BYTES, BadPayload
from memory_layer.base.text import mask_secrets, shorten
from memory_layer.base.units import NS
from memory_layer.timeline.events import (
    Draft,
    Event,
    TaskPosition,
    alarm,
    parse_draft,
    stamp,
    under_way,
)

MAX_RATE = 10_000  # a second, with a burst of twice that
MAX_WAITING = 50_000
MAX_WAITING_BYTES = 32_000_000
_ALARMS_A_SECOND = 20
_TROUBLE = re.compile(rb'"(fail|abort|alarm|takeover)"')

Tasks = Sequence[TaskPosition]


class Inbox:
    """A bounded queue of emitted events. Any thread may `put`, and one thread takes."""

    def __init__(self, robot_id: str) -> None:
        self.dropped = 0
        self.refused = 0
        self._robot_id = robot_id
        self._lock = threading.Lock()
        self._waiting: deque[tuple[bytes, Moment, Tasks]] = deque()
        self._bytes = self._filled = 0
        self._allowance = 2.0 * MAX_RATE
        self._unsaid = {"dropped": 0, "refused": 0}
        self._second = self._alarms = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, texts: Sequence[bytes], now: Moment, tasks: Tasks) -> None:
        with self._lock:
            earned = MAX_RATE * max(0, now.steady - self._filled) / NS
            self._filled = now.steady
            self._allowance = min(self._allowance + earned, 2 * MAX_RATE)
            for text in texts:
                # Trouble may overdraw each limit by a tenth, so that chatter can't hide it.
                full = max(
                    1 - self._allowance / (2 * MAX_RATE),
                    len(self._waiting) / MAX_WAITING,
                    self._bytes / MAX_WAITING_BYTES,
                )
                if full >= 1 and (full >= 1.1 or not _TROUBLE.search(text, 0, MAX_BYTES)):
                    self.dropped += 1
                    self._unsaid["dropped"] += 1
                else:
                    self._waiting.append((text, now, tasks))
                    self._bytes += len(text)
                    self._allowance -= 1

    def take(self, limit: int, now: Moment) -> list[Event]:
        """The oldest events. One that can't be read comes out as an alarm that says why."""
        with self._lock:
            taken = [self._waiting.popleft() for _ in range(min(limit, len(self._waiting)))]
            self._bytes -= sum(len(text) for text, _, _ in taken)
        events = [stamp(draft, now, self._robot_id, "memory") for draft in self._summaries(now)]
        for text, arrived, tasks in taken:
            try:
                draft, origin = parse_draft(text), "emit"
            except BadPayload as bad:
                self.refused += 1
                self._alarms += 1
                if self._alarms > _ALARMS_A_SECOND:
                    self._unsaid["refused"] += 1
                    continue
                draft, origin = _refusal(text, bad), "memory"
            context = under_way(tasks, draft.task_id)
            events.append(stamp(draft, arrived, self._robot_id, origin, **context))
        return events

    def _summaries(self, now: Moment) -> list[Draft]:
        if now.steady // NS == self._second:
            return []
        self._second, self._alarms = now.steady // NS, 0
        with self._lock:
            (dropped, refused) = self._unsaid.values()
            self._unsaid = dict.fromkeys(self._unsaid, 0)
        limit = f"the limit is {MAX_RATE} a second, with {MAX_WAITING} or 32 MB waiting"
        summaries = (
            ("events_dropped", dropped, f"events were dropped unacknowledged: {limit}"),
            ("malformed_event", refused, "more events were refused in one second"),
        )
        due = ((code, count, f"{count} {text}") for code, count, text in summaries if count)
        return [alarm(code, text, "event_timeline", count=count) for code, count, text in due]


def _refusal(text: bytes, bad: BadPayload) -> Draft:
    begins = shorten(mask_secrets(text[:400].decode(errors="replace")), 200)
    message = f"an event was refused: {bad}"
    return alarm(f"{bad.code}_event", message, "event_timeline", refused_id=bad.id, begins=begins)
