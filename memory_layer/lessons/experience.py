"""`Experience`: episodes and lessons, for any program. It needs no ROS and no running node."""

import contextlib
import os
import sqlite3
import threading
import time
import warnings
from collections.abc import Iterator

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json
from memory_layer.lessons import from_log, reflection
from memory_layer.lessons.embeddings import EmbeddingIndex
from memory_layer.lessons.lesson_table import LessonTable
from memory_layer.lessons.recall import Situation, recall
from memory_layer.lessons.store import Store
from memory_layer.lessons.trace import Trace, check_reward
from memory_layer.timeline.log import LenientReader


def eras(store: Store, data_dir: DataDir) -> dict[str, str | None]:
    with LenientReader(data_dir.log) as log:
        return {"robot": from_log.era_now(log), "agent": store.get("agent_era")}


@contextlib.contextmanager
def up_to_date(data_dir: DataDir) -> Iterator[Store]:
    """With the tasks that have finished since the last reflection, if it can be written."""
    with (
        contextlib.suppress(MemoryLayerError, sqlite3.Error),
        Store.writing(data_dir.lessons) as store,
        LenientReader(data_dir.log) as log,
    ):
        reflection.collect(store, log)
    with Store.reading(data_dir.lessons) as store:
        yield store


def episode_in_full(store: Store, given: str, phase: str | None, limit: int) -> Json:
    """A long one comes without its events, which are then asked for by phase."""
    episode = store.episode(given)
    if phase is not None and phase not in episode.phases:
        raise MemoryLayerError(
            f"{episode.episode_id} has no phase {phase!r}; {choices(phase, episode.phases)}"
        )
    events = store.events(episode.episode_id, phase)
    shown = events[-limit:] if phase is not None or not limit or len(events) <= limit else []
    own = {"takeovers": episode.takeovers, "event_count": len(events), "events": shown}
    return episode.row() | own


class Experience:
    """A store of episodes and lessons. Threads and processes may share one."""

    def __init__(
        self, data_dir: str | os.PathLike[str] | None = None, *, namespace: str = ""
    ) -> None:
        self._data_dir = DataDir.find(data_dir, namespace)
        self._lock = threading.RLock()
        self._embedding_index: tuple[str, EmbeddingIndex] | None = None
        self._opened: Store | None = None
        self._writable = False

    def _store(self, *, write: bool) -> Store:
        if write and not self._writable:
            files.make_folder(self._data_dir.path)
            self._opened = Store.writing(self._data_dir.lessons)
            self._writable = True
            self._embedding_index = None
        elif self._opened is None or not self._opened.is_stored:
            if self._opened:
                self._opened.close()
            self._opened = Store.reading(self._data_dir.lessons)
        return self._opened

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened.close()
            self._opened, self._writable, self._embedding_index = None, False, None

    def __enter__(self) -> "Experience":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(
        self,
        goal: str,
        *,
        task: str | None = None,
        inputs: Json | None = None,
        version: str | None = None,
    ) -> Trace:
        """Begin an episode. Those of one `task`, by default the goal, are learnt from together."""
        if not isinstance(goal, str) or not goal.strip():
            raise MemoryLayerError("an episode needs a goal, as text")
        start: Json = {"goal": goal, "task": str(task or goal)[:200]}
        start |= {"inputs": inputs or {}, "version": version and str(version)}
        with self._lock:
            return Trace(self._store(write=True), self._lock, start)

    def reflect(self, *, mid_task: bool = False, model: str | None = None) -> Json:
        """Learn from the episodes so far. A `model` turns on recall by meaning; "" turns it off."""
        with self._lock:
            store = self._store(write=True)
            if model:
                index = EmbeddingIndex(store, self._data_dir.path, model, download=True)
                self._embedding_index = (model, index)
            if model is not None:
                store.put("model", model)
            embedding_index = self._open_embedding_index(store)
            embed = embedding_index.embed if embedding_index else None
            found = reflection.reflect(
                store, self._data_dir, time.time(), mid_task=mid_task, embed=embed
            )
            if embedding_index and not found["postponed"]:
                embedding_index.update()
            return found

    def _open_embedding_index(self, store: Store) -> EmbeddingIndex | None:
        if not (model := store.get("model")):
            return None
        try:
            if self._embedding_index is None or self._embedding_index[0] != model:
                self._embedding_index = (model, EmbeddingIndex(store, self._data_dir.path, model))
        except MemoryLayerError as error:
            warnings.warn(f"searching by words only, because {error}", stacklevel=3)
            return None
        return self._embedding_index[1]

    def recall(
        self,
        text: str = "",
        *,
        task: str | None = None,
        phase: str | None = None,
        code: str | None = None,
        inputs: Json | None = None,
        limit: int = 5,
        tokens: int = 500,
    ) -> list[Json]:
        """The best lessons for a question, a situation or both. It may be none."""
        if not isinstance(text, str):
            raise MemoryLayerError(f"the question must be text, not {text!r}")
        with self._lock:
            store = self._store(write=False)
            embedding_index = self._open_embedding_index(store) if text.strip() else None
            situation = Situation(text, task, phase, code, inputs or {})
            nearest = embedding_index.nearest if embedding_index else None
            now = eras(store, self._data_dir)
            return recall(store, situation, now, limit=limit, tokens=tokens, nearest=nearest)

    def feedback(self, lesson_id: str, outcome: float) -> None:
        """Say how following a lesson went, from 0 to 1, where no episode will show it."""
        check_reward(outcome)
        with self._lock, (store := self._store(write=True)).transaction():
            lesson_table = LessonTable(store)
            lesson_table.use(lesson_table.find(lesson_id), float(outcome), time.time())
