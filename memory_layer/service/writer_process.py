"""Writing cases in a process of their own: it is slow, holds the GIL, and gives its memory back."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import IO

from memory_layer.base.data_dir import DataDir

_FIRST_RETRY, _LAST_RETRY = 0.5, 10.0  # seconds


class WriterProcess:
    """Runs a `module` that writes cases, and starts it again for whatever it failed to write."""

    def __init__(self, data_dir: DataDir, module: str) -> None:
        self._module = module
        self.problem: str | None = None
        self._data_dir = data_dir
        self._running: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None
        self._retry_at = self._wait = 0.0

    @property
    def hopeless(self) -> bool:
        """Whether both writers have just failed."""
        return self._wait > _FIRST_RETRY

    def poll(self, ready: Sequence[str]) -> None:
        if self._running:
            process, output = self._running
            if process.poll() is not None:
                self._running = None
                with output:
                    output.seek(0)
                    self._ended(process.returncode, output.read().decode(errors="replace"))
        elif ready and time.monotonic() >= self._retry_at:
            # After a failure the portable writer is used, in case rosbag2 itself was the cause.
            writer = "portable" if self.problem else "any"
            output = open(os.memfd_create("case_writer"), "w+b")  # noqa: SIM115 (needs no disk)
            command = [sys.executable, "-m", self._module, str(self._data_dir.path), writer, *ready]
            process = subprocess.Popen(
                command, stdout=output, stderr=output, start_new_session=True
            )
            self._running = (process, output)

    def _ended(self, status: int, output: str) -> None:
        self.problem, self._wait = None, self._wait if status else 0.0
        if status:
            cause = next(reversed(output.strip().splitlines()), f"it ended with status {status}")
            self.problem = f"cannot write a case: {cause}"
            self._wait = min(max(2 * self._wait, _FIRST_RETRY), _LAST_RETRY)
            self._retry_at = time.monotonic() + self._wait
