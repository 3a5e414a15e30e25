"""A queue with a limit, which counts what it drops."""

import threading
from collections import deque
from typing import Generic, TypeVar

_T = TypeVar("_T")


class BoundedQueue(Generic[_T]):
    """Any thread may `put`, and one thread takes from `items`. When full, it drops the newest."""

    def __init__(self, limit: int) -> None:
        self.items: deque[_T] = deque()
        self.limit = limit
        self.dropped = 0
        self._reported = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.items)

    def put(self, item: _T, *, urgent: bool = False) -> None:
        """An urgent item may go a tenth over the limit."""
        with self._lock:
            if len(self.items) < self.limit * (1.1 if urgent else 1):
                self.items.append(item)
            else:
                self.dropped += 1

    def newly_dropped(self) -> int:
        """How many have been dropped since the last call."""
        with self._lock:
            count, self._reported = self.dropped - self._reported, self.dropped
        return count
