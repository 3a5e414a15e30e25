"""Which signals the relations read: the configured ones, or else those that a type makes plain."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from memory_layer.cases.channels import Channel, channels_of
from memory_layer.ring.topic import Topic
from memory_layer.signals.derive import Samples
from memory_layer.signals.feed import SignalFrame
from memory_layer.signals.settings import Signal


class Input(Enum):
    """What a relation reads. The value is the name of the signal that gives it."""

    POSITION = "joint_position"
    VELOCITY = "joint_velocity"
    EFFORT = "joint_effort"
    POSITION_COMMAND = "joint_position_command"
    VELOCITY_COMMAND = "joint_velocity_command"
    EFFORT_COMMAND = "joint_effort_command"
    STIFFNESS = "joint_stiffness_command"
    DAMPING = "joint_damping_command"
    ORIENTATION = "tilt"
    GYRO = "spin"
    ACCELERATION = "acceleration"
    GOAL = "goal"
    GOAL_TURN = "goal_turn"

    @property
    def is_of_joints(self) -> bool:
        return self.value.startswith("joint_")

    @property
    def is_command(self) -> bool:
        return self.value.endswith("_command")

    @property
    def is_goal(self) -> bool:
        return self.value.startswith("goal")

    @property
    def described(self) -> str:
        """For a message that says what is missing."""
        return f"{self.value} ({_SOURCES[self]})" if self in _SOURCES else self.value


_SOURCES = {
    Input.ORIENTATION: "an IMU's quaternion",
    Input.GYRO: "a gyro",
    Input.GOAL: "such as cmd_vel",
}
_BY_QUANTITY = {
    ("position", False): Input.POSITION,
    ("velocity", False): Input.VELOCITY,
    ("effort", False): Input.EFFORT,
    ("position", True): Input.POSITION_COMMAND,
    ("velocity", True): Input.VELOCITY_COMMAND,
    ("effort", True): Input.EFFORT_COMMAND,
    ("tilt", False): Input.ORIENTATION,
    ("spin", False): Input.GYRO,
    ("acceleration", False): Input.ACCELERATION,
}
_BY_NAME = {each.value: each for each in Input}
_TWISTS = {"Twist": "", "TwistStamped": "twist."}
_READ_KINDS = ("Joint", "Imu", "IMU", "Low")  # parts of the names of types that may give an input


@dataclass(frozen=True)
class Inputs:
    """The signal for each input that a robot has."""

    signals: Mapping[Input, Signal]
    effort_limits: Mapping[str, float]

    @property
    def by_name(self) -> dict[str, Signal]:
        return {key.value: signal for key, signal in self.signals.items()}

    @property
    def topics(self) -> list[str]:
        return sorted({signal.topic for signal in self.signals.values() if signal.topic})

    @property
    def imu_order(self) -> str:
        """Of a quaternion whose parts have no names."""
        signal = self.signals.get(Input.ORIENTATION)
        return (signal and signal.order) or "wxyz"

    def readings(self, frame: SignalFrame) -> dict[Input, Samples]:
        return {key: frame.samples[key.value] for key in self.signals}


def _unprocessed(signal: Signal) -> Signal:
    """Its field as it is published, with its joints' names and its unit."""
    return signal.model_copy(update={"kind": "value", "smooth": 0.0, "max_age": None})


def _candidates(channels: Mapping[str, Channel]) -> Iterator[tuple[Input, Signal]]:
    """The best first: named for the purpose, configured, and on a topic that is configured."""
    used = {channel.topic for channel in channels.values() if channel.configured}
    ranked = sorted(
        channels.items(),
        key=lambda item: (
            item[0] not in _BY_NAME,
            not item[1].configured,
            item[1].topic not in used,
            len(item[1].topic),
            item[1].topic,
        ),
    )
    for name, channel in ranked:
        signal = channel.signal
        key = _BY_NAME.get(name) or _BY_QUANTITY.get((channel.quantity, channel.is_command))
        is_whole = name in _BY_NAME or not (signal.joint or signal.divide_by)
        is_gravity = key is Input.ORIENTATION and "acc" in (signal.field or "")
        is_a_value = signal.kind in ("value", "norm", "tilt")
        if key and signal.topic and is_whole and is_a_value and not is_gravity:
            yield key, _unprocessed(signal)


def _implied(found: Mapping[Input, Signal], topics: Mapping[str, Topic]) -> dict[Input, Signal]:
    """Unitree's gains stand beside its position command, and a Twist command is a goal."""
    implied = {}
    command = found.get(Input.POSITION_COMMAND)
    if command and topics[command.topic or ""].kind.startswith("LowCmd"):
        for key, name in ((Input.STIFFNESS, "kp"), (Input.DAMPING, "kd")):
            field = f"{(command.field or '').rpartition('.')[0]}.{name}"
            implied[key] = command.model_copy(update={"field": field})
    twists = [t for t in topics.values() if t.kind in _TWISTS and t.role == "command"]
    if twists and Input.GOAL not in found:
        topic = min(twists, key=lambda each: (len(each.name), each.name))
        for key, name in ((Input.GOAL, "linear"), (Input.GOAL_TURN, "angular")):
            signal = Signal(topic="any", field=_TWISTS[topic.kind] + name)
            implied[key] = signal.model_copy(update={"topic": topic.name})
    return implied


def may_give_an_input(topic: Topic) -> bool:
    """Whether it is read even if no signal is configured on it."""
    return topic.kind in _TWISTS or any(part in topic.kind for part in _READ_KINDS)


def find_inputs(topics: Mapping[str, Topic], configured: Mapping[str, Signal]) -> Inputs:
    """Among the topics that are being recorded."""
    others = [name for name, topic in topics.items() if not may_give_an_input(topic)]
    found: dict[Input, Signal] = {}
    for key, signal in _candidates(channels_of(topics, configured, "/", others)):
        if signal.topic in topics:
            found.setdefault(key, signal)
    load = configured.get("joint_load")
    limits = load.divide_by if load and isinstance(load.divide_by, dict) else {}
    return Inputs(_implied(found, topics) | found, limits)
