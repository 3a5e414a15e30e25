"""The relations among the IMU's own readings."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.least_squares import FEWEST_ROWS
from memory_layer.diagnosis.relations.relation import (
    TOO_SHORT,
    Basis,
    CannotFit,
    Model,
    Parameters,
    Relation,
    Residuals,
    RobotDescription,
)
from memory_layer.diagnosis.relations.windows import (
    change,
    earlier,
    length,
    run_lengths,
    running_mean,
    running_sum,
)
from memory_layer.robot_model.dynamics import rotated
from memory_layer.signals.conditions import Values

AXES = ("x", "y", "z")
GYRO_ORIENTATION = Relation(
    "gyro_orientation",
    "perception",
    Basis.EXACT,
    holds="the IMU's orientation turns as its gyro says",
    broken="the IMU's orientation and its gyro disagreed by {difference} about {name}, within 1 s",
    unit="rad",
    delay=0.01,
    lasts=True,
)
IMU_FROZEN = Relation(
    "imu_frozen",
    "perception",
    Basis.EXACT,
    holds="the IMU's readings keep changing",
    broken="the IMU's {name} repeated the same reading for {measured}",
    unit="s",
)
GRAVITY_DIRECTION = Relation(
    "gravity",
    "perception",
    Basis.PHYSICAL,
    holds="the accelerometer feels gravity, in the direction that the orientation gives",
    broken="over 2 s the accelerometer felt {measured} along {name}, where {expected} is usual",
    unit="m/s²",
    delay=0.2,
)
_PARTS = {Input.ORIENTATION: "orientation", Input.GYRO: "gyro", Input.ACCELERATION: "accelerometer"}


def orientations(grid: Grid) -> Values:
    return grid[Input.ORIENTATION].reshape(-1, 3, 3)


class Gyro(Model):
    """Each step of the orientation from the gyro, which has a bias and may come early or late."""

    name = "gyro"
    relations = (GYRO_ORIENTATION,)
    needs = (Input.ORIENTATION, Input.GYRO)
    lookback = 1.1

    @staticmethod
    def _steps(grid: Grid) -> tuple[Values, Values, Values]:
        """The turn by the gyro, the gyro's change, and the turn of the orientation."""
        now, before = grid[Input.GYRO], earlier(grid[Input.GYRO])
        turn = earlier(orientations(grid)).swapaxes(1, 2) @ orientations(grid)
        turned = (turn - turn.swapaxes(1, 2))[:, (2, 0, 1), (1, 2, 0)] / 2
        return (now + before) * grid.step / 2, now - before, turned

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        parts = np.concatenate([cls._steps(grid) for grid in grids], axis=1)
        spun, sped, turned = parts[:, np.isfinite(parts).all(axis=(0, 2))]
        if len(spun) < FEWEST_ROWS:
            raise CannotFit(TOO_SHORT)
        bias = (turned - spun).mean(axis=0)
        miss = turned - spun - bias
        lag = np.clip((miss * sped).sum() / ((sped**2).sum() + 1e-3), -0.03, 0.03)
        if (miss - lag * sped).std() > 0.5 * turned.std() + 0.001:
            raise CannotFit("the gyro doesn't match the orientation: are their frames the same?")
        return {"bias": bias, "lag": np.array(lag)}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        spun, sped, turned = self._steps(grid)
        expected = spun + self.parameters["bias"] + self.parameters["lag"] * sped
        parts = np.hstack((expected, turned, length(spun), length(sped)))
        short, long = (running_sum(parts, rows) for rows in (2, grid.count(1)))
        sudden = (short[:, 3:6] - short[:, :3]) / (0.015 + short[:, 6:] @ [[0.1], [0.004]])
        slow = (long[:, 3:6] - long[:, :3]) / (0.04 + 0.02 * long[:, 6:7])
        # A compass or odometry may correct the heading, which no fall depends on.
        leeway = 1 + 2 * orientations(grid)[:, 2] ** 2
        error = np.fmax(np.abs(sudden), np.abs(slow)) / leeway
        yield Residuals(GYRO_ORIENTATION, AXES, long[:, :3], long[:, 3:6], error)


class FrozenImu(Model):
    """A reading that repeats exactly, while other readings show that the robot moves."""

    name = "frozen_imu"
    relations = (IMU_FROZEN,)
    needs = (Input.GYRO,)
    lookback = 1.1

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        return {}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        steps = np.full((len(grid), len(_PARTS)), np.nan)
        for column, key in enumerate(_PARTS):
            if key in grid:
                steps[:, column] = np.abs(change(grid[key])).max(axis=1)
        is_moving = length(grid[Input.GYRO]) > 0.1
        if Input.POSITION in grid:
            is_moving |= (np.abs(change(grid[Input.POSITION])) > 0.3 * grid.step).sum(
                axis=1, keepdims=True
            ) > 1
        seconds = run_lengths((steps < 1e-9) & is_moving, grid.count(1)) * grid.step + 0 * steps
        yield Residuals(IMU_FROZEN, list(_PARTS.values()), 0 * seconds, seconds, seconds / 0.05)


class Gravity(Model):
    """No walking robot speeds up for long, so the mean of what it feels is gravity."""

    name = "gravity"
    relations = (GRAVITY_DIRECTION,)
    needs = (Input.ACCELERATION,)
    replaced_by = ("body",)
    lookback = 2.1

    @staticmethod
    def _felt(grid: Grid) -> Values:
        if Input.ORIENTATION in grid.layout.inputs:
            turns = orientations(grid) if Input.ORIENTATION in grid else np.full((3, 3), np.nan)
            return rotated(turns, grid[Input.ACCELERATION])
        return length(grid[Input.ACCELERATION])

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        felt = np.concatenate([cls._felt(grid) for grid in grids])
        if len(felt := felt[np.isfinite(felt).all(axis=1)]) < FEWEST_ROWS:
            raise CannotFit(TOO_SHORT)
        return {"usual": felt.mean(axis=0)}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        felt, usual = running_mean(self._felt(grid), grid.count(2)), self.parameters["usual"]
        columns = [f"the world's {axis}" for axis in AXES] if usual.size == 3 else ["its own pull"]
        error = np.abs(felt - usual) / 2.5
        yield Residuals(GRAVITY_DIRECTION, columns, 0 * felt + usual, felt, error)
