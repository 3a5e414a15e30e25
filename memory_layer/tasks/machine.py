"""The machine's commands. A step reads no clock: the same input gives the same result."""

import json
from collections.abc import Collection, Mapping
from typing import Protocol

from memory_layer.base.errors import choices
from memory_layer.base.payload import MAX_BYTES
from memory_layer.base.units import NS
from memory_layer.tasks import commands, phases, takeovers
from memory_layer.tasks.commands import Command, Refusal
from memory_layer.tasks.state import WAITING, Takeover, Task
from memory_layer.tasks.step import MachineStep
from memory_layer.tasks.table import Table

MAX_TASKS = 64


class EndedRecords(Protocol):
    """What has left the state, and is only in the log."""

    def ended_task(self, task_id: str) -> Task | None: ...

    def latest_takeover(self) -> Takeover | None: ...


def apply(
    step: MachineStep, command: Command, tables: Mapping[str, Table], past: EndedRecords
) -> Task | None:
    """Carry out a command, and give the task that it was about.

    A Refusal leaves the state as it was, though the step may have logged it.
    """
    match command:
        case commands.Start():
            return _start(step, command, tables, past)
        case commands.Claim():
            return _claim(step, _attempted(step, command, past), command)
        case commands.Result():
            return _result(step, _attempted(step, command, past), command)
        case commands.Enter():
            return _enter(
                step, _find(step, command.task_id, past, ["running"], follow=True), command
            )
        case commands.Finish():
            task = _find(step, command.task_id, past, ["running", "interrupted"], follow=True)
            phases.end(step, task, "succeeded" if command.ok else "failed", command.code, "planner")
            return task
        case commands.Set():
            return _set(step, _find(step, command.task_id, past), command)
        case commands.TakeOver():
            return takeovers.take_over(step, command)
        case commands.Correction():
            return takeovers.correct(step, command, past.latest_takeover())
        case commands.Release():
            return takeovers.release(step, command)
        case commands.Resume():
            takeovers.refuse_if_late(step, command)
            task = _find(step, command.task_id, past, WAITING)
            takeovers.resume(step, task, command)
            return task
        case commands.Abort():
            task = _find(step, command.task_id, past)
            said = command.model_dump(include={"operator", "reason"})
            phases.end(step, task, "aborted", None, "operator", **said)
            return task
        case commands.GetTask():
            ended = command.task_id and command.task_id not in step.state.tasks
            found = past.ended_task(command.task_id or "") if ended else None
            return found or _find(step, command.task_id, past)
        case commands.Mute():
            step.log(None, "change", "operator", code="mute", data={"for": command.seconds})
    return None


def _find(
    step: MachineStep,
    task_id: str | None,
    past: EndedRecords,
    statuses: Collection[str] = (),
    *,
    follow: bool = False,
) -> Task:
    tasks = list(step.state.tasks.values())
    if task_id:
        tasks = [task for task in tasks if task.task_id == task_id]
        if not tasks and (ended := past.ended_task(task_id)):
            raise Refusal("wrong_status", f"the task {task_id} has already ended: {ended.status}")
        if not tasks:
            raise Refusal(
                "unknown_task",
                f"there is no task {task_id!r}; {choices(task_id, step.state.tasks)}",
            )
    if not tasks:
        raise Refusal("unknown_task", "no task is under way")
    if follow and not (tasks := [task for task in tasks if task.mode == "follow"]):
        raise Refusal("wrong_mode", "this op is for a task in `mode: follow`; others take `result`")
    fitting = [task for task in tasks if not statuses or task.status in statuses]
    if not fitting:
        found = ", ".join(f"{task.task_id} has the status {task.status}" for task in tasks)
        raise Refusal("wrong_status", f"this needs a task that is {' or '.join(statuses)}: {found}")
    if len(fitting) > 1:
        found = ", ".join(task.task_id for task in fitting)
        raise Refusal("ambiguous_task", f"several tasks match, so name one with `task_id`: {found}")
    return fitting[0]


def _start(
    step: MachineStep, command: commands.Start, tables: Mapping[str, Table], past: EndedRecords
) -> Task:
    state = step.state
    task_id = command.task_id or f"{command.task[:150]}-{step.seed[:8]}"
    if (existing := state.tasks.get(task_id)) and existing.task == command.task:
        return existing
    if existing := existing or past.ended_task(task_id):
        raise Refusal(
            "task_exists",
            f"{task_id} is already used by a {existing.task} task ({existing.status})",
        )
    table = tables.get(command.task)
    if command.mode == "follow" and (table is None or table.mode != "follow"):
        table = Table(task=command.task, mode="follow", slots=table.slots if table else [])
    if table is None:
        hint = choices(command.task, tables)
        raise Refusal(
            "unknown_task",
            f'no table is called {command.task!r}; {hint} (with "mode": "follow" none is needed)',
        )
    if len(state.tasks) >= MAX_TASKS:
        raise Refusal(
            "too_many_tasks", f"{MAX_TASKS} tasks are under way, which is the limit: abort some"
        )
    task = state.tasks[task_id] = Task(
        **command.model_dump(include={"task", "work_order", "step", "scene_id", "slots"}),
        task_id=task_id,
        mode=table.mode,
        phases=list(table.all_phases),
        table=table,
        seed=step.seed,
        robot_id=step.robot_id,
        version=step.signal_source.version,
        epoch=step.now.epoch,
        wall_time=step.now.wall / NS,
    )
    data = command.model_dump(include={"work_order", "step", "scene_id", "slots", "mode"})
    step.log(task, "start", "planner", scope="task", data=data)
    _check_slots(step, task, table.slots)
    first = next(iter(table.phases)) if table.mode == "lead" else None
    if holding := state.holding(task_id):
        task.phase = first
        for takeover in holding:
            takeovers.hold(step, takeover, task)
        step.log(task, "notice", "operator", code="taken_over", parent=holding[0].takeover_id)
    elif first:
        phases.enter(step, task, first)
    return task


