"""A plan as a tree, as Mermaid, and as a digest for a prompt."""

import re
from collections.abc import Iterator

from memory_layer.base.text import count_tokens, in_brief, printable
from memory_layer.plans.model import GONE, Progress

_COLOURS = {"done": "#cfe8d5", "ready": "#d3e3fb", "failed": "#f6c9c5", "stale": "#fdecc8"}
_LEAST_URGENT = {"blocked": 2, "open": 2, "done": 3, "rolled_back": 4, **dict.fromkeys(GONE, 5)}


def _line(progress: Progress, name: str) -> str:
    step = progress.plan.steps[name]
    what = " ".join(
        filter(None, (step.task, in_brief(step.slots), step.title and f'"{step.title}"'))
    )
    after = f" after {', '.join(step.after)}" if step.after and not progress.blockers[name] else ""
    return printable(f"{name}{f': {what}' if what else ''}{after} [{progress.describe(name)}]")


def tree(progress: Progress, name: str | None = None, indent: str = "") -> Iterator[str]:
    if name is None:
        yield _line(progress, name := progress.plan.work_order)
    children = progress.children.get(name, [])
    for child in children:
        last = child == children[-1]
        yield f"{indent}{'└─' if last else '├─'} {_line(progress, child)}"
        yield from tree(progress, child, indent + ("   " if last else "│  "))


def mermaid(progress: Progress) -> str:
    ids = {name: f"s{number}" for number, name in enumerate(progress.plan.steps)}
    lines = ["flowchart TD"]
    for name, step in progress.plan.steps.items():
        label = re.sub(
            r"[^\w ,.:-]", lambda found: f"#{ord(found[0])};", f"{name}: {progress.describe(name)}"
        )
        lines.append(f'  {ids[name]}["{label}"]')
        lines += [f"  {ids[parent]} --- {ids[name]}" for parent in [step.parent] if parent]
        lines += [
            f"  {ids[other]} ==> {ids[name]}" for other in step.after if step.state not in GONE
        ]
        lines += [f"  {ids[name]} -.-> {ids[new]}" for new in [step.successor] if new]
        if colour := _COLOURS.get(progress.status[name]):
            lines.append(f"  style {ids[name]} fill:{colour}")
    return "\n".join(lines)


def digest(progress: Progress, tokens: int) -> str:
    """The steps that matter most now, in the plan's order, as far as the budget goes."""
    steps, stale = progress.plan.steps, progress.stale()

    def urgency(name: str) -> int:
        if name == progress.plan.work_order:
            return 0
        return 1 if name in stale else _LEAST_URGENT.get(progress.status[name], 1)

    lines, left_out = dict[str, str](), "({} more steps are left out)"
    room = tokens - count_tokens(left_out.format(len(steps))) - 1
    for name in sorted(steps, key=urgency):
        parent = steps[name].parent
        group = "" if parent in (None, progress.plan.work_order) else f"{parent}/"
        line = group + _line(progress, name)
        if (room := room - count_tokens(line) - 1) < 0:
            break
        lines[name] = line
    more = [left_out.format(len(steps) - len(lines))] if 0 < len(lines) < len(steps) else []
    return "\n".join([*(lines[name] for name in steps if name in lines), *more])
