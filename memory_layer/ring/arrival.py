"""When each message of a batch arrived, and how many never did."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from memory_layer.base.clock import Moment

_SLACK = 100_000_000  # ns by which a message may seem older than the drain before its own
_DRIFT = 20_000  # ns a batch by which the publisher's clock may fall behind ours
_EARLY = 1_000_000  # ns before the last drain, from which a message's time is doubted
_LONGEST_BACKLOG = 3_000_000_000  # ns, after which old send times mean a clock that is behind
_DOUBTS, _RELEARNT_FROM = 3, 8  # doubted batches, or any batches from the first doubted one

LossCount = Literal["exact", "estimated", "unknown"]


@dataclass(frozen=True)
class _Backlog:
    """After a stall, a busy computer needs many drains to work through the old messages."""

    began: int
    taken: int  # when its latest batch was
    reached: int  # the time of that batch's last message


def _shifted(times: list[int], by: int) -> list[int]:
    return [time + by for time in times]


class Arrivals:
    """Gives each message of one topic its own time on this host's monotonic clock."""

    def __init__(self) -> None:
        self.is_estimated = False  # whether the last batch had no believable receive times
        self._delay: int | None = None  # the least arrival time minus send time seen lately
        self._last_sent = 0
        self._backlog: _Backlog | None = None
        self._since_doubt: list[tuple[int, bool]] = []  # each batch's longest delay, and its doubt

    def times(
        self, received: list[int] | None, sent: list[int], since: int, drain: Moment, now: int
    ) -> list[int]:
        """Times for messages taken between `drain` and `now`, and not there at `since`.

        The middleware's receive times are used where they are believable. They aren't when they
        are absent, are just the time of the take (Cyclone DDS), or straddle a step of the wall
        clock. Then the spacing of the send times is used, and failing that an even spacing.
        """
        is_in_order = sent == sorted(sent)
        if not is_in_order or sent[0] < self._last_sent:  # its clock has stepped back
            self._delay = None
        self._last_sent = sent[-1]
        backlog, self._backlog = self._backlog, None
        if backlog and backlog.taken >= since - _SLACK and now - backlog.began < _LONGEST_BACKLOG:
            received, since = None, min(since, backlog.reached)
        else:
            backlog = None
        self.is_estimated = False
        if received is not None:
            times = _shifted(received, drain.steady - drain.wall)
            if since - _SLACK <= times[0] < drain.steady and times[0] <= times[-1] <= now + _SLACK:
                self._delay = times[-1] - sent[-1]
                if times[-1] <= now and times == sorted(times):
                    return times
                return list(accumulate((min(time, now) for time in times), max))
        self.is_estimated = True
        if sent[0] > 0 and is_in_order:
            longest = now - sent[-1]
            for delay in (self._learn(longest, since - sent[0]), longest):
                if sent[0] + delay >= since - _SLACK:
                    self._delay = delay
                    if longest - delay > _SLACK:
                        began = backlog.began if backlog else now
                        self._backlog = _Backlog(began, taken=now, reached=sent[-1] + delay)
                    return _shifted(sent, delay)
        return [since + (n + 1) * (now - since) // len(sent) for n in range(len(sent))]

    def _learn(self, longest: int, shortest: int) -> int:
        """From the bounds of one batch's delay: it came after the last drain, and before now."""
        delay = longest if self._delay is None else min(self._delay + _DRIFT, longest)
        is_doubted = delay < shortest - _EARLY  # the publisher's clock may have stepped back
        if is_doubted or self._since_doubt:
            self._since_doubt.append((longest, is_doubted))
            delays, doubts = zip(*self._since_doubt, strict=True)
            if sum(doubts) == len(doubts) == _DOUBTS or len(doubts) == _RELEARNT_FROM:
                delay, self._since_doubt = min(delays), []
        return delay


class Losses:
    """Counts holes in one topic's sequence numbers.

    Each publisher counts on its own and messages don't say whose they are, so with several
    publishers a number is credited to the one that it fits best, and the count is an estimate.
    """

    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self.quality: LossCount = "exact"
        self._count_publishers = count_publishers
        self._latest: list[int] = []  # each publisher's last number, most recently heard last

    def before_each(self, numbers: list[int | None]) -> list[int] | None:
        """None if no message is missing, or if that is unknown."""
        first, last = numbers[0], numbers[-1]
        if not first or not last:
            self.quality = "unknown"
            return None
        if len(self._latest) == 1 and numbers == list(range(self._latest[0] + 1, last + 1)):
            self._latest[0] = last
            return None
        publishers = max(1, self._count_publishers())
        if publishers > 1:
            self.quality = "estimated"
        lost = [self._follow(number or 0, publishers) for number in numbers]
        del self._latest[:-publishers]
        return lost

    def _follow(self, number: int, publishers: int) -> int:
        nearest = max((last for last in self._latest if last < number), default=None)
        missing = 0
        if nearest is not None and (nearest == number - 1 or len(self._latest) >= publishers):
            self._latest.remove(nearest)
            missing = min(number - nearest - 1, 2**32 - 1)
        self._latest.append(number)
        return missing
