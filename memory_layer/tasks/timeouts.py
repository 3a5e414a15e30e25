"""What time and the robot's signals do to a running task, with no command involved."""

from collections.abc import Callable, Collection

from memory_layer.base.clock import Moment, boot_of
from memory_layer.base.units import NS
from memory_layer.tasks import phases
from memory_layer.tasks.state import Task
from memory_layer.tasks.step import SOURCE, MachineStep, SignalSource

LEASE_LAPSED = "lease_lapsed"  # the code of a skill's crash
INTERRUPTS = (LEASE_LAPSED, "reboot")  # these end an attempt, and no table's row applies to them

Move = Callable[[MachineStep, Task], object]


def next_move(
    task: Task, now: Moment, signal_source: SignalSource, lapsed: Collection[str]
) -> Move | None:
    """What is due, if anything. This only looks, so it is cheap to ask many times a second.

    `lapsed` holds the attempts whose lease has run out.
    """
    if task.status != "running":
        return None
    if task.epoch != now.epoch:
        return _after_reboot if boot_of(task.epoch) != now.boot else _after_reset
    if task.attempt in lapsed:
        return _after_lapse
    phase = task.table.phase(task.phase)
    overdue = task.due is not None and now.time >= task.due
    if task.stage == "backoff":
        return phases.try_phase if overdue else None
    if task.stage == "waiting" and phase.requires:
        if holds := signal_source.holds(phase.requires):
            return phases.begin_attempt
        if overdue:
            return _failure("precondition", f"{phase.requires} did not become true in time")
        settled = now.time - task.current.get("noted", task.began or 0) >= NS  # against flicker
        return _note_precondition(holds) if settled and holds != task.preconditions_hold else None
    if task.stage in ("attempt", "confirming"):
        began = now.time if task.began is None else task.began
        for guard in phase.guards:
            if signal_source.held_since(guard.condition, began):
                return _failure(guard.fail, f"the guard {guard.condition} fired")
        if phase.until and signal_source.held_since(phase.until, began):
            return lambda step, task: phases.succeed(step, task, SOURCE, until=str(phase.until))
        if overdue:
            return _failure("timeout", f"the phase took longer than {phase.timeout:g} s")
    return None


def _failure(code: str, message: str) -> Move:
    return lambda step, task: phases.fail(step, task, code, SOURCE, message=message)


def _note_precondition(holds: bool | None) -> Move:
    def move(step: MachineStep, task: Task) -> None:
        task.preconditions_hold, task.current = holds, {"noted": step.now.time}
        step.log(task, "notice", code="waiting", data={"known": holds is not None})

    return move


def _after_reboot(step: MachineStep, task: Task) -> None:
    phases.interrupt(step, task, "reboot", "the computer has restarted: resume or abort the task")


def _after_lapse(step: MachineStep, task: Task) -> None:
    message = f"{task.owner} stopped renewing its lease: resume or abort the task"
    phases.interrupt(step, task, LEASE_LAPSED, message)


def _after_reset(step: MachineStep, task: Task) -> None:
    """Times of two epochs can't be compared, so the wait in progress starts again."""
    task.epoch, task.began = step.now.epoch, step.now.time
    task.due = None if task.period is None else step.now.time + task.period
    if task.stage == "backoff":
        task.not_before = (step.now.ros + (task.period or 0)) / NS
    step.log(task, "notice", code="clock_reset")
