"""Collecting quiet running, for a baseline that the nodes learn by themselves."""

import numpy as np

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import NS, to_ns
from memory_layer.diagnosis.baseline import Baseline, LearntFrom
from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.healthy_fit import fit_healthy
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.relation import RobotDescription

NEEDED = 60.0  # seconds
_PIECE = 5.0  # seconds, which are kept or dropped together
_BEFORE_TROUBLE, _AFTER_TROUBLE = 15 * NS, 10 * NS
_MOVED = 0.1  # radians, in one piece: a robot at rest shows nothing of its relations


class QuietRunning:
    """The pieces of running in which the robot moved, and no trouble was near."""

    def __init__(self) -> None:
        self._growing: Grid | None = None
        self._pieces: list[Grid] = []
        self._quiet_from = 0
        self._now = 0

    @property
    def seconds(self) -> float:
        """Of the pieces after which nothing went wrong for long enough."""
        return sum(len(piece) * piece.step for piece in self._confirmed())

    def _confirmed(self) -> list[Grid]:
        return [piece for piece in self._pieces if piece.times[-1] < self._now - _BEFORE_TROUBLE]

    def note_trouble(self, time: int) -> None:
        """A trigger, a detector that fires, or a broken relation."""
        self._pieces = [each for each in self._pieces if each.times[-1] < time - _BEFORE_TROUBLE]
        self._growing = None
        self._quiet_from = max(self._quiet_from, time + _AFTER_TROUBLE)

    def add(self, rows: Grid) -> None:
        if not len(rows) or rows.times[0] < self._quiet_from:
            return
        self._now = int(rows.times[-1])
        grid = self._growing = rows if self._growing is None else self._growing.then(rows)
        if len(grid) >= grid.count(_PIECE):
            self._growing = None
            if _has_moved(grid):
                self._pieces.append(grid)

    def learn(self, robot: RobotDescription) -> Baseline | None:
        """None if too much of it was not healthy. Either way, collecting begins again."""
        stretches: list[Grid] = []
        for piece in self._confirmed():
            if piece.values.keys() != self._pieces[-1].values.keys():
                continue  # from before a topic appeared
            if stretches and piece.times[0] - stretches[-1].times[-1] == to_ns(piece.step):
                piece = stretches.pop().then(piece)
            stretches.append(piece)
        self._pieces = []
        if not stretches:
            return None
        try:
            baseline, _ = fit_healthy(stretches, robot, LearntFrom.RUNNING)
        except MemoryLayerError:
            return None
        return baseline if baseline.relations and baseline.seconds >= 0.75 * NEEDED else None


def _has_moved(grid: Grid) -> bool:
    if Input.POSITION not in grid:
        return False
    position = grid[Input.POSITION]
    return bool((np.fmax.reduce(position) - np.fmin.reduce(position) > _MOVED).any())
