"""Which signals the relations read: the configured ones, or else those that a type makes plain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from memory_layer.cases.channels import Channel, channels_of, joint_signal
from memory_layer.cases.imu_choice import distance_from_body
from memory_layer.ring.topic import Topic
from memory_layer.signals.derive import JOINT_HELD, Samples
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
_OF_AN_IMU = ("tilt", "spin", "acceleration")
_TWISTS = {"Twist": "", "TwistStamped": "twist."}
_READ_KINDS = ("Joint", "Imu", "IMU", "Low")  # parts of the names of types that may give an input


@dataclass(frozen=True)
class Inputs:
    """The signal for each input that a robot has."""

    signals: Mapping[Input, Signal]
    effort_limits: Mapping[str, float]
    further: Sequence[tuple[Input, Signal]] = ()  # other topics, which may have other joints

    @property
    def by_name(self) -> dict[str, Signal]:
        further = {str(number): signal for number, (_, signal) in enumerate(self.further)}
        return {key.value: signal for key, signal in self.signals.items()} | further

    @property
    def topics(self) -> list[str]:
        return sorted({signal.topic for signal in self.by_name.values() if signal.topic})

    @property
    def imu_order(self) -> str:
        """Of a quaternion whose parts have no names."""
        signal = self.signals.get(Input.ORIENTATION)
        return (signal and signal.order) or "wxyz"

    def readings(self, frame: SignalFrame) -> dict[Input, Samples]:
        found = {key: frame.samples[key.value] for key in self.signals}
        for number, (key, _) in enumerate(self.further):
            found[key] = _with_joints_of(found[key], frame.samples[str(number)], key)
        return found


def _with_joints_of(first: Samples, other: Samples, key: Input) -> Samples:
    """With the joints that only `other` has. Each sample stands while the other topic speaks."""
    own = first.labels_with_values
    added = [name for name in other.labels_with_values if name not in own and not name.isdigit()]
    if not added:
        return first
    if not own:
        return other
    times, parts = np.union1d(first.times, other.times), []
    for samples in (first.columns(own), other.columns(added)):
        rows = samples.times.searchsorted(times, "right") - 1
        is_stale = (times - samples.times[rows] > JOINT_HELD) & (not key.is_command)
        parts.append(np.where(((rows < 0) | is_stale)[:, None], np.nan, samples.values[rows]))
    return Samples(times, np.hstack(parts), (*own, *added))


def _unprocessed(signal: Signal) -> Signal:
    """Its field as it is published, with its joints' names and its unit."""
    return signal.model_copy(update={"kind": "value", "smooth": 0.0, "max_age": None})


def _candidates(channels: Mapping[str, Channel]) -> Iterator[tuple[str, Input, Signal]]:
    """The best first: named for the purpose, configured, and on a topic that is configured."""
    used = {channel.topic for channel in channels.values() if channel.configured}
    ranked = sorted(
        channels.items(),
        key=lambda item: (
            item[0] not in _BY_NAME,
            not item[1].configured,
            item[1].topic not in used,
            distance_from_body(item[1].topic) if item[1].quantity in _OF_AN_IMU else 0,
            len(item[1].topic),
            item[1].topic,
        ),
    )
    for name, channel in ranked:
        signal = channel.signal
        purpose = _BY_NAME.get(joint_signal(name) or name)
        key = purpose or _BY_QUANTITY.get((channel.quantity, channel.is_command))
        is_whole = purpose or not (signal.joint or signal.divide_by)
        is_gravity = key is Input.ORIENTATION and "acc" in (signal.field or "")
        is_a_value = signal.kind in ("value", "norm", "tilt")
        if key and signal.topic and is_whole and is_a_value and not is_gravity:
            yield name, key, _unprocessed(signal)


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
    further = []
    for name, key, signal in _candidates(channels_of(topics, configured, "/", others)):
        if (topic := topics.get(signal.topic or "")) is None:
            continue
        # Each controller commands joints of its own. More are measured only where that is asked.
        is_named_command = key.is_command and (signal.names or topic.kind.startswith("Joint"))
        if key in found and (joint_signal(name) or is_named_command):
            further.append((key, signal))
        found.setdefault(key, signal)
    load = configured.get("joint_load")
    limits = load.divide_by if load and isinstance(load.divide_by, dict) else {}
    return Inputs(_implied(found, topics) | found, limits, further)
