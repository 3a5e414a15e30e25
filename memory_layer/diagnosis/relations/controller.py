"""The controller's commands against the state and the goal that it had."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.diagnosis.grid import Grid, GridLayout
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.least_squares import LinearFit, Spread
from memory_layer.diagnosis.relations.ranges import goals
from memory_layer.diagnosis.relations.relation import (
    Basis,
    CannotFit,
    Model,
    Parameters,
    Relation,
    Residuals,
    RobotDescription,
)
from memory_layer.diagnosis.relations.windows import change, earlier, running_mean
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
    head_start=0.08,  # nothing from outside can change a command before it changes the state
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
    delay=0.02,
    is_unspecific=True,
    margin=1,
    usual_margin=2.8,
    trusted_with="body_force",  # a sound controller leans against a steady push
)
_STATE_LAGS = (1, 2, 4)  # rows. The same row's state is already the answer to its command.
_GOAL_MEANS = (0.2, 0.5)  # seconds
_GOAL_FLOOR, _ANGLE_FLOOR, _RATE_FLOOR = 0.05, 0.002, 0.02
_MOST_JOINTS = 64  # those that move most: a fit grows as the square of their number
_RIDGE = 1e-3
_HARDLY_MOVED = 0.01  # radians of spread
_LEAP = 0.15  # radians in one row: all that is wrong for a command that was never seen to move


@dataclass(frozen=True)
class _Terms:
    """What a command may depend on, and the command."""

    goal: Values
    rates: Values  # of the joints and the body
    posture: Values
    command: Values

    @classmethod
    def of(cls, grid: Grid, joints: Values) -> "_Terms":
        chosen, asked = joints.astype(int), goals(grid)
        posture = [grid[Input.POSITION][:, chosen]]
        rates = [change(posture[0]) / grid.step]
        if Input.VELOCITY in grid:
            rates = [grid[Input.VELOCITY][:, chosen]]
        if Input.GYRO in grid:
            rates.append(grid[Input.GYRO])
        if Input.ORIENTATION in grid:
            posture.append(grid[Input.ORIENTATION][:, 6:8])  # where up is, whatever the heading
        return cls(
            np.hstack([asked, *(running_mean(asked, grid.count(time)) for time in _GOAL_MEANS)]),
            np.hstack([earlier(np.hstack(rates), lag) for lag in _STATE_LAGS]),
            np.hstack([earlier(np.hstack(posture), lag) for lag in _STATE_LAGS]),
            grid[Input.POSITION_COMMAND][:, chosen],
        )

    @property
    def motion(self) -> Values:
        return np.hstack((self.goal, self.rates))

    @property
    def state(self) -> Values:
        return np.hstack((self.goal, self.rates, self.posture))

    @property
    def with_past(self) -> Values:
        return np.hstack((self.state, earlier(self.command), earlier(self.command, 2)))

    def floors(self) -> Values:
        """For the columns of `with_past`. The other sets of terms begin in the same way."""
        floors = np.full(self.with_past.shape[1], _ANGLE_FLOOR)
        floors[: self.motion.shape[1]] = _RATE_FLOOR
        floors[: self.goal.shape[1]] = _GOAL_FLOOR
        return floors


class ControlLaw(Model):
    """The command as a linear function of the recent state and the goal.

    A fit that is given the posture and the last commands is tight, but follows a slow drift.
    One that is given only the motion is loose, but its mean error shows the drift. Both are made.
    """

    name = "control_law"
    relations = (CONTROL_LAW, CONTROL_DRIFT)
    needs = (Input.POSITION, Input.POSITION_COMMAND)
    lookback = 0.9

    @classmethod
    def lacks(cls, relation: Relation, layout: GridLayout) -> str | None:
        if relation is CONTROL_DRIFT and set(cls.needs) <= set(layout.inputs):
            return "needs a longer recording, with commands that follow the robot's motion"
        return None

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        given = np.concatenate([grid[Input.POSITION_COMMAND] for grid in grids])
        if not len(commanded := np.flatnonzero(np.nan_to_num(given).any(axis=0))):
            raise CannotFit("every position command was zero")
        busiest = np.argsort(-np.nanstd(given[:, commanded], axis=0), kind="stable")
        joints = np.sort(commanded[busiest[:_MOST_JOINTS]]).astype(float)
        terms = [_Terms.of(grid, joints) for grid in grids]
        command = np.concatenate([each.command for each in terms])

        def with_floors(name: str) -> tuple[Values, Values]:
            inputs = np.concatenate([getattr(each, name) for each in terms])
            return inputs, terms[0].floors()[: inputs.shape[1]]

        steps = np.concatenate([change(each.command) for each in terms])
        loose = LinearFit.of(command, *with_floors("motion"), _RIDGE)
        varied = np.nanstd(command, axis=0)
        return {
            "joints": joints,
            "floor": np.where(varied > _HARDLY_MOVED, 0, _LEAP),
            "may_drift": np.where(loose.spread < 0.8 * varied - _HARDLY_MOVED / 2, 1, np.nan),
            **loose.parameters("loose_"),
            **LinearFit.of(steps, *with_floors("with_past"), _RIDGE).parameters("tight_"),
            **Spread.of(*with_floors("state"), _RIDGE).parameters("state_"),
            **Spread.of(*with_floors("goal"), 10 * _RIDGE).parameters("goal_"),
        }

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        joints = self.parameters["joints"]
        loose, tight = (LinearFit.stored_in(self.parameters, key) for key in ("loose_", "tight_"))
        terms = _Terms.of(grid, joints)
        if terms.motion.shape[1] != len(loose.weights):  # a signal that it needs is missing
            return
        if (with_past := terms.with_past).shape[1] != len(tight.weights):
            return
        columns = [self.layout.joints[index] for index in joints.astype(int)]
        novelty = Spread.stored_in(self.parameters, "state_").novelty(terms.state)
        expected = earlier(terms.command) + tight.predict(with_past)
        allowed = novelty**0.5 * _allowed(tight, 6) + self.parameters["floor"]
        error = np.abs(terms.command - expected) / allowed
        yield Residuals(CONTROL_LAW, columns, expected, terms.command, error)

        # A drift makes the state strange by itself, so only a strange goal widens this one.
        novelty = Spread.stored_in(self.parameters, "goal_").novelty(terms.goal)
        expected, rows = loose.predict(terms.motion), grid.count(0.3)
        allowed = running_mean(novelty, rows) ** 0.5 * _allowed(loose, 2)
        error = np.abs(running_mean(terms.command - expected, rows)) / allowed
        error *= self.parameters["may_drift"]  # only where the motion explains the command at all
        yield Residuals(CONTROL_DRIFT, columns, expected, terms.command, error)


def _allowed(fit: LinearFit, spreads: float) -> Values:
    """A joint that hardly moved in the baseline still gets a share of the others' leeway."""
    result: Values = 0.01 + spreads * (fit.spread + 0.3 * fit.spread.mean())
    return result
