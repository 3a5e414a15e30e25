"""`stats.db`: the counts, and how far into the log they reach. Any process may bring it on."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memory_layer.base import database
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ownership import require_access
from memory_layer.base.payload import Json
from memory_layer.stats.counting import EventCounter
from memory_layer.stats.rows import CountChanges, OpenRun
from memory_layer.timeline.log import LogReader

FORMAT = 1
MAX_BYTES = 500_000_000
_MOST_LOOKED_AT = 50_000  # events in one transaction
TABLES = ("run_counts", "failure_counts", "takeover_counts")
_ABOUT = """
    run TEXT NOT NULL, task_id TEXT, task TEXT, version TEXT, robot_id TEXT NOT NULL,
    work_order TEXT, wall_time REAL NOT NULL, revision INTEGER NOT NULL
"""
# `run_counts` lies in the order of its phases, so that summing them needs no sorting.
_SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO meta VALUES ('identity', json_quote(lower(hex(randomblob(16)))));
CREATE TABLE open_runs (task_id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE run_counts (
    {_ABOUT}, phase TEXT NOT NULL, outcome TEXT, attempts INTEGER NOT NULL, runs INTEGER NOT NULL,
    succeeded INTEGER NOT NULL, first_try INTEGER NOT NULL, failures INTEGER NOT NULL,
    taken_over INTEGER NOT NULL, working_ms INTEGER NOT NULL, cycle_ms INTEGER,
    PRIMARY KEY (phase, task, wall_time, run)
) WITHOUT ROWID;
CREATE TABLE failure_counts (
    {_ABOUT}, id TEXT PRIMARY KEY, signature TEXT NOT NULL, phase TEXT, code TEXT NOT NULL,
    of_attempt INTEGER NOT NULL, count INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL
);
CREATE TABLE takeover_counts (
    {_ABOUT}, id TEXT NOT NULL, phase TEXT, began REAL NOT NULL, seconds REAL, PRIMARY KEY (id, run)
);
{";".join(f"CREATE INDEX {table}_in_order ON {table} (revision)" for table in TABLES)}
"""
_ADDED_UP = (
    "ON CONFLICT (id) DO UPDATE SET count = count + excluded.count, last = excluded.last,"
    " of_attempt = max(of_attempt, excluded.of_attempt), revision = excluded.revision"
)