def _check_slots(step: MachineStep, task: Task, names: Collection[str]) -> None:
    if missing := [name for name in names if task.slots.get(name) is None]:
        data = {"message": f"the task has no value for {', '.join(missing)}", "slots": missing}
        step.log(task, "alarm", code="missing_slot", data=data)


def _set(step: MachineStep, task: Task, command: commands.Set) -> Task:
    slots = {**task.slots, **command.slots}
    if len(json.dumps(slots, ensure_ascii=False)) > MAX_BYTES:
        raise Refusal("oversized", f"a task's slots are limited to {MAX_BYTES} bytes in all")
    before = {name: task.slots.get(name) for name in command.slots}
    task.slots = slots
    step.log(
        task, "change", "planner", code="slots", data={"slots": command.slots, "before": before}
    )
    _check_slots(step, task, [name for name in task.table.slots if name in command.slots])
    return task


def _attempted(
    step: MachineStep, command: commands.Claim | commands.Result, past: EndedRecords
) -> Task:
    """The task whose current attempt this is."""
    if command.attempt is None:
        task = _find(step, command.task_id, past)
        if task.mode != "follow":
            raise Refusal(
                "malformed", "`attempt` is missing: copy it from `memory/task` or a reply"
            )
        if task.attempt is None:
            raise Refusal(
                "stale_attempt", f"{task.task_id} has no attempt under way: `enter` a phase"
            )
        return task
    task_id = command.attempt.rpartition(":")[0]
    under_way = step.state.tasks.get(task_id)
    owner = under_way or past.ended_task(task_id)
    if owner and owner.attempt == command.attempt and command.task_id in (None, task_id):
        return owner
    message = f"{command.attempt[:250]!r} is not the current attempt"
    if owner:
        message += f": the task is {owner.status} in {owner.phase}"
    elif not step.state.tasks:
        message += ": no task is under way"
    if isinstance(command, commands.Result):
        data = {
            "message": message,
            **command.model_dump(include={"attempt", "ok", "code", "outputs"}),
        }
        context = {"attempt": command.attempt} if under_way else {"task_id": owner and task_id}
        step.log(under_way, "notice", code="stale_attempt", data=data, **context)
    raise Refusal("stale_attempt", message)


def _claim(step: MachineStep, task: Task, command: commands.Claim) -> Task:
    if task.owner not in (None, command.owner):
        raise Refusal("claimed", f"the attempt {task.attempt} already belongs to {task.owner}")
    lease = command.lease or task.lease
    if task.owner is None or lease != task.lease:
        task.owner, task.lease = command.owner, lease
        snapshot = task.current["snapshot"]
        snapshot = {**snapshot, "inputs": {**snapshot["inputs"], **command.inputs}}
        task.current = {**task.current, "snapshot": snapshot}
        data = command.model_dump(include={"owner", "inputs", "lease"})
        step.log(task, "notice", "skill", code="claimed", data=data)
    return task


def _result(step: MachineStep, task: Task, command: commands.Result) -> Task:
    report = command.model_dump(include={"outputs", "suggest", "message"})
    until = task.table.phase(task.phase).until
    if not command.ok:
        phases.fail(step, task, command.code or "failed", command.source, command.parent, **report)
    elif until and not step.signal_source.holds(until):
        phases.await_completion(step, task, report)
    else:
        phases.succeed(step, task, command.source, command.parent, code=command.code, **report)
    return task


def _enter(step: MachineStep, task: Task, command: commands.Enter) -> Task:
    takeovers.check_phase(task, command.phase)
    if left := task.attempt:
        phases.stop(step, task, "left")
        step.log(task, "notice", "planner", code="left", attempt=left)
    last = task.history[-1] if task.history else None
    if last and last.phase == command.phase and last.outcome in ("fail", "left"):
        task.retries += 1
        task.number = last.number
        step.log(task, "retry", "planner", code=last.code)
    else:
        phases.enter(step, task, command.phase)
    task.phase = command.phase
    task.number += 1
    phases.begin_attempt(step, task, command.inputs)
    return task
