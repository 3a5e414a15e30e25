"""Starting the nodes' processes, and restarting one that dies.

Each is a fork of this process, so they share the memory of what it has imported.
"""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from memory_layer.base.data_dir import CANNOT_START, PROCESSES
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.stop_signals import on_stop, stop_signals_held
from memory_layer.config.robot_setup import Setup

_STEADY = 10.0  # seconds that a process must have run for its death to count as its first
_LONGEST_WAIT = 2.0
_STOPPING = 70.0
_LOOK_EVERY = 0.25  # seconds, while a node waits to be started again


@dataclass(frozen=True)
class Parent:
    """The process that has started a node. The node stops when that has gone."""

    pid: int
    setup: Setup  # as it was at the first start, whatever has been edited since


NodeMain = Callable[[str, Parent], int]
"""Runs the process of this name, and gives its exit status. It must call `on_stop` first."""


@dataclass
class _Child:
    name: str
    main: NodeMain
    parent: Parent
    process: BaseProcess | None = None
    started: float = 0.0
    starts: int = 0
    wait: float = 0.0
    due: float = 0.0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process and (status := self.process.exitcode) is not None:
            if status == CANNOT_START and self.starts == 1:
                raise MemoryLayerError(f"{self.name} could not start")
            self.process.close()
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            self._restart_later(now, how)
        if self.process is None and now >= self.due:
            self.started, self.starts = now, self.starts + 1
            try:
                self._fork()
            except OSError as error:  # such as too little memory, which may pass
                self._restart_later(now, f"could not be started: {error}")

    def _fork(self) -> None:
        process = multiprocessing.get_context("fork").Process(
            target=lambda: sys.exit(self.main(self.name, self.parent)), name=self.name
        )
        with stop_signals_held():  # until the child has its own handler
            process.start()
        self.process = process

    def _restart_later(self, now: float, why: str) -> None:
        self.wait = 0 if now - self.started > _STEADY else min(self.wait + 0.25, _LONGEST_WAIT)
        self.process, self.due = None, now + self.wait
        _say(f"{self.name} {why}; restarting it")


def _say(text: str) -> None:
    """Unbuffered, since the output may be a file on a full disk, and a fork flushes the buffer."""
    with contextlib.suppress(OSError):
        os.write(2, f"{text}\n".encode(errors="backslashreplace"))


def supervise(setup: Setup, main: NodeMain) -> None:
    """Returns after a signal to stop, once the captures in progress have been written."""
    stopped, stop = os.pipe()
    on_stop(lambda *_: os.write(stop, b"!"))
    parent = Parent(os.getpid(), replace(setup, version_at_start=setup.version()))
    gc.freeze()  # a child's search for cycles would write to every shared page
    children = [_Child(name, main, parent) for name in PROCESSES]
    try:
        while True:
            for child in children:
                child.keep_running()
            deaths = [child.process.sentinel for child in children if child.process]
            timeout = _LOOK_EVERY if len(deaths) < len(children) else None
            if stopped in wait([stopped, *deaths], timeout):
                return
    finally:
        _stop_all([child.process for child in children if child.process])


def _stop_all(processes: list[BaseProcess]) -> None:
    for process in processes:
        if process.pid and process.is_alive():
            process.terminate()
            os.kill(process.pid, signal.SIGCONT)
    deadline = time.monotonic() + _STOPPING
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
