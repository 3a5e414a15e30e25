"""Recall by meaning: a small multilingual model's embeddings, in an HNSW index. An extra.

The index is a cache of `lessons.db`, keyed by the lessons' numbers.
"""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from memory_layer.base import files
from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import digest
from memory_layer.base.text import shorten
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import ACTIVE, LessonTable
from memory_layer.lessons.store import Store

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LEAST_LIKENESS, _OF_THE_BEST = 0.3, 0.2  # cosines: the least, and how far below the nearest
_NEIGHBOURS = 11  # with the lesson itself
_TEXTS_VERSION = 2  # of how a lesson becomes a vector


@functools.cache
def _model(name: str, *, download: bool = False) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    need_extra("embeddings", "recall by meaning", "sentence_transformers", "usearch")
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name, device="cpu", local_files_only=not download)
    except Exception as error:  # its libraries raise many kinds
        raise MemoryLayerError(
            f"cannot load the model {name}: {shorten(str(error), 200)}"
        ) from None


def _descriptions(lesson: Lesson) -> tuple[str, str]:
    """As a person would tell it, with and without its remedy. Questions are nearer to that."""
    when = ""
    if own := lesson.when:
        value = {">": "is too high", "<": "is too low"}.get(own.op, own.value)
        when = f"{own.input} {value}"
    problem = ", ".join(filter(None, (lesson.code, lesson.about, when)))
    place = f"{lesson.task} ({lesson.phase})" if lesson.phase else lesson.task
    return (
        f"When the robot tries to {place}, {problem}. {lesson.action}",
        f"{lesson.task}: {problem}",
    )


class EmbeddingIndex:
    """The index. `model` is a Hugging Face name or a folder. Only `download` uses the network."""

    def __init__(self, store: Store, folder: Path, model: str, *, download: bool = False) -> None:
        self._store = store
        self._model = _model(model, download=download)
        self._path = (
            folder / f"lessons-{digest(model, store.get('identity'), _TEXTS_VERSION)[:8]}.usearch"
        )
        self._index: Any = None
        self._loaded: int | None = None

    def embed(self, texts: list[str]) -> Any:
        spaced = [text.replace("_", " ") for text in texts]
        return self._model.encode(spaced, normalize_embeddings=True, show_progress_bar=False)

    @functools.cached_property
    def _robot(self) -> Any:
        return self.embed(["the robot"])[0]

    def _for_search(self, vectors: Any) -> Any:
        """Without what all lessons share, since a question that says "robot" would fit them all."""
        rest = vectors - np.outer(vectors @ self._robot, self._robot)
        return rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-6)

    def of_questions(self, texts: list[str]) -> Any:
        return self._for_search(self.embed(texts))

    def _current(self) -> Any:
        from usearch.index import Index

        changed = self._path.stat().st_mtime_ns if self._path.exists() else 0
        if changed != self._loaded:
            try:
                self._index = Index.restore(str(self._path)) if changed else None
            except (RuntimeError, ValueError):
                self._index = None
            self._loaded = changed
            if self._index is not None:
                self._index.expansion_search = 128
        return self._index

    def update(self) -> None:
        from usearch.index import Index

        index = self._current()
        active = self._store.db.execute(f"SELECT number FROM lessons WHERE {ACTIVE}")
        wanted = np.array([number for (number,) in active], np.uint64)
        held = np.array(index.keys if index is not None else [], np.uint64)
        new, gone = np.setdiff1d(wanted, held), np.setdiff1d(held, wanted)
        if len(gone):
            index.remove(gone)
        if len(new):
            lessons = LessonTable(self._store).numbered(
                "WHERE number IN (SELECT value FROM json_each(?))", str(new.tolist())
            )
            both = self.embed([text for each in lessons.values() for text in _descriptions(each)])
            vectors = self._for_search(both[::2] + both[1::2])
            index = (
                Index(ndim=vectors.shape[1], metric="cos", dtype="f16") if index is None else index
            )
            index.add(np.array(list(lessons), np.uint64), vectors)
        if len(new) or len(gone):
            with files.drafting(self._path) as draft:
                index.save(str(draft))
            for other in set(self._path.parent.glob("lessons-*.usearch")) - {self._path}:
                other.unlink(missing_ok=True)

    def near(self, vector: Any, count: int) -> list[int]:
        if (index := self._current()) is None:
            return []
        if not len(found := index.search(vector, 2 * count, threads=1)):
            return []
        # A vague lesson lies near many others, and so near any question: mark it down.
        vectors = np.array(index.get(found.keys, np.float32))
        crowding = np.sort(vectors @ vectors.T)[:, -_NEIGHBOURS:].mean(axis=1)
        likeness = 1 - found.distances - (crowding - crowding.mean()) / 2
        least = max(_LEAST_LIKENESS, float(likeness.max()) - _OF_THE_BEST)
        best = (-likeness).argsort(kind="stable")[:count]
        return [int(found.keys[place]) for place in best if likeness[place] >= least]

    def nearest(self, text: str, count: int) -> list[int]:
        return self.near(self.of_questions([text])[0], count)
