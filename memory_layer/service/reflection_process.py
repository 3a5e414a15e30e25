"""Learning from finished tasks on the robot, without holding up a node."""

import contextlib
import sqlite3
import subprocess
import sys
import time

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.watchdog import Watchdog
from memory_layer.config.robot_setup import Setup
from memory_layer.lessons import reflection
from memory_layer.lessons.store import Store
from memory_layer.tasks.state import MachineState
from memory_layer.timeline.log import LenientReader

_RETRY = 600  # seconds after a reflection has failed
_PAUSES_MISSED = 10  # after so many times `lessons.quiet` it waits no longer for a pause
_FROZEN_AFTER = 120  # seconds


class ReflectionProcess:
    """Starts a reflection in a process of its own, once no task has run for a while.

    A robot that is never idle for so long reflects beside its work.
    """

    def __init__(self, setup: Setup) -> None:
        self.problem: str | None = None
        self._setup = setup
        self._running: subprocess.Popen[bytes] | None = None
        self._watchdog: Watchdog | None = None
        self._seen: MachineState | None = None
        self._quiet_from = self._caught_up = time.monotonic()
        self._not_before = 0.0

    def poll(self, state: MachineState) -> None:
        settings, now = self._setup.config.lessons, time.monotonic()
        is_busy = any(task.status in ("running", "takeover") for task in state.tasks.values())
        if state is not self._seen or is_busy:
            self._seen, self._quiet_from = state, now
        if self._running and self._watchdog and self._watchdog.is_frozen():
            self._running.kill()  # it may hold the lock on the lessons
        if self._running and (status := self._running.poll()) is not None:
            self.problem = "reflecting failed: `memory-layer reflect` says why" if status else None
            self._running, self._not_before = None, now + (_RETRY if status else settings.quiet)
        is_quiet = now - self._quiet_from >= settings.quiet
        is_overdue = now - self._caught_up >= _PAUSES_MISSED * settings.quiet
        may_start = settings.enabled and not self._running and now >= self._not_before
        if may_start and (is_quiet or is_overdue):
            self._not_before = now + settings.quiet
            if has_work := self._has_work():
                self._start(mid_task=is_overdue)
            if is_overdue or not has_work:  # one that starts in a pause may be cut short
                self._caught_up = now

    def _start(self, *, mid_task: bool) -> None:
        command = ["nice", "-n", "19", sys.executable, "-m", "memory_layer.lessons"]
        command += [str(self._setup.data_dir.path), *(["--mid-task"] if mid_task else [])]
        with contextlib.suppress(OSError):
            self._running = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            self._watchdog = Watchdog(self._running.pid, _FROZEN_AFTER)

    def _has_work(self) -> bool:
        data_dir = self._setup.data_dir
        try:
            with (
                Store.reading(data_dir.lessons, patience=0) as store,
                LenientReader(data_dir.log) as log,
            ):
                return reflection.has_work(store, log, time.time())
        except (sqlite3.Error, MemoryLayerError):
            return True

    def close(self) -> None:
        if self._running:
            self._running.kill()  # it works in transactions, so nothing is half done
            self._running.wait()
