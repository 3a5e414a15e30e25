"""Reading an MCAP file: by its index, or without one record by record, as far as it goes."""

import bisect
import contextlib
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import IO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from memory_layer.bags.decompression import as_file, blocks_of, check_size, decompressed
from memory_layer.bags.storage import MESSAGE_BYTES, Recorded, full_type, parse_qos
from memory_layer.ring.topic import Topic

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_CHUNK = struct.Struct("<QQQII")
_MESSAGE = struct.Struct("<HIQQ")
_READ = (Opcode.MESSAGE, Opcode.SCHEMA, Opcode.CHANNEL)
_TIME = itemgetter(1)
_CHECKED_FIRST = 32_000_000  # bytes: a larger chunk is read as a stream, and checked at its end
_MOST_TO_SORT = 128_000_000  # bytes of chunks that overlap in time; past it, their order is kept


class McapFile:
    """One MCAP file of a bag."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.declared: int | None = None
        self.topics: list[Topic] = []
        self._path = path
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Topic] = {}
        self._chunks: list[tuple[int, int]] = []  # each one's first time, and its offset
        self.by_index = False  # in order of time, and not in that of the file
        with contextlib.suppress(Exception), path.open("rb") as file:  # its end may be anything
            if summary := SeekingReader(file).get_summary():
                self._schemas = summary.schemas
                for channel in summary.channels.values():
                    self._add(channel)
                self.declared = summary.statistics.message_count if summary.statistics else None
                places = summary.chunk_indexes
                self._chunks = sorted((c.message_start_time, c.chunk_start_offset) for c in places)
                self.by_index = bool(summary.chunk_indexes and summary.channels)

    def _add(self, channel: Channel) -> None:
        if channel.id not in self._channels:
            schema = self._schemas.get(channel.schema_id)
            usable = schema is not None and schema.encoding in ("ros2msg", "ros2idl")
            self._channels[channel.id] = Topic(
                name=channel.topic,
                type=full_type(schema.name) if schema else "",
                definition=schema.data.decode(errors="replace") if schema and usable else "",
                definition_encoding=schema.encoding if schema and usable else "ros2msg",
                type_hash=channel.metadata.get("topic_type_hash", ""),
                qos=parse_qos(channel.metadata.get("offered_qos_profiles")),
                serialization=channel.message_encoding,
            )
            self.topics.append(self._channels[channel.id])

    def messages(self) -> Iterator[Recorded]:
        with self._path.open("rb") as file:
            if self.by_index:
                yield from self._in_order(file)
            else:
                file.seek(len(MAGIC))
                yield from self._records(file, in_chunk=False)

    def _in_order(self, file: IO[bytes]) -> Iterator[Recorded]:
        waiting: list[Recorded] = []
        for start, offset in self._chunks:
            waiting.sort(key=_TIME)
            due = bisect.bisect_right(waiting, start, key=_TIME)
            yield from waiting[:due]
            del waiting[:due]
            size = sum(len(message[3]) + MESSAGE_BYTES for message in waiting)
            file.seek(offset)
            kind, length = _RECORD.unpack(file.read(_RECORD.size))
            if kind != Opcode.CHUNK:
                raise ValueError("its index is damaged")
            for message in self._records(_chunk_records(file, length), in_chunk=True):
                waiting.append(message)
                if (size := size + len(message[3]) + MESSAGE_BYTES) > _MOST_TO_SORT:
                    yield from sorted(waiting, key=_TIME)
                    waiting, size = [], 0
        yield from sorted(waiting, key=_TIME)

    def _records(self, file: IO[bytes], *, in_chunk: bool) -> Iterator[Recorded]:
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if kind == Opcode.DATA_END:
                return
            if not kind:
                break
            if kind not in _READ and not in_chunk:
                end = min(file.tell() + length, self._path.stat().st_size)
                if kind == Opcode.CHUNK:
                    yield from self._records(_chunk_records(file, length), in_chunk=True)
                file.seek(end)
                continue
            check_size(length)
            start = file.read(min(length, _MESSAGE.size)) if kind == Opcode.MESSAGE else b""
            body = file.read(length - len(start))
            if len(start) + len(body) < length:
                break
            if kind == Opcode.MESSAGE:
                channel, _, time, sent = _MESSAGE.unpack(start)
                yield self._channels[channel], time, sent, body
            elif kind == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self._schemas[schema.id] = schema
            elif kind == Opcode.CHANNEL:
                self._add(Channel.read(ReadDataStream(io.BytesIO(body))))
        if head or not in_chunk:
            raise EOFError("it was cut off while it was being written")


def _chunk_records(file: IO[bytes], length: int) -> IO[bytes]:
    """Of the chunk that begins here, even if only its beginning is there."""
    if len(head := file.read(_CHUNK.size)) < _CHUNK.size:
        return io.BytesIO()
    _, _, size, crc, name_size = _CHUNK.unpack(head)
    compression = file.read(min(name_size, 100) + 8)[:-8].decode(errors="replace")
    packed = blocks_of(file, length - _CHUNK.size - name_size - 8)
    blocks = _checked(decompressed(compression, packed), size, crc)
    return as_file(blocks) if size > _CHECKED_FIRST else io.BytesIO(b"".join(blocks))


def _checked(blocks: Iterable[bytes], size: int, crc: int) -> Iterator[bytes]:
    found = total = 0
    for block in blocks:
        found, total = zlib.crc32(block, found), total + len(block)
        if total > size:
            raise ValueError("a chunk is larger than it declares")
        yield block
    if total == size and crc not in (0, found):
        raise ValueError("a chunk has a wrong checksum")
