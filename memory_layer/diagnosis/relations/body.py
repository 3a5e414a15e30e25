"""The relations between a legged robot's body and the world, from its equations of motion."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.diagnosis.grid import Grid, GridLayout
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations import leg_odometry
from memory_layer.diagnosis.relations.legs import EARLIER_ROWS, Legs, LegsState, candidates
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
    length,
    running_mean,
    running_median,
    running_sum,
)
from memory_layer.robot_model.dynamics import rotated
from memory_layer.signals.conditions import Values

BODY_FORCE = Relation(
    "body_force",
    "external",
    Basis.PHYSICAL,
    holds="the body moves as the joints' torques and its weight say",
    broken="the body moved as if a force of {measured} from outside acted on it",
    unit="N",
    trusted_with="control_law",  # a robot that bad commands bring down hits things too
    delay=0.06,
    margin=1.5,
)
JOINT_MECHANICS = Relation(
    "joint_mechanics",
    "actuator",
    Basis.PHYSICAL,
    holds="each leg joint's motion follows from its effort",
    broken="{name} moved as if it had {measured} of torque, while its drive reported {expected}",
    unit="N·m",
    of_joints=True,
    delay=0.06,
    head_start=0.15,  # over the forces on the feet, which are worked out from its torque
    margin=1.5,
)
FOOT_FORCE = Relation(
    "foot_force",
    "external",
    Basis.PHYSICAL,
    holds="the floor only pushes on the feet, with no more than friction sideways",
    broken="a force of {measured} acted on {name}, in a way that a flat floor can't cause",
    unit="N",
    trusted_with="control_law",
    delay=0.06,
    margin=1.5,
)
_WORST_FIT = 40  # the median misfit of a healthy robot, beyond which its model is of no use
_LEAST_MISFIT = 25
_MOST_ROWS_KEPT = 500
_MOVING = 0.3  # rad/s


class Dynamics(Model):
    """What no force on the feet explains comes from one joint, or else from outside."""

    name = "body"
    relations = (BODY_FORCE, JOINT_MECHANICS, FOOT_FORCE, *leg_odometry.RELATIONS)
    needs = (
        *(Input.POSITION, Input.VELOCITY, Input.EFFORT),
        *(Input.ORIENTATION, Input.GYRO, Input.ACCELERATION),
    )
    lookback = 1.2
    coarsest_step = 0.02

    def __init__(self, parameters: Parameters, layout: GridLayout) -> None:
        super().__init__(parameters, layout)
        self._legs = Legs(parameters)
        self._last: tuple[Grid, LegsState] | None = None
        self._joints = [layout.joints[column] for column in self._legs.joint_columns]
        self._feet = [f"the foot below {layout.joints[c]}" for c in self._legs.foot_columns]

    @classmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        if robot.model is None:
            raise CannotFit(
                "needs the URDF: record robot_description, or use `baseline learn --urdf`"
            )
        sample = max(grids, key=len).rows(-250)
        options = candidates(robot.model, sample.layout.joints)
        misfits = [Legs(option).solve(sample).misfit for option in options]
        if not np.isfinite(misfits[0]).any():
            raise CannotFit(TOO_SHORT)
        medians = [np.nanmedian(each) for each in misfits]
        if min(medians) > _WORST_FIT:
            raise CannotFit("the URDF's masses and the joints' efforts don't explain the motion")
        return options[int(np.argmin(medians))]

    def compare(self, grid: Grid) -> Iterator[Residuals]:
        state = self._solved(grid)
        yield self._unexplained(state, grid[Input.VELOCITY][:, self._legs.joint_columns])
        yield self._foot_force(state)
        yield from leg_odometry.compare(grid, state, self._legs.weight, self._feet)

    def _solved(self, grid: Grid) -> LegsState:
        """A stream gives most rows several times, and to solve them is a large part of the cost."""
        last, self._last = self._last, None
        known = last[0].ends_with_start_of(grid) if last else 0
        if last and EARLIER_ROWS < known < len(grid):
            new = self._legs.solve(grid.rows(known - EARLIER_ROWS))
            state = last[1].last(known).then(new.last(len(grid) - known))
        else:
            state = self._legs.solve(grid)
        if len(grid) <= _MOST_ROWS_KEPT:
            self._last = (grid, state)
        return state

    def _unexplained(self, state: LegsState, velocity: Values) -> Residuals:
        error = np.sqrt(running_mean(running_median(state.misfit, 3), 3) / _LEAST_MISFIT)
        torques = state.residual[:, 6:] / np.einsum("tii->ti", state.precision)[:, 6:]
        shares = running_sum(torques * state.residual[:, 6:], 3) / running_sum(state.misfit, 3)
        effort, acting = state.efforts, state.efforts + torques
        # A joint may lose torque, or resist with any. It can't drive with more than its motor gave.
        most = 1.5 * np.abs(effort) + 0.1 * self._legs.weight
        shares[acting * np.sign(velocity) * (np.abs(velocity) > _MOVING) > most] = 0
        one_joint = Residuals(JOINT_MECHANICS, self._joints, effort, acting, shares)
        force = length(running_mean(_body_forces(state), 3))
        return Residuals(BODY_FORCE, [""], 0 * force, force, error, one_joint)

    def _foot_force(self, state: LegsState) -> Residuals:
        forces = running_mean(state.foot_forces, 3)
        sideways, up = length(forces[..., :2])[..., 0], forces[..., 2]
        beyond = np.maximum(np.maximum(sideways - up.clip(0), -up), 0)
        error = beyond / (0.12 * self._legs.weight)
        return Residuals(FOOT_FORCE, self._feet, 0 * beyond, beyond, error)


def _body_forces(state: LegsState) -> Values:
    """The force that explains the most, if a moment may come with it."""
    block = state.precision[:, :6, :6]
    is_known = np.isfinite(state.misfit[:, 0])
    damped = block[is_known] * (1 + 0.01 * np.eye(6))
    wrench = np.full((len(block), 6), np.nan)
    wrench[is_known] = np.linalg.solve(damped, state.residual[is_known, :6, None])[..., 0]
    return rotated(state.base_rotation, wrench[:, 3:])
