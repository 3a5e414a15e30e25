"""The goal and the controller's gains, against the ranges that healthy running had."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.relation import (
    Basis,
    Model,
    Parameters,
    Relation,
    Residuals,
    RobotDescription,
)
from memory_layer.signals.conditions import Values

GOAL_RANGE = Relation(
    "goal_range",
    "planning",
    Basis.EXACT,
    holds="the goal lies within what has been seen to work",
    broken="the goal's {name} reached {measured}, and the range in the baseline ends at {expected}",
    unit="",
    of_software=True,
    delay=0,
    margin=1,
)
GAINS = Relation(
    "gains",
    "control",
    Basis.EXACT,
    holds="the commands have their usual gains",
    broken="the commands gave {name} a gain of {measured}, where {expected} is usual",
    unit="",
    of_joints=True,
    of_software=True,
    delay=0.01,
    margin=1,
)


def _ranges(values: Values) -> Parameters:
    return {"low": np.fmin.reduce(values), "high": np.fmax.reduce(values)}


def goals(grid: Grid) -> Values:
    return np.hstack([np.empty((len(grid), 0)), *(grid[key] for key in grid.layout.goals)])


class Goal(Model):
    """Each number of the goal against its range."""

    name = "goal"
    relations = (GOAL_RANGE,)
    needs = (Input.GOAL,)
    lookback = 0
    coarsest_step = np.inf

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        return _ranges(np.concatenate([goals(grid) for grid in grids]))

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        low, high, asked = self.parameters["low"], self.parameters["high"], goals(grid)
        parts = {Input.GOAL: "", Input.GOAL_TURN: "angular."}
        if Input.GOAL_TURN in self.layout.goals:
            parts[Input.GOAL] = "linear."
        columns = [
            parts[key] + (label or "value")
            for key, labels in self.layout.goals.items()
            for label in labels
        ]
        nearest = np.clip(asked, low, high)
        error = np.abs(asked - nearest) / np.maximum(0.75, 0.75 * (high - low))
        yield Residuals(GOAL_RANGE, columns, nearest, asked, error)


class Gains(Model):
    """Each joint's stiffness and damping against their ranges; the worse of the two is shown."""

    name = "gains"
    relations = (GAINS,)
    needs = (Input.STIFFNESS,)
    lookback = 0
    coarsest_step = np.inf

    @staticmethod
    def _gains(grid: Grid) -> Values:
        stiffness = grid[Input.STIFFNESS]
        return np.stack((stiffness, grid.values.get(Input.DAMPING, stiffness * np.nan)), axis=1)

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        return _ranges(np.concatenate([cls._gains(grid) for grid in grids]))

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        gains, high = self._gains(grid), self.parameters["high"]
        nearest = np.clip(gains, self.parameters["low"], high)
        error = np.abs(gains - nearest) / np.where(high > 0, 0.25 * nearest + 0.02 * high, np.nan)
        is_damping = error[:, 1] > error[:, 0] + 0.5

        def worse(both: Values) -> Values:
            return np.where(is_damping, both[:, 1], both[:, 0])

        yield Residuals(GAINS, self.layout.joints, worse(nearest), worse(gains), worse(error))
