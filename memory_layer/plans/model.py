"""A plan, and what follows from its structure.

A step's shape can be changed and undone. Its runs are what the robot did, and never are.
"""

import functools
import graphlib
import itertools
from collections.abc import Iterator
from typing import Any, Literal

from memory_layer.base.errors import choices
from memory_layer.base.payload import Json, Payload
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.state import ENDED

State = Literal["active", "rolled_back", "replaced", "merged", "withdrawn"]
GONE = ("replaced", "merged", "withdrawn")


class PlanStep(Payload):
    """One step of a plan: a task, or a group of steps."""

    title: str = ""
    task: str | None = None  # None for a group of steps
    parent: str | None = None
    after: list[str] = []
    slots: Json = {}
    state: State = "active"
    successor: str | None = None  # what replaced it, or what it was merged into


class StepRun(Payload):
    """The task that ran for a step."""

    task_id: str
    status: str
    slots: Json  # the task's values of those that the plan gave it
    began: int  # a place in the log
    ended: int | None = None


class PlanChange(Payload):
    """One command's operations."""

    operations: list[Json]
    wall_time: float
    by: str | None = None
    before: dict[str, PlanStep | None] = {}  # the steps that it changed; None for one that it added
    slots: list[tuple[str, str, Any, Any]] = []  # step, slot, old value and new
    undone: bool = False


class PlanRecord(Payload):
    """A work order's tree of steps. The root step's id is the work order."""

    work_order: str
    steps: dict[str, PlanStep]
    runs: dict[str, list[StepRun]] = {}
    changes: list[PlanChange] = []

    def step(self, name: str) -> PlanStep:
        if name not in self.steps:
            raise Refusal(
                "unknown_step",
                f"{self.work_order} has no step {name!r}; {choices(name, self.steps)}",
            )
        return self.steps[name]

    def lineage(self, name: str) -> Iterator[str]:
        """A step, its parent, and so on."""
        current: str | None = name
        while current is not None:
            yield current
            current = self.steps[current].parent

    def subtree(self, name: str) -> list[str]:
        return [other for other in self.steps if name in self.lineage(other)]

    def slots_of(self, name: str) -> Json:
        """With those of the groups above it."""
        found: Json = {}
        for each in reversed(list(self.lineage(name))):
            found |= self.steps[each].slots
        return {key: value for key, value in found.items() if value is not None}

    def in_order(self) -> list[tuple[str, bool]]:
        """Each step's start (False) and end (True), after all that it waits for."""
        waits: dict[tuple[str, bool], list[tuple[str, bool]]] = {}
        for name, step in self.steps.items():
            waits.setdefault((name, True), []).append((name, False))
            waits[name, False] = [(other, True) for other in step.after if step.state not in GONE]
            if step.parent is not None and step.state not in GONE:
                waits[name, False].append((step.parent, False))
                waits.setdefault((step.parent, True), []).append((name, True))
        try:
            return list(graphlib.TopologicalSorter(waits).static_order())
        except graphlib.CycleError as error:
            path = [
                name for name, _ in itertools.groupby(name for name, _ in reversed(error.args[1]))
            ]
            raise Refusal(
                "cycle",
                f"this would make a cycle, each waiting for the next: "
                f"{' -> '.join(path * (1 + (len(path) == 1)))}",
            ) from None


class Progress:
    """Where each step stands."""

    def __init__(self, plan: PlanRecord) -> None:
        self.plan = plan
        self.status: dict[str, str] = {}
        self.blockers: dict[str, list[str]] = {}
        self._finished: dict[str, int] = {}  # when each step that is done became so
        self.children: dict[str | None, list[str]] = {}
        for name, step in plan.steps.items():
            self.children.setdefault(step.parent, []).append(name)
        for name, is_end in plan.in_order():
            if is_end:
                self.status[name] = self._status(name)
            else:
                needed = self.needs(name) if plan.steps[name].state not in GONE else []
                self.blockers[name] = [other for other in needed if other not in self._finished]

    def needs(self, name: str) -> list[str]:
        above = (self.plan.steps[each] for each in self.plan.lineage(name))
        return list(dict.fromkeys(other for step in above for other in step.after))

    @functools.cached_property
    def _merged(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for name, step in self.plan.steps.items():
            if step.state == "merged":
                found.setdefault(step.successor, []).append(name)
        return found

    def last_run(self, name: str) -> StepRun | None:
        """Its own, or that of a step that was merged into it."""
        runs = [
            *self.plan.runs.get(name, ()),
            *filter(None, map(self.last_run, self._merged.get(name, ()))),
        ]
        return max(runs, key=lambda run: run.began, default=None)

    def _status(self, name: str) -> str:
        step, run = self.plan.steps[name], self.last_run(name)
        if step.state != "active":
            return step.state
        if step.task is None:
            children = self.children.get(name, [])
            inner = [child for child in children if self.plan.steps[child].state not in GONE]
            if inner and all(child in self._finished for child in inner):
                self._finished[name] = max(self._finished[child] for child in inner)
                return "done"
            return "blocked" if self.blockers[name] else "open"
        if run is None:
            return "blocked" if self.blockers[name] else "ready"
        if run.status != "succeeded":
            return "failed" if run.status in ENDED else run.status
        overtaken = any(
            self._finished.get(other, run.began + 1) > run.began for other in self.needs(name)
        )
        if overtaken or run.slots != self.plan.slots_of(name):
            return "stale"
        self._finished[name] = run.ended or run.began
        return "done"

    def was_done(self, name: str) -> bool:
        return any(run.status == "succeeded" for run in self.plan.runs.get(name, ()))

    def stale(self) -> list[str]:
        """The steps that the robot has finished, and that the plan can no longer build on."""
        undone = ("rolled_back", "replaced", "withdrawn")
        statuses = ((name, self.status[name]) for name in self.plan.steps)
        return [n for n, s in statuses if s == "stale" or (s in undone and self.was_done(n))]

    def can_start(self, name: str) -> bool:
        return self.status[name] in ("ready", "failed", "stale") and not self.blockers[name]

    def describe(self, name: str) -> str:
        """Its status in words. What was done is always said to have been done."""
        step = self.plan.steps[name]
        status = self.status[name]
        run = self.last_run(name)
        words = {
            "replaced": f"replaced by {step.successor}",
            "merged": f"merged into {step.successor}",
        }
        text = words.get(status, status.replace("_", " "))
        if self.blockers[name] and step.state == "active":
            text += (
                f"{' by' if status == 'blocked' else ', waiting for'} "
                f"{', '.join(self.blockers[name])}"
            )
        if run and run.status not in ENDED and step.state != "active":
            return f"{text}, but {run.task_id} is still under way"
        return f"{text}, but was done" if self.was_done(name) and status != "done" else text

    def view(self) -> Json:
        plan = self.plan
        return {
            "work_order": plan.work_order,
            "revision": len(plan.changes),
            "steps": [
                {
                    "step": name,
                    **step.model_dump(exclude={"state"}),
                    "slots": plan.slots_of(name),
                    "status": self.status[name],
                    "blocked_by": self.blockers[name],
                    "was_done": self.was_done(name),
                    "task_ids": [run.task_id for run in plan.runs.get(name, ())],
                }
                for name, step in plan.steps.items()
            ],
            "stale": self.stale(),
        }
