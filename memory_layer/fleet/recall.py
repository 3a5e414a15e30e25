"""Recall across robots: one lesson's evidence is summed, and ranked as it is on one robot."""

from collections.abc import Sequence
from typing import Any

from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json
from memory_layer.fleet.database import Database
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import LessonTable
from memory_layer.lessons.recall import Situation, recall
from memory_layer.lessons.store import Store
from memory_layer.lessons.terms import terms_of

_CANDIDATES = """
WITH chosen AS (
    SELECT id FROM lessons
    WHERE body->>'tier' IN ('short_term', 'long_term')
    AND (%(task)s::text IS NULL OR task = %(task)s)
    AND (terms && %(terms)s::text[] OR (
        %(keyed)s AND phase = coalesce(%(phase)s, phase) AND code = coalesce(%(code)s, code)
    ))
    GROUP BY id
    ORDER BY max(cardinality(ARRAY(
        SELECT unnest(terms) INTERSECT SELECT unnest(%(terms)s::text[])
    ))) DESC,
        sum((body->>'count')::int) DESC
    LIMIT 100
)
SELECT body - 'episodes' AS body, value AS eras FROM lessons JOIN chosen USING (id)
LEFT JOIN cursors ON cursors.robot_id = lessons.robot_id AND name = 'eras'
WHERE body->>'tier' IN ('short_term', 'long_term')
"""
_NOW = "now"


def _merged(versions: Sequence[tuple[Lesson, Json]]) -> Lesson:
    """A condition keeps the counts of the robot with most evidence, as thresholds differ."""
    own = [each for each, _ in versions]
    lesson = max(own, key=lambda each: each.count).model_copy()
    total = sum(each.count for each in own)
    lesson.confidence = sum(each.confidence * each.count for each in own) / max(1, total)
    if not lesson.when:
        lesson.hits, lesson.count = sum(each.hits for each in own), total
        hits, counts = zip(*(each.otherwise for each in own), strict=True)
        lesson.otherwise = sum(hits), sum(counts)
    is_current = any(eras.get(each.origin) in (None, each.era) for each, eras in versions)
    lesson.era = _NOW if is_current else ""
    return lesson


def recall_across(
    database: Database, text: str, *, limit: int = 5, tokens: int = 500, **keys: Any
) -> list[Json]:
    situation = Situation(text, **{key: value for key, value in keys.items() if value is not None})
    code = situation.code and without_ids(situation.code)
    given = {"task": situation.task, "phase": situation.phase, "code": code}
    by_id: dict[str, list[tuple[Lesson, Json]]] = {}  # each with its robot's eras
    for row in database.rows(
        _CANDIDATES, given | {"keyed": any(given.values()), "terms": terms_of(text)}
    ):
        lesson = Lesson.model_validate(row["body"])
        # Not the row's id: text that PostgreSQL can't hold was changed after that was made.
        by_id.setdefault(lesson.id, []).append((lesson, row["eras"] or {}))
    with Store.reading(None) as store:
        for versions in by_id.values():
            LessonTable(store).save(_merged(versions))
        found = recall(store, situation, {"robot": _NOW, "agent": _NOW}, limit=limit, tokens=tokens)
    return [each | {"robots": len(by_id[each["lesson_id"]])} for each in found]
