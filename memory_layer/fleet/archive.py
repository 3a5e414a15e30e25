"""The whole fleet, as the verbs that search it see it."""

import contextlib
import dataclasses
import functools
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.cases.labels import UNSET, Labels, empty, merged, winning
from memory_layer.cases.manifest import check_id
from memory_layer.cases.row import CaseRow
from memory_layer.fleet.database import Database, label_row
from memory_layer.fleet.objects import ObjectStore
from memory_layer.fleet.recall import recall_across
from memory_layer.lessons.episode import Episode, EpisodeEvent
from memory_layer.query import buckets
from memory_layer.query.buckets import Bucket, Cell
from memory_layer.query.takeovers import fitting_takeovers
from memory_layer.stats.queries import POSTGRESQL, CountQueries
from memory_layer.tasks.state import Takeover
from memory_layer.timeline.events import Event
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import AttemptCount

_CASES_CACHED = 100
_LABELLED = "coalesce(cause, severity, replay, note) IS NOT NULL"
_CLAUSES = {
    # The range lets the index on task_id serve an id's start.
    "task": "(task = %(task)s OR task_id = %(task)s OR (task_id > %(task)s"
    " AND task_id < %(task)s || chr(1114111) AND NOT starts_with(coalesce(task, ''), %(task)s)))",
    "robot": "robot_id = %(robot)s",
    "since": "wall_time >= %(since)s",
    "until": "wall_time < %(until)s",
    "bucket": "bucket >= %(bucket)s AND bucket < %(bucket)s || 'g'",
    "source": "starts_with(source || '/', %(source)s || '/')",
    "text": "NOT EXISTS (SELECT FROM unnest(%(text)s::text[]) AS word"
    " WHERE strpos(lower(body::text), word) = 0)",
    **{
        key: f"{key} = %({key})s"
        for key in ("work_order", "phase", "code", "outcome", "version", "type", "task_id")
    },
}
_BY_LABEL = {"any": _LABELLED, "none": f"NOT {_LABELLED}", "pinned": "pinned"}


def _where(given: Mapping[str, Any], **instead: str) -> str:
    label = _BY_LABEL.get(given.get("label") or "", "%(label)s IN (cause, severity, replay)")
    clauses = _CLAUSES | {"label": label} | instead
    return " AND ".join(
        ["true", *(clauses[key] for key, value in given.items() if value is not None)]
    )


def _through(table: str, key: str, given: Mapping[str, Any]) -> dict[str, str]:
    """A clause for a key that only the task's row in another table has."""
    return {
        key: f"(robot_id, task_id) IN (SELECT robot_id, task_id FROM {table}"
        f" WHERE {_where({key: given[key]})})"
    }


class FleetTakeover(Takeover):
    """A takeover, with the robot that it was on."""

    robot_id: str


