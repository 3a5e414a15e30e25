"""From the log's events, in their order, to counts."""

from collections.abc import Callable

from memory_layer.base.ids import digest
from memory_layer.base.payload import Json
from memory_layer.cases.manifest import code_of, signature
from memory_layer.stats.rows import (
    WHOLE_TASK,
    CountChanges,
    EventTime,
    FailureCount,
    OpenRun,
    RunCount,
    TakeoverCount,
)
from memory_layer.tasks.attempts import FAILURES, outcome_of
from memory_layer.timeline.events import TROUBLE, Event

_STATUSES = {"success": "succeeded", "fail": "failed", "abort": "aborted"}
_OF_ITS_TASK = ("run", "task_id", "task", "version", "robot_id", "work_order", "wall_time")


def _time(event: Event) -> EventTime:
    return event.epoch, event.window_time, event.wall_time


def _ms_between(start: EventTime, end: EventTime) -> int:
    """By the wall clock only across a reboot or a reset."""
    seconds = end[1] - start[1] if start[0] == end[0] else end[2] - start[2]
    return max(0, round(seconds * 1000))


def _about(event: Event, run: OpenRun | None) -> Json:
    if run:
        return {name: getattr(run.whole, name) for name in _OF_ITS_TASK}
    own = event.model_dump(include={"task_id", "task", "version", "robot_id", "wall_time"})
    return own | {"run": "", "work_order": None}


def _new_run(event: Event, *, has_start: bool) -> OpenRun:
    own: Json = {"run": digest(event.id)[:16], "work_order": event.data.get("work_order")}
    whole = RunCount(**_about(event, None) | own)
    return OpenRun({WHOLE_TASK: whole}, has_start, _time(event), _time(event))


class EventCounter:
    """Counts one batch of events. `stored_run` gives a task that earlier ones left open."""

    def __init__(self, stored_run: Callable[[str], OpenRun | None]) -> None:
        self.changes = CountChanges()
        self._stored_run = stored_run
        self._open: dict[str, OpenRun | None] = {}  # by task id

    def count(self, event: Event) -> None:
        """One that `LogReader.of_tasks_or_trouble` gives."""
        moves_task = event.origin in ("command", "task")
        is_trouble = event.type in TROUBLE or event.scope in ("degraded", "stop")
        run, failed = self._run_of(event, moves_task=moves_task), False
        if run and moves_task:
            self.changes.runs[run.whole.run] = run
            failed = self._advance(run, event)
        if moves_task:
            self._count_takeover(event, run)
        if is_trouble:
            self._count_failure(event, run, of_attempt=failed)

    def _run_of(self, event: Event, *, moves_task: bool) -> OpenRun | None:
        if not (task_id := event.task_id):
            return None
        if task_id not in self._open:
            self._open[task_id] = self._stored_run(task_id)
        is_start = (event.type, event.scope) == ("start", "task")
        if moves_task and event.task and (is_start or self._open[task_id] is None):
            self._open[task_id] = _new_run(event, has_start=is_start)
        return self._open[task_id]

    def _phase_row(self, run: OpenRun, event: Event) -> RunCount | None:
        """None for a task that has not entered a phase."""
        if not event.phase:
            return None
        if event.phase not in run.rows:
            run.rows[event.phase] = RunCount(**_about(event, run), phase=event.phase)
        return run.rows[event.phase]

    def _advance(self, run: OpenRun, event: Event) -> bool:
        """Gives whether the event is an attempt's failure."""
        if not run.is_waiting and run.latest[0] == event.epoch:
            for phase in {WHOLE_TASK, run.phase or WHOLE_TASK}:
                run.rows[phase].working_ms += _ms_between(run.latest, _time(event))
        phase_row = self._phase_row(run, event)
        run.latest, run.phase = _time(event), event.phase
        if event.type == "interrupt" or (event.type, event.code) == ("alarm", "needs_operator"):
            run.is_waiting = True
        elif event.type == "resume" or event.takeover_id:
            run.is_waiting = False
        if event.takeover_id:
            for row in filter(None, (run.whole, phase_row)):
                row.taken_over = 1
        failed = phase_row is not None and self._count_attempt(run, phase_row, event)
        if event.ends_task:
            self._end(run, event)
        return failed

    def _count_attempt(self, run: OpenRun, row: RunCount, event: Event) -> bool:
        """As `attempts_in` reads them, with only the attempt under way in memory."""
        is_start = event.type == "start" and event.attempt
        is_result = event.type in ("success", "fail") and event.scope == "action"
        if is_start or (is_result and not run.in_attempt):
            run.in_attempt, run.attempt_began = True, _time(event) if is_start else None
            row.attempts += 1
        if not (run.in_attempt and (outcome := outcome_of(event))):
            return False
        run.in_attempt = False
        if outcome == "left":  # its executive went on, and never said how it had gone
            return False
        row.runs += 1
        if outcome == "success":
            row.succeeded += 1
            row.first_try |= row.runs == 1
            if run.attempt_began:
                row.cycle_ms = _ms_between(run.attempt_began, _time(event))
        failed = outcome in FAILURES
        row.failures += failed
        run.whole.failures += failed
        return failed

    def _end(self, run: OpenRun, event: Event) -> None:
        whole = run.whole
        for row in run.rows.values():
            row.outcome = _STATUSES[event.type]
        whole.runs = 1
        if event.type == "success":
            whole.succeeded = 1
            setbacks = whole.failures or whole.taken_over or event.data.get("retries")
            whole.first_try = int(not setbacks)
            whole.cycle_ms = _ms_between(run.began, _time(event)) if run.has_start else None
        self._open[event.task_id or ""] = None

    def _count_takeover(self, event: Event, run: OpenRun | None) -> None:
        # One that holds several tasks has a further event for each of them.
        if event.takeover_id and (run or not event.data.get("tasks")):
            own: Json = {"id": event.takeover_id, "phase": event.phase, "began": event.wall_time}
            self.changes.takeovers.append(TakeoverCount(**_about(event, run), **own))
        elif event.type == "release" and event.parent:
            self.changes.released[event.parent] = event.data.get("duration", 0)

    def _count_failure(self, event: Event, run: OpenRun | None, *, of_attempt: bool) -> None:
        about, own = _about(event, run), signature(event)
        key = digest(own, event.phase, event.code, about["version"], about["task_id"])
        key = digest(key, about["run"] or (event.robot_id, event.wall_time // 60))[:16]
        if key not in self.changes.failures:
            what: Json = {"signature": own, "phase": event.phase, "code": code_of(event)}
            self.changes.failures[key] = FailureCount(
                **about, **what, id=key, first=event.wall_time
            )
        row = self.changes.failures[key]
        row.count, row.last = row.count + 1, event.wall_time
        row.of_attempt |= of_attempt
