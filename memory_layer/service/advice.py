"""The lessons that come with the reply to a start or a failure."""

import contextlib
import sqlite3
from dataclasses import replace

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.config.robot_setup import Setup
from memory_layer.lessons import from_log
from memory_layer.lessons.recall import Situation, recall
from memory_layer.lessons.store import Store
from memory_layer.tasks.state import TaskView
from memory_layer.timeline.log import LogReader

_MOST = 3
_PATIENCE = 0.05  # seconds: SQLite locks a file for a few ms as its last connection closes


def advise(setup: Setup, log: LogReader, task: TaskView, *, failed: bool) -> list[Json]:
    """Every command waits for this, so trouble with the lessons costs only the advice."""
    if not setup.config.lessons.enabled or not setup.data_dir.lessons.exists():
        return []
    situation = Situation(task=task.task, inputs={"scene_id": task.scene_id, **task.slots})
    if failed and task.history and (last := task.history[-1]).outcome == "fail":
        situation = replace(situation, phase=last.phase, code=last.code)
    with (
        contextlib.suppress(sqlite3.Error, MemoryLayerError, ValueError),
        Store.reading(setup.data_dir.lessons, patience=_PATIENCE) as store,
    ):
        return recall(store, situation, {"robot": from_log.era_now(log)}, limit=_MOST)
    return []
