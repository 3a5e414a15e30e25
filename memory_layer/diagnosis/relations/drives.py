"""The relations of each joint's drive and encoder."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Derived, Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.least_squares import fit_columns, predict_columns
from memory_layer.diagnosis.relations.relation import (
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
    run_lengths,
    running_max,
    running_mean,
    running_median,
    running_sum,
)
from memory_layer.signals.conditions import Values

_GRIPPER = re.compile("grip|finger|thumb|hand|claw", re.IGNORECASE)

SERVO_LAW = Relation(
    "servo_law",
    "actuator",
    Basis.EXACT,
    holds="each joint gives the torque that its command calls for",
    broken="{name} gave {measured} of torque where its command called for {expected}",
    in_proportion="{name} gave {percent} of the torque that its command called for",
    unit="N·m",
    of_joints=True,
    delay=0.05,
)
ENCODER_RATE = Relation(
    "encoder_rate",
    "actuator",
    Basis.EXACT,
    holds="each joint's velocity is the rate of its position",
    broken="the position of {name} moved {difference} away from what its velocity accounts for",
    unit="rad",
    of_joints=True,
    delay=0.01,
    lasts=True,
)
ENCODER_FROZEN = Relation(
    "encoder_frozen",
    "actuator",
    Basis.EXACT,
    holds="each joint's readings change when it is driven",
    broken="{name} repeated the same position for {measured} while it was being driven",
    unit="s",
    of_joints=True,
    head_start=0.3,  # it shows only once the command has moved on
)
JOINT_TRACKING = Relation(
    "joint_tracking",
    "actuator",
    Basis.LEARNT,
    holds="each joint follows its command as closely as usual",
    broken="{name} was at {measured} where its command was {expected}, and did not close the gap",
    unit="rad",
    of_joints=True,
    of_software=True,
    delay=0.1,
)


def _unless_a_gripper(joints: Sequence[str]) -> Values:
    """1, or NaN for a gripper: it is meant to be blocked, with a force that is seldom recorded."""
    return np.array([np.nan if _GRIPPER.search(name) else 1 for name in joints], float)


class Servo(Model):
    """Effort as a sum of the position error, the velocity error and the feed-forward torque."""

    name = "servo"
    relations = (SERVO_LAW,)
    needs = (Input.POSITION, Input.EFFORT, Input.POSITION_COMMAND)
    lookback = 0.2

    @staticmethod
    def _terms(grid: Grid) -> Values:
        position, given = grid[Input.POSITION], grid.values.get
        velocity = given(Input.VELOCITY)
        velocity = change(position) / grid.step if velocity is None else velocity
        stiffness, damping = given(Input.STIFFNESS, 1.0), given(Input.DAMPING, 1.0)
        terms = (
            stiffness * (grid[Input.POSITION_COMMAND] - position),
            stiffness * (grid[Derived.LATE_COMMAND] - position),
            damping * (np.nan_to_num(given(Input.VELOCITY_COMMAND, 0.0)) - velocity),
            np.nan_to_num(given(Input.EFFORT_COMMAND, np.zeros_like(position))),
        )
        now = np.stack(terms, axis=-1)
        return np.concatenate((now, earlier(now)), axis=-1)

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        effort = np.concatenate([grid[Input.EFFORT] for grid in grids])
        terms = np.concatenate([cls._terms(grid) for grid in grids])
        limits = np.array([robot.effort_limits.get(name, 0) for name in grids[0].layout.joints])
        is_saturated = (limits > 0) & (np.abs(effort) > 0.9 * limits)
        weights, explained = fit_columns(terms, np.where(is_saturated, np.nan, effort))
        explained *= np.isfinite(_unless_a_gripper(grids[0].layout.joints))
        if not (explained > 0.8).any():
            raise CannotFit("no joint's effort follows from its command, position and velocity")
        weights[explained <= 0.8] = np.nan
        size = np.abs(np.nan_to_num(effort))
        usual = np.sqrt((size**2).mean(axis=0))
        return {
            "weights": weights,
            # Up to here a drive surely keeps up. Its real limit falls with speed.
            "reach": np.maximum(0.6 * limits, 0.9 * size.max(axis=0)),
            "floor": np.maximum(np.maximum(0.015 * limits, 0.15 * usual), 0.05 * usual.max()),
        }

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        effort, reach = grid[Input.EFFORT], self.parameters["reach"]
        wanted = predict_columns(self._terms(grid), self.parameters["weights"])
        least = np.clip(wanted, -reach, reach)
        expected = np.clip(effort, np.minimum(least, wanted), np.maximum(least, wanted))
        allowed = self.parameters["floor"] + 0.2 * running_max(np.abs(expected), 2)
        error = running_median(np.abs(effort - expected) / allowed, 5)
        yield Residuals(SERVO_LAW, self.layout.joints, expected, effort, error)


class Encoder(Model):
    """Each step of position from the velocity, which may be filtered and so come late."""

    name = "encoder"
    relations = (ENCODER_RATE,)
    needs = (Input.POSITION, Input.VELOCITY)
    lookback = 1.1

    @staticmethod
    def _steps(grid: Grid) -> tuple[Values, Values]:
        now, before = grid[Input.VELOCITY], earlier(grid[Input.VELOCITY])
        moved = change(grid[Input.POSITION])
        moved -= 2 * np.pi * np.round(moved / (2 * np.pi))  # a joint that turns fully may wrap
        return np.stack(((now + before) * grid.step / 2, now - before), axis=-1), moved

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        terms, moved = map(np.concatenate, zip(*map(cls._steps, grids), strict=True))
        weights, explained = fit_columns(terms, moved)
        hardly_moved = np.abs(np.nan_to_num(moved)).max(axis=0) < 0.002
        # Noise shrinks the fitted scale of a joint that moved little. Only another unit is kept.
        has_one_unit = (np.abs(weights[:, 0] - 1) < 0.5) & (explained > 0.5)
        lags, _ = fit_columns(terms[..., 1:], moved - terms[..., 0])
        weights[has_one_unit] = np.hstack((np.ones_like(lags), lags))[has_one_unit]
        weights[~has_one_unit & (explained < 0.9)] = np.nan
        weights[hardly_moved] = (1, 0)
        weights[~np.nan_to_num(terms).any(axis=(0, 2))] = np.nan
        if np.isnan(weights).all():
            raise CannotFit("no joint's velocity follows from its position")
        # A velocity that is measured at the motor differs by the gear's play, the more under load.
        expected = predict_columns(terms, weights)
        missed, travelled = (running_sum(each, 5) for each in (moved - expected, np.abs(expected)))
        roughness = np.nansum(np.abs(missed)) / (np.nansum(travelled) + 1e-9)
        return {"weights": weights, "leeway": np.clip(np.array(0.8 + 5 * roughness), 1, 2)}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        terms, moved = self._steps(grid)
        expected = predict_columns(terms, self.parameters["weights"])
        parts = np.stack((expected, moved, np.abs(expected), np.abs(terms[..., 1])))
        short, long = (
            running_sum(parts.swapaxes(0, 1), rows).swapaxes(0, 1) for rows in (2, grid.count(1))
        )
        sudden = np.abs(short[1] - short[0]) / (0.02 + 0.1 * short[2] + 0.004 * short[3])
        slow = np.abs(long[1] - long[0]) / (0.04 + 0.02 * long[2])
        error = np.fmax(sudden, slow) / self.parameters["leeway"]
        yield Residuals(ENCODER_RATE, self.layout.joints, long[0], long[1], error)


class FrozenEncoder(Model):
    """A joint at rest may repeat its reading. One that is being driven may not."""

    name = "frozen_encoder"
    relations = (ENCODER_FROZEN,)
    needs = (Input.POSITION, Input.POSITION_COMMAND)
    lookback = 2.1

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        position = np.concatenate([grid[Input.POSITION] for grid in grids])
        is_live = (np.abs(change(position)) > 1e-9).any(axis=0)
        if not is_live.any():
            raise CannotFit("no joint moved")
        return {"live": np.where(is_live, _unless_a_gripper(grids[0].layout.joints), np.nan)}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        step, command = np.abs(change(grid[Input.POSITION])), grid[Input.POSITION_COMMAND]
        frozen = run_lengths(step < 1e-9, grid.count(1))
        began = np.maximum(np.arange(len(grid))[:, None] - frozen, 0)
        is_driven = np.abs(command - np.take_along_axis(command, began, axis=0)) > 0.04
        driven = run_lengths(is_driven, grid.count(1))
        error = driven * grid.step / 0.09 * self.parameters["live"] + 0 * step
        seconds = frozen.astype(float) * grid.step
        yield Residuals(ENCODER_FROZEN, self.layout.joints, 0 * seconds, seconds, error)


class Tracking(Model):
    """For a joint that neither the servo law nor the dynamics can judge."""

    name = "tracking"
    relations = (JOINT_TRACKING,)
    needs = (Input.POSITION, Input.POSITION_COMMAND)
    replaced_by = ("servo", "body")
    lookback = 0.5

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        return {"judged": _unless_a_gripper(grids[0].layout.joints)}

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        position, command = grid[Input.POSITION], grid[Input.POSITION_COMMAND]
        rows, gap = grid.count(0.3), command - position
        closed = running_sum(np.sign(gap) * change(position), rows)
        error = (running_mean(np.abs(gap), rows) - 2 * np.maximum(closed, 0)) / 0.1
        error *= self.parameters["judged"]
        yield Residuals(JOINT_TRACKING, self.layout.joints, command, position, error.clip(0))
