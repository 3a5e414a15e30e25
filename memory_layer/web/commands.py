"""Sending an operator's command to the nodes of the data directory that the console shows."""

import contextlib
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.isolation import network_settings, use_network_settings
from memory_layer.base.payload import Name, Payload, Text
from memory_layer.ros.client.connect import connect
from memory_layer.timeline.log import LogReader

if TYPE_CHECKING:
    from memory_layer.ros.client.client import Client

_TIMEOUT = 8.0  # seconds
_VALID_FOR = 10.0  # seconds, for a command that can move the robot


class OperatorCommand(Payload):
    """What the console's form sends."""

    op: Literal["dump", "takeover", "release", "resume", "abort"]
    operator: Name | None = None
    reason: Text | None = None
    task_id: Name | None = None
    phase: Name | None = None
    takeover_id: Name | None = None
    seen_at: float | None = None  # this computer's wall time, at the state that the page showed


class CommandSender:
    """It joins the ROS domain and the namespace of those nodes, whatever its own shell has."""

    def __init__(self, data_dir: DataDir) -> None:
        self._data_dir = data_dir
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._joined: tuple[dict[str, str] | None, str] | None = None  # settings and namespace
        self._prepared_for: int | None = None

    def prepare(self) -> None:
        """Connect in the background, so that a takeover need not wait for discovery."""

        def try_to_connect() -> None:
            with contextlib.suppress(MemoryLayerError, OSError):  # a command will say why
                self._connected("task_context")

        if (pid := self._data_dir.holder("task_context")) not in (None, self._prepared_for):
            self._prepared_for = pid
            threading.Thread(target=try_to_connect, daemon=True).start()

    def _connected(self, process: str) -> "Client":
        if (pid := self._data_dir.holder(process)) is None:
            raise MemoryLayerError(f"{process} is not running in {self._data_dir.path}")
        with LogReader(self._data_dir.log) as log:
            if (running := log.running()) is None:
                raise MemoryLayerError("the nodes are still starting")
        settings = None  # of a node in another container, they can't be read
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_bytes().strip() == process.encode():
                settings = network_settings(pid)
        with self._lock:
            if self._client is None or self._joined != (settings, running.namespace):
                self.close()
                if settings is not None:
                    use_network_settings(settings)
                self._client = connect(running.namespace, _TIMEOUT)
                self._joined = settings, running.namespace
            return self._client

    def send(self, command: OperatorCommand) -> str:
        """Gives the id of the case or the task that it was about, if there is one."""
        if command.op == "dump":  # it works with the log down; who and why are logged later
            client = self._connected("failure_trigger")
            return client.dump(operator=command.operator, reason=command.reason)
        arguments = command.model_dump(exclude={"op", "seen_at"}, exclude_none=True)
        if command.op in ("release", "resume"):
            arguments["not_after"] = (command.seen_at or time.time()) + _VALID_FOR
        client = self._connected("task_context")
        with LogReader(self._data_dir.log) as log:
            own = log.identity()
        if client.command("events", limit=1)["log"] != own:
            raise MemoryLayerError(
                "nothing was sent: another robot's nodes answer in this ROS domain and namespace"
            )
        task = client.command(command.op, **arguments)["task"]
        return str(task["task_id"]) if task else ""

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()
