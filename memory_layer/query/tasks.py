"""One task in full: its events and takeovers, and the verdicts on its cases."""

from dataclasses import dataclass
from pathlib import Path

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.progress import Notify
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import CaseRow
from memory_layer.config.loading import load_config
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.query.archive import Archive, Searchable
from memory_layer.tasks.state import Takeover, TaskView
from memory_layer.tasks.stored import read_takeover, read_task
from memory_layer.timeline.events import Event
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader


class TaskHistory(TaskView):
    """A task with its own events, and those of the operators who took it over."""

    takeovers: list[Takeover]
    events: list[Event]


def _find(log: LogReader, given: str) -> TaskView:
    if found := read_task(log, given):
        return found
    recent = {each["task_id"]: each for each in log.documents("task", only_open=False, limit=1000)}
    if len(fitting := [key for key in recent if given in key]) == 1:
        return TaskView.model_validate(recent[fitting[0]])
    problem = (
        f"{given!r} matches {len(fitting)} tasks" if fitting else f"there is no task {given!r}"
    )
    raise MemoryLayerError(f"{problem}; {choices(given, fitting or recent)}")


def task_history(data_dir: DataDir, given: str) -> TaskHistory:
    """By its id, or a unique part of that."""
    with LogReader(data_dir.log) as log:
        task = _find(log, given)
        events = log.latest(None, task_id=task.task_id)
        named = list(dict.fromkeys(event.takeover_id for event in events if event.takeover_id))
        takeovers = [found for key in named if (found := read_takeover(log, key))]
        events += [event for key in named for event in (log.get(key), *log.effects(key)) if event]
    own = {event.seq: event for event in events if event.task_id in (None, task.task_id)}
    return TaskHistory(**dict(task), takeovers=takeovers, events=[own[seq] for seq in sorted(own)])


@dataclass(frozen=True)
class TaskFailures:
    """A task's warnings and errors, and its cases."""

    task_id: str
    events: list[Event]
    cases: list[tuple[CaseRow, Diagnosis]]


def task_failures(archive: Searchable, given: str, warn: Notify) -> TaskFailures:
    rows = archive.cases(Query(task=given), 0)
    ids = {row.task_id or "" for row in rows}
    if isinstance(archive, Archive):
        ids |= {task.task_id for task in archive.tasks(Query(task=given), 0)}
    if given not in ids and len(ids) != 1:
        several = f"{given!r} matches {len(ids)} tasks, such as {', '.join(sorted(ids)[:3])}"
        problem = several if ids else f"there is no task {given!r}"
        raise MemoryLayerError(f"{problem}; `memory-layer tasks` lists them")
    task_id = given if given in ids else ids.pop()
    events = [e for e in archive.events(Query(), 0, task_id=task_id) if e.severity != "info"]
    found = TaskFailures(task_id, events, [])
    for row in (row for row in rows if row.task_id == task_id and not row.rerun_of):
        try:
            folder = row.folder if row.path else archive.folder(row.case_id)
            found.cases.append((row, Diagnosis(Recording(folder, Detail.OVERVIEW))))
        except MemoryLayerError as error:
            warn(str(error))
    return found


def slots_by_task(data_dir: DataDir, config: Path | None) -> dict[str, list[str]]:
    """Of a configuration's tables, or else of those that the nodes last ran with."""
    if config:
        return {name: table.slots for name, table in load_config(config)[1].items()}
    with LogReader(data_dir.log) as log:
        running = log.running()
    return {t["task"]: t.get("slots", []) for t in (running.tables if running else ())}
