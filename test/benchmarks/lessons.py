"""Lessons, all in simulation and seeded: finding causes, answering questions, and speed."""

import contextlib
import statistics
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from memory_layer.base.data_dir import DataDir
from memory_layer.lessons import reflection
from memory_layer.lessons.embeddings import DEFAULT_MODEL, EmbeddingIndex
from memory_layer.lessons.episode import judge
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import DAY, LessonTable
from memory_layer.lessons.recall import Situation, recall
from memory_layer.lessons.store import Store
from support import shifts
from support.questions import scores


@contextlib.contextmanager
def _store(parent="/dev/shm"):
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        contextlib.closing(Store.writing(Path(folder, "lessons.db"))) as store,
    ):
        yield store, DataDir(Path(folder))


def _reflect_on(episodes, every):
    """The conditions at the end, and whether there was ever one."""
    with _store() as (store, data_dir):
        for start in range(0, len(episodes), every):
            with store.transaction():
                for episode in episodes[start : start + every]:
                    store.add_episode(episode, [])
            reflection.reflect(store, data_dir, start + every)
        ever = LessonTable(store).select("WHERE kind = 'condition'")
        return [lesson for lesson in ever if lesson.tier != "archived"], bool(ever)


def causes():
    planted = found = 0
    for seed in range(1000, 1150):
        own, episodes = shifts.shift(seed, 1 + seed % 3)
        lessons, _ = _reflect_on(episodes, 100)
        planted = planted + len(own)
        found = found + sum(shifts.is_found(cause, lessons) for cause in own)
    false = sum(_reflect_on(shifts.shift(seed, 0)[1], 10)[1] for seed in range(2000, 2200))
    print(f"causes: {found} of {planted} found, {found / planted:.1%} (target 90%)")
    print(f"with none planted, {false} of 200 shifts ever reported one (target at most 5%)")


LARGER_MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"


def questions():
    for name in ("development", "development_2", "held_out"):
        for model in ("", DEFAULT_MODEL, LARGER_MODEL):
            with tempfile.TemporaryDirectory() as folder:
                print(name, model or "by words alone", scores(Path(folder), name, model))


THINGS = (
    "cup bottle box tray bolt cable drawer door towel "
    "battery sensor gear valve plate brush lamp book bag key phone"
).split()
VERBS = (
    "pick place insert open close wipe carry sort inspect stack "
    "fold pour scan screw push pull lift hang weigh label"
).split()
TROUBLES = "slip jam collision timeout glare overload drift tangle leak wobble".split()
PLACES = "kitchen warehouse lab garage clinic office dock cellar shop hall".split()
CURES = "slower firmer gentler closer higher lower twice sideways backwards later".split()
WORDS = (VERBS, THINGS, PLACES, TROUBLES, CURES)


def _lesson(number):
    verb, thing, place, trouble, cure = (
        words[n]
        for words, n in zip(WORDS, np.unravel_index(number, [len(w) for w in WORDS]), strict=True)
    )
    return Lesson(
        kind="recovery",
        task=f"{verb}_{thing}",
        phase=place,
        code=trouble,
        action=f"try {cure}",
        hits=8,
        count=9,
        confidence=0.7,
    )


def _ms(action, items):
    times = []
    for item in items:
        began = time.perf_counter()
        action(item)
        times.append((time.perf_counter() - began) * 1e3)
    return f"{statistics.median(times):.2f} ms (p99 {np.percentile(times, 99):.2f})"


def _recalling(store, data_dir, asked):
    def question(lesson):
        return (
            f"why does it {lesson.code} when I {lesson.task.replace('_', ' the ')} in the "
            f"{lesson.phase}"
        )

    def hits(nearest=None):
        found = (recall(store, Situation(question(each)), {}, nearest=nearest) for each in asked)
        wanted = (
            {"task": each.task, "phase": each.phase, "code": each.code, "when": None}
            for each in asked
        )
        return np.mean(
            [
                bool(own) and own[0]["trigger"] == trigger
                for own, trigger in zip(found, wanted, strict=True)
            ]
        )

    print(
        "  by keys",
        _ms(lambda each: recall(store, Situation("", each.task, each.phase, each.code), {}), asked),
    )
    print(
        "  by words",
        _ms(lambda each: recall(store, Situation(question(each)), {}), asked),
        f"first is right: {hits():.0%}",
    )
    if find_spec("sentence_transformers"):
        embedding_index = EmbeddingIndex(store, data_dir.path, DEFAULT_MODEL, download=True)
        embedding_index.update()
        vectors = dict(
            zip(
                map(question, asked),
                embedding_index.of_questions(list(map(question, asked))),
                strict=True,
            )
        )

        def nearest(text, count):
            return embedding_index.near(vectors[text], count)

        print(
            "  and meaning",
            _ms(lambda each: recall(store, Situation(question(each)), {}, nearest=nearest), asked),
            f"first is right: {hits(nearest):.0%}",
        )


def speed(counts=(10_000, 100_000)):
    rng, episodes = np.random.default_rng(0), shifts.shift(0, 3, 2050)[1]
    print("judging", _ms(lambda episode: judge(episode, 5), episodes))
    for count in counts:
        with _store(None) as (store, data_dir):
            lesson_table = LessonTable(store)
            lessons = list(map(_lesson, rng.choice(400_000, count, replace=False)))
            with store.transaction():
                for lesson in lessons:
                    lesson_table.save(lesson)
                for episode in episodes[:2000]:
                    store.add_episode(episode, [])
            reflection.distil_episodes(store, 0, lambda: True)
            print(f"{count} lessons:")
            _recalling(store, data_dir, lessons[:300])
            _learning(store, episodes[2000:])


def _learning(store, episodes):
    def distil(episode):
        with store.transaction():
            store.add_episode(episode, [])
        reflection.distil_episodes(store, 0, lambda: True)
        reflection.find_lessons(store, 0, lambda: True)

    def consolidate(day):
        with store.transaction():
            LessonTable(store).consolidate(day * DAY)

    print("  distilling, with its task's last 1,000 searched", _ms(distil, episodes))
    print("  consolidating, as all decay", _ms(consolidate, range(1, 8)))
