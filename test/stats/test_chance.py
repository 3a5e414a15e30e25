"""The ranges and the comparison are wrong no more often than they say. `make bench` runs more."""

import numpy as np
import pytest

from memory_layer.base.fisher import two_sided_chance
from memory_layer.stats.proportions import interval
from support.chance import called_different, compared, coverage, simulate


@pytest.mark.parametrize(
    ("successes", "trials", "expected"),
    [
        (0, 10, (0, 1 - 0.025**0.1)),
        (10, 10, (0.025**0.1, 1)),
        (1, 1, (0.025, 1)),
        (5, 10, (0.1871, 0.8129)),
        (81, 263, (0.2527, 0.3676)),
        (0, 0, (0, 1)),
    ],
)
def test_the_range_is_clopper_and_pearsons(successes, trials, expected):
    assert interval(successes, trials) == pytest.approx(expected, abs=1e-4)


def test_the_chance_is_two_sided_also_where_it_is_too_small_for_a_float():
    assert two_sided_chance(4, 4, 0, 4) == two_sided_chance(0, 4, 4, 4) == pytest.approx(2 / 70)
    assert (
        two_sided_chance(90_000, 100_000, 10_000, 100_000),
        two_sided_chance(5, 10, 50, 100),
    ) == (0, 1)


@pytest.mark.parametrize(
    ("tasks", "rate", "hard"), [(10, 0.4, 0), (20, 0.02, 0.1), (60, 0.05, 0.2)]
)
def test_ranges_hold_the_true_rate_though_a_tasks_attempts_fail_together(tasks, rate, hard):
    assert min(coverage(1, 400, tasks, rate, hard)) >= 0.95


def test_equal_versions_are_called_different_at_most_one_time_in_twenty():
    rates = [0.3, 0.1, 0.4, 0.2]
    assert called_different(1, 300, 80, rates, rates, hard=0.1) <= 0.05


def test_the_runs_that_it_asks_for_are_about_enough():
    rows = [
        (f"{version}{n}", "pick", version, phase, 1, 1, n >= failures)
        for version, failures in (("a", 2), ("b", 6))
        for n in range(20)
        for phase in ("", "phase0")
    ]
    found = compared(rows)
    assert (found.better, found.could_be_chance) == (None, True)
    assert f"about {found.runs_needed} runs of each, and they have 20 and 20" in found.summary
    assert 0.7 <= called_different(1, 200, found.runs_needed, [0.1], [0.3]) <= 0.95


def test_a_version_that_only_got_easier_tasks_is_not_better():
    rng, rows = np.random.default_rng(0), []
    for version, easy, hard in (("a", 500, 50), ("b", 50, 500)):
        rows += simulate(rng, version, easy, [0.05], task="easy")
        rows += simulate(rng, version, hard, [0.8], task="hard")
    found = compared([*rows, *simulate(rng, "b", 9, [0.5], task="new")])
    assert found.versions[0].success_rate > found.versions[1].success_rate + 0.3
    assert (found.could_be_chance, found.not_compared) == (True, ["new"])


def test_each_version_may_be_better_in_a_phase_of_its_own():
    rng = np.random.default_rng(0)
    found = compared(simulate(rng, "a", 300, [0.05, 0.4]) + simulate(rng, "b", 300, [0.4, 0.05]))
    assert (found.better, found.could_be_chance) == (None, False)
    assert {each.phase: each.better for each in found.comparisons[:2]} == {
        "phase0": "a",
        "phase1": "b",
    }
