"""The operator's commands: takeover, correction, release and resume."""

from memory_layer.base.errors import choices
from memory_layer.base.units import NS
from memory_layer.tasks import phases
from memory_layer.tasks.commands import Correction, Refusal, Release, Resume, TakeOver
from memory_layer.tasks.state import CorrectionNote, HeldTask, Takeover, Task
from memory_layer.tasks.step import MachineStep

_CORRECTIONS_KEPT = 200  # in the takeover's own record; the log has them all
_MOST_HOLDERS = 8  # of one task, or of all; a further name is added to the last takeover


def take_over(step: MachineStep, command: TakeOver, button: str | None = None) -> Task | None:
    state = step.state
    # A task id that is mistyped or out of date must not cost the takeover: it then holds them all.
    task_id = command.task_id if command.task_id in state.tasks else None
    held = [task for task in state.tasks.values() if task_id in (None, task.task_id)]
    about = held[0] if len(held) == 1 else None
    alike = [item for item in state.holding() if item.task_id == task_id]
    if same := _repeated(alike, command.operator):
        if not button:
            same.button = None  # a person has asked for it, so only a person ends it
            _amend(step, same, about, None, command.operator, command.reason)
        return about
    takeover = Takeover(
        takeover_id="",
        task_id=task_id,
        operator=command.operator,
        reason=command.reason,
        button=button,
        time=step.now.ros / NS,
        wall_time=step.now.wall / NS,
        epoch=step.now.epoch,
        window_time=step.now.time / NS,
    )
    attempt = about.attempt if about else None
    for task in held:
        hold(step, takeover, task)
    data = takeover.model_dump(include={"operator", "reason", "button", "tasks"})
    context = {"attempt": attempt} if about else {}
    takeover.takeover_id = step.log(
        about, "takeover", "operator", scope="task", data=data, **context
    ).id
    state.takeovers[takeover.takeover_id] = takeover
    for task in held:
        if not about:
            step.log(task, "notice", "operator", code="taken_over", parent=takeover.takeover_id)
    return about


def _is_of(takeover: Takeover, operator: str | None) -> bool:
    return (takeover.operator or "").casefold() == (operator or "").casefold()


def _repeated(alike: list[Takeover], operator: str | None) -> Takeover | None:
    """None if this is a new takeover. A second person gets one, which the first does not end."""
    if own := [item for item in alike if _is_of(item, operator)]:
        return own[-1]
    if alike and not (operator and alike[-1].operator and len(alike) < _MOST_HOLDERS):
        return alike[-1]
    return None


def hold(step: MachineStep, takeover: Takeover, task: Task) -> None:
    takeover.tasks.append(
        HeldTask(task_id=task.task_id, task=task.task, phase=task.phase, attempt=task.attempt)
    )
    phases.stop(step, task, "takeover")
    task.status = "takeover"


def correct(step: MachineStep, command: Correction, latest: Takeover | None) -> Task | None:
    """With no takeover open, this fills in the `latest` one."""
    if command.note is None and command.operator is None and command.reason is None:
        raise Refusal("malformed", "a correction needs a `note`, an `operator` or a `reason`")
    holding = step.state.holding(command.task_id)
    own = [item for item in holding if command.operator and _is_of(item, command.operator)]
    takeover = next(reversed(own or holding), None)
    if takeover is None:
        if latest is None:
            raise Refusal("no_takeover", "there has been no takeover to correct")
        takeover = step.state.takeovers.setdefault(latest.takeover_id, latest)
    held = [step.state.tasks[it.task_id] for it in takeover.tasks if it.task_id in step.state.tasks]
    about = step.state.tasks.get(command.task_id or "") or (held[0] if len(held) == 1 else None)
    _amend(step, takeover, about, command.note, command.operator, command.reason)
    return about


