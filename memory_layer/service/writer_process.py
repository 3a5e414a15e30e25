"""Writing cases in a process of their own: it is slow, holds the GIL, and gives its memory back."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from memory_layer.base.data_dir import DataDir
from memory_layer.base.memory_map import memory_file
from memory_layer.base.watchdog import Watchdog

_FIRST_RETRY, _LAST_RETRY = 0.5, 10.0  # seconds
FROZEN_AFTER, SLOW_AFTER = 10.0, 45.0  # seconds


@dataclass
class _Running:
    process: "subprocess.Popen[bytes]"
    output: IO[bytes]
    watchdog: Watchdog
    was_frozen: bool = False


class WriterProcess:
    """Runs a `module` that writes cases, and starts it again for whatever it failed to write."""

    def __init__(self, data_dir: DataDir, module: str) -> None:
        self._module = module
        self.problem: str | None = None
        self._data_dir = data_dir
        self._running: _Running | None = None
        self._retry_at = self._wait = 0.0
        self._next: tuple[str | None, float] = (None, 0.0)  # a case, and since when it is next

    @property
    def hopeless(self) -> bool:
        """Whether both writers have just failed."""
        return self._wait > _FIRST_RETRY

    @property
    def delay(self) -> str | None:
        """A warning, if one case is taking very long."""
        case_id, since = self._next
        if case_id and (waited := time.monotonic() - since) > SLOW_AFTER:
            return f"the case {case_id} has not been written after {waited:.0f} s"
        return None

    def poll(self, ready: Sequence[str]) -> None:
        if (first := next(iter(ready), None)) != self._next[0]:
            self._next = (first, time.monotonic())
        if running := self._running:
            if running.process.poll() is not None:
                self._running = None
                self._ended(running)
            elif running.watchdog.is_frozen():
                running.was_frozen = True
                running.process.kill()
        elif not ready:
            self.problem, self._wait = None, 0.0
        elif time.monotonic() >= self._retry_at:
            self._start(ready)

    def _start(self, ready: Sequence[str]) -> None:
        # After a failure the portable writer is used, in case rosbag2 itself was the cause.
        writer = "portable" if self.problem else "any"
        output = open(memory_file("case_writer"), "w+b")  # noqa: SIM115 (`_ended` closes it)
        command = [sys.executable, "-m", self._module, str(self._data_dir.path), writer, *ready]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        self._running = _Running(process, output, Watchdog(process.pid, FROZEN_AFTER))

    def _ended(self, running: _Running) -> None:
        status = running.process.returncode
        with running.output as output:
            output.seek(0)
            lines = output.read().decode(errors="replace").strip().splitlines()
        if not status:
            self.problem, self._wait = None, 0.0
            return
        cause = lines[-1] if lines else f"it ended with status {status}"
        if running.was_frozen:
            cause = f"its writer was frozen for {FROZEN_AFTER:g} s, and is started again"
        self.problem = f"cannot write a case: {cause}"
        self._wait = min(max(2 * self._wait, _FIRST_RETRY), _LAST_RETRY)
        self._retry_at = time.monotonic() + self._wait
