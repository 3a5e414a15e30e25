"""Answering from a plan's structure. A question with a false premise is corrected."""

import itertools
import json
from typing import Any, Literal

from memory_layer.base.errors import choices
from memory_layer.base.payload import Json
from memory_layer.plans.model import GONE, Progress
from memory_layer.tasks.commands import Refusal

Question = Literal["ready", "blocked", "replaced", "before"]


def _answer(text: str, *, premise: bool = True, **fields: Any) -> Json:
    return {"text": text, "premise_holds": premise, **fields}


def _ready(progress: Progress) -> Json:
    plan = progress.plan
    startable = [name for name in plan.steps if progress.can_start(name)]
    ready = [name for name in startable if progress.status[name] == "ready"]
    again = [name for name in startable if name not in ready]
    text = f"ready: {', '.join(ready)}" if ready else "nothing is ready"
    if again:
        text += (
            f"; could be run again: "
            f"{', '.join(f'{name} ({progress.status[name]})' for name in again)}"
        )
    steps = [
        {"step": name, "task": plan.steps[name].task, "slots": plan.slots_of(name)}
        for name in ready
    ]
    return _answer(text, ready=steps, again=again)


def _unfinished(progress: Progress, name: str) -> str:
    """An open group is explained by the steps in it that are still to do."""
    if progress.status[name] != "open":
        return f"{name} ({progress.describe(name)})"
    to_do = (
        c for c in progress.children.get(name, ()) if progress.status[c] not in ("done", *GONE)
    )
    inner = [_unfinished(progress, child) for child in to_do]
    return f"{name} (open: {', '.join(inner) or 'it has no steps'})"


def _blocked(progress: Progress, name: str | None) -> Json:
    steps = progress.plan.steps
    blocked = {
        each: progress.blockers[each]
        for each in ([name] if name else steps)
        if progress.blockers[each] and steps[each].state == "active"
    }
    if name and not blocked:
        return _answer(
            f"{name} is not blocked: it is {progress.describe(name)}", premise=False, blocked={}
        )
    lines = [
        f"{each} waits for {', '.join(_unfinished(progress, other) for other in others)}"
        for each, others in blocked.items()
    ]
    return _answer("\n".join(lines) or "nothing is blocked", blocked=blocked)


def _replaced(progress: Progress, name: str) -> Json:
    steps, chain = progress.plan.steps, [name]
    while successor := steps[chain[-1]].successor:
        chain.append(successor)
    if steps[name].state == "replaced":
        return _answer(
            f"{name} was replaced by {', and that by '.join(chain[1:])}", replaced_by=chain[1:]
        )
    older = [
        other for other, step in steps.items() if (step.state, step.successor) == ("replaced", name)
    ]
    text = f"{name} has not been replaced: it is {progress.describe(name)}"
    if older:
        text += f", and it replaced {', '.join(older)}"
    return _answer(text, premise=False, replaced_by=[])


def _before(progress: Progress, name: str, slot: str) -> Json:
    """Through the groups above the step, and back to the step that it replaced."""
    plan, now = progress.plan, progress.plan.slots_of(name).get(slot)
    own = {each: plan.steps[each].slots.get(slot) for each in plan.lineage(name)}
    values = [now]
    for change in reversed(plan.changes):
        own |= {step: old for step, key, old, _ in change.slots if key == slot and step in own}
        if change.before.get(name, True) is None:
            break
        values.append(next((value for value in own.values() if value is not None), None))
    values += [
        plan.slots_of(other).get(slot)
        for other, step in plan.steps.items()
        if (step.state, step.successor) == ("replaced", name)
    ][:1]
    history = [value for value, _ in itertools.groupby(reversed(values))]
    history = history[1:] if history[0] is None else history
    shown = [json.dumps(value, ensure_ascii=False) for value in history]
    inner = [each for each in plan.subtree(name) if slot in plan.steps[each].slots]
    if not history and inner:
        text = f"{name} itself has no slot {slot!r}: name a step, such as {inner[-1]}"
        return _answer(text, premise=False, values=[])
    if not history:
        known = {key for each in plan.subtree(name) for key in plan.slots_of(each)}
        text = f"{name} has never had a slot {slot!r}; {choices(slot, known)}"
        return _answer(text, premise=False, values=[])
    if len(history) == 1:
        return _answer(f"{slot} has never changed: it is {shown[0]}", premise=False, values=history)
    earlier = f" (earlier: {', '.join(shown[:-2])})" if len(shown) > 2 else ""
    return _answer(f"{slot} was {shown[-2]}, and is now {shown[-1]}{earlier}", values=history)


def ask(progress: Progress, question: str, step: str | None, slot: str | None) -> Json:
    if step:
        progress.plan.step(step)
    match question:
        case "ready":
            return _ready(progress)
        case "blocked":
            return _blocked(progress, step)
        case "replaced" if step:
            return _replaced(progress, step)
        case "before" if slot:
            return _before(progress, step or progress.plan.work_order, slot)
    raise Refusal(
        "malformed", "ask `ready`, `blocked`, `replaced` with a step, or `before` with a slot"
    )
