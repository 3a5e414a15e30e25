"""When a robot is falling or lying down. What breaks then is no evidence, and is never learnt."""

import numpy as np
from numpy.typing import NDArray

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.signals.conditions import Values

FALLING, _FALLEN = 0.5, 0.75  # radians from its usual up
_LONGEST_FALL = 1.5  # seconds from the one to the other


def tilts(grid: Grid, up: list[float] | None) -> Values:
    """Zero where it is unknown."""
    if up is None or Input.ORIENTATION not in grid:
        return np.zeros(len(grid))
    cosines = np.nan_to_num(grid[Input.ORIENTATION][:, 6:] @ up, nan=1)
    result: Values = np.arccos(cosines.clip(-1, 1))
    return result


def falls(grid: Grid, up: list[float] | None) -> NDArray[np.intp]:
    """The rows at which a fall begins."""
    tilt = tilts(grid, up)
    begins = np.flatnonzero((tilt[1:] > FALLING) & (tilt[:-1] <= FALLING)) + 1
    rows = grid.count(_LONGEST_FALL)
    return begins[[bool(tilt[row : row + rows].max() > _FALLEN) for row in begins]]
