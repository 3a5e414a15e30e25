"""Running a case's tasks again, through the machine that ran them live.

Skills and operators do what they did then. Guards, timeouts and tables decide anew. Where that
leads to an attempt that the recording doesn't have, the task stops.
"""

import contextlib
import itertools
from collections.abc import Callable, Mapping

from pydantic import ValidationError

from memory_layer.base.payload import BadPayload, Json
from memory_layer.base.units import NS, to_ns
from memory_layer.cases.manifest import TaskStop
from memory_layer.cases.recording import Recording
from memory_layer.rerun.recorded_commands import command_behind, is_from_machine
from memory_layer.rerun.signal_source import BagSignalSource
from memory_layer.tasks import machine, phases, timeouts
from memory_layer.tasks.commands import Refusal, parse_command
from memory_layer.tasks.state import MachineState, Takeover, Task
from memory_layer.tasks.step import MachineStep
from memory_layer.tasks.table import Table
from memory_layer.timeline.events import Event

_TICK = NS // 50
LATENCY = 0.3  # seconds by which the live machine may have been late, since it polls


class TaskRun:
    """The tasks of a rerun. What is due within `patience` ns of a recorded step waits for it."""

    def __init__(
        self,
        recording: Recording,
        tables: Mapping[str, Table],
        signal_source: BagSignalSource,
        patience: int,
    ) -> None:
        self.events: list[Event] = []
        self.stops: list[TaskStop] = []
        self.takeovers = {held.takeover_id: held for held in recording.opening.takeovers}
        self.tasks: dict[str, Task] = {}  # as each was last seen
        self._recording = recording
        self._tables = tables
        self._signal_source = signal_source
        self._patience = patience
        self._recorded = {attempt.attempt: attempt for attempt in recording.attempts}
        self._now = recording.moment(recording.bag.start)
        self._state = MachineState({}, dict(self.takeovers))
        for document in recording.opening.tasks:
            with contextlib.suppress(ValidationError):  # then its commands find no task
                self._take_up(Task.model_validate(document))

    def ended_task(self, task_id: str) -> Task | None:
        return None

    def latest_takeover(self) -> Takeover | None:
        first = [Takeover(**dict(held)) for held in self._recording.manifest.takeovers[:1]]
        known = [*first, *self.takeovers.values()]
        return known[-1] if known else None

    def _take_up(self, task: Task) -> None:
        table = self._tables.get(task.task, task.table)
        if task.mode == "lead" and table != task.table:
            if not {task.phase, *task.route} <= set(table.all_phases):
                self._stop(task, f"the case begins in {task.phase}, which the new table lacks")
                return
            task.table, task.phases = table, list(table.all_phases)
            if task.stage in ("waiting", "attempt", "confirming") and task.began is not None:
                timeout = table.phase(task.phase).timeout
                task.due = None if timeout is None else task.began + to_ns(timeout)
        self._state.tasks[task.task_id] = self.tasks[task.task_id] = task

    def run(self) -> None:
        bag = self._recording.bag
        own = (
            e for e in self._recording.events if is_from_machine(e) and self._recording.is_within(e)
        )
        time = bag.start
        for instant, group in itertools.groupby(own, lambda event: to_ns(event.window_time)):
            self._idle(time, instant - self._patience)
            self._follow(time := instant, list(group))
        self._idle(time, bag.end - to_ns(LATENCY))

    def _idle(self, start: int, end: int) -> None:
        for time in range(start + _TICK, end, _TICK):
            if not any(task.status == "running" for task in self._state.tasks.values()):
                return
            self._now, self._signal_source.time = self._recording.moment(time), time
            self._advance()

    def _follow(self, time: int, events: list[Event]) -> None:
        self._now, lag = self._recording.moment(time), events[0].window_lag
        self._signal_source.time = None if lag is None else time - to_ns(lag) + 1000
        holds = {held.takeover_id: held.task_id for held in self._recording.manifest.takeovers}
        stopped = {stop.task_id for stop in self.stops}
        for origin, run in itertools.groupby(events, lambda event: event.origin):
            for event in run:
                if event.task_id not in stopped:
                    self._do(event.id * (origin == "command"), self._repeating(event, holds))
            if origin == "task":  # a simulated clock may stand still while commands follow
                self._advance()
        if events[-1].origin != "task":
            self._advance()

    def _repeating(
        self, event: Event, holds: Mapping[str, str | None]
    ) -> Callable[[MachineStep], object]:
        def repeat(step: MachineStep) -> None:
            task = step.state.tasks.get(event.task_id or "")
            by_itself = (event.type, event.origin) == ("interrupt", "task")
            if by_itself and task and task.status == "running":
                phases.interrupt(step, task, event.code or "", event.data.get("message", ""))
            elif fields := command_behind(event, step.state, holds):
                with contextlib.suppress(Refusal, BadPayload):  # it no longer applies
                    machine.apply(
                        step, parse_command({"id": "rerun", **fields}), self._tables, self
                    )

        return repeat

    def _do(self, cause: str, action: Callable[[MachineStep], object]) -> None:
        robot_id, count = self._recording.manifest.robot_id, len(self.events)
        step = MachineStep(self._state, self._now, self._signal_source, robot_id, cause, count)
        action(step)
        self.events += [change.event for change in step.changes]
        self.tasks |= step.state.tasks
        self.takeovers |= step.state.takeovers
        self._state = step.finish()

    def _advance(self) -> None:
        for key, task in list(self._state.tasks.items()):
            if move := timeouts.next_move(task, self._now, self._signal_source, ()):
                self._do("", lambda step: move(step, step.state.tasks[key]))  # noqa: B023 (called at once)
        for task in list(self._state.tasks.values()):
            if task.attempt and (reason := self._unrecorded(task, task.attempt)):
                self._stop(task, reason)

    def _unrecorded(self, task: Task, attempt: str) -> str | None:
        then = self._recorded.get(attempt)
        now = self._recording.seconds(self._now.time)
        if then is None:
            at_the_edge = self._now.time > self._recording.bag.end - self._patience
            began_before = (task.began or 0) < self._recording.bag.start
            if at_the_edge or began_before:
                return None
            return f"it tries {task.phase}, and the recording has no further attempt"
        if then.phase != task.phase:
            return f"it continues with {task.phase}, where the recording has {then.phase}"
        if then.result and then.end is not None and now > then.end + LATENCY:
            ending = " ".join(filter(None, (then.result.type, then.result.code)))
            return f"{task.phase} continues, where the recording ends it with {ending}"
        return None

    def _stop(self, task: Task, reason: str) -> None:
        time = self._recording.seconds(self._now.time)
        self.stops.append(
            TaskStop(task_id=task.task_id, phase=task.phase, time=time, reason=reason)
        )
        data = {"message": f"nothing was recorded from here on: {reason}"}
        notice: Json = {"kind": "notice", "code": "unrecorded", "data": data}
        self._do("", lambda step: step.log(step.state.tasks.get(task.task_id), **notice))
        self._state.tasks.pop(task.task_id, None)
