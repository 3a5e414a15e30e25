"""Listing cases quickly. The folders are the truth, and the index only saves reading them."""

import contextlib
import itertools
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memory_layer.base import database, files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.ownership import explain
from memory_layer.base.payload import json_text
from memory_layer.cases.row import CaseRow, row_of
from memory_layer.timeline.filters import Query

FORMAT = 1
_SCHEMA = """
CREATE TABLE cases (
    name TEXT PRIMARY KEY, wall_time REAL NOT NULL, code TEXT, task TEXT, task_id TEXT,
    row TEXT NOT NULL
);
CREATE INDEX cases_by_time ON cases (wall_time, name)
"""


def update(data_dir: DataDir) -> list[str]:
    """Bring the index in line with the folders, as its one writer. Gives what is wrong."""
    try:
        return _update(data_dir)
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
        aside = database.set_aside(data_dir.index)
        return [
            f"the case index was damaged; it is rebuilt, and kept as {aside}",
            *_update(data_dir),
        ]


def _version(data_dir: DataDir, name: str) -> str:
    """Of a case's `case.json`. It changes if the file does, which can only be damage."""
    try:
        status = os.stat(f"{data_dir.cases}/{name}/case.json")
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def _read_rows(data_dir: DataDir, names: set[str], problems: dict[str, str]) -> Iterator[CaseRow]:
    for name in sorted(names):
        try:
            yield row_of(data_dir.cases / name)
        except (MemoryLayerError, OSError) as error:
            if (data_dir.cases / name).exists():  # or else retention has just deleted it
                problems[name] = explain(error)


def _update(data_dir: DataDir) -> list[str]:
    problems: dict[str, str] = {}
    with contextlib.closing(database.open_for_writing(data_dir.index, _SCHEMA, FORMAT)) as db:
        present = {name: _version(data_dir, name) for name in files.names_in(data_dir.cases)}
        known = dict(db.execute("SELECT name, json_extract(row, '$.file') FROM cases"))
        current = {name for name, version in known.items() if present.get(name, "") == version}
        with database.transaction(db):
            db.executemany("DELETE FROM cases WHERE name = ?", zip(known.keys() - current))
            for row in _read_rows(data_dir, present.keys() - current, problems):
                name = row.folder.name
                text = json_text(row.model_dump(mode="json") | {"file": present[name]})
                keys = (name, row.wall_time, row.code, row.task, row.task_id)
                db.execute("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", (*keys, text))
    return list(problems.values())


def list_cases(
    data_dir: DataDir,
    limit: int,
    query: Query | None = None,
    keep: Callable[[CaseRow], bool] = bool,
) -> tuple[list[CaseRow], dict[str, str]]:
    """The newest cases, oldest first, and why each damaged one is. A limit of 0 is none."""
    present, query = set(files.names_in(data_dir.cases)), query or Query()
    rows: list[CaseRow] = []
    known: set[str] = set()

    def fits(row: CaseRow) -> bool:
        return row.fits(query) and keep(row)

    changed: set[str] = set()

    def unchanged(found: Iterable[tuple[str, str]]) -> Iterator[CaseRow]:
        prefix = f"{data_dir.cases}/"
        for name, text in found:
            fields = json.loads(text)
            if fields.pop("file", None) == _version(data_dir, name):
                yield CaseRow.model_validate(fields | {"path": prefix + name})
            elif name in present:
                changed.add(name)

    with (
        contextlib.suppress(
            sqlite3.Error, MemoryLayerError, ValueError
        ),  # the folders alone will do
        contextlib.closing(database.open_for_reading(data_dir.index, _SCHEMA, FORMAT)) as db,
    ):
        db.execute("BEGIN")
        indexed = {name for (name,) in db.execute("SELECT name FROM cases")}
        found = db.execute(
            "SELECT name, row FROM cases WHERE (?1 IS NULL OR code = ?1"
            " OR ?1 IN (SELECT value FROM json_each(row, '$.other_codes')))"
            " AND (?2 IS NULL OR task = ?2 OR instr(task_id, ?2) = 1)"
            " ORDER BY wall_time DESC, name DESC",
            (query.code, query.task),
        )
        rows = list(itertools.islice(filter(fits, unchanged(found)), limit or None))
        known = indexed - changed
    problems: dict[str, str] = {}
    rows += filter(fits, _read_rows(data_dir, present - known, problems))
    rows.sort(key=lambda row: (row.wall_time, row.case_id))
    return rows[-limit:], problems


def names_fitting(given: str, names: list[str]) -> list[str]:
    """Those that begin with part of an id, or else those that have it."""
    fitting = [name for name in names if given and given in name]
    return [name for name in fitting if name.startswith(given)] or fitting


def find_case(data_dir: DataDir, given: str) -> Path:
    """A case's folder, from that folder, a file in it, or an id or a unique part of one."""
    names = files.names_in(data_dir.cases)
    if given in names:
        return data_dir.cases / given
    path = Path(os.path.expanduser(given))
    if given and path.exists():
        return (path if path.is_dir() else path.parent).resolve()
    if (data_dir.captures / path.name).is_file():
        raise MemoryLayerError(f"the case {path.name} is still being captured: try again soon")
    fitting = names_fitting(given, names)
    if len(fitting) == 1:
        return data_dir.cases / fitting[0]
    if fitting:
        raise MemoryLayerError(
            f"{given!r} matches {len(fitting)} cases, such as {', '.join(fitting[-3:])}"
        )
    hint = choices(given, names[-200:])
    if not names:
        hint += ": do you need --data-dir?"
    raise MemoryLayerError(f"{given!r} is neither a folder nor a case in {data_dir.cases}; {hint}")


def wait_for_case(data_dir: DataDir, case_id: str) -> CaseRow:
    """One that is being captured, once it is written."""
    while (data_dir.captures / case_id).exists():
        if data_dir.holder("failure_trigger") is None:
            raise MemoryLayerError(
                f"failure_trigger has stopped: it will write {case_id} when it starts"
            )
        time.sleep(0.1)
    if not (data_dir.cases / case_id).exists():
        raise MemoryLayerError(
            f"{case_id} is being captured, but not into {data_dir.path}: give --data-dir"
        )
    return row_of(data_dir.cases / case_id)
