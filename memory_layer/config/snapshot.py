"""What a launch began with, so that respawned nodes do not read edited files."""

import os
from pathlib import Path

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.memory_map import memory_file
from memory_layer.base.payload import Payload

VARIABLE = "MEMORY_LAYER_SNAPSHOT"


class Snapshot(Payload):
    """The configuration's files as they were read, and the defaults that were found."""

    texts: dict[str, str] = {}  # by path
    robot_id: str | None = None
    version: str | None = None

    def share(self) -> dict[str, str]:
        """The environment for this process's nodes. It needs no disk, and can't be deleted."""
        descriptor = memory_file("memory_layer_snapshot")
        with open(descriptor, "w", encoding="utf-8", closefd=False) as file:
            file.write(self.model_dump_json())
        return {VARIABLE: f"/proc/{os.getpid()}/fd/{descriptor}"}

    @classmethod
    def of_this_run(cls) -> "Snapshot | None":
        """None for a process that the launch file has not started."""
        if not (path := os.environ.get(VARIABLE)):
            return None
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except OSError as error:
            raise MemoryLayerError(
                f"cannot get the configuration from the process that started this node: {error}"
            ) from None
