"""The window's clock: monotonic time, or simulated time, in epochs.

Within an epoch it never goes back. A reboot or a simulation reset starts a new epoch, and times
of two epochs are never compared.
"""

import functools
import struct
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from memory_layer.base.units import NS

_PACKED = struct.Struct("<40sqqqq")
PACKED_SIZE = _PACKED.size + 4
YEAR_2000 = 946_684_800 * NS  # an earlier time is simulated, or from a clock that wasn't set


@functools.cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().replace("-", "")[:12]


def boot_of(epoch: str) -> str:
    """An epoch is a boot's id, and after a slash that of a run of simulated time."""
    return epoch.partition("/")[0]


def is_simulated(epoch: str) -> bool:
    return "/" in epoch


def is_scanned(epoch: str) -> bool:
    """Whether it is a bag's, and not a boot's."""
    return epoch.startswith("scan")


@dataclass(frozen=True)
class Moment:
    """One instant on every clock that matters, in nanoseconds."""

    epoch: str
    time: int  # the window's clock
    ros: int  # what bags and events are stamped with
    wall: int
    steady: int  # this host's monotonic clock, which runs on while a simulation is paused

    @classmethod
    def now(cls) -> "Moment":
        steady, wall = time.monotonic_ns(), time.time_ns()
        return cls(boot_id(), steady, wall, wall, steady)

    @property
    def boot(self) -> str:
        return boot_of(self.epoch)

    @property
    def simulated(self) -> bool:
        return is_simulated(self.epoch)

    def at(self, window_time: int) -> "Moment":
        """A nearby instant of the same epoch."""
        shift = window_time - self.time
        return Moment(self.epoch, window_time, self.ros + shift, self.wall + shift, self.steady)

    def pack(self) -> bytes:
        body = _PACKED.pack(self.epoch.encode(), self.time, self.ros, self.wall, self.steady)
        return body + zlib.crc32(body).to_bytes(4, "little")

    @classmethod
    def unpack(cls, packed: bytes) -> "Moment | None":
        """None if the bytes were caught half-written."""
        body, crc = packed[:-4], int.from_bytes(packed[-4:], "little")
        if len(packed) != PACKED_SIZE or zlib.crc32(body) != crc:
            return None
        epoch, *times = _PACKED.unpack(body)
        return cls(epoch.rstrip(b"\0").decode(), *times)
