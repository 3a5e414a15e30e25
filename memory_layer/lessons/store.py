"""`lessons.db`: episodes and lessons. Any number of processes may write it, one at a time."""

import contextlib
import json
import sqlite3
import statistics
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memory_layer.base import database
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ownership import require_access
from memory_layer.base.payload import json_text
from memory_layer.lessons.episode import Episode, EpisodeEvent, judge
from memory_layer.timeline.filters import Query

FORMAT = 1
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO meta VALUES ('identity', json_quote(lower(hex(randomblob(16)))));
CREATE TABLE episodes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, task TEXT NOT NULL,
    usual REAL, distilled INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL
);
CREATE INDEX episodes_by_task ON episodes (task);
CREATE INDEX episodes_to_distil ON episodes (number) WHERE NOT distilled;
CREATE TABLE episode_events (
    episode TEXT NOT NULL, phase TEXT NOT NULL, packed BLOB NOT NULL, PRIMARY KEY (episode, phase)
);
CREATE TABLE drafts (episode TEXT NOT NULL, wall_time REAL NOT NULL, body TEXT NOT NULL);
CREATE INDEX drafts_by_episode ON drafts (episode);
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
    task TEXT NOT NULL, phase TEXT NOT NULL, code TEXT NOT NULL, kind TEXT NOT NULL,
    tier TEXT NOT NULL, confidence REAL NOT NULL, created REAL NOT NULL, touched REAL NOT NULL,
    terms TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX lessons_by_task ON lessons (task, tier, confidence);
CREATE INDEX lessons_by_code ON lessons (code, task, phase);
CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = 'lessons', content_rowid = 'number', tokenize = 'ascii'
);
CREATE TABLE revisions (revision INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER NOT NULL UNIQUE);
CREATE TRIGGER lesson_changed AFTER UPDATE OF tier, body ON lessons BEGIN
    DELETE FROM revisions WHERE number = new.number;
    INSERT INTO revisions (number) VALUES (new.number);
END;
CREATE TRIGGER lesson_added AFTER INSERT ON lessons BEGIN
    INSERT INTO revisions (number) VALUES (new.number);
    INSERT INTO words (rowid, terms) VALUES (new.number, new.terms);
END;
CREATE TRIGGER lesson_deleted AFTER DELETE ON lessons BEGIN
    DELETE FROM revisions WHERE number = old.number;
    INSERT INTO words (words, rowid, terms) VALUES ('delete', old.number, old.terms);
