"""Unitree's robots: which motor slot drives which joint, and the joint's effort limit.

The slots are those of the examples in unitree_sdk2, and the limits those of the URDFs in
unitree_ros. A limit of 0 differs between robots that look alike.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_Part = list[tuple[str, float]]


@dataclass(frozen=True)
class UnitreeModel:
    """One model, or several that use the same slots."""

    name: str
    package: str
    joints: Mapping[int, tuple[str, float]]  # by slot

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.joints.values()}


def _part(prefix: str, **limits: float) -> _Part:
    return [(f"{prefix}{name}_joint", limit) for name, limit in limits.items()]


def _both(**limits: float) -> _Part:
    return _part("left_", **limits) + _part("right_", **limits)


def _arms(shoulder_pitch: float, shoulder_roll: float, middle: float, **wrists: float) -> _Part:
    shoulders = {"shoulder_pitch": shoulder_pitch, "shoulder_roll": shoulder_roll}
    return _both(**shoulders, shoulder_yaw=middle, elbow=middle, **wrists)


def _in_slots(joints: _Part, skipped: Collection[int] = ()) -> dict[int, tuple[str, float]]:
    slots = (slot for slot in range(len(joints) + len(skipped)) if slot not in skipped)
    return dict(zip(slots, joints, strict=True))


G1 = "G1"  # its limits are in its profile
_G1 = _in_slots(
    _both(hip_pitch=0, hip_roll=0, hip_yaw=0, knee=0, ankle_pitch=0, ankle_roll=0)
    + _part("waist_", yaw=0, roll=0, pitch=0)
    + _arms(0, 0, 0, wrist_roll=0, wrist_pitch=0, wrist_yaw=0)
)
_G1_LACKS = ((), (13, 14), (13, 14, 20, 21, 27, 28))  # the whole, a locked waist, and 23 joints
_H1_2 = (
    _both(hip_yaw=200, hip_pitch=200, hip_roll=200, knee=300, ankle_pitch=60, ankle_roll=40)
    + _part("", torso=200)
    + _arms(40, 40, 18, wrist_roll=19, wrist_pitch=19, wrist_yaw=19)
)
_H2 = (
    _both(hip_pitch=360, hip_roll=360, hip_yaw=360, knee=360, ankle_roll=19, ankle_pitch=66.88)
    + _part("waist_", yaw=120, roll=180, pitch=180)
    + _arms(130, 60, 60, wrist_roll=60, wrist_pitch=10, wrist_yaw=10)
    + _part("head_", pitch=50, yaw=50)
)
_R1 = (
    _both(hip_pitch=60, hip_roll=60, hip_yaw=60, knee=60, ankle_pitch=50, ankle_roll=50)
    + _part("waist_", roll=60, yaw=60)
    + _arms(60, 60, 33, wrist_roll=33)
    + _part("head_", pitch=33, yaw=33)
)
_H1 = (
    _part("right_", hip_roll=200, hip_pitch=200, knee=300)
    + _part("left_", hip_roll=200, hip_pitch=200, knee=300)
    + _part("", torso=200)
    + _both(hip_yaw=200)
    + _both(ankle=40)
    + _part("right_", shoulder_pitch=40, shoulder_roll=40, shoulder_yaw=18, elbow=18)
    + _part("left_", shoulder_pitch=40, shoulder_roll=40, shoulder_yaw=18, elbow=18)
)
_QUADRUPED = [
    joint for leg in ("FR_", "FL_", "RR_", "RL_") for joint in _part(leg, hip=0, thigh=0, calf=0)
]

MODELS = (
    *(
        UnitreeModel(G1, "unitree_hg", {n: joint for n, joint in _G1.items() if n not in lacks})
        for lacks in _G1_LACKS
    ),
    UnitreeModel("H1-2", "unitree_hg", _in_slots(_H1_2)),
    UnitreeModel("H2", "unitree_hg", _in_slots(_H2)),
    UnitreeModel("R1", "unitree_hg", _in_slots(_R1, (14, 20, 21, 27, 28))),
    UnitreeModel("H1", "unitree_go", _in_slots(_H1, (9,))),
    UnitreeModel("Go2 or B2", "unitree_go", _in_slots(_QUADRUPED)),
)
G1_MODES = (1, 2, 3, 4, 5, 6, 9, 10, 11, 12, 13, 14, 15, 16)
"""The values of `mode_machine` that config/unitree_g1.yaml has limits for."""


def find_model(package: str, used: set[int], in_urdf: Collection[str] = ()) -> UnitreeModel | None:
    """The one whose slots are nearest to those in use. `mode_machine` doesn't tell models apart."""
    fitting = [each for each in MODELS if each.package == package and used <= each.joints.keys()]
    if in_urdf:
        fitting = [m for m in fitting if all(m.joints[slot][0] in in_urdf for slot in used)]
        return min(fitting, key=lambda each: len(each.names ^ set(in_urdf)), default=None)
    model = min(fitting, key=lambda each: len(each.joints), default=None)
    is_likely = model and (model.name == G1 or len(model.joints) - len(used) <= 1)
    return model if is_likely else None
