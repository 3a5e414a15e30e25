"""Whether one version does better than another, where, and whether that could be chance.

Each task is compared with itself alone, since two versions seldom get the same mix of work. Each
comparison takes one result from each task, since a task's retries are not independent.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.fisher import two_sided_chance
from memory_layer.base.payload import Json, Payload
from memory_layer.base.text import joined
from memory_layer.stats import proportions
from memory_layer.stats.proportions import ALPHA
from memory_layer.stats.queries import CountQueries
from memory_layer.stats.rows import WHOLE_TASK
from memory_layer.stats.summary import GroupStats

Measure = Literal["success", "no_takeover", "first_try"]
MEASURES: dict[Measure, str] = {
    "success": "success",
    "no_takeover": "no takeover",
    "first_try": "first try",
}
_SMALLEST = 0.05  # difference that runs are worked out for
_MOST_NAMED = 3


class RateSample(Payload):
    """How many of a version's tasks did well by one measure."""

    runs: int
    succeeded: int
    rate: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, succeeded: int, runs: int) -> "RateSample":
        interval = proportions.interval(succeeded, runs)
        return cls(runs=runs, succeeded=succeeded, rate=succeeded / runs, interval=interval)


class RateComparison(Payload):
    """One measure of a task or a phase, in both versions."""

    task: str
    phase: str | None = Field(description="Null for the whole task.")
    measure: Measure
    a: RateSample
    b: RateSample
    p_value: float = Field(description="Allowing for the number of comparisons.")
    better: str | None = Field(None, description="A version; null if it could be chance.")
    runs_needed: int | None = Field(None, description="Of each version, to show `points`.")
    points: int | None = Field(None, description="The difference that is seen, or else 5 points.")

    @property
    def place(self) -> str:
        return f"{joined(self.task, self.phase)} ({MEASURES[self.measure]})"


class VersionComparison(Payload):
    """The answer of `stats --compare`."""

    a: str
    b: str
    better: str | None = Field(description="Null if neither is, or each is somewhere.")
    could_be_chance: bool
    runs_needed: int | None = Field(description="Of each, for the clearest difference so far.")
    summary: str
    comparisons: list[RateComparison] = Field(description="The clearest difference first.")
    versions: list[GroupStats]
    not_compared: list[str] = Field(description="The tasks that only one of them has finished.")


def _measures(phase: str, sides: Sequence[Json]) -> Iterator[tuple[Measure, list[int]]]:
    if phase != WHOLE_TASK:
        yield "first_try", [side["first_tries"] for side in sides]
        return
    yield "success", [side["succeeded"] for side in sides]
    if any(side["taken_over"] for side in sides):
        yield "no_takeover", [side["tasks"] - side["taken_over"] for side in sides]


def _compared(trials: dict[tuple[str, str], list[Json]]) -> Iterator[RateComparison]:
    for (task, phase), sides in sorted(trials.items()):
        for measure, hits in _measures(phase, sides) if len(sides) == 2 else ():
            a, b = (
                RateSample.of(own, side["tasks"]) for own, side in zip(hits, sides, strict=True)
            )
            p_value = two_sided_chance(a.succeeded, a.runs, b.succeeded, b.runs)
            yield RateComparison(
                task=task, phase=phase or None, measure=measure, a=a, b=b, p_value=p_value
            )


def _could_differ(each: RateComparison) -> bool:
    """One that has next to no failures can't raise a false alarm, and so weakens no other."""
    hits = each.a.succeeded + each.b.succeeded
    return proportions.least_p_value(hits, each.a.runs, each.b.runs) <= ALPHA


def _decide(found: list[RateComparison], a: str, b: str) -> None:
    """By Holm's method, so that all together call equal versions different at most 1 time in 20."""
    found.sort(key=lambda each: (each.p_value, -abs(each.a.rate - each.b.rate)))
    left, so_far = sum(map(_could_differ, found)), 0.0
    for each in found:
        so_far = each.p_value = min(1.0, max(so_far, each.p_value * max(1, left)))
        left -= _could_differ(each)
        if each.p_value <= ALPHA:
            each.better = a if each.a.rate > each.b.rate else b
        else:
            high = max(each.a.rate, each.b.rate, _SMALLEST)
            low = min(each.a.rate, each.b.rate, high - _SMALLEST)
            each.runs_needed = proportions.runs_needed(high, low, ALPHA / len(found))
            each.points = round(100 * (high - low))


def _where_better(version: str, other: str, found: Sequence[RateComparison]) -> str:
    own = [each for each in found if each.better == version]
    places = []
    for each in own[:_MOST_NAMED]:
        rates = sorted((each.a.rate, each.b.rate))
        places.append(f"{each.place}, {rates[1]:.1%} against {rates[0]:.1%}")
    more = f"; and in {len(own) - _MOST_NAMED} more" if own[_MOST_NAMED:] else ""
    return f"{version} is better than {other} in {'; in '.join(places)}{more}." if own else ""


def _summary(a: str, b: str, found: Sequence[RateComparison]) -> str:
    if not found:
        return f"{a} and {b} have not finished the same task, so they cannot be compared."
    clearest = found[0]
    if clearest.better:
        sides = (_where_better(a, b, found), _where_better(b, a, found))
        return joined(*sides, "That is unlikely to be chance.", by=" ")
    seen = (
        f"The clearest difference could be chance. It is in {clearest.place}: "
        f"{clearest.a.rate:.1%} in {a}, and {clearest.b.rate:.1%} in {b}."
    )
    if clearest.a.rate == clearest.b.rate:
        seen = f"They do equally well so far, as in {clearest.place}: {clearest.a.rate:.1%}."
    needed, size = clearest.runs_needed or 0, f"a difference of {clearest.points} percentage points"
    if min(clearest.a.runs, clearest.b.runs) >= needed:
        return f"Neither is clearly better. {seen} There are enough runs to show {size} there."
    return (
        f"There are too few runs to decide. {seen} To show {size} takes about {needed} runs of "
        f"each, and they have {clearest.a.runs} and {clearest.b.runs}."
    )


def compare_versions(
    counts: CountQueries, a: str, b: str, versions: Sequence[GroupStats]
) -> VersionComparison:
    """`versions` is the summary of `counts` by version."""
    if a == b:
        raise MemoryLayerError(f"both versions are {a!r}: name two different ones")
    if counts.query.version:
        raise MemoryLayerError("a comparison names its own versions: leave out the version filter")
    if counts.query.outcome or counts.query.code or counts.query.label:
        raise MemoryLayerError(
            "a filter by outcome, code or label would bias the comparison: leave it out"
        )
    known = {row.group: row for row in versions if row.group}
    for version in (a, b):
        if version not in known:
            hint = choices(version, known) if known else "set `version` in the configuration"
            raise MemoryLayerError(f"no matching task ran with the version {version!r}; {hint}")
    trials: dict[tuple[str, str], list[Json]] = {}
    for row in (*counts.trials(a), *counts.trials(b)):
        trials.setdefault((row["task"], row["phase"]), []).append(row)
    _decide(found := list(_compared(trials)), a, b)
    winners = {each.better for each in found if each.better}
    alone = (place for place, sides in sorted(trials.items()) if len(sides) == 1)
    return VersionComparison(
        a=a,
        b=b,
        better=next(iter(winners)) if len(winners) == 1 else None,
        could_be_chance=not winners,
        runs_needed=found[0].runs_needed if found else None,
        summary=_summary(a, b, found),
        comparisons=found,
        versions=[known[a], known[b]],
        not_compared=[task for task, phase in alone if phase == WHOLE_TASK],
    )
