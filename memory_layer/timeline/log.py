"""The log: events in one total order, and the state that they changed, in one SQLite file.

State is a set of JSON documents, one for each task and takeover. Each event that changes a
document is stored with the fields it changed, so a document can be rebuilt as of any event.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory_layer.base import database
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import new_id
from memory_layer.base.payload import Json, Payload
from memory_layer.timeline.events import TROUBLE, Event

FORMAT = 1

_Values = Sequence[object] | Mapping[str, object]

_ROOT = "substr(source, 1, instr(source || '/', '/') - 1)"  # `skill`, of `skill/grasp`
_CLAUSES = {
    **{column: f"{column} = :{column}" for column in ("type", "code", "task_id")},
    **{
        key: f"json_extract(body, '$.{key}') = :{key}"
        for key in ("task", "phase", "attempt", "robot_id", "version")
    },
    "source": f"{_ROOT} = substr(:source, 1, instr(:source || '/', '/') - 1)"
    " AND instr(source || '/', :source || '/') = 1",  # `skill` also finds `skill/grasp`
    "before": "seq < :before",
    "since": "wall_time >= :since",
    "until": "wall_time < :until",
    "among": "seq IN (SELECT seq FROM events WHERE task_id IN (SELECT value FROM json_each(:among))"
    " UNION SELECT seq FROM events WHERE id IN (SELECT value FROM json_each(:among)))",
}
_SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL, source TEXT NOT NULL, code TEXT, origin TEXT NOT NULL, task_id TEXT,
    wall_time REAL NOT NULL, epoch TEXT NOT NULL, window_time REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX events_by_task ON events (task_id) WHERE task_id IS NOT NULL;
CREATE INDEX events_by_time ON events (epoch, window_time);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_source ON events ({_ROOT});
CREATE INDEX events_by_code ON events (code) WHERE code IS NOT NULL;
CREATE INDEX announcements ON events (source, code) WHERE type = 'change' AND origin = 'emit';
CREATE TABLE documents (
    kind TEXT NOT NULL, id TEXT NOT NULL, open INTEGER NOT NULL,
    first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX documents_in_order ON documents (kind, first_seq);
CREATE INDEX closed_documents ON documents (kind, last_seq) WHERE NOT open;
CREATE INDEX open_documents ON documents (kind, first_seq) WHERE open;
CREATE TABLE changes (
    kind TEXT NOT NULL, id TEXT NOT NULL, seq INTEGER NOT NULL, fields TEXT NOT NULL,
    PRIMARY KEY (kind, id, seq)
);
CREATE INDEX changes_in_order ON changes (seq);
CREATE TABLE attempts (
    version TEXT NOT NULL, task TEXT NOT NULL, phase TEXT NOT NULL, robot_id TEXT NOT NULL,
    count INTEGER NOT NULL, first REAL NOT NULL, PRIMARY KEY (version, task, phase, robot_id)
);
CREATE TABLE replies (
    id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL, wall_time REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX replies_by_time ON replies (wall_time)
"""


class RunningSetup(Payload):
    """How the nodes last ran, for programs that come without the configuration."""

    robot_id: str
    version: str | None = None
    namespace: str = "/"
    tables: list[Json] = []
    signals: dict[str, list[str]] = {}  # the topics of every signal that they have ever had
    private: list[tuple[tuple[str, ...], float]] = []  # privacy rules, each with its last start


@dataclass
class AttemptCount:
    """How many attempts at a phase a robot has made in one version, and since when."""

    version: str | None
    task: str | None
    phase: str | None
    robot_id: str
    count: int
    first: float


