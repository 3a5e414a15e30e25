"""A legged robot's equations of motion, solved for the forces on its feet and for what is left.

The joints' torques say how hard each foot pushes, and the IMU says how the body answers. A force
from anywhere else leaves a part of the equations that no force on the feet can balance.
"""

from dataclasses import dataclass

import numpy as np

from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.imu import orientations
from memory_layer.diagnosis.relations.relation import CannotFit, Parameters
from memory_layer.diagnosis.relations.windows import change, earlier
from memory_layer.robot_model import dynamics
from memory_layer.robot_model.dynamics import GRAVITY, RigidBodies, cross, rotated
from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.conditions import Values

EARLIER_ROWS = 2  # that a row's solution depends on
_BODY_FIELDS = ("mounts", "axes", "masses", "centres", "inertias")
_LIGHT = 0.04  # of the robot's mass
_AT_LIMIT = 0.03  # rad from the end of its range, where a joint's stop may bear any torque


@dataclass(frozen=True)
class LegsState:
    """What the equations give for each row of a grid. Vectors are in the world's frame."""

    precision: Values  # the inverse covariance of the equations' errors, with the feet free
    residual: Values  # the equations' errors, times that precision
    misfit: Values  # their squared size by that measure
    base_rotation: Values
    foot_forces: Values
    foot_velocities: Values  # plus that of the IMU, which is unknown
    foot_spins: Values  # in the IMU's frame, relative to it
    felt: Values  # the IMU's acceleration, without gravity
    spin: Values  # by the gyro, in its own frame
    efforts: Values  # of the legs' joints

    def last(self, rows: int) -> "LegsState":
        return LegsState(*(each[-rows:] for each in vars(self).values()))

    def then(self, later: "LegsState") -> "LegsState":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return LegsState(*map(np.concatenate, pairs))


def candidates(model: RobotModel, joints: list[str]) -> list[Parameters]:
    """The robot's constants, once for each link on which its IMU may be."""
    merged = dynamics.merge(model, joints)
    bodies = merged.bodies
    if not merged.joints:
        raise CannotFit("the URDF has none of the recorded joints")
    if bodies.masses.sum() <= 0:
        raise CannotFit("the URDF gives no masses")
    heights = bodies.pose(np.zeros((1, len(bodies.parents)))).origins[0, :, 2]
    is_leaf = bodies.ancestors.sum(axis=0) == 1
    feet = np.flatnonzero(is_leaf & (heights < 0.8 * heights.min()))
    if len(feet) < 2:
        raise CannotFit("the URDF has no two legs below its base")
    limits = {link.joint: link.position_limits for link in model.links}
    shared = {name: getattr(bodies, name) for name in _BODY_FIELDS} | {
        "parents": bodies.parents * 1.0,
        "columns": np.array([0, *map(joints.index, merged.joints)], float),
        "limits": np.array([(0, 0), *(limits[name] for name in merged.joints)], float),
        "feet": feet * 1.0,
        "height": -heights.min(keepdims=True),
    }
    places = [model.links[0].name, *(name for name in merged.links if "imu" in name.lower())]
    mounts = (merged.links[name] for name in places[:5])
    return [shared | {"imu_body": np.array(body * 1.0), "imu": pose} for body, pose in mounts]


def light_joints(model: RobotModel, joints: list[str]) -> list[str]:
    """Those that are not in a leg, and carry too little to bring the robot down."""
    merged = dynamics.merge(model, joints)
    bodies = merged.bodies
    heights = bodies.pose(np.zeros((1, len(bodies.parents)))).origins[0, :, 2]
    carried = bodies.masses @ bodies.ancestors
    is_light = (carried < _LIGHT * bodies.masses.sum()) & (heights > 0.5 * heights.min())
    return [name for name, light in zip(merged.joints, is_light[1:], strict=True) if light]


def _centred(values: Values) -> Values:
    """A row late, and smoothed just as a rate taken over two rows is."""
    result: Values = (values + 2 * earlier(values) + earlier(values, 2)) / 4
    return result


