"""Whether a phase fails more often since its software changed."""

import itertools
from collections.abc import Sequence

from memory_layer.base.fisher import chance
from memory_layer.base.payload import Payload
from memory_layer.cases.differences import Difference
from memory_layer.cases.manifest import SoftwarePeriod

SIGNIFICANT, CERTAIN = 0.1, 0.02


class Regression(Payload):
    """A change of version, parameter or model, with the phase's failures before and after it."""

    changes: list[Difference]
    failures_before: int
    attempts_before: int
    failures_after: int
    attempts_after: int
    chance: float  # of so large a rise, had the change made no difference

    def __str__(self) -> str:
        changes = "; ".join(map(str, self.changes[:3]))
        if len(self.changes) > 3:
            changes += f"; and {len(self.changes) - 3} more"
        before = _rate(self.failures_before, self.attempts_before)
        after = _rate(self.failures_after, self.attempts_after)
        return f"this phase failed in {before} before a change, and in {after} since: {changes}"


def _rate(failures: int, attempts: int) -> str:
    return f"{failures} of {attempts} attempts ({failures / attempts:.0%})"


def _chance(before: tuple[int, int], after: tuple[int, int]) -> float:
    """Each pair is failures and attempts."""
    return chance(*after, before[0] + after[0], before[1] + after[1])


def _totals(periods: Sequence[SoftwarePeriod]) -> tuple[int, int]:
    return sum(each.failures for each in periods), sum(each.attempts for each in periods)


def _still_in_force(periods: Sequence[SoftwarePeriod]) -> list[Difference]:
    """Of the changes that began the first period, those that were not undone later."""
    last = {(each.kind, each.name): each.after for period in periods for each in period.changes}
    return [each for each in periods[0].changes if last[each.kind, each.name] != each.before]


def find_regression(periods: Sequence[SoftwarePeriod]) -> Regression | None:
    """The change that best divides the good periods from the bad ones, oldest first."""
    found = []
    for first, changed in itertools.combinations(range(len(periods)), 2):
        before, after = _totals(periods[first:changed]), _totals(periods[changed:])
        changes = _still_in_force(periods[changed:])
        if changes and after[0] * before[1] > 1.5 * before[0] * after[1]:
            regression = Regression(
                changes=changes,
                failures_before=before[0],
                attempts_before=before[1],
                failures_after=after[0],
                attempts_after=after[1],
                chance=_chance(before, after) * (len(periods) - 1),  # each change had its try
            )
            found.append(regression)
    significant = (each for each in found if each.chance < SIGNIFICANT)
    return min(significant, key=lambda each: each.chance, default=None)
