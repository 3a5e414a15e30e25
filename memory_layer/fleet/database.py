"""The fleet's PostgreSQL: connecting, migrating, and granting the least that each role needs."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import digest, new_id
from memory_layer.base.payload import Json
from memory_layer.base.secrets import mask_secrets

MIGRATIONS = sorted(
    Path(__file__).with_name("migrations").glob("*.sql"), key=lambda path: int(path.stem)
)
COUNT_KEYS = {
    "run_counts": "robot_id, run, phase",
    "failure_counts": "robot_id, id",
    "takeover_counts": "robot_id, id, run",
}
_ADDED = ("cases", "case_details", "labels", "events", "episodes")
_UPDATED = ("attempts", "takeovers", "lessons", "cursors", *COUNT_KEYS)
_PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "tcp_user_timeout": "60000",
}
_MIGRATING = 0x6D656D6C  # an advisory lock's key
_BAD_URL = "the fleet's URL should be like postgresql://user@host/database"


class PermissionDenied(MemoryLayerError):
    """The role lacks a privilege."""


def _storable(value: Any) -> Any:
    """PostgreSQL takes no NUL, no lone surrogate and, in JSON, no NaN."""
    if isinstance(value, str):
        return re.sub("[\0\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, Mapping):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    return None if isinstance(value, float) and value - value != 0 else value


def label_row(case_id: str, robot_id: str, entry: Json) -> Json:
    unique = digest(json.dumps(entry, sort_keys=True))
    owners = {"case_id": case_id, "robot_id": robot_id}
    return owners | {"digest": unique, "wall_time": entry["wall_time"], "body": entry}


class Database:
    """A connection, opened when first used and after an error. No message has the password."""

    def __init__(self, url: str) -> None:
        if not url.strip():
            raise MemoryLayerError(_BAD_URL)
        self._url = url
        self._connection: psycopg.Connection[Json] | None = None

    def __str__(self) -> str:
        return re.sub(
            r"(://[^:/@]*):.*@", r"\1@", re.sub(r"password\s*=\s*('[^']*'|[^\s&]*)", "", self._url)
        )

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> psycopg.Connection[Json]:
        try:
            given = psycopg.conninfo.conninfo_to_dict(self._url)
        except psycopg.Error:  # its message would quote the URL
            raise MemoryLayerError(_BAD_URL) from None
        settings: Any = _PATIENCE | {"application_name": "memory_layer"} | given
        connection = psycopg.connect(
            **settings, row_factory=dict_row, autocommit=True, prepare_threshold=None
        )
        connection.execute("SET search_path = memory_layer; SET jit = off; SET work_mem = '64MB'")
        return connection

    @contextlib.contextmanager
    def transaction(self) -> Iterator[psycopg.Connection[Json]]:
        try:
            self._connection = self._connection or self._connect()
            with self._connection.transaction():
                yield self._connection
        except psycopg.Error as error:
            self.close()
            cause = str(error).split("\n")[0]
            if self._url.count("@") > 1:  # part of the password may have been taken for the host
                cause = "an @ in a password must be written %40"
            text = f"the fleet's database {self}: {mask_secrets(cause)}"
            if isinstance(error, psycopg.errors.InsufficientPrivilege):
                raise PermissionDenied(
                    f"{text}; the database's owner can allow this with `memory-layer fleet grant`"
                ) from None
            raise MemoryLayerError(text) from None

    def rows(self, query: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> list[Json]:
        with self.transaction() as connection:
            return connection.execute(query, _storable(values)).fetchall()

    def insert(self, table: str, rows: Sequence[Json], on_conflict: str = "DO NOTHING") -> int:
        """Gives the size of what was sent."""
        if not rows:
            return 0
        columns = ", ".join(rows[0])
        text = json.dumps(_storable(rows), ensure_ascii=False)
        with self.transaction() as connection:
            connection.execute(
                f"INSERT INTO {table} ({columns}) SELECT {columns}"
                f" FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb)"
                f" ON CONFLICT {on_conflict}",
                [text],
            )
        return len(text.encode())

    def _meta(self) -> dict[str, str]:
        if not self.rows(
            "SELECT FROM pg_tables WHERE schemaname = 'memory_layer' AND tablename = 'meta'"
        ):
            return {"version": "0"}
        with self.transaction() as connection:
            found = {
                row["key"]: row["value"]
                for row in connection.execute("SELECT * FROM memory_layer.meta")
            }
        if int(found["version"]) > len(MIGRATIONS):
            raise MemoryLayerError(
                f"the fleet's schema has version {found['version']}, and this memory_layer "
                f"knows up to {len(MIGRATIONS)}: upgrade memory_layer"
            )
        return found

    def settings(self) -> dict[str, str]:
        """Its `store`, `endpoint` and `identity`, if this release can use its schema."""
        if int((found := self._meta())["version"]) < len(MIGRATIONS):
            state = "needs migrating" if int(found["version"]) else "has not been set up"
            raise MemoryLayerError(
                f"the fleet's database {self} {state}: its owner must run `memory-layer fleet init`"
            )
        return found

    def migrate(self, store: str | None, endpoint: str | None) -> tuple[int, int]:
        """All or nothing. Gives the schema's version before and after."""
        with self.transaction() as connection:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATING])
            before = self._meta()
            if not (store or "store" in before):
                raise MemoryLayerError("a new fleet needs --store, such as s3://bucket/prefix")
            if not (version := int(before["version"])):
                connection.execute("CREATE SCHEMA IF NOT EXISTS memory_layer")
            for path in MIGRATIONS[version:]:
                connection.execute(path.read_text())
            for table in (*_ADDED, *_UPDATED):
                connection.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
            given = {"store": store, "endpoint": endpoint, "version": str(len(MIGRATIONS))}
            meta = {"identity": new_id(), **before}
            meta |= {key: value for key, value in given.items() if value is not None}
            rows = [{"key": key, "value": value} for key, value in meta.items()]
            self.insert("meta", rows, "(key) DO UPDATE SET value = excluded.value")
        return version, int(meta["version"])

    def grant(self, role: str, robot_id: str | None, *, labels: bool) -> None:
        """A robot may add and read only its own rows. With no `robot_id`, the role is a reader."""
        self.settings()
        names = {
            "role": sql.Identifier(role),
            "robot": sql.Literal(robot_id),
            "policy": sql.Identifier(f"of_{digest(role)}"),
        }
        statements = [
            "REVOKE ALL ON ALL TABLES IN SCHEMA memory_layer FROM {role}",
            "GRANT USAGE ON SCHEMA memory_layer TO {role}",
        ]
        statements += [f"GRANT SELECT ON {'meta' if robot_id else 'meta, cells'} TO {{role}}"]
        for table in (*_ADDED, *_UPDATED):
            writes = ", INSERT, UPDATE" if table in _UPDATED else ", INSERT"
            if not (robot_id or (labels and table == "labels")):
                writes = ""
            statements += [
                f"GRANT SELECT{writes} ON {table} TO {{role}}",
                f"DROP POLICY IF EXISTS {{policy}} ON {table}",
                f"CREATE POLICY {{policy}} ON {table} TO {{role}} USING "
                f"({'robot_id = {robot}' if robot_id else 'true'})",
            ]
        with self.transaction() as connection:
            if connection.execute(
                "SELECT FROM pg_tables WHERE schemaname = 'memory_layer' AND tableowner = %s",
                [role],
            ).fetchall():
                raise MemoryLayerError(f"{role} owns the fleet's tables, and so needs no grant")
            for statement in statements:
                connection.execute(sql.SQL(statement).format(**names))