class Legs:
    """The equations of one robot: six for its base, then one for each joint of its legs."""

    def __init__(self, constants: Parameters) -> None:
        parents = constants["parents"].astype(int)
        self._bodies = RigidBodies(parents, *(constants[name] for name in _BODY_FIELDS))
        self._columns = constants["columns"].astype(int)
        self._feet = constants["feet"].astype(int)
        self._imu_body, self._imu = int(constants["imu_body"]), constants["imu"]
        carries_foot = self._bodies.ancestors[self._feet]
        self._joints = np.flatnonzero(carries_foot.any(axis=0))[1:]
        self._carries_foot = carries_foot[:, self._joints]
        self._limits = constants["limits"][self._joints].T
        self.joint_columns = self._columns[self._joints]
        self.foot_columns = self._columns[self._feet]
        self.weight = float(self._bodies.masses.sum()) * GRAVITY
        self.height = float(constants["height"][0])

    def solve(self, grid: Grid) -> LegsState:
        """Each result is for the row before its own."""
        bodies, feet = self._bodies, self._feet
        angles = _centred(grid[Input.POSITION])[:, self._columns]
        measured = grid[Input.VELOCITY][:, self._columns]
        rates, speeding = _centred(measured), change(measured, 2) / (2 * grid.step)
        pose = bodies.pose(angles)
        imu_turn = pose.rotations[:, self._imu_body] @ self._imu[:3, :3]
        imu_at = pose.origins[:, self._imu_body]
        imu_at = imu_at + pose.rotations[:, self._imu_body] @ self._imu[:3, 3]

        # The base's own speed changes no force, so it is taken as zero.
        zero = np.zeros((len(grid), 6))
        velocity = bodies.motion(pose, rates, zero)
        relative_spin = velocity[:, :, :3] - velocity[:, self._imu_body, None, :3]
        spin = rotated(imu_turn, _centred(grid[Input.GYRO])) - velocity[:, self._imu_body, :3]
        velocity[..., :3] += spin[:, None]
        acceleration = bodies.motion(pose, speeding, zero)
        acceleration += bodies.bias_acceleration(pose, rates, velocity)
        turning = rotated(imu_turn, change(grid[Input.GYRO], 2) / (2 * grid.step))
        acceleration[..., :3] += (turning - acceleration[:, self._imu_body, :3])[:, None]
        felt = rotated(imu_turn, _centred(grid[Input.ACCELERATION]))
        own = (imu_at, velocity[:, self._imu_body], acceleration[:, self._imu_body])
        acceleration[..., 3:] += (felt - dynamics.point_acceleration(*own))[:, None]

        wrenches = bodies.wrenches(pose, velocity, acceleration)
        axes = pose.axes[:, self._joints]
        screws = np.concatenate((axes, cross(pose.origins[:, self._joints], axes)), axis=-1)
        effort = _centred(grid[Input.EFFORT])[:, self.joint_columns]
        needed = (screws * wrenches[:, self._joints]).sum(axis=-1)
        errors = np.hstack((wrenches[:, 0], needed - effort))
        spread = self._spread(effort, angles[:, self._joints])
        contacts = self._contacts(pose.origins[:, feet], screws)
        covariance = contacts @ contacts.swapaxes(1, 2)
        np.einsum("tii->ti", covariance)[:] += spread**2
        is_known = np.isfinite(errors.sum(axis=1))
        precision = np.full(covariance.shape, np.nan)
        precision[is_known] = np.linalg.inv(covariance[is_known])
        residual = rotated(precision, errors)

        to_world = _centred(orientations(grid)) @ imu_turn.swapaxes(1, 2)
        from_world = to_world.swapaxes(1, 2)
        pushes = rotated(contacts.swapaxes(1, 2), residual).reshape(len(grid), len(feet), 6)
        moving = dynamics.point_velocity(pose.origins[:, feet], velocity[:, feet])
        moving -= dynamics.point_velocity(imu_at, velocity[:, self._imu_body])[:, None]
        return LegsState(
            precision=precision,
            residual=residual,
            misfit=(residual * errors).sum(axis=1, keepdims=True),
            base_rotation=to_world,
            foot_forces=self.weight * pushes[..., 3:] @ from_world,
            foot_velocities=moving @ from_world,
            foot_spins=relative_spin[:, feet] @ imu_turn,
            felt=rotated(to_world, felt) - (0, 0, GRAVITY),
            spin=_centred(grid[Input.GYRO]),
            efforts=effort,
        )

    def _spread(self, effort: Values, angles: Values) -> Values:
        """How far each equation may be off in a healthy robot."""
        torque = self.weight * self.height
        low, high = self._limits
        at_limit = (low < high) & ((angles < low + _AT_LIMIT) | (angles > high - _AT_LIMIT))
        spread = np.empty((len(effort), 6 + effort.shape[1]))
        spread[:, :6] = [0.01 * torque] * 3 + [0.02 * self.weight] * 2 + [0.05 * self.weight]
        spread[:, 6:] = 0.003 * torque + 0.04 * np.abs(effort) + 0.2 * torque * at_limit
        return spread

    def _contacts(self, feet: Values, screws: Values) -> Values:
        """What a usual moment and force on each foot, about each axis, adds to each equation."""
        count = len(feet)
        at_base = np.zeros((count, len(self._feet), 6, 6))
        at_base[..., :3, :3] = 0.1 * self.height * np.eye(3)
        at_base[..., 3:, 3:] = np.eye(3)
        at_base[..., :3, 3:] = cross(np.eye(3), feet[:, :, None])
        at_joints = (screws[:, None] @ at_base) * self._carries_foot[..., None]
        both = np.concatenate((at_base, at_joints), axis=2).swapaxes(1, 2)
        result: Values = self.weight * both.reshape(count, both.shape[1], -1)
        return result
