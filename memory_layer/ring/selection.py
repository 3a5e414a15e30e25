"""Which topics are recorded, and in which role."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory_layer.base.ros_names import resolve
from memory_layer.ring.settings import TopicRule
from memory_layer.ring.topic import Role

_STATE_TYPES = re.compile(
    r"JointState|Imu|IMUState|WrenchStamped|Odometry|LowState_?|\w*Contacts?(State|Sensor\w*)?"
)
_COMMAND_TYPES = re.compile(r"LowCmd_?|JointTrajectory|JointJog|\w*(Joint|Motor)s?(Command|Cmd)s?")
_RECORDED_IF_COMMANDS = re.compile(r"Twist|TwistStamped|Float(32|64)(MultiArray)?|MultiDOFCommand")
_COMMAND_NAME = re.compile(r"(^|[/_])(cmd|lowcmd|commands?|setpoints?|references?)($|[/_])")
_CONTACT_NAME = re.compile(r"(^|[/_])contacts?($|[/_])")
_BULKY_TYPES = re.compile(r"\w*Image|PointCloud2?|Marker(Array)?")
_ALWAYS = ("tf", "tf_static", "robot_description")
_JOINT_COMMAND_NAME = re.compile(r"(^|[/_])(desired|targets?|goals?|ref)($|[/_])")
_OF_ROS = re.compile(r"^/(rosout|parameter_events|clock|diagnostics)$|/_|/memory/")
_OWN = re.compile(r"/memory/(emit|events|command|reply|task|cases|state)$")


@dataclass(frozen=True)
class TopicChoice:
    """How a selected topic is recorded."""

    role: Role
    max_rate: float | None = None


@dataclass(frozen=True)
class Selection:
    """The choice of topics. The first of `rules` to match decides; `discover` adds usual ones."""

    rules: Sequence[TopicRule]
    discover: bool
    namespace: str = "/"
    needed: Collection[str] = ()  # what signals read

    def named(self) -> set[str]:
        """The topics that were asked for by name, and so ought to exist."""
        listed = [rule.name for rule in self.rules if rule.record and not rule.is_pattern]
        return {resolve(name, self.namespace) for name in (*listed, *self.needed)}

    def choose(self, name: str, type_name: str) -> TopicChoice | None:
        if _OWN.search(name):
            return None
        kind = type_name.rpartition("/")[2]
        usual = _usual_role(name, kind)
        needed = self.is_read(name)
        for rule in self.rules:
            if rule.matches(name, self.namespace) and (rule.record or not needed):
                return TopicChoice(rule.role or usual, rule.max_rate) if rule.record else None
        if needed or (self.discover and self._in_scope(name) and _is_usual(name, kind)):
            return TopicChoice(usual)
        return None

    def is_read(self, name: str) -> bool:
        """By a signal."""
        return any(resolve(topic, self.namespace) == name for topic in self.needed)

    def _in_scope(self, name: str) -> bool:
        return name.startswith(resolve("", self.namespace)) or name in ("/tf", "/tf_static")


def is_of_the_robot(topic: str) -> bool:
    """Whether it is neither one of ROS's own topics nor one of the memory's."""
    return not _OF_ROS.search(topic)


def _usual_role(name: str, kind: str) -> Role:
    if kind == "Joy":
        return "operator"
    if kind == "JointState" and _JOINT_COMMAND_NAME.search(name):
        return "command"
    return "command" if _COMMAND_TYPES.fullmatch(kind) or _COMMAND_NAME.search(name) else "state"


def _is_usual(name: str, kind: str) -> bool:
    return bool(
        _STATE_TYPES.fullmatch(kind)
        or _COMMAND_TYPES.fullmatch(kind)
        or name.rpartition("/")[2] in _ALWAYS
        # Its twin on Humble, `state`, is deprecated.
        or (kind == "JointTrajectoryControllerState" and not name.endswith("/state"))
        or (_RECORDED_IF_COMMANDS.fullmatch(kind) and _COMMAND_NAME.search(name))
        or (_CONTACT_NAME.search(name) and not _BULKY_TYPES.fullmatch(kind))
    )
