"""The operations on a plan. Each gives a new plan, and none erases anything."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from memory_layer.base.payload import Json, Name, Payload, Text, describe
from memory_layer.base.settings import Names
from memory_layer.plans.model import GONE, PlanChange, PlanRecord, PlanStep, State
from memory_layer.tasks.commands import Refusal

MAX_STEPS, MAX_CHANGES, MAX_DEPTH = 500, 2000, 16


class _Operation(Payload):
    model_config = ConfigDict(extra="forbid")


class Add(_Operation):
    """Add a step. One with no task is a group."""

    op: Literal["add"]
    step: Name
    task: Name | None = None
    title: Text = ""
    parent: Name | None = None
    after: Names = []
    slots: Json = {}


class Depend(_Operation):
    """Make a step wait for another, or with `remove` stop waiting."""

    op: Literal["depend"]
    step: Name
    on: Name
    remove: bool = False


class Merge(_Operation):
    """Two steps are the same work: keep `into`."""

    op: Literal["merge"]
    step: Name
    into: Name


class Replace(_Operation):
    """Put a new step, `by`, in a step's place. It inherits the task and slots that are left out."""

    op: Literal["replace"]
    step: Name
    by: Name
    task: Name | None = None
    title: Text = ""
    slots: Json = {}


class RollBack(_Operation):
    """A step and those under it no longer count."""

    op: Literal["rollback"]
    step: Name


class SetSlot(_Operation):
    """Set a slot of a step and those under it; with no step, of the whole plan."""

    op: Literal["set"]
    step: Name | None = None
    slot: Name
    value: Any


class Undo(_Operation):
    """Take back the last change."""

    op: Literal["undo"]


Operation = Annotated[
    Add | Depend | Merge | Replace | RollBack | SetSlot | Undo, Field(discriminator="op")
]


def parse_operations(given: Any) -> list[Operation]:
    try:
        return TypeAdapter(list[Operation]).validate_python(given)
    except ValidationError as error:
        raise Refusal("malformed", f"the operations were refused: {describe(error)}") from None


def new_plan(work_order: str) -> PlanRecord:
    return PlanRecord(work_order=work_order, steps={work_order: PlanStep()})


def _refuse(message: str) -> Refusal:
    return Refusal("bad_operation", message)


def _current(plan: PlanRecord, name: str, *allowed: State) -> PlanStep:
    step = plan.step(name)
    if step.state not in ("active", *allowed):
        instead = f": use {step.successor}" if step.successor else ""
        raise _refuse(f"{name} has been {step.state.replace('_', ' ')}{instead}")
    return step


def _insert(plan: PlanRecord, name: str, step: PlanStep) -> None:
    """The name of a step whose adding was undone is free again, unless it was run."""
    if name in plan.steps and (
        plan.steps[name].state != "withdrawn"
        or name in plan.runs
        or any(s.parent == name for s in plan.steps.values())
    ):
        raise _refuse(f"there is already a step {name!r}")
    if _current(plan, step.parent or "").task:
        raise _refuse(f"{step.parent} is a task, so it can have no steps under it")
    plan.steps[name] = step


def _redirect(plan: PlanRecord, old: Sequence[str], new: str) -> None:
    for name, step in plan.steps.items():
        if step.state not in GONE:
            moved = (new if other in old else other for other in step.after)
            step.after = [other for other in dict.fromkeys(moved) if other != name]


def _replace(plan: PlanRecord, operation: Replace) -> None:
    old = _current(plan, operation.step, "rolled_back")
    inner = plan.subtree(operation.step)
    if old.parent is None:
        raise _refuse("the plan itself can't be replaced")
    own: Json = {"task": operation.task or old.task, "title": operation.title}
    own["slots"] = old.slots | operation.slots
    _insert(plan, operation.by, PlanStep(parent=old.parent, after=list(old.after), **own))
    for name in inner:
        if plan.steps[name].state not in GONE:
            plan.steps[name].state, plan.steps[name].successor = "replaced", operation.by
    _redirect(plan, inner, operation.by)


