"""One memory-mapped piece of a topic's ring: a header, a table of entries, then the messages.

A segment is only ever appended to, and is dropped by unlinking it. A reader that has it mapped
keeps it whole, so however far the writer laps a reader, no record changes under it.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.base import files
from memory_layer.base.memory_map import map_file, memory_fence

FORMAT = 1
NEVER = -(2**62)
BULKY = 8000  # bytes a message, from which a topic counts as one of images, scans or clouds
ENTRY = np.dtype(
    [
        ("time", "<i8"),  # ns on the window's clock
        ("sent", "<i8"),  # ns on the publisher's wall clock; 0 if unknown
        ("offset", "<u4"),
        ("size", "<u4"),
        ("crc", "<u4"),  # of the message; in a segment, sealed with the rest of the entry
        ("lost", "<u4"),  # messages missing just before this one
    ]
)
_PACK_ENTRY = struct.Struct("<qqIIII").pack
_OFFSET, _CRC = 4, 6  # among an entry's eight words
_MAGIC = b"MLRG"
_HEADER = struct.Struct("<4sIIIq36sI")  # magic, format, count, capacity, previous time, epoch, crc
_SEAL = 0x5EA1ED01  # so that an entry of zeros is not a good one
_COUNT = slice(8, 12)

Times = NDArray[np.int64]
TimedMessage = tuple[int, int, bytes]
"""Its time on the window's clock and its send time, in ns, and its bytes."""


@dataclass(slots=True)
class Batch:
    """Consecutive messages of one topic, as a view that copies nothing."""

    entries: NDArray[Any]
    buffer: bytes | mmap.mmap

    @classmethod
    def of(
        cls,
        messages: Sequence[bytes],
        times: Sequence[int] | Times,
        sent: Sequence[int] | Times | int = 0,
        lost: Sequence[int] | int = 0,
    ) -> "Batch":
        sizes = list(map(len, messages))
        offsets, sums = accumulate(sizes, initial=0), map(zlib.crc32, messages)
        rows = map(_PACK_ENTRY, _each(times), _each(sent), offsets, sizes, sums, _each(lost))
        return cls(np.frombuffer(bytearray().join(rows), ENTRY), b"".join(messages))

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(self.entries[part], self.buffer)

    @property
    def times(self) -> Times:
        return self.entries["time"]

    @property
    def extent(self) -> tuple[int, int]:
        """Where the messages start and end in the buffer."""
        _, _, start, _, _, _ = self.entries.item(0)
        _, _, last, size, _, _ = self.entries.item(-1)
        return start, last + size

    def between(self, start: int, end: int) -> "Batch":
        times = self.times
        return self[times.searchsorted(start, "left") : times.searchsorted(end, "right")]

    def messages(self) -> list[bytes]:
        places = zip(self.entries["offset"].tolist(), self.entries["size"].tolist(), strict=True)
        return [self.buffer[offset : offset + size] for offset, size in places]

    def timed(self) -> Iterator[TimedMessage]:
        return zip(self.times.tolist(), self.entries["sent"].tolist(), self.messages(), strict=True)

    def select(self, indices: Sequence[int]) -> "Batch":
        """A copy with only some of the messages."""
        chosen = Batch(self.entries[list(indices)], self.buffer)
        return Batch.of(
            chosen.messages(), chosen.times, chosen.entries["sent"], chosen.entries["lost"].tolist()
        )

    def intact(self) -> "Batch":
        """For a segment's records: without those that a power cut left half-written."""
        sums = np.fromiter(map(zlib.crc32, self.messages()), np.uint32, len(self))
        good = sums == _sealed(self.entries)
        return self if good.all() else Batch(self.entries[good], self.buffer)

    def detached(self) -> "Batch":
        """For a segment's records: a copy with a buffer of its own. `intact` still works on it."""
        offsets = self.entries["offset"].astype(np.int64)
        ends = offsets + self.entries["size"]
        if len(self) and (offsets[1:] == ends[:-1]).all() and ends[-1] <= len(self.buffer):
            copy = Batch(self.entries.copy(), self.buffer[offsets[0] : ends[-1]])
            copy.entries["offset"] = offsets - offsets[0]
            copy.entries["crc"] ^= self.entries["offset"] ^ copy.entries["offset"]
            return copy
        intact = self.intact()
        copy = intact.select(range(len(intact)))
        copy.entries["crc"] = _sealed(copy.entries)
        return copy


def _each(values: Sequence[int] | Times | int) -> Iterable[int]:
    if isinstance(values, np.ndarray):
        return list(values.tolist())
    return repeat(values) if isinstance(values, int) else values


