"""The controller's commands against the state and the goal that it had."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.ranges import goals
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

CONTROL_LAW = Relation(
    "control_law",
    "control",
    Basis.LEARNT,
    holds="each command follows from the last ones, the state and the goal",
    broken="the command for {name} was {measured}, where the state and goal called for {expected}",
    unit="rad",
    of_joints=True,
    of_software=True,
    delay=0.01,
    margin=1.5,
)
CONTROL_DRIFT = Relation(
    "control_drift",
    "control",
    Basis.LEARNT,
    holds="the commands don't drift away from what the state and the goal call for",
    broken="the command for {name} drifted {difference} from what the state and goal called for",
    unit="rad",
    of_joints=True,
    of_software=True,
    delay=0.08,
    margin=1.5,
)
_STATE_LAGS = (1, 2, 4)  # rows. The same row's state is already the answer to its command.
_GOAL_MEANS = (0.2, 0.5)  # seconds
_GOAL_FLOOR, _COMMAND_FLOOR = 0.05, 0.002


class ControlLaw(Model):
    """The command as a linear function of the recent state and the goal.

    A fit that is also given the last commands is tight, but follows a slow drift and sees nothing.
    One that is not given them is loose, but its mean error shows the drift. So both are made.
    """

    name = "control_law"
    relations = (CONTROL_LAW, CONTROL_DRIFT)
    needs = (Input.POSITION, Input.POSITION_COMMAND)
    lookback = 0.8

    @staticmethod
    def _inputs(grid: Grid, joints: Values) -> tuple[Values, Values, Values]:
        """The state with its floors, and the commands."""
        chosen = joints.astype(int)
        parts, floors = [], []
        for key, columns, floor in (
            (Input.POSITION, chosen, 0.002),
            (Input.VELOCITY, chosen, 0.03),
            (Input.GYRO, np.arange(3), 0.01),
            (Input.ORIENTATION, np.array([6, 7]), 0.002),  # where up is, whatever the heading
        ):
            if key in grid:
                parts += [earlier(grid[key][:, columns], lag) for lag in _STATE_LAGS]
                floors += [floor] * len(columns) * len(_STATE_LAGS)
        asked = goals(grid)
        parts += [asked, *(running_mean(asked, grid.count(time)) for time in _GOAL_MEANS)]
        state = np.hstack(parts)
        floors += [_GOAL_FLOOR] * (state.shape[1] - len(floors))
        return state, np.array(floors), grid[Input.POSITION_COMMAND][:, chosen]

    @staticmethod
    def _with_past(state: Values, command: Values) -> Values:
        return np.hstack((state, earlier(command), earlier(command, 2)))

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        given = np.concatenate([grid[Input.POSITION_COMMAND] for grid in grids])
        joints = np.flatnonzero(np.nan_to_num(given).any(axis=0)) * 1.0
        if not len(joints):
            raise CannotFit("every position command was zero")
        states, floors, commands = zip(*(cls._inputs(g, joints) for g in grids), strict=True)
        with_past = np.concatenate(list(map(cls._with_past, states, commands)))
        command = np.concatenate(commands)
        all_floors = np.append(floors[0], np.full(2 * len(joints), _COMMAND_FLOOR))
        loose = LinearFit.of(np.concatenate(states), command, floors[0], 1e-3)
        tight = LinearFit.of(with_past, command, all_floors, 1e-3)
        return {"joints": joints, **loose.parameters("loose_"), **tight.parameters("tight_")}

    def compare(self, grid: Grid) -> Iterator[Comparison]:
        joints = self.parameters["joints"]
        loose, tight = (LinearFit.stored_in(self.parameters, key) for key in ("loose_", "tight_"))
        state, _, command = self._inputs(grid, joints)
        if state.shape[1] != len(loose.centre):  # a signal that it was fitted to is missing
            return
        columns = [self.layout.joints[index] for index in joints.astype(int)]
        novelty = loose.novelty(state)
        expected = tight.predict(self._with_past(state, command))
        error = np.abs(command - expected) / (novelty**0.5 * _allowed(tight, 6))
        yield Comparison(CONTROL_LAW, columns, expected, command, error)

        expected, rows = loose.predict(state), grid.count(0.2)
        allowed = running_mean(novelty, rows) ** NOV * _allowed(loose, 3)
        error = np.abs(running_mean(command - expected, rows)) / allowed
        yield Comparison(CONTROL_DRIFT, columns, expected, command, error)


import os
NOV = float(os.environ.get("NOV", 0.25))


def _allowed(fit: LinearFit, spreads: float) -> Values:
    """A joint that hardly moved in the baseline still gets a share of the others' leeway."""
    result: Values = 0.01 + spreads * (fit.spread + 0.3 * fit.spread.mean())
    return result
