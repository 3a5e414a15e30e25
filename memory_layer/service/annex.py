"""What `task_context` serves beside tasks: cases, plans, and lessons as advice."""

import contextlib
import sqlite3
import time
from typing import Any

from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.config.setup import Setup
from memory_layer.lessons import from_log
from memory_layer.lessons.recall import Situation, recall
from memory_layer.lessons.store import Store
from memory_layer.plans import store
from memory_layer.service import case_commands
from memory_layer.signals.settings import topics_of
from memory_layer.tasks import commands
from memory_layer.tasks.state import Task
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import Log

_ADVICE = 3
_PATIENCE = 0.05  # seconds: SQLite locks a file for a few ms as its last connection closes


class NodeAnnex:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def running(self, before: dict[str, Any]) -> dict[str, Any]:
        setup = self._setup
        signals = dict(before.get("signals", {}))  # old events may still hold their values
        for name, topics in topics_of(setup.signals).items():
            signals[name] = sorted({*signals.get(name, ()), *topics})
        rules = {tuple(rule): started for rule, started in before.get("private", ())}
        rules |= dict.fromkeys(setup.config.fleet.rules, time.time())
        return {
            "robot_id": setup.robot_id,
            "tables": setup.effective()["tasks"],
            "namespace": setup.namespace,
            "signals": signals,
            "private": sorted(rules.items()),  # each rule, and the last start that had it
        }

    def about_cases(self, command: commands.ListCases | commands.Label) -> dict[str, Any]:
        return case_commands.answer(self._setup.data_dir, command)

    def about_plans(
        self, log: Log, command: commands.PlanCommand, now: Moment
    ) -> tuple[dict[str, Any], list[Event]]:
        return store.answer(log, command, now, self._setup.robot_id, self._setup.tables)

    def prepare(self, log: Log, command: commands.Start) -> commands.Start:
        return store.prepare(log, command)

    def follow(self, log: Log, task: dict[str, Any], seq: int) -> None:
        store.follow(log, task, seq)

    def advise(self, log: Log, task: Task, *, failed: bool) -> list[dict[str, Any]]:
        """Every command waits for this, so trouble with the lessons costs only the advice."""
        path = self._setup.data_dir.lessons
        last = task.history[-1] if failed and task.history else None
        if not self._setup.config.lessons.enabled or not path.exists():
            return []
        situation = Situation(task=task.task, inputs={"scene_id": task.scene_id, **task.slots})
        if last and last.outcome == "fail":
            situation = Situation(
                task=task.task, phase=last.phase, code=last.code, inputs=situation.inputs
            )
        with (
            contextlib.suppress(sqlite3.Error, MemoryLayerError, ValueError),
            contextlib.closing(Store.reading(path, patience=_PATIENCE)) as store,
        ):
            return recall(store, situation, {"robot": from_log.era_now(log)}, limit=_ADVICE)
        return []
