"""Emitted events on their way into the log: bounded, and stamped with when they arrived."""

import re
import threading
from collections import deque
from collections.abc import Iterator, Sequence

from memory_layer.base.clock import Moment
from memory_layer.base.payload import MAX_BYTES, BadPayload
from memory_layer.base.secrets import mask_quoted
from memory_layer.base.text import shorten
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
from memory_layer.timeline.malformed import failure_in_event

MAX_RATE = 10_000  # a second, with a burst of twice that
MAX_WAITING = 50_000
MAX_WAITING_BYTES = 32_000_000
_ALARMS_A_SECOND = 20
_TROUBLE = re.compile(rb"""["'](fail\w*|abort|alarm|takeover|degraded|stop)["']""", re.IGNORECASE)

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

    def take(self, limit: int, now: Moment, *, is_last: bool = False) -> list[Event]:
        """The oldest events. A malformed one gives an alarm, and also any failure it reports."""
        with self._lock:
            taken = [self._waiting.popleft() for _ in range(min(limit, len(self._waiting)))]
            self._bytes -= sum(len(text) for text, _, _ in taken)
        summaries = self._summaries(now) if is_last or now.steady // NS != self._second else []
        events = [stamp(draft, now, self._robot_id, "memory") for draft in summaries]
        for text, arrived, tasks in taken:
            for draft, origin in self._read(text):
                context = under_way(tasks, draft.task_id)
                events.append(stamp(draft, arrived, self._robot_id, origin, **context))
        return events

    def _read(self, text: bytes) -> Iterator[tuple[Draft, str]]:
        try:
            yield parse_draft(text), "emit"
        except BadPayload as bad:
            failure = failure_in_event(text, bad)
            self.refused += 1
            self._alarms += 1
            if self._alarms > _ALARMS_A_SECOND:
                self._unsaid["refused"] += 1
            else:
                yield _refusal(text, bad, is_kept=failure is not None), "memory"
            if failure:
                yield failure, "emit"

    def _summaries(self, now: Moment) -> list[Draft]:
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


def _refusal(text: bytes, bad: BadPayload, *, is_kept: bool) -> Draft:
    begins = shorten(mask_quoted(text[:400].decode(errors="replace")), 200)
    message = f"an event was refused: {bad}"
    if is_kept:
        message = f"a failure was logged, though its event is not valid: {bad}"
    return alarm(
        f"{bad.code}_event",
        message,
        "event_timeline",
        refused_id=bad.id,
        begins=begins,
    )
