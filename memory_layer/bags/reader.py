"""A recording as one stream of messages: a folder or a bare file, whole or not."""

import contextlib
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import yaml
import zstandard

from memory_layer.bags import mcap_file, ros1_file, sqlite_file
from memory_layer.bags.decompression import blocks_of, decompress, decompressed
from memory_layer.bags.message_types import without_includes
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.storage import Recorded, Storage, parse_qos
from memory_layer.bags.tracks import Tracks, tracks_of
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import shorten
from memory_layer.ring.topic import Topic

_ZSTD = b"\x28\xb5\x2f\xfd"
_STORAGES: dict[bytes, type[Storage]] = {
    mcap_file.MAGIC: mcap_file.McapFile,
    sqlite_file.MAGIC: sqlite_file.SqliteFile,
    ros1_file.MAGIC: ros1_file.Ros1File,
}
_PART = re.compile(r".*\.(mcap|db3|bag)(\.zstd|\.active)?")


def _in_order(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


class Bag:
    """A bag to read. `count`, `topics` and `warnings` are whole once `messages` has ended."""

    def __init__(self, path: Path, definitions: MsgFolders, scratch: Path | None = None) -> None:
        if not path.exists():
            raise MemoryLayerError(f"there is no bag at {path}")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.warnings: list[str] = []
        self.topics: dict[tuple[str, str, str], Topic] = {}
        self.count = 0
        self.declared: int | None = None
        self._definitions = definitions
        self._scratch = scratch
        self._qos: dict[str, Any] = {}
        self._files_declare: int | None = 0
        self._readable = 0
        self.files = self._parts() if self.path.is_dir() else [self.path]

    def _parts(self) -> list[Path]:
        found = sorted((p for p in self.path.iterdir() if _PART.fullmatch(p.name)), key=_in_order)
        # Compression that was interrupted leaves a part twice, and the plain one is whole.
        found = [p for p in found if p.suffix != ".zstd" or p.with_suffix("") not in found]
        if not found:
            raise MemoryLayerError(f"{self.path} is not a bag: it has no .mcap, .db3 or .bag file")
        try:
            text = (self.path / "metadata.yaml").read_bytes()
            metadata = yaml.safe_load(text)["rosbag2_bagfile_information"]
            listed = [self.path / Path(name).name for name in metadata["relative_file_paths"]]
            for entry in metadata.get("topics_with_message_count") or []:
                about = entry["topic_metadata"]
                self._qos[about["name"]] = about.get("offered_qos_profiles")
            self.declared = int(metadata["message_count"])
        except (
            OSError,
            yaml.YAMLError,
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            RecursionError,
            OverflowError,
        ) as error:
            if ".bag" not in found[0].name:
                state = "missing" if isinstance(error, FileNotFoundError) else "damaged"
                self.warnings.append(
                    f"metadata.yaml is {state}, so every file is read in name order"
                )
            return found
        if not (present := [path for path in listed if path.exists()]):
            self.warnings.append(
                "metadata.yaml lists none of the files, so they are read in name order"
            )
            return found
        self.warnings += [f"{path.name} is missing" for path in listed if path not in present]
        unlisted = (path.name for path in found if path not in listed)
        self.warnings += [f"{n} was not read: metadata.yaml doesn't list it" for n in unlisted]
        return present

    def messages(self, *, any_order: bool = False) -> Generator[Recorded, None, None]:
        for path in self.files:
            with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
                if storage := self._open(path, Path(scratch)):
                    if any_order and isinstance(storage, mcap_file.McapFile):
                        storage.by_index = False
                    yield from self._read(path, storage)
        if not self._readable:
            raise MemoryLayerError(f"{self.path}: {'; '.join(self.warnings)}")
        if self.declared is None:
            self.declared = self._files_declare
        if self.declared is not None and self.count != self.declared:
            self.warnings.append(
                f"it declares {self.declared} messages, and {self.count} were read"
            )

    def tracks(self, offset: int = 0) -> Tracks:
        """All of it in memory, by topic, with `offset` taken from each time."""
        return tracks_of(self.messages(any_order=True), offset)

    def _open(self, path: Path, scratch: Path) -> Storage | None:
        declare, self._files_declare = self._files_declare, None
        try:
            plain = self._unpack(path, scratch / "part") if _magic(path).startswith(_ZSTD) else path
            if (kind := _STORAGES.get(_magic(plain))) is None:
                raise ValueError("it is empty, or is not MCAP, sqlite3 or a ROS 1 bag")
            storage = kind(plain, scratch)
        except (OSError, ValueError, sqlite3.Error, MemoryLayerError) as error:
            self.warnings.append(f"{path.name} can't be read: {error}")
            return None
        self._readable += 1
        if declare is not None and storage.declared is not None:
            self._files_declare = declare + storage.declared
            if self.declared is None and len(self.files) == 1:
                self.declared = storage.declared
        for topic in storage.topics:
            self._known(topic)
        return storage

    def _unpack(self, path: Path, plain: Path) -> Path:
        with (
            path.open("rb") as packed,
            plain.open("wb") as file,
            contextlib.suppress(zstandard.ZstdError),
        ):
            room = shutil.disk_usage(plain.parent).free // 2
            for block in decompressed("zstd", blocks_of(packed, path.stat().st_size)):
                file.write(block)  # its reader notices what is lost
                if file.tell() > room:
                    raise ValueError(
                        "after decompression it would use more than half of the free space in "
                        f"{plain.parent}"
                    )
        return plain

    def _read(self, path: Path, storage: Storage) -> Iterator[Recorded]:
        source, known = storage.messages(), dict[int, Topic]()
        while True:
            try:
                topic, time, sent, content = next(source)
                if content[:4] == _ZSTD:  # a bag compressed message by message
                    content = decompress("zstd", content)
                if not 0 <= time < 2**62:
                    raise ValueError(f"a message has the time {time}")
            except StopIteration:
                return
            except Exception as error:  # damaged bytes make libraries raise anything
                cause = shorten(str(error) or type(error).__name__, 200)
                self.warnings.append(f"{path.name} could be read only in part: {cause}")
                return
            if id(topic) not in known:
                known[id(topic)] = self._known(topic)
            self.count += 1
            yield known[id(topic)], time, sent if sent < 2**62 else 0, content

    def _known(self, topic: Topic) -> Topic:
        """The one object for a topic, whichever file or channel it comes from."""
        if not topic.name.startswith("/"):  # as in some ROS 1 bags, and other programs' MCAP
            self._qos.setdefault(f"/{topic.name}", self._qos.get(topic.name))
            topic.name = f"/{topic.name}"
        first = self.topics.setdefault((topic.name, topic.type, topic.serialization), topic)
        if first is topic:
            topic.qos = topic.qos or parse_qos(self._qos.get(topic.name))
            topic.definition = topic.definition or self._definitions.definition(topic.type)
            if topic.definition_encoding == "ros2idl":
                topic.definition = without_includes(topic.definition)
            topic.lost_is = "unknown"
        return first


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)