def _sealed(entries: NDArray[Any]) -> Any:
    """Folds a checksum into its entry's other fields, or takes it out of them again."""
    return np.bitwise_xor.reduce(entries.view("<u4").reshape(-1, 8), axis=1, initial=_SEAL)


def _header_sum(header: bytes) -> int:
    return zlib.crc32(header[: _COUNT.start] + header[_COUNT.stop : -4])


def size_for(count: int, data: int) -> int:
    """The bytes, in whole pages, of a segment for `count` messages of `data` bytes in all."""
    return -(-(_HEADER.size + count * ENTRY.itemsize + data) // mmap.PAGESIZE) * mmap.PAGESIZE


class SegmentWriter:
    """Appends messages to one segment."""

    def __init__(self, path: Path, size: int, capacity: int, epoch: str, previous: int) -> None:
        """`previous` is the time of the topic's message before this segment, or NEVER."""
        draft = path.with_name(f".{path.name}")
        self._file = draft.open("w+b", buffering=0)
        try:
            # Space that isn't reserved now would be a SIGBUS when shared memory fills up.
            os.posix_fallocate(self._file.fileno(), 0, size)
            self._map = map_file(self._file.fileno(), size, writable=True)
            fields = (_MAGIC, FORMAT, 0, capacity, previous, epoch.encode())
            _HEADER.pack_into(self._map, 0, *fields, _header_sum(_HEADER.pack(*fields, 0)))
            memory_fence()
            draft.replace(path)
        except OSError:
            self._file.close()
            draft.unlink(missing_ok=True)
            raise
        self._count = memoryview(self._map)[_COUNT].cast("I")
        self._words = np.frombuffer(self._map, "<u4", 8 * capacity, _HEADER.size).reshape(-1, 8)
        self._end = _HEADER.size + capacity * ENTRY.itemsize

    def append(self, batch: Batch) -> int:
        """Store as many of the messages as fit, and return how many that was."""
        count = self._count[0]
        start, end = batch.extent
        room = len(self._map) - self._end
        if len(batch) > len(self._words) - count or end - start > room:
            ends = batch.entries["size"].cumsum()
            batch = batch[: min(len(self._words) - count, int(ends.searchsorted(room, "right")))]
            if not len(batch):
                return 0
            end = batch.extent[1]
        # Written through the mapping, every new page would cost a fault.
        os.pwrite(self._file.fileno(), memoryview(batch.buffer)[start:end], self._end)
        added = self._words[count : count + len(batch)]
        added.data.cast("B")[:] = batch.entries.tobytes()
        added[:, _OFFSET] += (self._end - start) % 2**32
        added[:, _CRC] = np.bitwise_xor.reduce(added, axis=1, initial=_SEAL)
        self._end += end - start
        memory_fence()  # whoever sees the new count also sees the messages
        self._count[0] = count + len(batch)
        return len(batch)

    def restore(self, path: Path) -> bool:
        """Write its file again, if that has been deleted. Then it must be closed."""
        if os.fstat(self._file.fileno()).st_nlink:
            return False
        files.replace(path, self._map[:], durable=False)
        return True

    def flush(self) -> None:
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        del self._words
        self._count.release()
        self._map.close()
        self._file.close()


class Segment:
    """A reader's view. The mapping lasts as long as any batch taken from it."""

    def __init__(self, path: Path, view: mmap.mmap) -> None:
        self.path = path
        self.first = int(path.stem) if path.stem.isdigit() else 0  # its first message's number
        self._map = view
        _, _, _, capacity, self.previous, epoch, _ = _HEADER.unpack_from(view)
        self.epoch: str = epoch.rstrip(b"\0").decode(errors="replace")
        capacity = min(capacity, (len(view) - _HEADER.size) // ENTRY.itemsize)
        self._count = memoryview(view)[_COUNT].cast("I")
        self._entries = np.frombuffer(view, ENTRY, capacity, _HEADER.size)

    @classmethod
    def open(cls, path: Path) -> "Segment | None":
        """None if the segment has been dropped, or a power cut took its header."""
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            header = os.pread(descriptor, _HEADER.size, 0)
            if len(header) == _HEADER.size and _header_sum(header) == _HEADER.unpack(header)[-1]:
                files.check_format(_HEADER.unpack(header)[1], FORMAT, path)
                return cls(path, map_file(descriptor, os.fstat(descriptor).st_size))
        finally:
            os.close(descriptor)
        return None

    def read(self, skip: int = 0) -> Batch:
        count = self._count[0]
        memory_fence()  # see SegmentWriter.append
        return Batch(self._entries[skip:count], self._map)
