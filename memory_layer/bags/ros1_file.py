"""Reading a ROS 1 bag, with its messages converted to ROS 2's form."""

import contextlib
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from rosbags.rosbag1 import Reader, ReaderError
from rosbags.typesys import Stores, get_typestore

from memory_layer.bags.decompression import MAX_RECORD, check_size, decompress
from memory_layer.bags.message_types import parse_types
from memory_layer.bags.storage import Recorded, full_type
from memory_layer.base.units import NS
from memory_layer.ring.topic import Qos, Topic

MAGIC = b"#ROSBAG "
_MESSAGE, _CHUNK, _CONNECTION = b"\2", b"\5", b"\7"
_HEADER = "std_msgs/msg/Header"
_COMPRESSIONS = {b"BZh": "bz2", b"\x04\x22\x4d": "lz4"}  # by their first bytes


class Ros1File:
    """One ROS 1 bag file."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.declared: int | None = None
        self.topics: list[Topic] = []
        self._path = path
        self._connections: dict[int, tuple[Topic, Any]] = {}
        with contextlib.suppress(ReaderError, struct.error), Reader(path) as reader:
            for found in reader.connections:
                latched = bool(getattr(found.ext, "latching", 0))
                text = getattr(found.msgdef, "data", found.msgdef)
                self._add(found.id, found.topic, found.msgtype, str(text), latched=latched)
            self.declared = reader.message_count

    def _add(
        self, number: int, name: str, type_name: str, definition: str, *, latched: bool
    ) -> None:
        if number in self._connections:
            return
        types = parse_types(type_name, definition)
        if _HEADER in types:  # ROS 2's has no `seq`
            types[_HEADER] = ([], [field for field in types[_HEADER][1] if field[0] != "seq"])
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        text = store.generate_msgdef(type_name, ros_version=2)[0]
        name = "/" + name.lstrip("/")
        topic = Topic(
            name=name, type=type_name, definition=text, qos=[Qos(durability=1 if latched else 2)]
        )
        self._connections[number] = (topic, store)
        self.topics.append(topic)

    def _converted(self, number: int, time: int, content: bytes) -> Recorded:
        topic, store = self._connections[number]
        return topic, time, 0, bytes(store.ros1_to_cdr(content, topic.type))

    def messages(self) -> Iterator[Recorded]:
        if self.declared is not None:
            with Reader(self._path) as reader:
                for place, chunk in reader.chunks.items():  # its own has no limit
                    reader.chunks[place] = chunk._replace(decompressor=_unpacked)
                for connection, time, content in reader.messages():
                    yield self._converted(connection.id, time, content)
            return
        with self._path.open("rb") as file:  # `rosbags` reads only a bag that has its index
            file.readline()
            yield from self._records(file)
        raise EOFError("it was cut off while it was being written")

    def _records(self, file: IO[bytes]) -> Iterator[Recorded]:
        while (header := _sized(file)) and len(size := file.read(4)) == 4:
            fields, length = _fields(header), int.from_bytes(size, "little")
            unfinished = fields[b"op"] == _CHUNK and not length  # its size is filled in at its end
            check_size(length)
            body = file.read(MAX_RECORD if unfinished else length)
            if fields[b"op"] == _CHUNK:
                yield from self._records(io.BytesIO(_unpacked(body)))
            elif len(body) == length and fields[b"op"] == _MESSAGE:
                seconds, rest = struct.unpack("<II", fields[b"time"])
                yield self._converted(
                    int.from_bytes(fields[b"conn"], "little"), seconds * NS + rest, body
                )
            elif len(body) == length and fields[b"op"] == _CONNECTION:
                about = {
                    key: value.decode(errors="replace") for key, value in _fields(body).items()
                }
                number, name = int.from_bytes(fields[b"conn"], "little"), fields[b"topic"].decode()
                kind, definition = full_type(about[b"type"]), about[b"message_definition"]
                self._add(number, name, kind, definition, latched=about.get(b"latching") == "1")


def _unpacked(chunk: bytes) -> bytes:
    compression = _COMPRESSIONS.get(chunk[:3])
    return decompress(compression, chunk) if compression else chunk


def _sized(file: IO[bytes]) -> bytes:
    length = int.from_bytes(file.read(4), "little")
    content = file.read(min(length, 2**28))
    return content if len(content) == length else b""


def _fields(header: bytes) -> dict[bytes, bytes]:
    file = io.BytesIO(header)
    pairs = (field.partition(b"=") for field in iter(lambda: _sized(file), b""))
    return {key: value for key, _, value in pairs}
