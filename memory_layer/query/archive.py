"""One data directory, as the verbs that search it see it."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

from memory_layer.base.data_dir import DataDir
from memory_layer.base.payload import Json
from memory_layer.base.progress import Notify
from memory_layer.base.times import local_time
from memory_layer.cases import index
from memory_layer.cases.labels import Labels, read_labels, set_labels
from memory_layer.cases.manifest import read_manifest
from memory_layer.cases.row import CaseRow
from memory_layer.lessons.episode import Episode, EpisodeEvent
from memory_layer.lessons.experience import Experience, up_to_date
from memory_layer.lessons.store import Store
from memory_layer.query import buckets
from memory_layer.query.buckets import Bucket
from memory_layer.query.takeovers import fitting_takeovers
from memory_layer.stats.queries import SQLITE, CountQueries
from memory_layer.stats.store import counts_of
from memory_layer.tasks.state import ENDED, Takeover, TaskView
from memory_layer.tasks.stored import open_tasks, read_task
from memory_layer.timeline.events import Event
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LenientReader, LogReader


class Searchable(Protocol):
    """A data directory, or a fleet. Listings give the newest `limit` (0: all), oldest first."""

    def folder(self, case: str) -> Path: ...
    def cases(self, query: Query, limit: int, bucket: str | None = None) -> list[CaseRow]: ...
    def labels(self, case: str) -> tuple[str, Json]: ...
    def label(self, case: str, entry: Json) -> None: ...
    def buckets(self, query: Query, *, without_cases: bool = False) -> list[Bucket]: ...
    def counts(self, query: Query) -> contextlib.AbstractContextManager[CountQueries]: ...
    def events(
        self, query: Query, limit: int, after: int = 0, **more: str | None
    ) -> list[Event]: ...
    def episodes(self, query: Query, limit: int, text: str = "") -> list[Episode]: ...
    def episode_events(self, episode: Episode) -> list[EpisodeEvent]: ...
    def recall(self, text: str, **situation: Any) -> list[Json]: ...
    def takeovers(self, query: Query, limit: int) -> list[Takeover]: ...


class Archive:
    """The cases, log and episodes of one data directory."""

    def __init__(self, data_dir: DataDir, warn: Notify) -> None:
        self.data_dir = data_dir
        self.warn = warn
        self.damaged: dict[str, str] = {}  # by case: why the last listing could not read it

    def __str__(self) -> str:
        return str(self.data_dir.path)

    def _log(self) -> LogReader:
        return LogReader(self.data_dir.log)

    def folder(self, case: str) -> Path:
        return index.find_case(self.data_dir, case)

    def _rows(
        self, limit: int, query: Query, keep: Callable[[CaseRow], bool]
    ) -> tuple[list[CaseRow], dict[str, str]]:
        return index.list_cases(self.data_dir, limit, query, keep)

    def _labels_of(self, row: CaseRow) -> Labels | None:
        return row.with_labels().labels

    def _outcome_in_latest_case(self, task_id: str) -> str | None:
        def is_own(row: CaseRow) -> bool:
            return row.task_id == task_id and not row.rerun_of

        own = self._rows(1, Query(task=task_id), is_own)[0]
        return own[0].outcome if own else None

    def cases(self, query: Query, limit: int, bucket: str | None = None) -> list[CaseRow]:
        with LenientReader(self.data_dir.log) as log:

            @functools.cache
            def outcome(task_id: str) -> str | None:
                """From the log, or for an imported case from its task's latest."""
                task = read_task(log, task_id)
                return task.status if task else self._outcome_in_latest_case(task_id)

            def keep(row: CaseRow) -> bool:
                if bucket and not buckets.bucket_id(row.signature).startswith(bucket):
                    return False
                if row.task_id and not row.rerun_of and row.outcome not in ENDED:
                    row.outcome = outcome(row.task_id)
                found = self._labels_of(row) or Labels()
                labelled = query.label is None or found.has(query.label)
                return labelled and query.outcome in (None, row.outcome)

            rows, self.damaged = self._rows(limit, query, keep)
        for problem in self.damaged.values():
            self.warn(problem)
        return rows

    def labels(self, case: str) -> tuple[str, Json]:
        return read_manifest(folder := self.folder(case)).case_id, read_labels(folder)

    def label(self, case: str, entry: Json) -> None:
        set_labels(self.folder(case), entry)

    def buckets(self, query: Query, *, without_cases: bool = False) -> list[Bucket]:
        rows = [row for row in self.cases(query, 0) if not row.rerun_of]
        every = rows
        if query != Query():
            every = self._rows(0, Query(), lambda row: not row.rerun_of)[0]
        with LenientReader(self.data_dir.log) as log, counts_of(self.data_dir, log) as store:
            tallies = buckets.tallies_of(every, log.attempts())
            logged = buckets.LoggedFailures(
                query, functools.partial(CountQueries, store.rows, SQLITE)
            )
        cells = buckets.cells_of(rows), buckets.cells_of(every)
        return buckets.group(query, *cells, tallies, logged, without_cases=without_cases)

    @contextlib.contextmanager
    def counts(self, query: Query) -> Iterator[CountQueries]:
        labelled = self._labelled(query.label) if query.label else ()
        with self._log() as log, counts_of(self.data_dir, log) as store:
            yield CountQueries(store.rows, SQLITE, query, labelled, store.get("whole_since"))

    def _labelled(self, label: str) -> set[str]:
        """The ids of the tasks and triggers whose cases have a label."""
        rows = self.cases(Query(label=label), 0)
        return {key for row in rows for key in (row.task_id, row.event_id) if key}

    def tasks(self, query: Query, limit: int, *, only_open: bool = False) -> list[TaskView]:
        among = self._labelled(query.label) if query.label else None

        def fits(task: TaskView) -> bool:
            stages = [(task.phase, task.code), *((past.phase, past.code) for past in task.history)]
            return (
                query.fits(task, task.task_id, stages)
                and query.outcome in (None, task.status)
                and (among is None or task.task_id in among)
            )

        with self._log() as log:
            every = map(TaskView.model_validate, log.each_document("task"))
            fitting = filter(fits, reversed(open_tasks(log)) if only_open else every)
            return list(itertools.islice(fitting, limit or None))[::-1]

    def events(self, query: Query, limit: int, after: int = 0, **more: str | None) -> list[Event]:
        """`more` may have a `type`, a `source` and a `task_id`."""
        of_task = Query(query.task, query.work_order, outcome=query.outcome, label=query.label)
        wanted: Json = {
            key: getattr(query, key) for key in ("phase", "code", "version", "since", "until")
        }
        with self._log() as log:
            if query.label and of_task == Query(label=query.label):
                wanted["among"] = sorted(self._labelled(query.label))
            elif query.task and of_task == Query(query.task) and log.latest(1, task_id=query.task):
                wanted["among"] = [query.task]
            elif of_task != Query():
                wanted["among"] = [task.task_id for task in self.tasks(of_task, 0)]
            return log.latest(limit, after, robot_id=query.robot, **wanted, **more)

    def episodes(self, query: Query, limit: int, text: str = "") -> list[Episode]:
        with up_to_date(self.data_dir) as store:
            found = store.episodes(query, 0 if query.label else limit, text)
        among = self._labelled(query.label) if query.label else None
        return [each for each in found if among is None or each.episode_id in among][-limit:]

    def episode_events(self, episode: Episode) -> list[EpisodeEvent]:
        with Store.reading(self.data_dir.lessons) as store:
            return store.events(episode.episode_id)

    @functools.cached_property
    def _experience(self) -> Experience:
        return Experience(self.data_dir.path)

    def recall(self, text: str, **situation: Any) -> list[Json]:
        return self._experience.recall(text, **situation)

    def takeovers(self, query: Query, limit: int) -> list[Takeover]:
        with self._log() as log:
            found = log.documents("takeover", only_open=False, limit=limit * (query == Query()))
            if (since := log.whole_since(0)) and (query.since or 0) < since:
                self.warn(
                    f"the events before {local_time(since)} were deleted from the log; `stats` "
                    "still counts them"
                )
        return fitting_takeovers(map(Takeover.model_validate, found), query, self.counts)[-limit:]
