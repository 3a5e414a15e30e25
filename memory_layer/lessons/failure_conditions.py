"""Finding the inputs that separate a phase's failures from its successes.

Only an episode's first try at a phase counts, since retries repeat its inputs. Each candidate gets
Fisher's exact test, and must beat ALPHA divided by the number of all candidates, of every task.

An attempt ends with one code, so a real cause of one failure takes away attempts that would have
succeeded, or that would have had another. Either way it would seem to bear on that other failure
too. So a candidate must pass twice: among all attempts, and against the successes alone.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.base.fisher import chance
from memory_layer.base.ids import without_ids
from memory_layer.lessons.episode import Episode
from memory_layer.lessons.lesson import SOURCES_KEPT, InputCondition, Lesson

ALPHA = 0.02
_CUTS, _CATEGORIES, _FEWEST_FAILURES, _MOST_CAUSES = 24, 20, 4, 3

Mask = NDArray[np.bool_]


def _chance_of(inside: Mask, failed: Mask) -> float:
    return chance(int((inside & failed).sum()), int(inside.sum()), int(failed.sum()), len(failed))


def _between(low: float, high: float) -> float:
    """The roundest number strictly between two."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
    return next((value for value in rounded if low < value < high), (low + high) / 2)


def _surprise(inside: Mask, failed: Mask) -> NDArray[np.float64]:
    """The likelihood ratio of each row of `inside`; 0 where failures are no commoner inside."""
    count = inside.sum(axis=1)
    hits = (inside & failed).sum(axis=1)
    total = len(failed)
    all_hits = failed.sum()
    cells = np.array([hits, count - hits, all_hits - hits, total - count - all_hits + hits])
    sides = (count, total - count)
    expected = (
        np.array([n * outcome for n in sides for outcome in (all_hits, total - all_hits)]) / total
    )
    ratio = (cells * np.log(np.maximum(cells, 1e-9) / np.maximum(expected, 1e-9))).sum(axis=0)
    return np.where(hits > expected[0], ratio, 0)


@dataclass(frozen=True)
class _Input:
    name: str
    known: Mask
    values: NDArray[Any]  # floats, or objects for one that isn't a number

    def candidates(self, rows: Mask, cuts: int) -> tuple[list[tuple[Any, Any]], Mask]:
        """Each one's operator and value, or the value just below its cut; and where each holds."""
        values = self.values[rows]
        if values.dtype == object:
            counts = Counter(values.tolist()).most_common(_CATEGORIES)
            common = [value for value, count in counts if _FEWEST_FAILURES <= count < len(values)]
            return [("=", value) for value in common], values == np.array(common, object)[:, None]
        distinct = np.unique(values)
        count = min(cuts, max(0, len(distinct) - 1))
        lows = distinct[np.unique(np.linspace(0, len(distinct) - 2, count).round().astype(int))]
        above = values > lows[:, None]
        return [(op, low) for op in "><" for low in lows.tolist()], np.vstack((above, ~above))

    def where(self, when: InputCondition) -> Mask:
        if when.op == "=" or self.values.dtype == object:
            return np.array(
                [bool(when.holds({self.name: value})) for value in self.values.tolist()]
            )
        return np.array(self.values > when.value if when.op == ">" else self.values < when.value)


class PhaseSample:
    """First tries at one phase of one task, oldest first."""

    def __init__(
        self, phase: str, rows: Sequence[tuple[Episode, str | None, Mapping[str, Any]]]
    ) -> None:
        self.phase, self.rows = phase, rows
        self.codes = np.array([code for _, code, _ in rows], object)
        counts = Counter(code for code in self.codes.tolist() if code is not None)
        self.failures = [code for code, count in counts.items() if count >= _FEWEST_FAILURES]
        self._succeeded = np.array([code is None for _, code, _ in rows])
        names = (
            dict.fromkeys(name for _, _, inputs in rows for name in inputs) if self.failures else ()
        )
        self.inputs = list(map(self._column, names))
        self.tests = len(self.failures) * sum(
            len(each.candidates(each.known, _CUTS)[0]) for each in self.inputs
        )

    def _column(self, name: str) -> _Input:
        values = [inputs.get(name) for _, _, inputs in self.rows]
        numeric = set(map(type, values)) <= {int, float, type(None)}
        column = np.array(values, float if numeric else object)
        known = np.isfinite(column) if numeric else np.array([v is not None for v in values])
        return _Input(name, known, column)

    def _best(self, rows: Mask, failed: Mask) -> tuple[float, _Input | None]:
        best: tuple[float, _Input | None] = (1.0, None)
        for each in self.inputs:
            own = rows & each.known
            whens, inside = each.candidates(own, _CUTS)
            if whens and failed[own].any():
                chosen = inside[_surprise(inside, failed[own]).argmax()]
                found = _chance_of(chosen, failed[own])
                if found < best[0]:
                    plain = (failed | self._succeeded)[own]
                    found = max(found, _chance_of(chosen[plain], failed[own][plain]))
                best = (found, each) if found < best[0] else best
        return best

    def _sharpened(self, each: _Input, rows: Mask, failed: Mask) -> InputCondition:
        own = rows & each.known
        whens, inside = each.candidates(own, 250)
        op, value = whens[_surprise(inside, failed[own]).argmax()]
        if op != "=":
            value = _between(value, float(each.values[own & (each.values > value)].min()))
        return InputCondition(input=each.name, op=op, value=value)

    def tally(self, code: str, when: InputCondition) -> Lesson:
        """A condition's evidence: how often this failure came, where it held and where not."""
        column = self._column(when.input)
        failed, inside = self.codes == code, column.where(when)
        sources = [self.rows[row][0] for row in np.flatnonzero(failed & inside).tolist()]
        latest = sources[-1] if sources else self.rows[-1][0]
        return Lesson(
            **latest.model_dump(include={"task", "origin", "era", "version"}),
            kind="condition",
            phase=self.phase,
            code=code,
            when=when,
            hits=len(sources),
            count=int((column.known & inside).sum()),
            otherwise=(
                int((column.known & failed & ~inside).sum()),
                int((column.known & ~inside).sum()),
            ),
            episodes=[episode.episode_id for episode in sources[-SOURCES_KEPT:]],
        )

    def lessons(self, all_tests: int) -> Iterator[Lesson]:
        """After each cause, only the rest is searched, so that its proxies drop out."""
        for code in self.failures:
            failed = self.codes == code
            rows = np.ones_like(failed)
            for _ in range(_MOST_CAUSES):
                found, each = self._best(rows, failed)
                if each is None or found * all_tests > ALPHA:
                    break
                when = self._sharpened(each, rows, failed)
                yield self.tally(code, when)
                rows = rows & ~each.where(when)


def samples_of(episodes: Sequence[Episode]) -> list[PhaseSample]:
    by_phase: dict[str, list[tuple[Episode, str | None, Mapping[str, Any]]]] = {}
    for episode in episodes:
        for first in episode.first_tries().values():
            code = None if first.ok else without_ids(first.code)
            by_phase.setdefault(first.phase, []).append(
                (episode, code, first.signals | first.inputs)
            )
    return [PhaseSample(phase, rows) for phase, rows in by_phase.items()]