class FleetArchive:
    """The cases, logs and episodes of a fleet. Files are fetched into `cache` when needed."""

    def __init__(self, url: str, cache: Path) -> None:
        self._database = Database(url)
        self._settings = self._database.settings()
        self._cache = cache / self._settings["identity"][:8]

    def __str__(self) -> str:
        return str(self._database)

    def close(self) -> None:
        self._database.close()

    def _newest(
        self,
        table: str,
        where: str,
        given: Mapping[str, Any],
        limit: int,
        columns: str = "body, robot_id",
    ) -> list[Json]:
        query = (
            f"SELECT {columns} FROM {table} WHERE {where} ORDER BY wall_time DESC LIMIT %(limit)s"
        )
        return self._database.rows(query, {**given, "limit": limit or None})[::-1]

    def cases(self, query: Query, limit: int, bucket: str | None = None) -> list[CaseRow]:
        given = dataclasses.asdict(query) | {"bucket": bucket}
        columns = (
            f"outcome, {', '.join(UNSET)},"
            " (SELECT body FROM case_details AS d WHERE d.case_id = cases.case_id)"
        )
        where = _where(given, **{"bucket": "bucket = %(bucket)s"} if len(bucket or "") == 8 else {})
        found = self._newest("cases", where, given, limit, columns)
        return [
            CaseRow(**row["body"] | {"outcome": row["outcome"], "path": None}, labels=Labels(**row))
            for row in found
        ]

    def buckets(self, query: Query, *, without_cases: bool = False) -> list[Bucket]:
        given = dataclasses.asdict(query)
        counted = dataclasses.replace(query, robot=None, version=None) == Query()
        source = "cells"
        if not counted:
            sums = "count(*), min(wall_time) AS first, max(wall_time) AS last"
            source = (
                f"(SELECT bucket, version, robot_id, {sums} FROM cases"
                f" WHERE {_where(given)} GROUP BY 1, 2, 3) AS cells"
            )
        sums = (
            "bucket, nullif(version, '') AS version,"
            " sum(count)::int8 AS count, min(first) AS first, max(last) AS last"
        )
        cells = self._database.rows(
            f"SELECT {sums}, string_agg(robot_id, chr(1)) AS robots FROM {source}"
            f" WHERE {_where(given) if counted else 'true'} GROUP BY bucket, version",
            given,
        )
        unfiltered = f"SELECT {sums} FROM cells GROUP BY bucket, version"
        every = cells if query == Query() else self._database.rows(unfiltered)
        in_order = sorted((*every, *cells), key=lambda c: (c.get("robots") is not None, c["last"]))
        lasts = {cell["bucket"]: cell["last"] for cell in in_order}
        latest = self._database.rows(
            "SELECT DISTINCT ON (bucket) bucket, case_id, signature"
            " FROM unnest(%s::text[], %s::float8[]) AS wanted (bucket, wall_time)"
            " JOIN cases USING (bucket, wall_time) JOIN case_details USING (case_id)",
            [list(lasts), list(lasts.values())],
        )
        known = {
            row["bucket"]: {"signature": row["signature"], "latest": row["case_id"]}
            for row in latest
        }

        def parsed(rows: list[Json]) -> list[Cell]:
            return [
                Cell(
                    **known[r["bucket"]],
                    **{k: r[k] for k in ("version", "first", "last", "count")},
                    robots=set(r.get("robots", "").split("\1")),
                )
                for r in rows
            ]

        tallies = self._database.rows(
            "SELECT nullif(version, '') AS version, task, phase,"
            " %(robot)s::text AS robot_id, min(first) AS first,"
            f" coalesce(sum(count) FILTER (WHERE {_where({'robot': query.robot})}), 0)::int8"
            " AS count FROM attempts GROUP BY version, task, phase",
            given,
        )
        own = parsed(cells)
        counts = [AttemptCount(**tally) for tally in tallies]
        both = own, own if every is cells else parsed(every)
        logged = buckets.LoggedFailures(
            query, functools.partial(CountQueries, self._sums, POSTGRESQL)
        )
        return buckets.group(query, *both, counts, logged, without_cases=without_cases)

    def _sums(self, query: str, values: Json) -> list[Json]:
        return self._database.rows(re.sub(r":(\w+)", r"%(\1)s", query), values)

    @contextlib.contextmanager
    def counts(self, query: Query) -> Iterator[CountQueries]:
        cases = self.cases(Query(label=query.label), 0) if query.label else []
        labelled = {row.task_id for row in cases if row.task_id}
        (gaps,) = self._database.rows(
            "SELECT max(value::float8) AS last FROM cursors WHERE name = 'counts_whole_since'"
        )
        yield CountQueries(self._sums, POSTGRESQL, query, labelled, gaps["last"])

    def events(self, query: Query, limit: int, after: int = 0, **more: str | None) -> list[Event]:
        given = dataclasses.asdict(query) | more
        by_task = _through("episodes", "outcome", given) | _through("episodes", "work_order", given)
        by_task |= _through("cases", "label", given)
        found = [
            Event.model_validate(row["body"])
            for row in self._newest("events", _where(given, **by_task), given, limit)
        ]
        return sorted(found, key=lambda event: (event.wall_time, event.seq))

    def episodes(self, query: Query, limit: int, text: str = "") -> list[Episode]:
        given = dataclasses.asdict(query) | {"text": text.lower().split() or None}
        tried = {
            key: f"(body->>'{key}' = %({key})s OR body->'tries' @>"
            f" jsonb_build_array(jsonb_build_object('{key}', %({key})s::text)))"
            for key in ("phase", "code")
        }
        found = self._newest(
            "episodes", _where(given, **tried, **_through("cases", "label", given)), given, limit
        )
        return [Episode.model_validate(row["body"]) for row in found]

    def episode_events(self, episode: Episode) -> list[EpisodeEvent]:
        found = self.events(Query(robot=episode.robot_id), 0, task_id=episode.episode_id)
        return list(map(EpisodeEvent.of, found))

    def takeovers(self, query: Query, limit: int) -> list[Takeover]:
        found = (
            FleetTakeover(**row["body"] | {"robot_id": row["robot_id"]})
            for row in self._newest("takeovers", "true", {}, limit * (query == Query()))
        )
        return fitting_takeovers(found, query, self.counts)[-limit:]

    def recall(self, text: str, **situation: Any) -> list[Json]:
        return recall_across(self._database, text, **situation)

    def _find(self, given: str) -> Json:
        for clause in (
            "case_id >= %(given)s AND case_id < %(given)s || '~'",
            "strpos(case_id, %(given)s) > 0",
        ):
            if found := self._database.rows(
                f"SELECT case_id, robot_id FROM cases WHERE {clause} LIMIT 3", {"given": given}
            ):
                break
        if len(found) != 1:
            examples = ", ".join(row["case_id"] for row in found)
            several = f"{given!r} matches several cases, such as {examples}"
            raise MemoryLayerError(several if found else f"the fleet has no case {given!r}")
        return found[0]

    def labels(self, case: str) -> tuple[str, Json]:
        case_id = self._find(case)["case_id"]
        history = [
            row["body"]
            for row in self._database.rows("SELECT body FROM labels WHERE case_id = %s", [case_id])
        ]
        return case_id, merged(empty(), history)

    def label(self, case: str, entry: Json) -> None:
        found = self._find(case)
        if change := winning(self.labels(case)[1], entry):
            self._database.insert(
                "labels", [label_row(found["case_id"], found["robot_id"], change)]
            )

    @functools.cached_property
    def _objects(self) -> ObjectStore:
        return ObjectStore(self._settings["store"], self._settings.get("endpoint"))

    def folder(self, case: str) -> Path:
        from memory_layer.fleet import staging  # slow to import, and listings don't need it

        case_id, own = self.labels(case)
        if not (target := self._cache / check_id(case_id)).exists():
            files.make_folder(self._cache)
            for old in sorted(self._cache.glob("[!.]*"), key=os.path.getmtime)[: 1 - _CASES_CACHED]:
                shutil.rmtree(old, ignore_errors=True)
            (details,) = self._database.rows(
                "SELECT files FROM case_details WHERE case_id = %s", [case_id]
            )
            with files.drafting_folder(target) as draft:
                draft.mkdir()
                for name, entry in details["files"].items():
                    if not re.fullmatch(r"\w[\w.-]*", name):
                        raise MemoryLayerError(f"{case_id} lists a file called {name!r}")
                    self._objects.download(entry, draft / name)
                    if name.endswith(staging.ENCRYPTED):
                        staging.decrypt(draft / name)
        files.write_json(target / "labels.json", own, durable=False)
        return target
