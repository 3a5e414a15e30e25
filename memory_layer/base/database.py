"""Opening the SQLite files: one writer, any number of readers, and a version on each."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ownership import require_access

_C = TypeVar("_C", bound="Closeable")
# SQLite opens a file first, and its journal later. A thread that paired an old file with a new
# journal would reset that journal's index under this process's writer.
_REPLACING = threading.Lock()


def is_damage(error: BaseException) -> bool:
    """SQLite's subclasses are for full disks, locks and constraints; corruption is the base."""
    return type(error) is sqlite3.DatabaseError


def set_aside(path: Path, why: str = "damaged") -> Path:
    """Rename a damaged database and its journal, so that a new one can start and none is lost."""
    aside = path.with_name(f"{path.name}.{why}-{time.time_ns()}")
    with _REPLACING:
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def inodes(path: Path) -> tuple[int | None, ...]:
    """Of a database and its journal's two files. They change if one is deleted or replaced."""
    found: list[int | None] = []
    for suffix in ("", "-wal", "-shm"):
        try:
            found.append(os.stat(f"{path}{suffix}").st_ino)
        except (FileNotFoundError, NotADirectoryError):
            found.append(None)
    return tuple(found)


def restore(db: sqlite3.Connection, path: Path) -> None:
    """Write an open database, one of whose files has been deleted, to its path again."""
    files.make_folder(path.parent)
    with _REPLACING, files.drafting(path) as draft:
        draft.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    files.sync(path.parent)


def _check_header(path: Path) -> None:
    """SQLite would delete the journal of a file that isn't a database, and that may hold the data.

    Only SQLite may open the file. If anything else closes it, the process loses its locks on it.
    """
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        if "not a database" in str(error):  # with no lock, other errors may be of a write under way
            raise


def open_for_writing(path: Path, schema: str, version: int) -> sqlite3.Connection:
    _check_header(path)
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        found = db.execute("PRAGMA user_version").fetchone()[0]
        files.check_format(found, version, path)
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


def open_shared(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """For a database that several processes write in turn. Two may both be creating it."""
    for _ in range(50):
        try:
            db = open_for_writing(path, schema, version)
        except sqlite3.Error as error:
            problem = error
            if "locked" not in str(error) and "exists" not in str(error):
                break
            time.sleep(0.05)
        else:
            db.execute("PRAGMA busy_timeout = 60000")
            return db
    raise problem


def size(db: sqlite3.Connection) -> int:
    """The bytes that are in use."""
    names = ("page_count", "freelist_count", "page_size")
    pages, free, page_size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return int((pages - free) * page_size)


def open_for_reading(
    path: Path, schema: str, version: int, patience: float = 5
) -> sqlite3.Connection:
    """A database that doesn't exist yet reads as an empty one."""
    if path.exists():
        require_access(path.parent, [path], write=False)
        try:
            with _REPLACING:
                db = _read_only(path, patience)
            if found := db.execute("PRAGMA user_version").fetchone()[0]:
                files.check_format(found, version, path)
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
    except sqlite3.Error as error:
        db.close()
        if not isinstance(error, sqlite3.OperationalError) or Path(f"{path}-wal").exists():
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
