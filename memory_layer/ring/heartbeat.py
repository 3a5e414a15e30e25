"""A generation's file `clock`: the moment up to which it is complete, and then its revision.

The revision changes whenever the writer makes a file. While it stays the same, a reader that has
this file mapped needs no system call, and after a sleep those are a third of what a look costs.
A reader may ignore the revision, and a writer may leave it out.
"""

import mmap
import os
import struct
import time
import zlib

from memory_layer.base.clock import PACKED_SIZE, Moment, boot_id
from memory_layer.base.memory_map import map_file

_REVISION = struct.Struct("<II")  # itself, and a checksum of it with the moment
SIZE = PACKED_SIZE + _REVISION.size
_RECENT = 100_000_000  # ns. After that, the file may have been deleted, or its writer replaced.


def pack(moment: Moment, revision: int) -> bytes:
    packed, revision = moment.pack(), revision % 2**32
    return packed + _REVISION.pack(revision, zlib.crc32(packed[:-4], revision))


class HeartbeatReader:
    """Reads one generation's `clock`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._mapped: mmap.mmap | None = None
        self._packed = b""
        self._unpacked: tuple[Moment, int] | None = None

    def recent(self) -> tuple[Moment, int] | None:
        """The moment and the revision, if they were written just now."""
        if self._mapped is None:
            return None
        if (packed := self._mapped[:]) != self._packed:
            self._packed, self._unpacked = packed, _unpack(packed)
        return self._unpacked if self._unpacked and _is_recent(self._unpacked[0]) else None

    def read(self) -> Moment | None:
        if recent := self.recent():
            return recent[0]
        for _ in range(5):  # it may be caught half-written
            try:
                descriptor = os.open(self._path, os.O_RDONLY)
            except FileNotFoundError:
                return None
            try:
                packed = os.read(descriptor, SIZE)
                if moment := Moment.unpack(packed[:PACKED_SIZE]):
                    is_live = len(packed) == SIZE and _is_recent(moment)
                    self._mapped = map_file(descriptor, SIZE) if is_live else None
                    return moment
            finally:
                os.close(descriptor)
        return None


def _unpack(packed: bytes) -> tuple[Moment, int] | None:
    moment = Moment.unpack(packed[:PACKED_SIZE])
    revision, checksum = _REVISION.unpack_from(packed, PACKED_SIZE)
    is_whole = moment is not None and checksum == zlib.crc32(packed[: PACKED_SIZE - 4], revision)
    return (moment, revision) if moment and is_whole else None


def _is_recent(moment: Moment) -> bool:
    return 0 <= time.monotonic_ns() - moment.steady < _RECENT and moment.boot == boot_id()