class LogReader(database.Closeable):
    """A read-only connection to the log."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._inodes = database.inodes(path)
        self._db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        return database.open_for_reading(self.path, _SCHEMA, FORMAT)

    def close(self) -> None:
        self._db.close()

    def refresh(self) -> None:
        """Reopen a log that has been created, or replaced, since this reader opened it."""
        inodes = database.inodes(self.path)
        if inodes != self._inodes or self.identity() is None:
            db = self._connect()
            self._db.close()
            self._db, self._inodes = db, inodes

    def verify(self) -> None:
        """Raises what any other use would, if the file is damaged anywhere. This reads it all."""
        if (verdict := self._first("PRAGMA quick_check(1)")[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)

    def _rows(self, query: str, values: _Values = ()) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _first(self, query: str, values: Sequence[object] = ()) -> Any:
        return next(iter(self._rows(query, values)), None)

    def identity(self) -> str | None:
        """Tells this log from one that replaces it. None until a writer has opened it."""
        row = self._first("SELECT value FROM meta WHERE key = 'identity'")
        return row[0] if row else None

    def running(self) -> RunningSetup | None:
        row = self._first("SELECT value FROM meta WHERE key = 'running'")
        return RunningSetup.model_validate(json.loads(row[0])) if row else None

    def last_seq(self) -> int:
        row = self._first("SELECT max(seq) FROM events")
        return (row and row[0]) or 0

    def last_seq_before(self, wall_time: float) -> int:
        query = "SELECT seq FROM events WHERE wall_time < ? ORDER BY seq DESC LIMIT 1"
        row = self._first(query, (wall_time,))
        return row[0] if row else 0

    def _select(self, clause: str, *values: object) -> list[Event]:
        rows = self._rows(f"SELECT body FROM events {clause}", values)
        return [Event.model_validate_json(body) for (body,) in rows]

    def get(self, event_id: str) -> Event | None:
        return next(iter(self._select("WHERE id = ?", event_id)), None)

    def after(self, seq: int, limit: int) -> list[Event]:
        return self._select("WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def of_tasks_or_trouble(self, after: int, until: int, limit: int) -> list[Event]:
        """Without the emitted events that are only information, which may be a flood."""
        return self._select(
            "NOT INDEXED WHERE seq > ? AND seq <= ? AND (origin IN ('command', 'task')"
            f" OR type IN {TROUBLE} OR json_extract(body, '$.scope') IN ('degraded', 'stop'))"
            " ORDER BY seq LIMIT ?",
            after,
            until,
            limit,
        )

    def whole_since(self, after: int) -> float | None:
        """If events after this one have been pruned, the wall time of the first that has not."""
        row = self._first(
            "SELECT wall_time FROM events WHERE seq > (SELECT value + 0 FROM meta"
            " WHERE key = 'checkpoint' AND value + 0 > ?) ORDER BY seq LIMIT 1",
            (after,),
        )
        return row[0] if row else None

    def latest(self, limit: int | None, after: int = 0, **wanted: Any) -> list[Event]:
        """The newest events that fit, oldest first. `among` lists ids, of tasks or of events."""
        values = {key: value for key, value in wanted.items() if value is not None}
        clauses = " AND ".join(["seq > :after", *(_CLAUSES[key] for key in values)])
        values |= {"after": after, "limit": limit or -1, "among": json.dumps(values.get("among"))}
        query = f"SELECT body FROM events WHERE {clauses} ORDER BY seq DESC LIMIT :limit"
        return [Event.model_validate_json(body) for (body,) in self._rows(query, values)][::-1]

    def during(self, epoch: str, start: float, end: float, limit: int) -> list[Event]:
        clause = "WHERE epoch = ? AND window_time BETWEEN ? AND ? ORDER BY window_time LIMIT ?"
        return self._select(clause, epoch, start, end, limit)

    def announcements(self, until_seq: int) -> list[Event]:
        """The last `change` that each outside source emitted under each code."""
        return self._select(
            "WHERE seq IN (SELECT max(seq) FROM events INDEXED BY announcements"
            " WHERE type = 'change' AND origin = 'emit' AND seq <= ? GROUP BY source, code)"
            " ORDER BY seq DESC LIMIT 200",
            until_seq,
        )[::-1]

    def causes(self, event: Event, limit: int = 64) -> Iterator[Event]:
        """The event's parent, that one's parent, and so on."""
        seen = {event.id}
        while event.parent and event.parent not in seen and len(seen) <= limit:
            if (parent := self.get(event.parent)) is None:
                return
            seen.add(parent.id)
            event = parent
            yield event

    def effects(self, event_id: str) -> list[Event]:
        """An operator's corrections and release, which follow from their takeover."""
        clause = "WHERE type IN ('correction', 'release') AND json_extract(body, '$.parent') = ?"
        return self._select(clause, event_id)

    def document(self, kind: str, document_id: str) -> Json | None:
        query = "SELECT body FROM documents WHERE kind = ? AND id = ?"
        row = self._first(query, (kind, document_id))
        return json.loads(row[0]) if row else None

    def documents(self, kind: str, *, only_open: bool, limit: int | None = None) -> list[Json]:
        """The newest ones, oldest first."""
        rows = self._rows(
            f"SELECT body FROM documents WHERE kind = ? {'AND open' if only_open else ''}"
            " ORDER BY first_seq DESC LIMIT ?",
            (kind, limit or -1),
        )
        return [json.loads(body) for (body,) in rows][::-1]

    def closed(self, kind: str, after: int, limit: int) -> list[tuple[int, Json]]:
        """Those that ended after an event, in that order, each with its last event's `seq`."""
        query = "SELECT last_seq, body FROM documents WHERE kind = ? AND NOT open AND last_seq > ?"
        rows = self._rows(f"{query} ORDER BY last_seq LIMIT ?", (kind, after, limit))
        return [(seq, json.loads(body)) for seq, body in rows]

    def changed(self, kind: str, after: int) -> list[tuple[int, Json]]:
        """Likewise, those that have changed after an event."""
        query = (
            "SELECT last_seq, body FROM documents WHERE kind = ? AND last_seq > ? ORDER BY last_seq"
        )
        return [(seq, json.loads(body)) for seq, body in self._rows(query, (kind, after))]

    def each_document(self, kind: str) -> Iterator[Json]:
        """Newest first."""
        query = "SELECT first_seq, body FROM documents WHERE kind = ? AND first_seq < ?"
        before = 2**62
        while rows := self._rows(f"{query} ORDER BY first_seq DESC LIMIT 200", (kind, before)):
            before = rows[-1][0]
            yield from (json.loads(body) for _, body in rows)

    def open_at(self, kind: str, epoch: str, time: float) -> list[Json]:
        """As they stood at a time on the window's clock, those that changed later or still may."""
        (first,) = self._first(
            "SELECT min(seq) FROM events INDEXED BY events_by_time"
            " WHERE epoch = ? AND window_time >= ? AND origin IN ('command', 'task')",
            (epoch, time),
        ) or (None,)
        seq = self.last_seq() if first is None else first - 1
        keys = self._rows(
            "SELECT id FROM documents WHERE kind = ?1 AND open"
            " UNION SELECT id FROM changes INDEXED BY changes_in_order"
            " WHERE kind = ?1 AND seq > ?2",
            (kind, seq),
        )
        return list(filter(None, (self.rebuild(kind, key, seq) for (key,) in keys)))

    def attempts(self) -> list[AttemptCount]:
        query = "SELECT nullif(version, ''), task, phase, robot_id, count, first FROM attempts"
        return [AttemptCount(*row) for row in self._rows(query)]

    def rebuild(self, kind: str, document_id: str, until_seq: int) -> Json | None:
        """A document as it stood just after an event, from the changes alone."""
        document: Json = {}
        for (fields,) in self._rows(
            "SELECT fields FROM changes WHERE kind = ? AND id = ? AND seq <= ? ORDER BY seq",
            (kind, document_id, until_seq),
        ):
            document.update(json.loads(fields))
        return document or None


