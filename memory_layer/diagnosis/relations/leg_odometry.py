"""The IMU against the legs: a foot that bears the robot stands still, so both tell its motion."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.relations.legs import LegsState
from memory_layer.diagnosis.relations.relation import Basis, Relation, Residuals
from memory_layer.diagnosis.relations.windows import (
    change,
    earlier,
    length,
    running_max,
    running_mean,
    running_median,
    running_min,
    running_sum,
)
from memory_layer.robot_model.dynamics import GRAVITY
from memory_layer.signals.conditions import Values

FOOT_SLIP = Relation(
    "foot_slip",
    "external",
    Basis.PHYSICAL,
    holds="a foot that carries weight stays where it is",
    broken="{name} slid at {measured} while it carried weight",
    unit="m/s",
    delay=0.08,
    trusted_with="control_law",  # bad commands make a foot slide on a good floor
    margin=1.5,
)
ORIENTATION_LEGS = Relation(
    "orientation_legs",
    "perception",
    Basis.PHYSICAL,
    holds="the IMU's orientation agrees with gravity, once the legs' motion is taken out",
    broken="the IMU's orientation was {measured} away from where gravity and the legs put it",
    unit="rad",
    delay=0.5,
)
IMU_DELAY = Relation(
    "imu_delay",
    "perception",
    Basis.PHYSICAL,
    holds="the IMU shows each motion when the legs do",
    broken="the IMU showed the body's motion {measured} later than the legs did",
    unit="s",
    delay=0.4,
    head_start=0.4,
)
RELATIONS = (FOOT_SLIP, ORIENTATION_LEGS, IMU_DELAY)
_BEARING = 0.3  # of the robot's weight
_LAGS = (2, 3, 4, 6, 8, 11, 15)  # rows


def compare(
    grid: Grid, state: LegsState, weight: float, feet: Sequence[str]
) -> Iterator[Residuals]:
    loads = state.foot_forces[..., 2] / weight
    rows, stance = np.arange(len(grid)), np.nan_to_num(running_min(loads, 3)).argmax(axis=1)
    felt = np.nan_to_num(state.felt)
    gained = (felt.cumsum(axis=0) - felt / 2) * grid.step + 0 * state.felt
    velocities = (gained[:, None] + state.foot_velocities)[..., :2]  # but for one constant
    drift = _steady_drift(grid, velocities[rows, stance])
    tilt = length(drift) / GRAVITY
    yield Residuals(ORIENTATION_LEGS, [""], 0 * tilt, tilt, tilt / 0.05)

    sped = change(velocities, 4) - 4 * grid.step * np.nan_to_num(drift)[:, None]
    slid = length(sped)[..., 0] * (running_min(loads, 7) > _BEARING)
    # A foot that rolls on its edge moves its ankle, and one that is pushed hard enough must slide.
    rolling = running_max(length(state.spin[:, None] + state.foot_spins)[..., 0], 5)
    pushed = length(state.foot_forces[..., :2])[..., 0] / state.foot_forces[..., 2].clip(1)
    allowed = 0.2 + 0.05 * rolling + 0.5 * running_mean(pushed, 5)
    yield Residuals(FOOT_SLIP, feet, 0 * slid, slid, running_min(slid / allowed, 2))
    yield _delay(grid, state.spin, -state.foot_spins[rows, stance])


def _steady_drift(grid: Grid, velocity: Values) -> Values:
    """A wrong orientation makes the feet seem to speed up steadily. A slip is never steady."""
    rows = grid.count(0.3)
    slope = change(running_median(velocity, 5), rows) / (rows * grid.step)
    slopes = np.stack((slope, earlier(slope, rows), earlier(slope, 2 * rows)))
    least: Values = np.clip(0, slopes.min(axis=0), slopes.max(axis=0))
    return least


def _delay(grid: Grid, by_imu: Values, by_legs: Values) -> Residuals:
    shifted = np.stack([by_legs, *(earlier(by_legs, lag) for lag in _LAGS)], axis=1)
    costs = running_sum(length(shifted - by_imu[:, None])[..., 0], grid.count(0.5))
    gain = costs[:, :1] / (costs[:, 1:].min(axis=1, keepdims=True) + 0.05 * grid.count(0.5))
    lag = np.take(_LAGS, costs[:, 1:].argmin(axis=1))[:, None] * grid.step * (gain > 1)
    size = running_sum(length(by_imu), grid.count(0.5))
    fit = 0.8 * size / costs[:, 1:].min(axis=1, keepdims=True)  # the delay must explain the gyro
    error = running_min(np.minimum((gain - 0.8).clip(0) / 0.4, fit**2), 5)
    return Residuals(IMU_DELAY, [""], 0 * gain, lag, error)