class CountStore(database.Closeable):
    """A connection to `stats.db`. Each batch of events that it counts is one revision."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @classmethod
    @contextlib.contextmanager
    def writing(cls, path: Path) -> Iterator["CountStore"]:
        """A file that proves damaged is set aside, so the next use counts what the log has left."""
        require_access(path.parent, [path], write=True)
        store = None
        try:
            yield (store := cls(database.open_shared(path, _SCHEMA, FORMAT)))
        except sqlite3.Error as error:
            if database.is_damage(error) and (store is None or store.is_damaged()):  # or the log is
                database.set_aside(path)
            raise
        finally:
            if store:
                store.close()

    @classmethod
    def copy_of(cls, path: Path) -> "CountStore":
        """In memory, for a user who may only read."""
        copy = sqlite3.connect(":memory:", isolation_level=None)
        with contextlib.closing(database.open_for_reading(path, _SCHEMA, FORMAT)) as stored:
            stored.backup(copy)
        return cls(copy)

    def close(self) -> None:
        self.db.close()

    def is_damaged(self) -> bool:
        try:
            return bool(self.db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
        except sqlite3.Error as error:
            return database.is_damage(error)

    def get(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def _put(self, key: str, value: Any) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def counted(self, log: LogReader) -> int:
        """The `seq` of the last event that it has counted."""
        identity, seq = self.get("cursor") or (None, 0)
        return int(seq) if identity == log.identity() else 0

    def count_next(self, log: LogReader, limit: int) -> bool:
        """Count up to so many further events. Gives whether there were any to look at."""
        if (last := log.last_seq()) <= self.counted(log):
            return False
        with database.transaction(self.db):
            after = self.counted(log)
            until = max(after, min(last, after + _MOST_LOOKED_AT))
            events = log.of_tasks_or_trouble(after, until, limit)
            if whole_since := log.whole_since(after):
                self._put("whole_since", whole_since)
            counter = EventCounter(self._open_run)
            for event in events:
                counter.count(event)
            self._save(counter.changes)
            self._put("cursor", (log.identity(), events[-1].seq if len(events) == limit else until))
            self._keep_within_limit()
        return True

    def _open_run(self, task_id: str) -> OpenRun | None:
        query = "SELECT body FROM open_runs WHERE task_id = ?"
        row = self.db.execute(query, (task_id,)).fetchone()
        return OpenRun.restored(json.loads(row[0])) if row else None

    def _save(self, changes: CountChanges) -> None:
        revision = (self.get("revision") or 0) + 1
        self._put("revision", revision)

        def insert(verb: str, table: str, rows: Sequence[object], ending: str = "") -> None:
            if rows:
                names = [*vars(rows[0]), "revision"]
                self.db.executemany(
                    f"{verb} INTO {table} ({', '.join(names)})"
                    f" VALUES ({', '.join('?' * len(names))}) {ending}",
                    [(*vars(row).values(), revision) for row in rows],
                )

        runs = changes.runs.values()
        insert("REPLACE", "run_counts", [row for run in runs for row in run.rows.values()])
        insert("INSERT", "failure_counts", list(changes.failures.values()), _ADDED_UP)
        insert("REPLACE", "takeover_counts", changes.takeovers)
        self.db.executemany(
            "UPDATE takeover_counts SET seconds = ?, revision = ? WHERE id = ?",
            [(seconds, revision, key) for key, seconds in changes.released.items()],
        )
        for run in runs:
            if run.whole.outcome:
                self.db.execute("DELETE FROM open_runs WHERE task_id = ?", (run.whole.task_id,))
            else:
                values = (run.whole.task_id, json.dumps(run.stored()))
                self.db.execute("REPLACE INTO open_runs VALUES (?, ?)", values)

    def _keep_within_limit(self) -> None:
        while database.size(self.db) > MAX_BYTES:
            firsts = " UNION ALL ".join(f"SELECT min(revision) AS n FROM {name}" for name in TABLES)
            (oldest,) = self.db.execute(f"SELECT min(n) FROM ({firsts})").fetchone()
            if oldest is None:
                return
            times = [self.get("whole_since") or 0]
            for table in TABLES:
                own = f"FROM {table} WHERE revision = {oldest}"
                times += self.db.execute(f"SELECT coalesce(max(wall_time), 0) {own}").fetchone()
                self.db.execute(f"DELETE {own}")
            self._put("whole_since", max(times))

    def rows(self, query: str, values: Json) -> list[Json]:
        cursor = self.db.execute(query, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def changed_after(self, table: str, revision: int, about: int) -> list[Json]:
        """About so many rows, in whole revisions and in their order."""
        later = f"FROM {table} WHERE revision > :revision"
        last = f"SELECT max(revision) FROM (SELECT revision {later} ORDER BY revision LIMIT :about)"
        query = f"SELECT * {later} AND revision <= ({last}) ORDER BY revision"
        return self.rows(query, {"revision": revision, "about": about})


def _catch_up(store: CountStore, log: LogReader) -> CountStore:
    last = log.last_seq()
    while store.counted(log) < last and store.count_next(log, 5000):
        pass
    return store


def _stored(data_dir: DataDir, log: LogReader, stack: contextlib.ExitStack) -> CountStore | None:
    """None if it can't be written."""
    failures = (MemoryLayerError, sqlite3.Error, OSError)
    with contextlib.suppress(*failures), contextlib.ExitStack() as opened:
        store = _catch_up(opened.enter_context(CountStore.writing(data_dir.stats)), log)
        stack.push(opened.pop_all())
        return store
    return None


@contextlib.contextmanager
def counts_of(data_dir: DataDir, log: LogReader) -> Iterator[CountStore]:
    """With every event that the log has now."""
    with contextlib.ExitStack() as stack:
        store = _stored(data_dir, log, stack) if log.identity() else None
        yield store or _catch_up(stack.enter_context(CountStore.copy_of(data_dir.stats)), log)
