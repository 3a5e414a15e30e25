"""Where a case has no data, and what the verdict therefore must not claim."""

from collections.abc import Sequence

import numpy as np

from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.breaks import Break
from memory_layer.diagnosis.changes import SignalChange
from memory_layer.diagnosis.grid import SILENCES, Grid
from memory_layer.diagnosis.relations.timing import JITTER, Timing
from memory_layer.signals.conditions import Values

_FOLLOWS = 0.5  # seconds after a gap, in which a break may follow from something that it hides
_FEWEST_MESSAGES = 6  # of a topic that is a stream


def longest_pause(grid: Grid) -> float | None:
    """Seconds for which the joints, the commands and the IMU were all silent, if they ever were."""
    waits = [grid[key] for key in SILENCES if key in grid]
    longest = np.nan_to_num(np.fmin.reduce(waits)).max(initial=0) if waits else 0
    return float(longest) if longest > JITTER + grid.step else None


def gap_before(found: Break, grid: Grid, times: Values) -> tuple[float, float] | None:
    """The start and end of a gap in the joints or the IMU, just before a break.

    `times` are the ends of the grid's rows, in seconds.
    """
    if found.from_the_start or found.relation in Timing.relations:
        return None
    gaps = []
    for key in grid.layout.inputs:
        if key in grid and not (key.is_command or key.is_goal):
            known = times[np.isfinite(grid[key]).any(axis=1) & (times <= found.start)]
            for index in np.flatnonzero(np.diff(known) > 1.5 * grid.step)[-1:]:
                gaps.append((float(known[index]), float(known[index + 1]) - grid.step))
    return min((gap for gap in gaps if gap[1] > found.onset - _FOLLOWS), default=None)


def silent_together(recording: Recording, silences: Sequence[SignalChange]) -> list[int]:
    """For each silence, how many topics share it, if that is nearly all of them. Otherwise 0."""
    if not silences:
        return []
    bag = recording.bag
    streams = [batch for _, batch in bag.tracks.values() if len(batch) >= _FEWEST_MESSAGES]
    counts = [0] * len(silences)
    for batch in streams:
        times = recording.seconds(np.append(batch.times, bag.end))
        steps = np.diff(times)
        unusual = 3 * np.median(steps)
        for number, silence in enumerate(silences):
            index = int(times.searchsorted(silence.time + silence.length / 2)) - 1
            if 0 <= index < len(steps):
                counts[number] += int(steps[index] > max(silence.length / 2, unusual))
    return [count if count >= max(3, 0.8 * len(streams)) else 0 for count in counts]
