"""Fewer points for a plot, with its spikes and its gaps."""

import numpy as np

from memory_layer.cases.traces import longest_step
from memory_layer.signals.conditions import Values

_CLOSE_UP = 2.0  # seconds around the trigger, where the points are densest


def thinned(times: Values, values: Values, points: int) -> tuple[Values, Values]:
    """The least and greatest sample of each of `points / 2` stretches. NaN marks a gap."""
    values = np.where(np.abs(values) < 1e38, values, np.nan)
    gaps = np.flatnonzero(np.diff(times) > longest_step(times))
    keep = np.arange(len(times))
    if len(times) > points:
        warped = np.arcsinh(times / _CLOSE_UP)
        starts = np.unique(
            warped.searchsorted(np.linspace(warped[0], warped[-1], points // 2, endpoint=False))
        )
        bins = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(times)))
        extremes = (pick.reduceat(values, starts)[bins] == values for pick in (np.fmin, np.fmax))
        wanted = (*extremes, np.isnan(values))
        firsts = [
            (found := np.flatnonzero(mask))[np.diff(bins[found], prepend=-1) > 0] for mask in wanted
        ]
        keep = np.unique(np.concatenate([*firsts, gaps, gaps + 1, keep[[0, -1]]]))
    after = keep.searchsorted(gaps) + 1
    middles = (times[gaps] + times[gaps + 1]) / 2
    return np.insert(times[keep], after, middles), np.insert(values[keep], after, np.nan)
