"""The relations of the controller, and of the goal that it is given."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.regression import LinearFit
from memory_layer.diagnosis.relations.relation import (
    Basis,
    CannotFit,
    Comparison,
    Model,
    Parameters,
    Relation,
    RobotDescription,
)
from memory_layer.diagnosis.relations.windows import earlier, running_mean
from memory_layer.signals.conditions import Values

GOAL_RANGE = Relation(
    "goal_range",
    "planning",
    Basis.EXACT,
    holds="the goal lies within what has been seen to work",
    broken="the goal's {name} reached {measured}, where the baseline has seen up to {expected}",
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
CONTROL_LAW = Relation(
    "control_law",
    "control",
    Basis.LEARNT,
    holds="the commands follow from the state and the goal as they always have",
    broken="the command for {name} was {measured}, where the state and goal called for {expected}",
    unit="rad",
    of_joints=True,
    of_software=True,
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

    def compare(self, grid: Grid) -> Iterator[Comparison]:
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
        yield Comparison(GOAL_RANGE, columns, nearest, asked, error)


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

    def compare(self, grid: Grid) -> Iterator[Comparison]:
        gains, high = self._gains(grid), self.parameters["high"]
        nearest = np.clip(gains, self.parameters["low"], high)
        error = np.abs(gains - nearest) / np.where(high > 0, 0.25 * nearest + 0.02 * high, np.nan)
        is_damping = error[:, 1] > error[:, 0] + 0.5
        worse = (np.where(is_damping, part[:, 1], part[:, 0]) for part in (nearest, gains, error))
        yield Comparison(GAINS, self.layout.joints, *worse)


class ControlLaw(Model):
    """The command as a linear function of the recent state and the goal.

    A fit that is also given the last commands is tight, but follows a slow drift and sees nothing.
    One that is not given them is loose, but its mean error shows the drift. So both are made.
    """

    name = "control_law"
    relations = (CONTROL_LAW,)
    needs = (Input.POSITION, Input.POSITION_COMMAND)
    lookback = 0.4

    @staticmethod
    def _inputs(grid: Grid, joints: Values) -> tuple[Values, Values, Values]:
        """The state with its floors, and the commands."""
        chosen, count = joints.astype(int), len(grid)
        parts = [(grid[Input.POSITION][:, chosen], 0.002)]
        for key, columns, floor in (
            (Input.VELOCITY, chosen, 0.03),
            (Input.GYRO, np.arange(3), 0.01),
            (Input.ORIENTATION, np.array([6, 7]), 0.002),  # where up is, whatever the heading
        ):
            if key in grid.layout.inputs:
                unknown = np.full((count, len(columns)), np.nan)
                parts.append((grid[key][:, columns] if key in grid else unknown, floor))
        now = np.hstack([values for values, _ in parts])
        floors = np.concatenate([np.full(values.shape[1], floor) for values, floor in parts])
        asked = goals(grid)
        state = np.hstack((now, earlier(now), earlier(now, 3), asked))
        floors = np.concatenate((floors, floors, floors, np.full(asked.shape[1], 0.05)))
        return state, floors, grid[Input.POSITION_COMMAND][:, chosen]

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        given = np.concatenate([grid[Input.POSITION_COMMAND] for grid in grids])
        joints = np.flatnonzero(np.nan_to_num(given).any(axis=0)) * 1.0
        if not len(joints):
            raise CannotFit("every position command was zero")
        states, floors, commands = zip(*(cls._inputs(g, joints) for g in grids), strict=True)
        past = np.concatenate([np.hstack((earlier(each), earlier(each, 2))) for each in commands])
        state, command = np.concatenate(states), np.concatenate(commands)
        with_past = np.concatenate((floors[0], np.full(past.shape[1], 0.002)))
        return {
            "joints": joints,
            **LinearFit.of(state, command, floors[0], 1e-3).parameters("loose_"),
            **LinearFit.of(np.hstack((state, past)), command, with_past, 1e-3).parameters("tight_"),
        }

    def compare(self, grid: Grid) -> Iterator[Comparison]:
        joints = self.parameters["joints"]
        loose, tight = (LinearFit.stored_in(self.parameters, key) for key in ("loose_", "tight_"))
        state, _, command = self._inputs(grid, joints)
        expected, novelty = loose.predict(state), loose.novelty(state)
        following = tight.predict(np.hstack((state, earlier(command), earlier(command, 2))))
        sudden = np.abs(command - following) / (novelty * (0.01 + 6 * tight.spread))
        rows = grid.count(0.2)
        slow = np.abs(running_mean(command - expected, rows)) / (
            running_mean(novelty, rows) * (0.01 + 3 * loose.spread)
        )
        columns = [self.layout.joints[index] for index in joints.astype(int)]
        error = np.fmax(running_mean(sudden, 2), slow)
        yield Comparison(CONTROL_LAW, columns, expected, command, error)
