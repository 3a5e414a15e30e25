"""Scoring recall and merging on the model-labelled sets in `test/lessons/questions`."""

import yaml

from memory_layer import Experience
from memory_layer.base.data_dir import DataDir
from memory_layer.lessons.embeddings import EmbeddingIndex
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import LessonTable
from memory_layer.lessons.store import Store
from memory_layer.lessons.wordings import first_wordings
from support import ROOT


def scores(folder, name, model):
    """Counts, of 40 questions in each language, 20 unrelated ones, and 20 pairs of each kind."""
    given = yaml.safe_load((ROOT / f"test/lessons/questions/{name}.yaml").read_text())
    evidence = {"hits": 9, "count": 10, "of_next_attempt": True, "tier": "long_term"}
    lessons = [Lesson(**each, **evidence) for each in given["lessons"]]
    found = {}
    with Store.writing(DataDir(folder).lessons) as store, Experience(folder) as memory:
        with store.transaction():
            for lesson in lessons:
                LessonTable(store).save(lesson)
        memory.reflect(model=model)
        for language in ("en", "zh"):
            answers = [
                [a["lesson_id"] for a in memory.recall(q[language])] for q in given["lessons"]
            ]
            pairs = list(zip(lessons, answers, strict=True))
            found[language] = sum(lesson.id in answer for lesson, answer in pairs)
            found[f"{language} first"] = sum([lesson.id] == answer[:1] for lesson, answer in pairs)
        found["unrelated"] = sum(bool(memory.recall(text)) for text in given["unrelated"])
        embed = EmbeddingIndex(store, folder, model).embed if model else None
    for kind in ("same", "different"):
        merged = (first_wordings({one: [], other: []}, embed) for one, other in given[kind])
        found[kind] = sum(len(set(each.values())) == 1 for each in merged)
    return found
