"""The humanoid's physics: MuJoCo, with every joint under position control. No ROS here."""

import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

URDF = Path(__file__).with_name("humanoid.urdf").read_text(encoding="utf-8")
STEP = 0.001  # seconds
_STANCE = {
    "hip_pitch": -0.25,
    "knee": 0.5,
    "ankle_pitch": -0.25,
    "shoulder_pitch": 0.5,
    "elbow": -2.0,
}
_GAINS = {"grip": (800, 10), "wrist": (60, 2), "elbow": (300, 8), "shoulder_pitch": (300, 8)}
_LEG_GAINS = (1500, 40)
_ARM, _HAND = 0.25, 0.09  # metres: each half of the arm; from the wrist to between the fingers

Vector = NDArray[np.float64]


def _prop(name: str, size: str, at: str, joint: str) -> str:
    inertia = '<inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/>'
    return f"""
    <link name="{name}">
      <inertial><mass value="0.25"/>{inertia}</inertial>
      <collision><geometry><box size="{size}"/></geometry></collision>
    </link>
    <joint name="{name}" type="{joint}">
      <parent link="world"/><child link="{name}"/><origin xyz="{at}"/>
    </joint>"""


_WORLD = f"""
    <mujoco><compiler fusestatic="false"/></mujoco>
    <link name="world"/>
    <joint name="base" type="floating">
      <parent link="world"/><child link="pelvis"/><origin xyz="0 0 0.682"/>
    </joint>
    {_prop("floor", "10 10 0.2", "0 0 -0.1", "fixed")}
    {_prop("table", "0.24 0.7 0.04", "0.48 -0.1 0.76", "fixed")}
    {_prop("box", "0.04 0.05 0.08", "0.42 -0.18 0.82", "floating")}
</robot>"""


def _for_joint(
    name: str, table: dict[str, float] | dict[str, tuple[int, int]], default: object
) -> object:
    return next((value for end, value in table.items() if name.endswith(end)), default)


class Body:
    """The humanoid's MuJoCo model, and its state."""

    def __init__(self) -> None:
        model = self._model = mujoco.MjModel.from_xml_string(URDF.replace("</robot>", _WORLD))
        self._data = mujoco.MjData(model)
        model.opt.timestep, model.opt.noslip_iterations = STEP, 3
        props = [model.body(name).id for name in ("floor", "table", "box")]
        model.geom_conaffinity[:] = np.isin(model.geom_bodyid, props)  # it never hits itself
        joints = [model.joint(i) for i in range(model.njnt) if model.jnt_limited[i]]
        self.joints: list[str] = [joint.name for joint in joints]
        self._positions = [int(joint.qposadr[0]) for joint in joints]
        self._speeds = [int(joint.dofadr[0]) for joint in joints]
        gains = np.array([_for_joint(name, _GAINS, _LEG_GAINS) for name in self.joints], float)
        self._stiffness, model.dof_damping[self._speeds] = gains.T
        model.dof_armature[self._speeds] = 0.02
        self._fingers = [index for index, name in enumerate(self.joints) if name.endswith("grip")]
        self.commanded: Vector = np.array([_for_joint(name, _STANCE, 0.0) for name in self.joints])
        self._data.qpos[self._positions] = self.commanded
        self._move = (self.commanded, self.commanded, 0.0, 1.0)
        self._push_until = 0.0
        self.grip_force = 0.0  # newtons for each finger
        mujoco.mj_forward(model, self._data)

    def begin(self, start: dict[str, Any], leg_gain: float) -> None:
        """From a case's starting state, with the legs' stiffness scaled."""
        data, base = self._data, start["base"]
        for quantity, target, places in (
            ("position", data.qpos, self._positions),
            ("velocity", data.qvel, self._speeds),
        ):
            target[places] = [start["joints"][name][quantity] for name in self.joints]
        data.joint("base").qpos[:] = [*base["position"].values(), *base["orientation"].values()]
        self.commanded = data.qpos[self._positions]
        self._stiffness[
            [name.startswith(("hip", "knee", "ankle"), name.find("_") + 1) for name in self.joints]
        ] *= leg_gain
        mujoco.mj_forward(self._model, data)

    @property
    def time(self) -> float:
        return float(self._data.time)

    def move(self, seconds: float, **goals: float) -> None:
        """Start a smooth move of some joints."""
        end = self.commanded.copy()
        for name, angle in goals.items():
            end[self.joints.index(name)] = angle
        self._move = (self.commanded, end, self.time, seconds)

    def reach(self, seconds: float, forward: float, height: float) -> None:
        """Bring the level right hand to a point ahead of the robot, and above the floor."""
        waist = self._data.body("torso").xpos
        shoulder = self._data.body("right_upper_arm").xpos
        ahead, down = forward - _HAND - waist[0], shoulder[2] - height
        bend = 2 * math.acos(min(1, math.hypot(ahead, down) / (2 * _ARM)))
        pitch = bend / 2 - math.atan2(ahead, down)
        wrist = -math.pi / 2 - pitch + bend
        self.move(seconds, right_shoulder_pitch=pitch, right_elbow=-bend, right_wrist=wrist)

    def push(self, seconds: float) -> None:
        self._push_until = self.time + seconds

    def advance(self, steps: int) -> None:
        data = self._data
        start, end, began, seconds = self._move
        part = min(1, (self.time - began) / seconds)
        self.commanded = start + (end - start) * (1 - math.cos(math.pi * part)) / 2
        data.body("torso").xfrc_applied[0] = -160 if self.time < self._push_until else 0
        for _ in range(steps):
            effort = np.clip(
                self._stiffness * (self.commanded - data.qpos[self._positions]), -140, 140
            )
            effort[self._fingers] = np.minimum(effort[self._fingers], self.grip_force)
            data.qfrc_applied[self._speeds] = effort
            mujoco.mj_step(self._model, data)
        mujoco.mj_rnePostConstraint(self._model, data)

    def joint_state(self) -> tuple[Vector, Vector, Vector]:
        data = self._data
        return data.qpos[self._positions], data.qvel[self._speeds], data.qfrc_applied[self._speeds]

    def pose(self, name: str) -> tuple[Vector, Vector]:
        """A position, and an orientation as w, x, y, z."""
        return self._data.body(name).xpos.copy(), self._data.body(name).xquat.copy()

    def inertial(self) -> tuple[Vector, Vector]:
        """What a gyroscope and an accelerometer in the pelvis read."""
        pelvis, kind = self._model.body("pelvis").id, mujoco.mjtObj.mjOBJ_XBODY
        velocity, acceleration = np.zeros(6), np.zeros(6)
        mujoco.mj_objectVelocity(self._model, self._data, kind, pelvis, velocity, 1)
        mujoco.mj_objectAcceleration(self._model, self._data, kind, pelvis, acceleration, 1)
        return velocity[:3], acceleration[3:]

    def foot_force(self, side: str) -> Vector:
        force: Vector = self._data.body(f"{side}_foot").cfrc_ext[3:].copy()
        return force

    @property
    def tilt(self) -> float:
        return math.acos(min(1, self._data.body("pelvis").xmat[8]))
