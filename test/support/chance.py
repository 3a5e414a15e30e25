"""Simulated tasks, straight into the counts, to see how often the statistics are wrong."""

from pathlib import Path

import numpy as np

from memory_layer.stats.comparison import compare_versions
from memory_layer.stats.queries import SQLITE, CountQueries
from memory_layer.stats.store import CountStore
from memory_layer.stats.summary import summarize
from memory_layer.timeline.filters import Query

MOST_TRIES = 3
NOWHERE = Path("/nonexistent/stats.db")
_INSERT = (
    "INSERT INTO run_counts (run, task, version, robot_id, wall_time, revision, phase, attempts,"
    " runs, succeeded, first_try, failures, taken_over, working_ms)"
    " VALUES (?, ?, ?, '', 0, 0, ?, 0, ?, ?, ?, 0, 0, 0)"
)


def simulate(rng, version, tasks, rates, hard=0.0, task="pick"):
    """`rates` are each phase's share of failed attempts. A `hard` task fails 9 times in 10."""
    rows = []
    for number in range(tasks):
        own, ok = (f"{version}{number}", task, version), True
        is_hard = rng.random() < hard
        for phase, rate in enumerate(rates):
            if ok:
                tries = int(rng.geometric(0.1 if is_hard else 1 - rate))
                ok = tries <= MOST_TRIES
                rows.append((*own, f"phase{phase}", min(tries, MOST_TRIES), ok, tries == 1))
        rows.append((*own, "", 1, ok, 0))
    return rows


def _asked(rows, ask):
    with CountStore.copy_of(NOWHERE) as store:
        store.db.executemany(_INSERT, rows)
        return ask(CountQueries(store.rows, SQLITE, Query()))


def compared(rows):
    return _asked(
        rows, lambda counts: compare_versions(counts, "a", "b", summarize(counts, "version", 0))
    )


def coverage(seed, rounds, tasks, rate, hard):
    """The share of the ranges that hold the true rate: of tasks, and of attempts."""
    kinds = np.array([[1 - hard, rate], [hard, 0.9]])
    success = kinds[:, 0] @ (1 - kinds[:, 1] ** MOST_TRIES)
    attempts = kinds[:, 0] @ (kinds[:, 1:] ** np.arange(MOST_TRIES)).sum(axis=1)
    rng, held = np.random.default_rng(seed), np.zeros(2)
    for _ in range(rounds):
        found = _asked(
            simulate(rng, "a", tasks, [rate], hard),
            lambda counts: [summarize(counts, by, 0)[0] for by in ("task", "phase")],
        )
        ranges = np.array([row.success_interval for row in found])
        truth = np.array([success, success / attempts])
        held += (ranges[:, 0] <= truth) & (truth <= ranges[:, 1])
    return held / rounds


def called_different(seed, rounds, tasks, rates_a, rates_b, hard=0.0):
    rng, count = np.random.default_rng(seed), 0
    for _ in range(rounds):
        rows = simulate(rng, "a", tasks, rates_a, hard) + simulate(rng, "b", tasks, rates_b, hard)
        count += not compared(rows).could_be_chance
    return count / rounds
