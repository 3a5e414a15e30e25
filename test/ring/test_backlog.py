"""After a stall, a busy computer may need many drains to work through the socket."""

import numpy as np
import pytest

from memory_layer.base.clock import Moment
from memory_layer.ring.arrival import Arrivals

MS = 1_000_000
SKEW = 10**18  # of the publisher's clock


def placed(arrivals, first, last, since, now, *, has_receive_times, step=0):
    """The times of messages that were sent once a millisecond. All are in milliseconds."""
    sent = (np.arange(first, last + 1) + step) * MS + SKEW
    received = np.full(len(sent), (now - 1) * MS if has_receive_times else 0)
    drain = Moment("epoch", *[now * MS] * 4)
    times = arrivals.times(received.tolist(), sent.tolist(), since * MS, drain, now * MS)
    return np.array(times) / MS


def after_a_stall():
    """From 1 s to 7 s. The first drain after it has reached what was sent at 1.5 s."""
    arrivals = Arrivals()
    placed(arrivals, 981, 1000, 980, 1000, has_receive_times=False)
    placed(arrivals, 1001, 1500, 1000, 7000, has_receive_times=False)
    return arrivals


@pytest.mark.parametrize("has_receive_times", [False, True])
def test_each_message_of_a_long_backlog_keeps_its_own_time(has_receive_times):
    arrivals = after_a_stall()
    for drain in range(10):
        first, since = 1501 + 100 * drain, 7000 + 100 * drain
        times = placed(
            arrivals, first, first + 99, since, since + 100, has_receive_times=has_receive_times
        )
        assert times == pytest.approx(np.arange(first, first + 100), abs=1)


def test_a_later_message_is_no_part_of_the_backlog_though_its_clock_has_stepped_back():
    times = placed(
        after_a_stall(), 20_000, 20_000, 19_980, 20_000, has_receive_times=False, step=-3000
    )
    assert times == pytest.approx([20_000], abs=20)


def test_a_clock_that_stepped_back_during_the_stall_is_not_a_backlog_for_ever():
    arrivals = after_a_stall()
    for since in range(7000, 11_000, 20):
        times = placed(
            arrivals, since + 1, since + 20, since, since + 20, has_receive_times=False, step=-2000
        )
    assert times[-1] == pytest.approx(11_000, abs=1)
