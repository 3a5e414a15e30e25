"""Finding the few lessons that bear on a situation or a question, or none."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json, flatten
from memory_layer.base.text import count_tokens
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import ACTIVE, LessonTable
from memory_layer.lessons.store import Store
from memory_layer.lessons.terms import is_cjk, terms_of

_CANDIDATES, _MOST_TERMS, _COMMON = 20, 32, 400
_LEAST_SHARE = 0.3  # of a question's weight, that a lesson's words must match
_OF_THE_BEST = 0.6  # and of the share that the best lesson matches
_WORD_FOR_WORD = 0.9  # a share that counts twice, so that no near meaning outranks it
_FUSION = 60  # the usual constant of reciprocal rank fusion
_BEST_FIRST = "ORDER BY tier = 'long_term' DESC, confidence DESC"

Nearest = Callable[[str, int], Sequence[int]]
"""The numbers of the lessons nearest in meaning to a text."""


@dataclass(frozen=True)
class Situation:
    """What lessons are wanted for: a question, or a task with its phase and inputs."""

    text: str = ""
    task: str | None = None
    phase: str | None = None
    code: str | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)

    def rules_out(self, lesson: Lesson) -> bool:
        if lesson.sums_fixes or self.task not in (None, lesson.task):
            return True
        return bool(lesson.when and lesson.when.holds(dict(flatten(dict(self.inputs)))) is False)


def _by_keys(store: Store, situation: Situation) -> list[int]:
    code = situation.code and without_ids(situation.code)
    keys = {"task": situation.task, "phase": situation.phase, "code": code}
    if not (given := {key: value for key, value in keys.items() if value is not None}):
        return []
    # With no failure yet, what may go wrong matters most; after one, what to do about it.
    first = "kind = 'condition' DESC," if situation.code is None else ""
    clause = " AND ".join(f"{key} = :{key}" for key in given)
    order = _BEST_FIRST.replace("BY", f"BY {first}")
    query = (
        f"SELECT number FROM lessons WHERE {clause} AND {ACTIVE} {order} LIMIT {2 * _CANDIDATES}"
    )
    return [number for (number,) in store.db.execute(query, given)]


def _by_words(store: Store, situation: Situation) -> dict[int, float]:
    """The share of the question that each matches, a rare word weighing more. The best is first."""
    execute = store.db.execute
    terms = terms_of(situation.text)[:_MOST_TERMS]
    total = execute("SELECT max(number) FROM lessons").fetchone()[0] or 1
    prefixes = {term for term in terms if len(term) == 1 and is_cjk(term)}
    quoted = {term: f'"{term}"*' if term in prefixes else f'"{term}"' for term in terms}
    spaced = {term: f" {term}" if term in prefixes else f" {term} " for term in terms}
    counting = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {_COMMON * 2})"
    spread = {term: execute(counting, (quoted[term],)).fetchone()[0] for term in terms}
    weights = {
        term: math.log(1 + total / (count or 1)) * (1 if count else 0.2 if is_cjk(term) else 0.5)
        for term, count in spread.items()
    }
    if not (known := sorted((term for term in terms if spread[term]), key=spread.__getitem__)):
        return {}
    totals = zip(known, itertools.accumulate(spread[term] for term in known), strict=True)
    rare = [term for term, so_far in totals if term == known[0] or so_far <= _COMMON]
    whole = sum(weights.values())
    shares = [value for term in known for value in (spaced[term], weights[term] / whole)]
    share = " + ".join(["(instr(own, ?) > 0) * ?"] * len(known))
    query = (
        f"SELECT number, round({share}, 2) AS share, tier = 'long_term', confidence FROM ("
        " SELECT number, ' ' || lessons.terms || ' ' AS own, tier, confidence"
        " FROM words CROSS JOIN lessons ON number = words.rowid"
        f" WHERE words MATCH ? AND {ACTIVE} AND task = coalesce(?, task)"
        f" {_BEST_FIRST} LIMIT {_COMMON}"
        f") ORDER BY 2 DESC, 3 DESC, 4 DESC LIMIT {_CANDIDATES}"
    )
    scores: dict[int, list[float]] = {}

    def search(match: str) -> float:
        """Gives the least share that is worth having, beside the best so far."""
        for number, *score in execute(query, (*shares, match, situation.task)):
            scores[number] = score
        return max(_LEAST_SHARE, _OF_THE_BEST * max(scores.values(), default=[0])[0])

    least = search(" AND ".join(quoted[term] for term in known))
    if len(scores) < 5 and len(known) > 1:
        match = " OR ".join(quoted[term] for term in rare)
        if known != rare and sum(weights[term] for term in rare) / whole < least:
            match = f"({match}) AND ({' OR '.join(quoted[term] for term in known[len(rare) :])})"
        least = search(match)
    good = (number for number, score in scores.items() if score[0] >= least)
    best = sorted(good, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
    return {number: scores[number][0] for number in best}


def recall(
    store: Store,
    situation: Situation,
    eras: Mapping[str, str | None],
    *,
    limit: int = 5,
    tokens: int = 500,
    nearest: Nearest | None = None,
) -> list[Json]:
    """Their texts together fit in `tokens`."""
    rankings: list[Sequence[int]] = [_by_keys(store, situation)]
    if situation.text.strip():
        shares = _by_words(store, situation)
        rankings += [
            list(shares),
            [number for number, share in shares.items() if share >= _WORD_FOR_WORD],
            nearest(situation.text, _CANDIDATES) if nearest else (),
        ]
    fused: Counter[int] = Counter()
    for ranking in rankings:
        for rank, number in enumerate(ranking):
            fused[number] += 1 / (_FUSION + rank)  # type: ignore[assignment]
    found: list[Json] = []
    for number, _ in fused.most_common():
        if len(found) == limit:
            break
        for lesson in LessonTable(store).select(f"WHERE number = ? AND {ACTIVE}", number):
            view = lesson.view(eras)
            cost = count_tokens(view["text"]) + 1
            if cost <= tokens and not situation.rules_out(lesson):
                tokens -= cost
                found.append(view)
    return found