def _amend(
    step: MachineStep,
    takeover: Takeover,
    task: Task | None,
    note: str | None,
    operator: str | None,
    reason: str | None,
) -> None:
    takeover.operator = takeover.operator or operator
    takeover.reason = reason or takeover.reason
    entry = {"note": note, "operator": operator, "reason": reason}
    if any(entry.values()):
        added = CorrectionNote(time=step.now.ros / NS, **entry)
        takeover.corrections = [*takeover.corrections, added][-_CORRECTIONS_KEPT:]
    data = {**entry, "takeover_id": takeover.takeover_id}
    step.log(task, "correction", "operator", parent=takeover.takeover_id, data=data)


def refuse_if_late(step: MachineStep, command: Release | Resume) -> None:
    """A command that was held up on its way must not move the robot when nobody expects it."""
    if command.not_after is not None and step.now.wall / NS > command.not_after:
        raise Refusal("expired", f"the {command.op} came too late, and changed nothing: try again")


def release(step: MachineStep, command: Release) -> Task | None:
    state = step.state
    refuse_if_late(step, command)
    if command.task_id and command.task_id not in state.tasks:
        raise Refusal("unknown_task", f"no task {command.task_id!r} is under way")
    holding = state.holding(command.task_id)
    if not holding:
        raise Refusal("no_takeover", "no takeover is under way")
    ending = [item for item in holding if command.takeover_id in (None, item.takeover_id)]
    if not ending:
        holder = holding[-1].operator or "an operator"
        raise Refusal(
            "no_takeover", f"that takeover has ended, and {holder} has started another takeover"
        )
    ids = {held.task_id for takeover in ending for held in takeover.tasks}
    freed = [task for task in state.tasks.values() if task.task_id in ids]
    about = state.tasks.get(command.task_id or "") or (freed[0] if len(freed) == 1 else None)
    if command.phase:
        if about is None:
            code = "ambiguous_task" if freed else "unknown_task"
            raise Refusal(
                code, f"`phase` needs one task, and {len(freed)} are held: give `task_id`"
            )
        check_phase(about, command.phase)
    for takeover in ending:
        same_epoch = takeover.epoch == step.now.epoch
        by_clock = step.now.time / NS - takeover.window_time
        takeover.duration = max(
            0, by_clock if same_epoch else step.now.wall / NS - takeover.wall_time
        )
        data = {"by": command.operator, "release_reason": command.reason}
        data |= takeover.model_dump(include={"takeover_id", "operator", "reason", "duration"})
        data["phase"] = command.phase
        step.log(about, "release", "operator", scope="task", parent=takeover.takeover_id, data=data)
        for task in freed:
            if any(held.task_id == task.task_id for held in takeover.tasks):
                task.last_takeover = takeover.takeover_id
    for task in freed:
        if state.holding(task.task_id):
            continue
        if task is about and command.phase:
            resume(step, task, command)
        else:
            phases.interrupt(
                step, task, "released", "the takeover has ended: resume or abort the task"
            )
    return about


def resume(step: MachineStep, task: Task, command: Resume | Release) -> None:
    table, phase = task.table, command.phase
    if phase:
        check_phase(task, phase)
    phase = phase or table.phase(task.phase).on_restart or task.phase
    if phase != task.phase:
        task.route = []
    if takeover := step.state.takeovers.get(task.last_takeover or ""):
        for held in takeover.tasks:
            if held.task_id == task.task_id:
                held.resumed_phase = phase
    data = {"phase": phase, "from": task.phase, "takeover_id": task.last_takeover}
    data |= command.model_dump(include={"operator", "reason"})
    task.status, task.code, task.last_takeover, task.epoch = "running", None, None, step.now.epoch
    step.log(task, "resume", "operator", scope="task", data=data)
    if phase:
        phases.enter(step, task, phase)


def check_phase(task: Task, phase: str) -> None:
    table = task.table
    if table.phases and phase not in table.all_phases:
        hint = choices(phase, table.all_phases)
        raise Refusal("unknown_phase", f"{task.task} has no phase {phase!r}; {hint}")
    is_undo = phase in table.recovery and not table.following(phase)
    if is_undo and not (phase == task.phase and task.route):
        raise Refusal(
            "unknown_phase", f"{phase!r} is an undo phase, which only a rollback can enter"
        )