END
"""
MAX_EPISODES = 50_000


class Store(database.Closeable):
    """A connection to `lessons.db`."""

    def __init__(self, db: sqlite3.Connection, writes_to: Path | None = None) -> None:
        self.db = db
        self._path = writes_to
        self._inodes = database.inodes(writes_to) if writes_to else ()

    @classmethod
    def writing(cls, path: Path) -> "Store":
        require_access(path.parent, [path], write=True)
        try:
            return cls(database.open_shared(path, _SCHEMA, FORMAT), path)
        except sqlite3.Error as error:
            raise MemoryLayerError(f"cannot write {path}: {error}") from None

    @classmethod
    def reading(cls, path: Path | None, patience: float = 5) -> "Store":
        """With no path, an empty one in memory."""
        if path is None:
            return cls(database.empty(_SCHEMA))
        return cls(database.open_for_reading(path, _SCHEMA, FORMAT, patience))

    @property
    def is_stored(self) -> bool:
        """False for the empty one that stands for a missing file."""
        return bool(self.db.execute("PRAGMA user_version").fetchone()[0])

    def close(self) -> None:
        self.db.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self._reopen_if_deleted()
        with database.transaction(self.db):
            yield
        if self._reopen_if_deleted():
            raise MemoryLayerError(f"{self._path} was replaced while it was being written")

    def _reopen_if_deleted(self) -> bool:
        """A deleted file is written again. True if it has turned to another file instead."""
        if self._path is None or (found := database.inodes(self._path)) == self._inodes:
            return False
        is_replaced = found[0] not in (None, self._inodes[0])
        if not is_replaced:
            database.restore(self.db, self._path)
        reopened = Store.writing(self._path)
        self.db.close()
        self.db, self._inodes = reopened.db, reopened._inodes
        return is_replaced

    def get(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: Any) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def add_episode(
        self,
        episode: Episode,
        events: Iterable[EpisodeEvent],
        reward: float | None = None,
        verdict: str | None = None,
    ) -> None:
        """Judge it and keep it, inside a transaction, unless it is there already."""
        query = (
            "SELECT usual FROM episodes WHERE task = ? AND usual IS NOT NULL"
            " ORDER BY number DESC LIMIT 25"
        )
        usual = [duration for (duration,) in self.db.execute(query, (episode.task,))]
        judge(episode, statistics.median(usual) if len(usual) >= 3 else None, reward, verdict)
        unaided = episode.outcome == "succeeded" and not episode.takeovers
        clean = unaided and all(each.ok for each in episode.tries)
        duration = episode.duration if clean else None
        values = (episode.episode_id, episode.task, duration, episode.model_dump_json())
        insert = "INSERT OR IGNORE INTO episodes (id, task, usual, body) VALUES (?, ?, ?, ?)"
        if not self.db.execute(insert, values).rowcount:
            return
        by_phase: dict[str, list[EpisodeEvent]] = {}
        for event in events:
            by_phase.setdefault(event.phase or "", []).append(event)
        rows = [
            (episode.episode_id, phase, zlib.compress(json_text(own).encode()))
            for phase, own in by_phase.items()
        ]
        self.db.executemany("REPLACE INTO episode_events VALUES (?, ?, ?)", rows)

    def each_episode(self, clause: str = "", *values: object) -> Iterator[Episode]:
        for (body,) in self.db.execute(f"SELECT body FROM episodes {clause}", values):
            yield Episode.model_validate_json(body)

    def episodes_after(self, number: int, limit: int) -> list[tuple[int, Episode]]:
        rows = self.db.execute(
            "SELECT number, body FROM episodes WHERE number > ? ORDER BY number LIMIT ?",
            (number, limit),
        )
        return [(own, Episode.model_validate_json(body)) for own, body in rows]

    def episodes(self, query: Query, limit: int, text: str = "") -> list[Episode]:
        """The newest that fit, oldest first. Each word of `text` must be in it somewhere."""
        found: list[Episode] = []
        for episode in self.each_episode("ORDER BY number DESC"):
            said = episode.model_dump_json().casefold() if text else ""
            if episode.fits(query) and all(word in said for word in text.casefold().split()):
                found.append(episode)
                if len(found) == limit:
                    break
        return found[::-1]

    def episode(self, given: str) -> Episode:
        """By its id, or a unique part of that."""
        exact = list(self.each_episode("WHERE id = ?", given))
        found = exact or list(self.each_episode("WHERE instr(id, ?) LIMIT 2", given))
        if len(found) != 1:
            fitting = "several episodes" if found else "no episode"
            raise MemoryLayerError(f"{given!r} matches {fitting}")
        return found[0]

    def events(self, episode_id: str, phase: str | None = None) -> list[EpisodeEvent]:
        sql = "SELECT packed FROM episode_events WHERE episode = ?1 AND (?2 IS NULL OR phase = ?2)"
        rows = self.db.execute(sql, (episode_id, phase))
        parts = (json.loads(zlib.decompress(packed)) for (packed,) in rows)
        events = (EpisodeEvent.model_validate(event) for part in parts for event in part)
        return sorted(events, key=lambda event: event.seq)

    def drop_old_episodes(self) -> None:
        old = (
            "SELECT id FROM episodes WHERE distilled AND number <="
            " (SELECT max(number) FROM episodes) - ?"
        )
        self.db.execute(f"DELETE FROM episode_events WHERE episode IN ({old})", (MAX_EPISODES,))
        self.db.execute(f"DELETE FROM episodes WHERE id IN ({old})", (MAX_EPISODES,))

    def episodes_with(self, ids: Iterable[str]) -> list[Episode]:
        """Those of them that are still kept."""
        return [episode for key in ids for episode in self.each_episode("WHERE id = ?", key)]
