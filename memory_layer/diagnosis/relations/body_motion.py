"""The body's motion as it is learnt, for a robot whose equations of motion can't be solved."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.imu import AXES
from memory_layer.diagnosis.relations.least_squares import LinearFit, Spread
from memory_layer.diagnosis.relations.relation import (
    Basis,
    Model,
    Parameters,
    Relation,
    Residuals,
    RobotDescription,
)
from memory_layer.diagnosis.relations.windows import earlier, running_mean
from memory_layer.signals.conditions import Values

BODY_MOTION = Relation(
    "body_motion",
    "external",
    Basis.LEARNT,
    holds="the body's acceleration follows from the joints as it always has",
    broken="the body felt {measured} along {name}, where the joints account for {expected}",
    unit="m/s²",
    delay=0.03,
    trusted_with="control_law",  # a command that it has never seen breaks it too
)
_FLOORS = {Input.POSITION: 0.01, Input.VELOCITY: 0.1, Input.EFFORT: 1.0}


class BodyMotion(Model):
    """The accelerometer's reading as a linear function of the joints' recent state."""

    name = "body_motion"
    relations = (BODY_MOTION,)
    needs = (Input.POSITION, Input.ACCELERATION)
    replaced_by = ("body",)
    lookback = 0.2

    @staticmethod
    def _inputs(grid: Grid) -> tuple[Values, Values]:
        keys = [key for key in _FLOORS if key in grid.layout.inputs]
        unknown = grid[Input.POSITION] * np.nan
        now = np.hstack([grid.values.get(key, unknown) for key in keys])
        floors = np.repeat([_FLOORS[key] for key in keys], unknown.shape[1])
        return np.hstack((now, earlier(now))), np.tile(floors, 2)

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        states, floors = zip(*map(cls._inputs, grids), strict=True)
        state = np.concatenate(states)
        used = np.flatnonzero(np.nan_to_num(state).any(axis=0))
        felt = np.concatenate([grid[Input.ACCELERATION] for grid in grids])
        fit = LinearFit.of(felt, state[:, used], floors[0][used], 1e-2)
        spread = Spread.of(state[:, used], floors[0][used], 1e-2)
        return {"used": used.astype(float), **fit.parameters(), **spread.parameters()}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        fit, felt = LinearFit.stored_in(self.parameters), grid[Input.ACCELERATION]
        state = self._inputs(grid)[0][:, self.parameters["used"].astype(int)]
        expected, rows = fit.predict(state), grid.count(0.06)
        novelty = Spread.stored_in(self.parameters).novelty(state)
        allowed = 0.3 + 2 * fit.spread * running_mean(novelty, rows)
        error = np.abs(running_mean(felt - expected, rows)) / allowed
        yield Residuals(BODY_MOTION, AXES, expected, felt, error)
