"""Decompressing a block at a time. A small file may unpack to more than any memory holds."""

import bz2
import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

import lz4.frame
import zstandard

from memory_layer.base.units import format_size

MAX_RECORD = 256_000_000  # bytes of one message, or of one chunk of a ROS 1 bag
_BLOCK = 1 << 20
_DECOMPRESSORS: dict[str, Any] = {"bz2": bz2.BZ2Decompressor, "lz4": lz4.frame.LZ4FrameDecompressor}


def check_size(size: int) -> None:
    if size > MAX_RECORD:
        raise ValueError(f"a record in it is larger than the limit of {format_size(MAX_RECORD)}")


def blocks_of(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes, or as many as there are."""
    while size > 0 and (block := file.read(min(size, _BLOCK))):
        size -= len(block)
        yield block


class _BlockFile(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def as_file(blocks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_BlockFile(blocks))


def decompressed(compression: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """As far as they go. An unknown `compression` counts as none."""
    if compression == "zstd":
        yield from zstandard.ZstdDecompressor().read_to_iter(as_file(blocks), write_size=_BLOCK)
    elif compression in _DECOMPRESSORS:
        decompressor = _DECOMPRESSORS[compression]()
        for block in blocks:
            yield decompressor.decompress(block, _BLOCK)
            while not (decompressor.eof or decompressor.needs_input):
                yield decompressor.decompress(b"", _BLOCK)
            if decompressor.eof:
                return
    else:
        yield from blocks


def decompress(compression: str, packed: bytes) -> bytes:
    """One record, whole. Raises ValueError past MAX_RECORD."""
    whole = io.BytesIO()
    for block in decompressed(compression, [packed]):
        whole.write(block)
        check_size(whole.tell())
    return whole.getvalue()
