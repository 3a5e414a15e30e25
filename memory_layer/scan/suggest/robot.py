"""Writing a configuration that fits what a robot was seen to publish."""

import re
from collections.abc import Sequence

import numpy as np

from memory_layer.ring.selection import is_of_the_robot
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.base_pose import add_base_pose
from memory_layer.scan.suggest.commands import add_commands
from memory_layer.scan.suggest.faults import add_faults
from memory_layer.scan.suggest.imu import add_imu
from memory_layer.scan.suggest.joints import add_joints
from memory_layer.scan.suggest.limits import JointLimits, published_limits
from memory_layer.scan.suggest.suggestion import Note, Suggestion
from memory_layer.scan.suggest.unitree import add_unitree

_FOOT = re.compile(r"foot|feet|sole|ankle")
_SIDES = {
    "left": re.compile(r"left|(^|[/_])l($|[/_])"),
    "right": re.compile(r"right|(^|[/_])r($|[/_])"),
}


def _add_feet(suggestion: Suggestion) -> None:
    wrenches = [s for s in suggestion.of_kind("WrenchStamped") if _FOOT.search(s.name.lower())]
    found = {
        side: [s for s in wrenches if name.search(s.name.lower())] for side, name in _SIDES.items()
    }
    if not all(found.values()):
        for sample in wrenches:
            suggestion.pass_over(sample, "contacts need a left and a right foot")
        return
    forces = (samples[0].read("wrench.force") for samples in found.values())
    weight = sum(np.nanmean(np.linalg.norm(each.values, axis=1)) for each in forces if len(each))
    above = max(20, round(0.15 * weight))
    levels = f"above: {above}, below: {above // 2}"
    for side, (sample, *others) in found.items():
        suggestion.signal(f"{side}_foot_force", sample, "field: wrench.force, as: norm")
        suggestion.derived(f"{side}_contact", f"of: {side}_foot_force, as: contact, {levels}")
        suggestion.say(Note.CHOSE, f"the {side} foot's force on {sample.name}")
        for other in others:
            suggestion.pass_over(other, f"{sample.name} gives the {side} foot's contact")
    suggestion.derived("support", "of: [left_contact, right_contact], as: support")


def suggest(
    samples: Sequence[TopicSample], namespace: str = "/", given: JointLimits | None = None
) -> Suggestion | None:
    """None if there is no sign of a robot. `given` is from the user's URDF."""
    if not any(is_of_the_robot(sample.name) for sample in samples):
        return None
    suggestion = Suggestion([sample for sample in samples if not sample.problem], namespace)
    for sample in samples:
        if sample.problem and is_of_the_robot(sample.name):
            suggestion.say(Note.PASSED_OVER, f"{sample.name}: {sample.problem}")
    if not add_unitree(suggestion, given):
        add_commands(suggestion, add_joints(suggestion, given or published_limits(suggestion)))
        if not (add_imu(suggestion) or add_base_pose(suggestion)):
            suggestion.say(Note.NOT_COVERED, "falls: no IMU, odometry or tf gives the body's tilt")
    _add_feet(suggestion)
    add_faults(suggestion)
    return suggestion