class LenientReader(LogReader):
    """For a reader that must go on without the log: what it can't read is absent."""

    problem: str | None = None  # the latest; whoever reports it clears it

    def _connect(self) -> sqlite3.Connection:
        try:
            return super()._connect()
        except MemoryLayerError as error:
            self.problem = str(error)
            return database.empty(_SCHEMA)

    def _rows(self, query: str, values: _Values = ()) -> list[Any]:
        try:
            return super()._rows(query, values)
        except sqlite3.Error as error:
            self.problem = f"cannot read {self.path}: {error}"
            return []


class Log(LogReader):
    """The one writer. Every change belongs inside `transaction`, and is durable after it."""

    def __init__(self, path: Path, version: str | None = None) -> None:
        super().__init__(path)
        self._version = version
        self._inodes = database.inodes(path)

    @property
    def is_deleted(self) -> bool:
        """Whether one of its files has been deleted, moved or replaced since it was opened."""
        return database.inodes(self.path) != self._inodes

    def restore(self) -> None:
        """Write a deleted log to its path again. Then it must be closed, and opened anew."""
        if database.inodes(self.path)[0] not in (None, self._inodes[0]):
            database.set_aside(self.path, "replaced")
        database.restore(self._db, self.path)

    def _connect(self) -> sqlite3.Connection:
        db = database.open_for_writing(self.path, _SCHEMA, FORMAT)
        try:
            db.execute("INSERT OR IGNORE INTO meta VALUES ('identity', ?)", (new_id(),))
        except BaseException:
            db.close()
            raise
        return db

    def transaction(self) -> AbstractContextManager[None]:
        return database.transaction(self._db)

    def note_running(self, setup: RunningSetup) -> None:
        if self.running() != setup:
            text = json.dumps(setup.model_dump())
            self._db.execute("REPLACE INTO meta VALUES ('running', ?)", (text,))

    def append(self, events: list[Event]) -> list[tuple[Event, bool]]:
        """Each event as it is stored, and whether it is new: a repeated id gives the first one."""
        row = self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
        seq = row[0] if row else 0
        stored = []
        for event in events:
            event.seq, event.version = seq + 1, self._version
            is_new = self._db.execute(
                "INSERT INTO events SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"
                " WHERE NOT EXISTS (SELECT 1 FROM events WHERE id = ?2)",
                (event.seq, event.id, event.type, event.source, event.code, event.origin,
                 event.task_id, event.wall_time, event.epoch, event.window_time,
                 event.model_dump_json()),
            ).rowcount  # fmt: skip
            seq += is_new
            if is_new and event.type == "start" and event.attempt and event.origin != "emit":
                self._db.execute(
                    "INSERT INTO attempts VALUES (?, ?, ?, ?, 1, ?)"
                    " ON CONFLICT (version, task, phase, robot_id) DO UPDATE SET count = count + 1",
                    (event.version or "", event.task, event.phase, event.robot_id, event.wall_time),
                )
            stored.append((event if is_new else self.get(event.id) or event, bool(is_new)))
        return stored

    def save(
        self, kind: str, document_id: str, body: Mapping[str, Any], seq: int, *, is_open: bool
    ) -> None:
        """Store a document as event `seq` left it."""
        before = self.document(kind, document_id) or {}
        changed = {
            key: value for key, value in body.items() if key not in before or before[key] != value
        }
        if not changed:
            return
        self._db.execute(
            "INSERT INTO changes VALUES (?, ?, ?, ?)", (kind, document_id, seq, json.dumps(changed))
        )
        self._db.execute(
            "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?4, ?5)"
            " ON CONFLICT (kind, id) DO UPDATE SET open = ?3, last_seq = ?4, body = ?5",
            (kind, document_id, is_open, seq, json.dumps(body)),
        )

    def reply_to(self, command_id: str) -> tuple[str, str] | None:
        """The digest of the command that had this id, and the reply that it got."""
        query = "SELECT digest, body FROM replies WHERE id = ?"
        found: tuple[str, str] | None = self._db.execute(query, (command_id,)).fetchone()
        return found

    def remember_reply(self, command_id: str, digest: str, wall_time: float, body: str) -> None:
        self._db.execute(
            "INSERT INTO replies VALUES (?, ?, ?, ?)", (command_id, digest, wall_time, body)
        )

    def forget_replies(self, before: float) -> None:
        """The last thousand stay whatever their age, since the wall clock may have stepped."""
        self._db.execute(
            "DELETE FROM replies WHERE wall_time < ?"
            " AND rowid < (SELECT max(rowid) - 1000 FROM replies)",
            (before,),
        )

    def settle(self) -> None:
        """Move the journal into the file itself. Damage to a journal's start would void it all."""
        self._db.execute("PRAGMA busy_timeout = 20")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._db.execute("PRAGMA busy_timeout = 5000")

    def size(self) -> int:
        return database.size(self._db)

    def oldest(self, until_seq: int, limit: int) -> list[tuple[int, float]]:
        """The `seq` and wall time of the first events after the checkpoint."""
        return self._rows(
            "SELECT seq, wall_time FROM events WHERE seq <= ? AND seq >"
            " coalesce((SELECT value + 0 FROM meta WHERE key = 'checkpoint'), 0)"
            " ORDER BY seq LIMIT ?",
            (until_seq, limit),
        )

    def prune(self, seq: int) -> int:
        """Make a checkpoint at an event, and delete the events up to it. Gives their number.

        Each document's changes so far become one, so it can still be rebuilt from there on. The
        announcements that still apply stay.
        """
        execute = self._db.execute
        for key in self._rows("SELECT DISTINCT kind, id FROM changes WHERE seq <= ?", (seq,)):
            body = self.rebuild(key[0], key[1], seq)
            execute("DELETE FROM changes WHERE kind = ? AND id = ? AND seq <= ?", (*key, seq))
            ended = "DELETE FROM documents WHERE kind = ? AND id = ? AND NOT open AND last_seq <= ?"
            if not execute(ended, (*key, seq)).rowcount:
                execute("INSERT INTO changes VALUES (?, ?, ?, ?)", (*key, seq, json.dumps(body)))
        kept = json.dumps([event.seq for event in self.announcements(seq)])
        count = execute(
            "DELETE FROM events WHERE seq <= ? AND seq NOT IN (SELECT value FROM json_each(?))",
            (seq, kept),
        ).rowcount
        execute("REPLACE INTO meta VALUES ('checkpoint', ?)", (seq,))
        for _ in range(self._first("PRAGMA freelist_count")[0]):
            execute("PRAGMA incremental_vacuum(1)")
        return count
