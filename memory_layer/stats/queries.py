"""Sums of the counts, in SQL that both a robot's SQLite and a fleet's PostgreSQL run."""

import dataclasses
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass

from memory_layer.base.payload import Json
from memory_layer.base.times import local_time
from memory_layer.timeline.filters import Query


@dataclass(frozen=True)
class SqlDialect:
    """The few expressions in which the two differ."""

    quarter: str  # the quarter of an hour of a time. In any time zone, a day is made of whole ones.
    joined: str  # a column's integers, with commas between them
    among: str  # whether the task is in `:among`, a JSON array


SQLITE = SqlDialect(
    "CAST({} / 900 AS INTEGER)",
    "group_concat({})",
    "task_id IN (SELECT value FROM json_each(:among))",
)
POSTGRESQL = SqlDialect(
    "CAST(floor({} / 900) AS bigint)",
    "array_to_string(array_agg({}), ',')",
    "task_id IN (SELECT jsonb_array_elements_text(CAST(:among AS jsonb)))",
)

_ITS_TASK_HAS = (
    "EXISTS (SELECT 1 FROM run_counts WHERE (task, wall_time, run)"
    " = (own.task, own.wall_time, own.run) AND"
)
_CLAUSES = {
    "task": "(task = :task OR task_id = :task OR (substr(task_id, 1, length(:task)) = :task"
    " AND substr(task, 1, length(:task)) != :task))",
    "robot": "robot_id = :robot",
    "version": "version = :version",
    "work_order": "work_order = :work_order",
    "since": "wall_time >= :since",
    "until": "wall_time < :until",
    "outcome": f"{_ITS_TASK_HAS} phase = '' AND outcome = :outcome)",
    "phase": f"{_ITS_TASK_HAS} phase = :phase)",
    "code": "run IN (SELECT run FROM failure_counts WHERE code = :code AND run != ''"
    " AND (CAST(:phase AS text) IS NULL OR phase = :phase))",
}
_OWN_PHASE = {"phase": "phase = :phase"}
_OWN_TIME = {"since": "began >= :since", "until": "began < :until"}  # of a takeover
_SUMS = {
    "runs": "runs",
    "succeeded": "succeeded",
    "first_tries": "first_try",
    "failures": "failures",
    "working_ms": "working_ms",
    "tasks": "CASE WHEN runs > 0 THEN 1 ELSE 0 END",
}
# For the spread between tasks, which only their attempts have.
_SQUARES = {
    "runs_squared": "runs * runs",
    "succeeded_squared": "succeeded * succeeded",
    "product": "runs * succeeded",
}


def _summed(terms: dict[str, str]) -> str:
    return ", ".join(f"CAST(sum({term}) AS bigint) AS {name}" for name, term in terms.items())


class CountQueries:
    """The counts of the tasks that fit a query. A phase or a code picks the tasks that had it."""

    def __init__(
        self,
        rows: Callable[[str, Json], list[Json]],
        dialect: SqlDialect,
        query: Query,
        labelled: Collection[str] = (),
        whole_since: float | None = None,
    ) -> None:
        """`labelled` has the ids of the tasks with the query's label."""
        self.query = query
        self.warning = None
        if whole_since and (query.since or 0) < whole_since:
            self.warning = f"of the tasks before {local_time(whole_since)}, some are not counted"
        among = json.dumps(sorted(labelled)) if query.label else None
        self._rows, self._dialect = rows, dialect
        self._values = dataclasses.asdict(query) | {"among": among}

    def _select(
        self, columns: str, table: str, *clauses: str, by: str = "", instead: Json | None = None
    ) -> list[Json]:
        known = _CLAUSES | {"among": self._dialect.among} | (instead or {})
        if table == "run_counts":
            known["outcome"] = "outcome = :outcome"
        own = [clause for key, clause in known.items() if self._values[key] is not None]
        where = " AND ".join(["1 = 1", *clauses, *filter(None, own)])
        grouping = f"GROUP BY {by}" if by else ""
        return self._rows(
            f"SELECT {columns} FROM {table} AS own WHERE {where} {grouping}", self._values
        )

    def _key(self, by: str, time: str) -> str:
        return {"robot": "robot_id", "day": self._dialect.quarter.format(time)}.get(by, by)

    def sums(self, by: str) -> list[Json]:
        """A `key` for each group, or for each quarter of an hour if `by` is day."""
        cycles = self._dialect.joined.format("cycle_ms")
        columns = f"{self._key(by, 'wall_time')} AS key, min(wall_time) AS first"
        columns += f", {cycles} AS cycles, {_summed(_SUMS)}"
        if by != "phase":
            return self._select(columns, "run_counts", "phase = ''", by="1")
        columns += f", {_summed(_SQUARES)}"
        return self._select(columns, "run_counts", "phase > ''", by="1", instead=_OWN_PHASE)

    def takeovers(self, by: str) -> list[Json]:
        """Each once for a `key`, however many of that group's tasks it held."""
        columns = (
            f"{self._key(by, 'began')} AS key, id, min(began) AS began, max(seconds) AS seconds"
        )
        own = _OWN_TIME | (_OWN_PHASE if by == "phase" else {})
        return self._select(columns, "takeover_counts", by="1, 2", instead=own)

    def held_tasks(self) -> dict[str, set[str | None]]:
        """The ids of the takeovers that fit, each with those of its tasks that do."""
        found: dict[str, set[str | None]] = {}
        own = _OWN_TIME | _OWN_PHASE
        for row in self._select("id, task_id", "takeover_counts", instead=own):
            found.setdefault(row["id"], set()).add(row["task_id"])
        return found

    def trials(self, version: str) -> list[Json]:
        """Of one version, by task and phase: sums of one result for each task."""
        self._values["compared"] = version
        sums = {"tasks": "1", "succeeded": "succeeded", "first_tries": "first_try"}
        columns = f"phase, task, {_summed(sums | {'taken_over': 'taken_over'})}"
        clauses = ("version = :compared", "runs > 0")
        return self._select(columns, "run_counts", *clauses, by="1, 2", instead=_OWN_PHASE)

    def failures(self) -> list[Json]:
        """By signature, version and robot. Here a phase or a code is the failure's own."""
        columns = (
            f"signature, version, robot_id, {_summed({'count': 'count'})},"
            " min(first) AS first, max(last) AS last, max(of_attempt) AS of_attempt"
        )
        own = _OWN_PHASE | {"code": "code = :code"}
        return self._select(columns, "failure_counts", by="1, 2, 3", instead=own)

    def attempts(self) -> list[Json]:
        """By phase, task and version, whatever their codes."""
        columns = f"phase, task, version, {_summed({'count': 'attempts'})}"
        own = _OWN_PHASE | {"code": ""}
        return self._select(columns, "run_counts", "phase > ''", by="1, 2, 3", instead=own)
