"""With no sequence numbers, a publisher that is late has lost nothing."""

import numpy as np
import pytest

from memory_layer.capture.rate_gaps import estimate

MS = 1_000_000


def lost(times):
    times = (np.asarray(times) * MS).astype(np.int64)
    found = estimate(times[1:], np.diff(times))
    return found.lost if found else 0


def busy_publisher():
    """At 500 Hz. A message takes it 0.85 ms, and it is often held up and then catches up."""
    random, times = np.random.default_rng(0), [0.0]
    for number in range(1, 10_000):
        held_up = random.uniform(0, 10) * (random.random() < 0.2)
        times.append(max(2.0 * number, times[-1] + random.normal(0.85, 0.03)) + held_up)
    return np.array(times)


def test_a_publisher_that_keeps_catching_up_has_lost_nothing():
    assert lost(busy_publisher()) == 0


def test_a_silence_of_that_publisher_is_counted_at_its_true_rate():
    assert lost(np.delete(busy_publisher(), range(4000, 5000))) == pytest.approx(1000, rel=0.05)


def test_scattered_losses_of_a_steady_publisher_are_counted():
    times = np.arange(5000) * 2.0 + np.random.default_rng(0).normal(0, 0.1, 5000)
    assert lost(np.delete(times, range(10, 4010, 20))) == 200
