"""How sure a share of successes is, and how many runs a difference between two takes."""

import math
from statistics import NormalDist

import numpy as np

from memory_layer.base.fisher import two_sided_chance

ALPHA = 0.05
POWER = 0.8
_Z = NormalDist().inv_cdf


def _beta_quantile(share: float, a: float, b: float) -> float:
    """By summing its density over the log-odds, where it is smooth and has one peak."""
    log_odds = math.log(a / b) + math.sqrt(1 / a + 1 / b) * np.linspace(-15, 15, 3001)
    log_density = -a * np.logaddexp(0, -log_odds) - b * np.logaddexp(0, log_odds)
    density = np.exp(log_density - log_density.max())
    below = (density.cumsum() - density / 2) / density.sum()
    return float(np.exp(-np.logaddexp(0, -np.interp(share, below, log_odds))))


def interval(successes: float, trials: float, next_failure: float = 1) -> tuple[float, float]:
    """Clopper and Pearson's: it holds the true share at least 95 times in 100, however few runs.

    Its low end allows for one more failure, which counts as `next_failure` trials.
    """
    failures = trials - successes
    low = _beta_quantile(ALPHA / 2, successes, failures + next_failure) if successes > 0 else 0.0
    high = _beta_quantile(1 - ALPHA / 2, successes + 1, failures) if failures > 0 else 1.0
    return low, high


def independent_trials(share: float, attempts: int, tasks: int, squared_error: float) -> float:
    """How many independent trials some attempts are worth, after Korn and Graubard.

    A task's attempts tend to fail together, as they meet the same object. `squared_error` is the
    sum over the tasks of (successes - share * attempts) squared.
    """
    if tasks < 2:
        return attempts
    if not 0 < share < 1:
        return tasks
    variance = squared_error / attempts**2 * tasks / (tasks - 1)
    worth = min(attempts, share * (1 - share) / max(variance, 1e-12))
    z = _Z(1 - ALPHA / 2)
    student = z + (z**3 + z) / (4 * (tasks - 1))  # the first term of its series is near enough
    return worth * (z / student) ** 2


def least_p_value(hits: int, count_a: int, count_b: int) -> float:
    """If so many hits in all were shared out as unevenly as they can be."""
    extremes = (min(hits, count_a), max(0, hits - count_b))
    return min(two_sided_chance(own, count_a, hits - own, count_b) for own in extremes)


def runs_needed(share_a: float, share_b: float, alpha: float) -> int:
    """Of each, to tell two such shares apart 4 times in 5: Fleiss's formula, for an exact test."""
    difference, mean = abs(share_a - share_b), (share_a + share_b) / 2
    if_equal = _Z(1 - alpha / 2) * math.sqrt(2 * mean * (1 - mean))
    as_seen = _Z(POWER) * math.sqrt(share_a * (1 - share_a) + share_b * (1 - share_b))
    plain = ((if_equal + as_seen) / difference) ** 2
    runs = plain / 4 * (1 + math.sqrt(1 + 4 / (plain * difference))) ** 2
    step = 10 ** max(0, int(math.log10(runs)) - 1)  # two digits are all that it is good for
    return int(math.ceil(runs / step) * step)
