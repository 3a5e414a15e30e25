"""Reading an MCAP file: by its index, or without one record by record, as far as it goes."""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from memory_layer.bags.storage import Recorded, full_type, parse_qos
from memory_layer.ring.topic import Topic

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_CHUNK = struct.Struct("<QQQII")
_MESSAGE = struct.Struct("<HIQQ")
_LARGEST_RECORD = 2**30


class McapFile:
    """One MCAP file of a bag."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.declared: int | None = None
        self.topics: list[Topic] = []
        self._path = path
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Topic] = {}
        self.by_index = False  # in time order; the order of the file is three times as fast
        with contextlib.suppress(Exception), path.open("rb") as file:  # its end may be anything
            if summary := SeekingReader(file).get_summary():
                self._schemas = summary.schemas
                for channel in summary.channels.values():
                    self._add(channel)
                self.declared = summary.statistics.message_count if summary.statistics else None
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
                for _, channel, found in SeekingReader(file, validate_crcs=True).iter_messages():
                    yield self._channels[channel.id], found.log_time, found.publish_time, found.data
            else:
                file.seek(len(MAGIC))
                yield from self._records(file, in_chunk=False)

    def _records(self, file: IO[bytes], *, in_chunk: bool) -> Iterator[Recorded]:
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if kind == Opcode.DATA_END:
                return
            if not kind or length > _LARGEST_RECORD:
                break
            body = file.read(length)
            if kind == Opcode.CHUNK and not in_chunk:
                yield from self._records(_unpacked(body), in_chunk=True)
            if len(body) < length:
                break
            if kind == Opcode.MESSAGE:
                channel, _, time, sent = _MESSAGE.unpack_from(body)
                yield self._channels[channel], time, sent, body[_MESSAGE.size :]
            elif kind == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self._schemas[schema.id] = schema
            elif kind == Opcode.CHANNEL:
                self._add(Channel.read(ReadDataStream(io.BytesIO(body))))
        if head or not in_chunk:
            raise EOFError("it was cut off while it was being written")


def _unpacked(chunk: bytes) -> IO[bytes]:
    """A chunk's records, even if only its beginning is there."""
    if len(chunk) < _CHUNK.size:
        return io.BytesIO()
    end = _CHUNK.size + _CHUNK.unpack_from(chunk)[-1]
    compression, packed = chunk[_CHUNK.size : end], chunk[end + 8 :]
    unpacker: Any = None
    if compression == b"zstd":
        unpacker = zstandard.ZstdDecompressor().decompressobj()
    elif compression == b"lz4":
        unpacker = lz4.frame.LZ4FrameDecompressor()
    records = unpacker.decompress(packed) if unpacker else packed
    (_, _, size, crc, _) = _CHUNK.unpack_from(chunk)
    if len(records) == size and crc not in (0, zlib.crc32(records)):
        raise ValueError("a chunk fails its checksum")
    return io.BytesIO(records)
