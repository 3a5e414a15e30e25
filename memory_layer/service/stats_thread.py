"""Counting the log's events as they come, so that none is pruned before it has been counted."""

import threading

from memory_layer.base.data_dir import DataDir
from memory_layer.stats.store import CountStore
from memory_layer.timeline.log import LogReader

_EVERY, _BETWEEN_BATCHES = 5.0, 0.01  # seconds
_BATCH = 200  # events: commands share the interpreter with this


class StatsThread:
    """Keeps `stats.db` up to date. It has a thread, since its commits wait for the disk."""

    def __init__(self, data_dir: DataDir) -> None:
        self.problem: str | None = None
        self._counted: tuple[str | None, int] = (None, 0)  # a log's identity, and a `seq` in it
        self._data_dir = data_dir
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="stats", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def counted(self, log: str | None) -> int | None:
        """The last event that may be pruned. None while counting fails: the disk may be full."""
        identity, seq = self._counted
        if self.problem:
            return None
        return seq if identity == log else 0

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._count()
                self.problem = None
            except Exception as error:  # if this thread ended, the log would never be pruned again
                self.problem = f"cannot count the log into {self._data_dir.stats}: {error}"
            self._stop.wait(_EVERY)

    def _count(self) -> None:
        with LogReader(self._data_dir.log) as log:
            identity, last = log.identity(), log.last_seq()
            if not identity or self._counted == (identity, last):
                return
            with CountStore.writing(self._data_dir.stats) as store:
                while True:  # what comes meanwhile waits, so that a busy log costs few commits
                    store.count_next(log, _BATCH)
                    self._counted = identity, store.counted(log)
                    if self._counted[1] >= last or self._stop.wait(_BETWEEN_BATCHES):
                        break

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(2)
