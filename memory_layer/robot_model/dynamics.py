"""Inverse dynamics of a floating robot, for many instants at once.

All vectors are in the base's frame, and moments are about its origin. An array's first axis is
time, and its second the body. Body 0 is the base, and body `i` hangs from moving joint `i - 1`.
"""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.conditions import Values

GRAVITY = 9.81
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def cross(a: Values, b: Values) -> Values:
    """Several times faster than NumPy's own on small arrays."""
    product: Values = a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT]
    return product


def rotated(rotations: Values, vectors: Values) -> Values:
    result: Values = np.einsum("...ij,...j->...i", rotations, vectors)
    return result


@dataclass(frozen=True)
class Pose:
    """Where each body is."""

    rotations: Values
    origins: Values
    axes: Values  # of the joint that it hangs from; zero for the base


@dataclass(frozen=True)
class RigidBodies:
    """A robot's links, with those that are fixed to each other merged."""

    parents: NDArray[np.intp]  # each comes before its children
    mounts: Values  # the 4 by 4 pose in the parent's frame, with the joint at zero
    axes: Values
    masses: Values
    centres: Values  # of mass
    inertias: Values  # about the centre of mass

    @functools.cached_property
    def ancestors(self) -> Values:
        """1 where the column's body is the row's own, or carries it."""
        found = np.eye(len(self.parents))
        for body, parent in enumerate(self.parents[1:], 1):
            found[body] += found[parent]
        return found

    @functools.cached_property
    def _levels(self) -> list[NDArray[np.intp]]:
        depths = self.ancestors.sum(axis=1)
        return [np.flatnonzero(depths == depth) for depth in range(2, int(depths.max()) + 1)]

    @functools.cached_property
    def _rodrigues(self) -> tuple[Values, Values]:
        turn = np.zeros((len(self.axes), 4, 4))
        turn[:, :3, :3] = cross(np.eye(3), self.axes[:, None])
        return self.mounts @ turn, self.mounts @ turn @ turn

    def pose(self, angles: Values) -> Pose:
        """`angles` has a column for each body, the base included."""
        first, second = self._rodrigues
        angles = angles[..., None, None]
        placed = self.mounts + np.sin(angles) * first + (1 - np.cos(angles)) * second
        for level in self._levels:
            placed[:, level] = placed[:, self.parents[level]] @ placed[:, level]
        rotations = placed[..., :3, :3]
        return Pose(rotations, placed[..., :3, 3], rotated(rotations, self.axes))

    def motion(self, pose: Pose, rates: Values, base: Values) -> Values:
        """Each body's spatial velocity (angular, then linear), from the joints' and the base's."""
        own = pose.axes * rates[..., None]
        joints = np.concatenate((own, cross(pose.origins, own)), axis=-1)
        joints[:, 0] = base
        result: Values = self.ancestors @ joints
        return result

    def bias_acceleration(self, pose: Pose, rates: Values, velocity: Values) -> Values:
        """The spatial acceleration that each body has while no joint speeds up."""
        own = pose.axes * rates[..., None]
        spin, linear = velocity[..., :3], velocity[..., 3:]
        swept = cross(spin, cross(pose.origins, own)) + cross(linear, own)
        result: Values = self.ancestors @ np.concatenate((cross(spin, own), swept), axis=-1)
        return result

    def wrenches(self, pose: Pose, velocity: Values, acceleration: Values) -> Values:
        """The moment and force that each body needs, together with all that it carries."""
        spin, turn = velocity[..., :3], acceleration[..., :3]
        centres = pose.origins + rotated(pose.rotations, self.centres)
        force = self.masses[:, None] * point_acceleration(centres, velocity, acceleration)
        inertias = pose.rotations @ self.inertias @ pose.rotations.swapaxes(-1, -2)
        moment = rotated(inertias, turn) + cross(spin, rotated(inertias, spin))
        own = np.concatenate((moment + cross(centres, force), force), axis=-1)
        result: Values = self.ancestors.T @ own
        return result


def point_velocity(point: Values, velocity: Values) -> Values:
    result: Values = velocity[..., 3:] + cross(velocity[..., :3], point)
    return result


def point_acceleration(point: Values, velocity: Values, acceleration: Values) -> Values:
    swept = cross(velocity[..., :3], point_velocity(point, velocity))
    result: Values = point_velocity(point, acceleration) + swept
    return result


@dataclass(frozen=True)
class MergedModel:
    """A URDF as rigid bodies."""

    bodies: RigidBodies
    joints: list[str]  # of bodies 1, 2, ...
    links: dict[str, tuple[int, Values]]  # each link's body, and its pose in that body's frame


def merge(model: RobotModel, moving: Collection[str]) -> MergedModel:
    """Joints that slide, or are not among `moving`, are taken as fixed at zero."""
    links = {model.links[0].name: (0, np.eye(4))}
    parents, mounts, axes, joints = [0], [np.eye(4)], [np.zeros(3)], []
    for link in model.links[1:]:
        parent, pose = links[link.parent or ""]
        links[link.name] = (parent, pose @ link.origin)
        if link.moves and link.kind != "prismatic" and link.joint in moving:
            links[link.name] = (len(parents), np.eye(4))
            parents.append(parent)
            mounts.append(pose @ link.origin)
            axes.append(link.axis)
            joints.append(link.joint)
    count = len(parents)
    masses, moments, inertias = np.zeros(count), np.zeros((count, 3)), np.zeros((count, 3, 3))
    for link in model.links:
        body, pose = links[link.name]
        centre = pose @ link.centre
        masses[body] += link.mass
        moments[body] += link.mass * centre[:3, 3]
        inertias[body] += centre[:3, :3] @ link.inertia @ centre[:3, :3].T
        inertias[body] += _point_inertia(link.mass, centre[:3, 3])
    centres = moments / np.maximum(masses, 1e-9)[:, None]
    inertias -= [_point_inertia(mass, centre) for mass, centre in zip(masses, centres, strict=True)]
    bodies = RigidBodies(
        np.array(parents), np.array(mounts), np.array(axes), masses, centres, inertias
    )
    return MergedModel(bodies, joints, links)


def _point_inertia(mass: float, at: Values) -> Values:
    result: Values = mass * (at @ at * np.eye(3) - np.outer(at, at))
    return result
