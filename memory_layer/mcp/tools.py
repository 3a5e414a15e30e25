"""The tools that search and write. A model reads their docstrings. None can move a task."""

import logging
import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.times import parse_time
from memory_layer.lessons.experience import Experience, episode_in_full, up_to_date
from memory_layer.lessons.trace import as_text
from memory_layer.plans import store, views
from memory_layer.plans.model import Progress
from memory_layer.plans.operations import Operation
from memory_layer.plans.questions import Question, ask
from memory_layer.query.archive import Archive, Searchable
from memory_layer.ros.client.connect import change_plan
from memory_layer.tasks.state import Status
from memory_layer.timeline.events import EventType
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader

Limit = Annotated[int, Field(ge=1, le=200)]
Since = Annotated[str | None, Field(description="Such as 2h, yesterday or an ISO date.")]


class AgentStep(BaseModel):
    """One step of an episode that an agent records."""

    model_config = ConfigDict(extra="forbid")

    observation: str | None = None
    decision: str | None = None
    action: str | None = None
    reward: float | None = None
    phase: str | None = None
    inputs: Json | None = None
    ok: bool | None = None
    code: str | None = Field(None, description="Why this step failed.")


def query_of(since: str | None, until: str | None = None, **exact: Any) -> Query:
    try:
        start = parse_time(since, time.time()) if since else None
        end = parse_time(until, time.time(), end=True) if until else None
    except ValueError as error:
        raise MemoryLayerError(str(error)) from None
    return Query(since=start, until=end, **exact)


class Tools:
    """Each public method is a tool."""

    def __init__(self, archive: Searchable, data_dir: DataDir, namespace: str) -> None:
        self._archive, self._data_dir, self._namespace = archive, data_dir, namespace

    def recall(
        self,
        text: str = "",
        task: str | None = None,
        phase: str | None = None,
        code: str | None = None,
        inputs: Json | None = None,
        limit: Limit = 5,
    ) -> Json:
        """The best lessons for a question or a situation, within 500 tokens. There may be none."""
        situation = {"task": task, "phase": phase, "code": code, "inputs": inputs}
        return {"lessons": self._archive.recall(text, limit=limit, **situation)}

    def reflect(self, mid_task: bool = False) -> Json:
        """Learn from the finished episodes now. Gives new lessons, and proposed table edits.

        While a task runs it is `postponed`, unless `mid_task` is given.
        """
        with Experience(self._data_dir.require().path) as experience:
            return experience.reflect(mid_task=mid_task)

    def task_context(self, task: str | None = None) -> Json:
        """The tasks under way with their phases and attempts; or the latest with a name or id."""
        archive = Archive(self._data_dir, logging.warning)
        return {"tasks": archive.tasks(Query(task=task), 1 if task else 64, only_open=not task)}

    def query_plan(
        self,
        question: Question | Literal["digest"] = "digest",
        work_order: str | None = None,
        step: str | None = None,
        slot: str | None = None,
        tokens: Annotated[int, Field(ge=30)] = 500,
    ) -> Json:
        """A plan's digest; or what is ready or blocked, what replaced a step, or a slot before."""
        with LogReader(self._data_dir.log) as log:
            progress = Progress(store.find(log, work_order))
        revision = {"revision": len(progress.plan.changes)}
        if question == "digest":
            return {"text": views.digest(progress, tokens)} | revision
        return ask(progress, question, step, slot) | revision

    def search_events(
        self,
        task: str | None = None,
        type: EventType | None = None,
        code: str | None = None,
        source: str | None = None,
        phase: str | None = None,
        robot: str | None = None,
        since: Since = None,
        limit: Limit = 20,
    ) -> Json:
        """The newest events that fit, oldest first. `parent` is the id of an event's cause."""
        query = query_of(since, task=task, code=code, phase=phase, robot=robot)
        found = self._archive.events(query, limit, type=type, source=source)
        bulky = {"data", "epoch", "window_time", "window_lag", "time"}
        brief = [
            e.model_dump(exclude=bulky, exclude_none=True) | {"detail": e.detail()} for e in found
        ]
        return {"events": brief}

    def search_episodes(
        self,
        text: str = "",
        task: str | None = None,
        outcome: Status | None = None,
        version: str | None = None,
        robot: str | None = None,
        since: Since = None,
        limit: Limit = 20,
    ) -> Json:
        """The newest finished tasks and agent episodes that fit, with summary and reward."""
        query = query_of(since, task=task, outcome=outcome, version=version, robot=robot)
        return {"episodes": [each.row() for each in self._archive.episodes(query, limit, text)]}

    def get_episode(self, episode_id: str, phase: str | None = None) -> Json:
        """One episode with its events. A long one gives its events only by phase."""
        with up_to_date(self._data_dir.require()) as store:
            return episode_in_full(store, episode_id, phase, 50)

    def search_cases(
        self,
        task: str | None = None,
        phase: str | None = None,
        code: str | None = None,
        label: str | None = None,
        version: str | None = None,
        robot: str | None = None,
        since: Since = None,
        limit: Limit = 20,
    ) -> Json:
        """The newest recordings of failures that fit."""
        failure = {"task": task, "phase": phase, "code": code, "label": label}
        query = query_of(since, **failure, version=version, robot=robot)
        return {"cases": self._archive.cases(query, limit)}

    def failure_buckets(
        self,
        task: str | None = None,
        robot: str | None = None,
        since: Since = None,
        limit: Limit = 20,
    ) -> Json:
        """Groups of failures with one signature, the largest first, with their rate by version."""
        return {"buckets": self._archive.buckets(query_of(since, task=task, robot=robot))[:limit]}

    def change_plan(
        self,
        work_order: str,
        operations: Annotated[list[Operation], Field(min_length=1)],
        revision: int | None = None,
    ) -> Json:
        """Apply operations to a plan, all or none. It starts nothing.

        With the `revision` that you saw, it is refused if the plan has changed since.
        """
        given = [operation.model_dump(exclude_defaults=True) for operation in operations]
        command = {"work_order": work_order, "operations": given, "revision": revision}
        reply = change_plan(self._data_dir, self._namespace, **command, by="mcp")
        digest = self.query_plan(work_order=work_order)
        return {"now_stale": reply["now_stale"], "warnings": reply["warnings"], **digest}

    def record_episode(
        self,
        goal: str,
        ok: bool,
        steps: list[AgentStep],
        task: str | None = None,
        inputs: Json | None = None,
        code: str | None = None,
        reward: Annotated[float | None, Field(ge=0, le=1)] = None,
    ) -> Json:
        """Record what you did and how it ended, so that lessons can be drawn from it."""
        for step in steps:  # first, so that a bad one leaves no half of an episode
            as_text(step.model_dump() | {"inputs": step.inputs or {}})
        with (
            Experience(self._data_dir.path) as experience,
            experience.start(goal, task=task, inputs=inputs) as episode,
        ):
            for step in steps:
                episode.step(**step.model_dump())
            return episode.end(ok, code=code, reward=reward)
