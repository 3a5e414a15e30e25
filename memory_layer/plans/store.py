"""Plans in the log: each change is an event, and each task's outcome reaches its step."""

from collections.abc import Collection, Mapping
from typing import Any

from memory_layer.base.clock import Moment
from memory_layer.base.errors import choices
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.plans import operations
from memory_layer.plans.model import PlanRecord, Progress, StepRun
from memory_layer.plans.questions import ask
from memory_layer.tasks import commands
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.state import ENDED, TaskView
from memory_layer.timeline.events import Draft, Event, stamp
from memory_layer.timeline.log import Log, LogReader

_SETTLED = ("done", "rolled_back")
_NO_PLAN = "there is no plan yet: add a step, with a work order"


def _load(document: Mapping[str, Any]) -> PlanRecord:
    def part(prefix: str) -> Json:
        return {
            key[len(prefix) :]: value for key, value in document.items() if key.startswith(prefix)
        }

    steps, runs, changes = part("step "), part("runs "), list(part("change ").values())
    return PlanRecord(work_order=document["work_order"], steps=steps, runs=runs, changes=changes)


def _save(log: Log, plan: PlanRecord, seq: int) -> None:
    """A field for each step and change, since the log stores the fields that an event changed."""
    whole = plan.model_dump(mode="json")
    changes = dict(enumerate(whole["changes"]))
    parts = {"step": whole["steps"], "runs": whole["runs"], "change": changes}
    document = {
        f"{kind} {key}": value for kind, part in parts.items() for key, value in part.items()
    }
    states = {step.state for step in plan.steps.values() if step.parent is not None}
    is_open = Progress(plan).status[plan.work_order] not in _SETTLED and states != {"withdrawn"}
    log.save(
        "plan", plan.work_order, {"work_order": plan.work_order, **document}, seq, is_open=is_open
    )


def plans(log: LogReader, limit: int | None = None) -> list[PlanRecord]:
    return list(map(_load, log.documents("plan", only_open=False, limit=limit)))


def find(log: LogReader, work_order: str | None, *, create: bool = False) -> PlanRecord:
    """With no work order: the only plan under way, or else the newest."""
    if work_order:
        if document := log.document("plan", work_order):
            return _load(document)
        if create:
            return operations.new_plan(work_order)
        raise Refusal(
            "unknown_plan",
            f"there is no plan {work_order!r}; "
            f"{choices(work_order, (p.work_order for p in plans(log, 200)))}",
        )
    fitting = log.documents("plan", only_open=True, limit=20) or log.documents(
        "plan", only_open=False, limit=1
    )
    if len(fitting) != 1:
        known = ", ".join(document["work_order"] for document in fitting)
        raise Refusal("unknown_plan", f"name the work order: {known}" if known else _NO_PLAN)
    return _load(fitting[0])


def answer(
    log: Log, command: commands.Plan, now: Moment, robot_id: str, tasks: Collection[str]
) -> tuple[Json, list[Event]]:
    """The reply's fields, and the event that was logged. Call it inside a transaction."""
    wanted = operations.parse_operations(command.operations)
    plan, events = find(log, command.work_order, create=bool(wanted)), []
    if command.revision not in (None, len(plan.changes)):
        raise Refusal("plan_changed", f"the plan has changed since its revision {command.revision}")
    new = operations.apply(plan, wanted, now.wall / NS, command.by) if wanted else plan
    progress = Progress(new)
    reply: Json = {"plan": progress.view()}
    if command.question:
        reply["answer"] = ask(progress, command.question, command.step, command.slot)
    if wanted:
        was_stale = Progress(plan).stale()
        reply["now_stale"] = [name for name in progress.stale() if name not in was_stale]
        named = {name for operation in wanted if (name := getattr(operation, "task", None))}
        unknown = sorted(named - set(tasks)) if tasks else []
        reply["warnings"] = [f"no table is called {n!r}; {choices(n, tasks)}" for n in unknown]
        said = new.changes[-1].operations
        message = "; ".join(
            " ".join(filter(None, (each["op"], each.get("step")))) for each in said[:10]
        )
        data: Json = {"message": f"{new.work_order}: {message}", "work_order": new.work_order}
        data |= {"operations": said, "by": command.by}
        draft = Draft(type="change", source="planner", code="plan", data=data)
        events = [event for event, _ in log.append([stamp(draft, now, robot_id, "command")])]
        _save(log, new, events[0].seq)
    return reply, events


def prepare(log: LogReader, command: commands.Start) -> commands.Start:
    """A start in a planned work order is for the step that it names, or for the first that fits."""
    if not command.step and not (command.work_order and log.document("plan", command.work_order)):
        return command
    progress = Progress(plan := find(log, command.work_order))

    def clash(name: str) -> str | None:
        slots = plan.slots_of(name)
        return next((k for k, v in command.slots.items() if slots.get(k, v) != v), None)

    def is_own(name: str) -> bool:
        run = progress.last_run(name)
        return run is not None and run.task_id == command.task_id

    fitting = [
        name
        for name, step in plan.steps.items()
        if step.task == command.task
        and clash(name) is None
        and (is_own(name) or progress.can_start(name) or progress.status[name] == "blocked")
    ]
    fitting.sort(key=lambda n: (not is_own(n), not progress.can_start(n), progress.was_done(n)))
    if (name := command.step or next(iter(fitting), None)) is None:
        return command
    if plan.step(name).task != command.task:
        raise Refusal(
            "bad_operation", f"{name} is {plan.steps[name].task or 'a group'}, not {command.task}"
        )
    if not progress.can_start(name) and not is_own(name):
        raise Refusal("wrong_status", f"{name} can't start: it is {progress.describe(name)}")
    if (slot := clash(name)) and not is_own(name):
        planned = plan.slots_of(name)[slot]
        raise Refusal("bad_operation", f"{name} has {slot}={planned!r}: change the plan first")
    slots = plan.slots_of(name) | command.slots
    return command.model_copy(update={"step": name, "work_order": plan.work_order, "slots": slots})


def follow(log: Log, task: TaskView, seq: int) -> None:
    """Note a task's new status in its step."""
    if not (task.step and (document := log.document("plan", task.work_order or ""))):
        return
    earlier = document.get(f"runs {task.step}", [])
    if any((run["task_id"], run["status"]) == (task.task_id, task.status) for run in earlier):
        return
    plan = _load(document)
    runs = plan.runs.setdefault(task.step, [])
    if not (run := next((run for run in runs if run.task_id == task.task_id), None)):
        run = StepRun(task_id=task.task_id, status="", slots=plan.slots_of(task.step), began=seq)
        runs.append(run)
    run.slots = {slot: task.slots.get(slot) for slot in run.slots}
    run.status, run.ended = task.status, seq if task.status in ENDED else None
    _save(log, plan, seq)
