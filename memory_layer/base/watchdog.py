"""Noticing that a child process has stopped working, though it has not ended."""

import time
from pathlib import Path

_BUSY = ("R", "D")  # waiting for a processor, or for the disk: a new process would wait as well


class Watchdog:
    """Follows one process's use of the processor."""

    def __init__(self, pid: int, patience: float) -> None:
        self._path = Path(f"/proc/{pid}/stat")
        self._patience = patience
        self._ticks: list[str] = []
        self._worked = time.monotonic()

    def is_frozen(self) -> bool:
        """Whether it has done nothing for `patience` seconds. Call it often."""
        try:
            fields = self._path.read_text().rpartition(")")[2].split()
        except OSError:
            return False
        state, ticks = fields[0], fields[11:13]
        if state in _BUSY or ticks != self._ticks:
            self._ticks, self._worked = ticks, time.monotonic()
        return time.monotonic() - self._worked > self._patience
