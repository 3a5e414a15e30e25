"""Reading rosbag2's sqlite3 storage, without writing anything beside it."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from memory_layer.bags.storage import Recorded, full_type, parse_qos
from memory_layer.ring.topic import Topic

MAGIC = b"SQLite f"


class SqliteFile:
    """One `.db3` file of a bag."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        journal = Path(f"{path}-wal")
        if journal.exists() and journal.stat().st_size:  # the newest messages are in there
            shutil.copyfile(journal, scratch / "copy.db3-wal")
            self._uri = Path(shutil.copyfile(path, scratch / "copy.db3")).as_uri()
        self.declared: int | None = None
        with contextlib.closing(self._connect()) as db:
            db.row_factory = sqlite3.Row
            self._by_id = {
                row["id"]: _topic(db, dict(row)) for row in db.execute("SELECT * FROM topics")
            }
            with contextlib.suppress(sqlite3.DatabaseError):
                self.declared = db.execute("SELECT count(*) FROM messages").fetchone()[0]
        self.topics = list(self._by_id.values())

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._uri, uri=True)
        db.execute("PRAGMA writable_schema = ON")  # without it, a truncated file won't open at all
        return db

    def messages(self) -> Iterator[Recorded]:
        order = "id" if self.declared is None else "timestamp, id"  # a damaged index can't be used
        query = f"SELECT topic_id, timestamp, data FROM messages ORDER BY {order}"
        with contextlib.closing(self._connect()) as db:
            for topic_id, time, content in db.execute(query):
                yield self._by_id[topic_id], int(time), 0, bytes(content)
        if self.declared is None:
            raise EOFError("its index is damaged")


def _topic(db: sqlite3.Connection, row: dict[str, str]) -> Topic:
    topic = Topic(
        name=row["name"],
        type=full_type(row["type"]),
        type_hash=row.get("type_description_hash") or "",
        qos=parse_qos(row.get("offered_qos_profiles")),
        serialization=row.get("serialization_format") or "cdr",
    )
    query = (
        "SELECT encoding, encoded_message_definition FROM message_definitions WHERE topic_type = ?"
    )
    with contextlib.suppress(sqlite3.DatabaseError):  # bags before Iron have none
        for encoding, definition in db.execute(query, (row["type"],)):
            if encoding in ("ros2msg", "ros2idl"):
                topic.definition_encoding, topic.definition = encoding, definition
    return topic