def _merge(plan: PlanRecord, operation: Merge) -> None:
    gone = _current(plan, operation.step)
    kept = _current(plan, operation.into)
    if operation.step in plan.lineage(operation.into) or gone.task != kept.task:
        raise _refuse("only two steps of the same task, or two separate groups, can be merged")
    ours = plan.slots_of(operation.step)
    theirs = plan.slots_of(operation.into)
    if clash := [key for key in ours.keys() & theirs.keys() if ours[key] != theirs[key]]:
        raise _refuse(f"they differ in the slot {min(clash)}: set it first")
    shared = set(plan.lineage(operation.into))
    left = (plan.steps[each] for each in plan.lineage(operation.step) if each not in shared)
    inherited = [other for step in left for other in step.after]
    kept.after = list(dict.fromkeys([*kept.after, *inherited]))
    kept.slots = {key: value for key, value in ours.items() if key not in theirs} | kept.slots
    gone.state, gone.successor = "merged", operation.into
    for step in plan.steps.values():
        if step.parent == operation.step and step.state not in GONE:
            step.parent = operation.into
    _redirect(plan, [operation.step], operation.into)


def _carry_out(plan: PlanRecord, operation: Operation) -> None:
    match operation:
        case Add():
            for other in operation.after:
                _current(plan, other, "rolled_back")
            own = operation.model_dump(include={"task", "title", "after", "slots"})
            _insert(
                plan, operation.step, PlanStep(parent=operation.parent or plan.work_order, **own)
            )
        case Depend(remove=True):
            step = _current(plan, operation.step)
            if operation.on not in step.after:
                raise _refuse(f"{operation.step} does not wait for {operation.on}")
            step.after.remove(operation.on)
        case Depend():
            step = _current(plan, operation.step)
            _current(plan, operation.on, "rolled_back")
            step.after = list(dict.fromkeys([*step.after, operation.on]))
        case Merge():
            _merge(plan, operation)
        case Replace():
            _replace(plan, operation)
        case RollBack():
            _current(plan, operation.step)
            for name in plan.subtree(operation.step):
                if plan.steps[name].state == "active":
                    plan.steps[name].state = "rolled_back"
        case SetSlot():
            _current(plan, operation.step or plan.work_order).slots[operation.slot] = (
                operation.value
            )
        case Undo():
            _undo(plan)


def _undo(plan: PlanRecord) -> None:
    changes = reversed(list(enumerate(plan.changes)))
    done = (n for n, each in changes if not each.undone and each.operations[0]["op"] != "undo")
    if (number := next(done, None)) is None:
        raise _refuse("there is nothing to undo")
    last = plan.changes[number] = plan.changes[number].model_copy(update={"undone": True})
    for name, before in last.before.items():
        withdrawn = {"state": "withdrawn", "successor": None, "parent": plan.work_order}
        restored = before and before.model_copy(deep=True)
        plan.steps[name] = restored or plan.steps[name].model_copy(update=withdrawn)


def apply(
    plan: PlanRecord, operations: Sequence[Operation], wall_time: float, by: str | None = None
) -> PlanRecord:
    """All of them, as one change, or else a Refusal."""
    if len(operations) > 1 and any(isinstance(operation, Undo) for operation in operations):
        raise _refuse("`undo` cannot be combined with other operations")
    steps = {name: step.model_copy(deep=True) for name, step in plan.steps.items()}
    new = plan.model_copy(update={"steps": steps, "changes": list(plan.changes)})
    for operation in operations:
        _carry_out(new, operation)
        if len(steps) > MAX_STEPS or len(new.changes) >= MAX_CHANGES:
            raise Refusal(
                "oversized", f"a plan is limited to {MAX_STEPS} steps and {MAX_CHANGES} changes"
            )
    if any(len(list(new.lineage(name))) > MAX_DEPTH for name in steps):
        raise Refusal("oversized", f"a plan is limited to {MAX_DEPTH} levels")
    new.in_order()
    before = {
        name: plan.steps.get(name) for name, step in steps.items() if step != plan.steps.get(name)
    }
    slots = [
        (name, key, old.slots.get(key), steps[name].slots.get(key))
        for name, old in before.items()
        if old
        for key in dict.fromkeys([*old.slots, *steps[name].slots])
        if old.slots.get(key) != steps[name].slots.get(key)
    ]
    said = [operation.model_dump(exclude_defaults=True) for operation in operations]
    new.changes.append(
        PlanChange(operations=said, wall_time=wall_time, by=by, before=before, slots=slots)
    )
    return new
