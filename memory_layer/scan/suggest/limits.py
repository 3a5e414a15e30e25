"""The joints' effort limits, from a URDF."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from memory_layer.base import cdr
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import some_of
from memory_layer.scan.suggest.suggestion import Note, Suggestion, word


@dataclass(frozen=True)
class JointLimits:
    """The joints that move, in the order of their source, each with its effort limit or 0."""

    source: str
    efforts: Mapping[str, float]
    is_given: bool = False  # by --urdf

    @classmethod
    def of(cls, urdf: str, source: str, *, is_given: bool = False) -> "JointLimits":
        efforts = {}
        if is_given and 'effort="${' in urdf:
            raise MemoryLayerError(f"{source} is a xacro file: expand it with `xacro` first")
        for joint in ElementTree.fromstring(urdf.lstrip("\ufeff \t\r\n")).findall("joint"):
            if joint.get("type") in ("revolute", "continuous", "prismatic"):
                efforts[joint.get("name", "")] = _effort(joint.find("limit"))
        return cls(source, efforts, is_given)

    def check(self, joints: Sequence[str]) -> None:
        """A file that the user gave must be of this robot."""
        if self.is_given and joints and self.efforts.keys().isdisjoint(joints):
            own = some_of(list(self.efforts)) or "no joint that moves"
            raise MemoryLayerError(
                f"{self.source} is for another robot: it has {own}, and this robot has "
                f"{some_of(joints)}"
            )


def _effort(limit: ElementTree.Element | None) -> float:
    with contextlib.suppress(ValueError):
        if limit is not None and 0 < (effort := float(limit.get("effort", 0))) < math.inf:
            return effort
    return 0


def published_limits(suggestion: Suggestion) -> JointLimits | None:
    for sample in suggestion.samples:
        if sample.name.endswith("robot_description") and sample.contents:
            text = cdr.unpack_string(sample.contents[-1]).decode(errors="replace")
            try:
                return JointLimits.of(text, sample.name)
            except ElementTree.ParseError as error:
                suggestion.pass_over(sample, f"it is not a URDF: {error}")
    return None


def add_effort_limit(
    suggestion: Suggestion, effort: str, joints: Sequence[str], limits: JointLimits | None
) -> None:
    """`effort` is the signal that has the efforts of those joints."""
    suffix = effort.removeprefix("joint_effort")
    known = {name: limits.efforts.get(name, 0) for name in joints} if limits else {}
    known = {name: limit for name, limit in known.items() if limit}
    if unknown := [name for name in joints if name not in known]:
        cause = f"{limits.source} has none" if limits else "give the robot's model with --urdf"
        suggestion.say(Note.NOT_COVERED, f"the effort limit of {some_of(unknown)}: {cause}")
    if not (limits and known):
        when = f"max(abs({effort})) > YOUR_LIMIT"
        suggestion.detectors.append(f"# effort_limit{suffix}: {{when: {when}, for: 500ms}}")
        return
    suggestion.say(Note.CHOSE, f"the effort limits of {len(known)} joints from {limits.source}")
    suggestion.signals += [
        f"joint_load{suffix}:  # as a fraction of each joint's limit",
        f"  of: {effort}",
        "  divide_by:",
        *(f"    {word(name)}: {limit:f}".rstrip("0").rstrip(".") for name, limit in known.items()),
    ]
    when = f"max(abs(joint_load{suffix})) > 0.95"
    suggestion.detectors.append(
        f"effort_limit{suffix}: {{when: {when}, for: 500ms, rearm: 1s, scope: degraded}}"
    )
