"""Consolidation: merging lessons by key, and how their confidence rises, falls and decays.

Whatever writes belongs inside one of the store's transactions.
"""

import functools
import json
from collections import Counter
from collections.abc import Sequence

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.lessons.lesson import Lesson, LessonUse
from memory_layer.lessons.store import Store
from memory_layer.lessons.terms import terms_of

LONG_TERM, DEMOTED, ARCHIVED = 0.8, 0.5, 0.3
DAY, DECAY, GRACE_DAYS = 86400, 0.95, 7
MAX_SHORT_TERM = MAX_ARCHIVED = 100_000
ACTIVE = "tier IN ('long_term', 'short_term')"
_COLUMNS = ("tier", "confidence", "created", "touched")


class LessonTable:
    """The lessons in a store."""

    def __init__(self, store: Store) -> None:
        self._db = store.db

    def numbered(self, clause: str, *values: object) -> dict[int, Lesson]:
        rows = self._db.execute(
            f"SELECT number, body, {', '.join(_COLUMNS)} FROM lessons {clause}", values
        )
        return {
            number: Lesson(**json.loads(body), **dict(zip(_COLUMNS, rest, strict=True)))
            for number, body, *rest in rows
        }

    def select(self, clause: str, *values: object) -> list[Lesson]:
        return list(self.numbered(clause, *values).values())

    def changed_after(self, revision: int, limit: int) -> list[tuple[int, Lesson]]:
        """Each with its own revision. Decay alone is no change."""
        query = (
            "SELECT revision, number FROM revisions WHERE revision > ? ORDER BY revision LIMIT ?"
        )
        found = self._db.execute(query, (revision, limit)).fetchall()
        by_number = functools.partial(self.select, "WHERE number = ?")
        return [(own, lesson) for own, number in found for lesson in by_number(number)]

    def get(self, lesson_id: str) -> Lesson | None:
        return next(iter(self.select("WHERE id = ?", lesson_id)), None)

    def find(self, given: str) -> Lesson:
        """By its id, or the start of that."""
        if len(found := self.select("WHERE instr(id, ?) = 1 LIMIT 2", given)) != 1:
            raise MemoryLayerError(
                f"{given!r} matches {'several lessons' if found else 'no lesson'}"
            )
        return found[0]

    def listed(
        self, task: str | None, kind: str | None, limit: int, *, everything: bool
    ) -> list[Lesson]:
        """The surest first. With `everything`, archived and forgotten ones too."""
        clause = (
            "WHERE (?1 IS NULL OR task = ?1) AND (?2 IS NULL OR kind = ?2)"
            f" AND (?3 OR {ACTIVE}) ORDER BY confidence DESC LIMIT ?4"
        )
        return self.select(clause, task, kind, everything, limit or -1)

    def forget(self, given: str, *, undo: bool) -> Lesson:
        lesson = self.find(given)
        if undo == (lesson.tier == "forgotten"):
            self.save(lesson.model_copy(update={"tier": "short_term" if undo else "forgotten"}))
        return lesson

    def save(self, lesson: Lesson) -> None:
        row = lesson.model_dump(include={"task", "phase", "code", "kind", *_COLUMNS})
        row |= {"id": lesson.id, "terms": " ".join(terms_of(lesson.topic))}
        row["body"] = lesson.model_dump_json(exclude=set(_COLUMNS))
        changes = ", ".join(f"{key} = :{key}" for key in (*_COLUMNS, "body"))
        self._db.execute(
            f"INSERT INTO lessons ({', '.join(row)}) VALUES (:{', :'.join(row)})"
            f" ON CONFLICT (id) DO UPDATE SET {changes}",
            row,
        )

    def use(self, lesson: Lesson, outcome: float, now: float) -> None:
        lesson.confidence = 0.9 * lesson.confidence + 0.1 * outcome
        lesson.uses += 1
        lesson.touched = now
        if lesson.tier != "forgotten":
            lasts = lesson.confidence > (DEMOTED if lesson.tier == "long_term" else LONG_TERM)
            lesson.tier = "long_term" if lasts else "short_term"
        self.save(lesson)

    def restate_evidence(self, found: Lesson, uses: Sequence[LessonUse], now: float) -> None:
        """Its latest counts take the place of its last, and each new use moves its confidence."""
        if (known := self.get(found.id)) is None:
            self._renew(found.model_copy(update={"created": now}), now, afresh=True)
            return
        lesson = found.model_copy(update=known.model_dump(include={"uses", *_COLUMNS}))
        ids = [use.episode_id for use in uses]
        last = next(iter(known.episodes[-1:]), None)
        new = uses[len(ids) - ids[::-1].index(last) :] if last in ids else uses
        since_known = [use for use in new if known.created < use.began and use.ok is not None]
        claims = [(each.works, each.of_next_attempt) for each in (known, lesson)]
        if claims[0] != claims[1] or last is None:  # with none, it had become part of another
            self._renew(lesson, now, afresh=True)
        elif since_known:
            for use in since_known:
                self.use(lesson, use.ok == lesson.works, now)
        elif new or lesson.count > known.count:
            self._renew(lesson, now, afresh=not lesson.uses)
        elif lesson != known:
            self.save(lesson)
        if lesson.wordings != known.wordings:
            self._index_again(lesson)

    def _index_again(self, lesson: Lesson) -> None:
        values = {"id": lesson.id, "terms": " ".join(terms_of(lesson.topic))}
        own = "number, terms FROM lessons WHERE id = :id"
        self._db.execute(f"INSERT INTO words (words, rowid, terms) SELECT 'delete', {own}", values)
        self._db.execute("UPDATE lessons SET terms = :terms WHERE id = :id", values)
        self._db.execute(f"INSERT INTO words (rowid, terms) SELECT {own}", values)

    def _renew(self, lesson: Lesson, now: float, *, afresh: bool) -> None:
        """Evidence alone never makes a lesson long-term."""
        if afresh:
            agreeing = max(lesson.hits, lesson.count - lesson.hits)
            lesson.confidence = (
                0.7 if lesson.when else min(0.75, (agreeing + 1) / (lesson.count + 3))
            )
        if lesson.tier == "archived" or (afresh and lesson.tier == "long_term"):
            lesson.tier = "short_term"
            lesson.confidence = max(lesson.confidence, DEMOTED)
        lesson.touched = now
        self.save(lesson)

    def restate(self, found: Lesson, now: float) -> None:
        """A condition's latest evidence takes the place of its last."""
        if (known := self.get(found.id)) is None:
            self._renew(found.model_copy(update={"created": now}), now, afresh=True)
            return
        lesson = found.model_copy(update=known.model_dump(include={"uses", *_COLUMNS}))
        if found.episodes != known.episodes:
            self._renew(lesson, now, afresh=False)
        else:
            self.save(lesson)

    def consolidate(self, now: float) -> int:
        """Decay, and archive. Gives how many were archived. Long-term lessons are never touched."""
        execute, days = self._db.execute, f"CAST((?1 - touched) / {DAY} AS INTEGER)"
        self._db.create_function("decayed", 1, lambda count: DECAY**count)
        execute(
            f"UPDATE lessons SET confidence = confidence * decayed({days}),"
            f" touched = touched + {days} * {DAY}"
            f" WHERE tier = 'short_term' AND {days} > 0",
            (now,),
        )
        weakest = (
            "SELECT number FROM lessons WHERE tier = ?"
            " ORDER BY confidence DESC, touched DESC LIMIT -1 OFFSET ?"
        )
        archived = execute(
            "UPDATE lessons SET tier = 'archived' WHERE tier = 'short_term'"
            f" AND ((confidence < ? AND created < ?) OR number IN ({weakest}))",
            (ARCHIVED, now - GRACE_DAYS * DAY, "short_term", MAX_SHORT_TERM),
        ).rowcount
        execute(f"DELETE FROM lessons WHERE number IN ({weakest})", ("archived", MAX_ARCHIVED))
        return archived

    def statistics(self) -> Json:
        def counts(query: str) -> dict[str, int]:
            return dict(Counter(dict(self._db.execute(query))).most_common())

        episodes, reward = self._db.execute(
            "SELECT count(*), avg(json_extract(body, '$.reward')) FROM episodes"
        ).fetchone()
        return {
            "episodes": episodes,
            "mean_reward": reward and round(reward, 3),
            "verdicts": counts(
                "SELECT json_extract(body, '$.verdict'), count(*) FROM episodes GROUP BY 1"
            ),
            "tiers": counts("SELECT tier, count(*) FROM lessons GROUP BY 1"),
            "kinds": counts(f"SELECT kind, count(*) FROM lessons WHERE {ACTIVE} GROUP BY 1"),
        }
