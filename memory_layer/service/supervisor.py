"""Running the nodes without `ros2 launch`, and restarting one that dies."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass

from memory_layer.base.data_dir import CANNOT_START, PARENT_VARIABLE, PROCESSES
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.stop_signals import on_stop
from memory_layer.config.robot_setup import Setup

_STEADY = 10.0  # seconds that a process must have run for its death to count as its first
_LONGEST_WAIT = 2.0
_STOPPING = 70.0


def node_command(
    process: str, overrides: Mapping[str, str], namespace: str, *, use_sim_time: bool
) -> list[str]:
    command = [sys.executable, "-m", "memory_layer.ros.main", process, "--ros-args"]
    command += ["-r", f"__ns:={namespace}", "-p", f"use_sim_time:={str(use_sim_time).lower()}"]
    for name, value in overrides.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"] if value else []
    return command


@dataclass
class _Child:
    name: str
    command: list[str]
    environment: Mapping[str, str]
    process: "subprocess.Popen[bytes] | None" = None
    started: float = 0.0
    starts: int = 0
    wait: float = 0.0
    due: float = 0.0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process is None and now >= self.due:
            self.started, self.starts = now, self.starts + 1
            try:
                self.process = subprocess.Popen(
                    self.command, env=self.environment, stdin=subprocess.DEVNULL
                )
            except OSError as error:  # such as too little memory, which may pass
                self._restart_later(now, f"could not be started: {error}")
        elif self.process and (status := self.process.poll()) is not None:
            if status == CANNOT_START and self.starts == 1:
                raise MemoryLayerError(f"{self.name} could not start")
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            self._restart_later(now, how)

    def _restart_later(self, now: float, why: str) -> None:
        self.wait = 0 if now - self.started > _STEADY else min(self.wait + 0.25, _LONGEST_WAIT)
        self.process, self.due = None, now + self.wait
        with contextlib.suppress(OSError):  # the output may be a file on a full disk
            print(f"{self.name} {why}; restarting it", file=sys.stderr)


def supervise(setup: Setup, overrides: Mapping[str, str]) -> None:
    """Returns after a signal to stop, once the captures in progress have been written."""
    stop: list[int] = []
    on_stop(lambda received, _: stop.append(received))

    environment = {**os.environ, **setup.snapshot().share(), PARENT_VARIABLE: str(os.getpid())}
    children = []
    for name in PROCESSES:
        command = node_command(name, overrides, setup.namespace, use_sim_time=setup.use_sim_time)
        children.append(_Child(name, command, environment))
    try:
        while not stop:
            for child in children:
                child.keep_running()
            time.sleep(0.1)
    finally:
        running = [child.process for child in children if child.process]
        for process in running:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _STOPPING
        for process in running:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
