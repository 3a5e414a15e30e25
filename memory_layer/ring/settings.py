"""The configuration of the window: its length, its ring and its topics."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import Field

from memory_layer.base.data_dir import SHARED_MEMORY
from memory_layer.base.ros_names import TopicName, resolve
from memory_layer.base.settings import LocalPath, Settings
from memory_layer.base.units import Duration, Size
from memory_layer.ring.topic import Role


class WindowSettings(Settings):
    """The `window` section: how much time a case holds."""

    before: Duration = Field(20.0, le=3600)
    after: Duration = Field(5.0, le=3600)
    max_length: Duration = Field(120.0, gt=0)
    max_takeover: Duration = Field(600.0, gt=0)


class RingSettings(Settings):
    """The `ring` section: the ring's size and place."""

    size: Size = Field(128_000_000, ge=1_000_000)
    path: LocalPath = SHARED_MEMORY

    def on_disk(self) -> bool:
        """Whether the ring would outlast a reboot, and so is worth flushing."""
        mounts = (line.split()[1:3] for line in Path("/proc/mounts").read_text().splitlines())
        above = [mount for mount in mounts if self.path.resolve().is_relative_to(mount[0])]
        kind = max(reversed(above), key=lambda mount: len(mount[0]), default=("", ""))[1]
        return kind not in ("tmpfs", "ramfs")


class TopicRule(Settings):
    """An entry under `topics`: a topic or a pattern, and how to record it."""

    name: TopicName
    role: Role | None = None
    max_rate: float | None = Field(None, gt=0)
    record: bool = True

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def is_pattern(self) -> bool:
        return "*" in self.name or "?" in self.name

    def matches(self, topic: str, namespace: str) -> bool:
        return fnmatchcase(topic, resolve(self.name, namespace))
