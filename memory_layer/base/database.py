"""Opening the SQLite files: one writer, any number of readers, and a version on each."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.files import check_format

_C = TypeVar("_C", bound="Closeable")


def is_damage(error: BaseException) -> bool:
    """SQLite's subclasses are for full disks, locks and constraints; corruption is the base."""
    return type(error) is sqlite3.DatabaseError


def set_aside(path: Path) -> Path:
    """Rename a damaged database and its journal, so that a new one can start and none is lost."""
    aside = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def open_for_writing(path: Path, schema: str, version: int) -> sqlite3.Connection:
    # SQLite would delete the journal of a file that isn't a database, and that may hold the data.
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        if not b"SQLite format 3".startswith(file.read(15)):
            raise sqlite3.DatabaseError("file is not a database")
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        found = db.execute("PRAGMA user_version").fetchone()[0]
        check_format(found, version, path)
        if not found:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 16000000")
        if not found:
            db.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def open_for_reading(
    path: Path, schema: str, version: int, patience: float = 5
) -> sqlite3.Connection:
    """A database that doesn't exist yet reads as an empty one."""
    if path.exists():
        try:
            db = _read_only(path, patience)
            if found := db.execute("PRAGMA user_version").fetchone()[0]:
                check_format(found, version, path)
                return db
            db.close()
        except sqlite3.Error as error:
            raise MemoryLayerError(f"cannot read {path}: {error}") from error
    return empty(schema)


def empty(schema: str) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    db.executescript(schema)
    return db


def _read_only(path: Path, patience: float) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode=ro"
    db = sqlite3.connect(
        uri, timeout=patience, uri=True, isolation_level=None, check_same_thread=False
    )
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.OperationalError:
        db.close()
        if Path(f"{path}-wal").exists():
            raise
        # On a read-only disk SQLite can't make its journal's index. With no journal it needs none.
        db = sqlite3.connect(f"{uri}&immutable=1", uri=True, check_same_thread=False)
    return db


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


class Closeable:
    """A base for classes with a connection, so that a `with` closes it."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: _C) -> _C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
