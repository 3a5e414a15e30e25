"""Estimating a topic's losses from its own rate, where there are no sequence numbers to count."""

from dataclasses import dataclass

import numpy as np

from memory_layer.base.units import NS
from memory_layer.ring.segment import Times

_FEWEST = 20  # intervals, to know a rate
_REGULAR = 0.7  # the share of intervals that are near a whole number of periods
_JITTER = 0.005  # the share of its messages that a busy publisher may skip unremarked
_LONGEST_SKIP = 10  # periods; beyond it, the period is too rough to tell a whole number
_LEAST_KEPT = 0.1  # of the time, without its longest silences; less is taken for bursts
_RARE = 3  # so many silences are usual ones
_SHORTEST_GAP = NS // 20
_CLOCK_STEP = NS // 20


@dataclass(frozen=True)
class RateEstimate:
    """What a topic seems to lack."""

    lost: int
    gaps: list[tuple[int, int]]


def intervals(times: Times, sent: Times) -> Times:
    """Between messages. Send times are steadier, unless they are absent or their clock stepped."""
    heard, spaced = np.diff(times), np.diff(sent)
    is_sound = (sent[:-1] > 0) & (spaced > 0) & (spaced < heard + _CLOCK_STEP)
    found: Times = np.where(is_sound, spaced, heard)
    return found


def estimate(ends: Times, lengths: Times, *, is_limited: bool = False) -> RateEstimate | None:
    """From the intervals between messages, and when each ended. None if they have no rate.

    A topic that `is_limited` to a `max_rate` skips messages on purpose.
    """
    if len(lengths) < _FEWEST or (usual := np.percentile(lengths, 30)) <= 0:
        return None
    period = float(np.median(lengths[(lengths >= usual / 2) & (lengths <= 1.5 * usual)]))
    periods = lengths / period
    whole = np.round(periods)
    is_near = (np.abs(periods - whole) < 0.25) & (whole > 0)
    usual_ones = np.sort(lengths)[: 1 - _RARE]
    is_regular = is_near.mean() >= _REGULAR and period >= _LEAST_KEPT * usual_ones.mean()
    if is_regular and not is_limited and np.median(periods) < 2.5:
        is_gap = lengths > max(_SHORTEST_GAP, 3.5 * period)
        lost = int(whole.sum()) - len(whole)  # a late message's successors come early
        if lost <= max(2, _JITTER * len(whole)) and not is_gap.any():
            lost = 0
        # A lost message leaves a whole number of periods. A late one leaves any length.
        is_skip = (whole > 1) & (whole <= _LONGEST_SKIP) & ~is_gap
        if is_skip.any() and is_near[is_skip].mean() < _REGULAR:
            lost = round((lengths[is_gap] / lengths[~is_gap].mean() - 1).sum())
    else:  # it comes in bursts, or from several publishers: only a long silence shows
        is_gap = lengths > max(_SHORTEST_GAP, 5 * usual_ones[-1])
        if not is_gap.any() or not (mean := lengths[~is_gap].mean()):
            return None
        lost = round((lengths[is_gap] / mean - 1).sum())
    if lost <= 0:
        return RateEstimate(0, [])
    gaps = zip((ends - lengths)[is_gap].tolist(), ends[is_gap].tolist(), strict=True)
    return RateEstimate(lost, list(gaps))
