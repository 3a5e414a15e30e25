"""Finding a robot's joints and base among a case's signals."""

import re
from dataclasses import dataclass

import numpy as np

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.base import cdr
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json
from memory_layer.cases.imu_choice import distance_from_body
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, traces_of
from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.conditions import Values
from memory_layer.signals.derive import Samples
from memory_layer.signals.settings import Signal

_POSES = {"Odometry": "pose.pose", "PoseWithCovarianceStamped": "pose.pose", "PoseStamped": "pose"}
_OF_THE_BASE = re.compile("base|body|pelvis|root|odom|robot")


@dataclass(frozen=True)
class PoseSeries:
    """A recorded position, and orientation as w, x, y, z."""

    topic: str
    frame: str  # the link that it is of, if the messages say
    times: Values
    positions: Values | None
    turns: Values


def joints_of(recording: Recording, quantity: str = "position") -> dict[str, SignalTrace]:
    fitting = (t for t in traces_of(recording, unused=True) if t.channel.quantity == quantity)
    measured = (trace for trace in fitting if trace.joint and not trace.channel.is_command)
    found: dict[str, SignalTrace] = {}
    for trace in measured:
        found.setdefault(trace.joint, trace)
    return found


def description_of(bag: InMemoryBag) -> str | None:
    for topic, batch in bag.tracks.values():
        if topic.is_description:
            return cdr.unpack_string(batch.messages()[-1]).decode(errors="replace")
    return None


def model_of(bag: InMemoryBag) -> RobotModel | None:
    """None if the bag has no description that can be used."""
    try:
        return RobotModel(description_of(bag) or "")
    except MemoryLayerError:
        return None


def frames_of(message: bytes) -> list[str]:
    """The header's frame, and the string after it: an odometry's child frame."""
    first = cdr.unpack_string(message[:4] + message[12:])
    second = cdr.unpack_string(message[:4] + message[16 + (len(first) + 4) // 4 * 4 :])
    return [text.decode(errors="replace").lstrip("/") for text in (first, second)]


def _track(
    recording: Recording, topic: str, frame: str, turns: Samples, positions: Samples | None
) -> PoseSeries | None:
    if turns.values.shape[1] != 4:
        return None
    order = [turns.labels.index(part) for part in "wxyz"] if "w" in turns.labels else slice(4)
    values = turns.values[:, order]
    good = np.abs(np.linalg.norm(values, axis=1) - 1) < 0.1  # all zeros means "no orientation"
    good &= positions is None or np.isfinite(positions.values).all(axis=1)
    if not good.any():
        return None
    places = None if positions is None else positions.values[good]
    return PoseSeries(topic, frame, recording.seconds(turns.times[good]), places, values[good])


def field_of(topic: str, field: str) -> Signal:
    """A signal that reads a recorded topic, whatever its name."""
    return Signal(topic="any").model_copy(update={"topic": topic, "field": field})


def read_pose(
    recording: Recording, topic: str, frame: str, turn: str, position: str
) -> PoseSeries | None:
    """From the two fields of a topic's messages."""
    parts = {"turn": field_of(topic, turn), "position": field_of(topic, position)}
    samples = recording.read(parts).samples
    return _track(recording, topic, frame, samples["turn"], samples["position"])


def pose_of(recording: Recording, topic: str | None = None) -> PoseSeries | None:
    """From the given topic, or else from one that is plainly the base's, and not a target's."""
    kinds = {name: found.kind for name, (found, _) in recording.bag.tracks.items()}
    poses = [name for name, kind in kinds.items() if kind in _POSES]
    if topic and topic not in poses:
        raise MemoryLayerError(
            f"the case has no pose on {topic}; {choices(topic, [*poses, 'imu'])}"
        )
    for name in poses:
        found, batch = recording.bag.tracks[name]
        is_of_base = kinds[name] == "Odometry" or _OF_THE_BASE.search(name)
        if name == topic or (not topic and found.role == "state" and is_of_base):
            frame = frames_of(batch[:1].messages()[0])[1] if kinds[name] == "Odometry" else ""
            fields = (f"{_POSES[kinds[name]]}.{key}" for key in ("orientation", "position"))
            if track := read_pose(recording, name, frame, *fields):
                return track
    return None


def imu_channels(recording: Recording, quantity: str) -> list[str]:
    """Their names. Of several IMUs, one that a signal reads comes first; and then the body's."""
    channels = recording.channels
    used = {channel.topic for channel in channels.values() if channel.configured}
    ranks = {n: (c.topic not in used, distance_from_body(c.topic)) for n, c in channels.items()}
    return [
        name
        for name in sorted(channels, key=ranks.__getitem__)
        if channels[name].quantity == quantity and channels[name].topic in recording.bag.tracks
    ]


def imu_frame(recording: Recording, name: str) -> str:
    topic, batch = recording.bag.tracks[name]
    return frames_of(batch[:1].messages()[0])[0] if topic.type.endswith("/Imu") else ""


def imu_of(recording: Recording) -> PoseSeries | None:
    for name in imu_channels(recording, "orientation"):
        topic, samples = recording.channels[name].topic, recording.frame.samples[name]
        if track := _track(recording, topic, imu_frame(recording, topic), samples, None):
            return track
    return None


def starting_state(recording: Recording) -> Json:
    """What a simulation is handed: the first value of each."""
    case, base = recording.manifest, pose_of(recording) or imu_of(recording)
    joints: dict[str, dict[str, float]] = {}
    for quantity in ("position", "velocity", "effort"):
        for name, trace in joints_of(recording, quantity).items():
            joints.setdefault(name, {})[quantity] = float(trace.between(-np.inf, np.inf)[0])
    moving = {
        name: dict(zip(samples.labels, np.nan_to_num(samples.values[0]).tolist(), strict=True))
        for name, samples in recording.frame.samples.items()
        if base and name.startswith(f"{base.topic}.twist") and len(samples)
    }
    return {
        "format": 1,
        "case": str(recording.folder),
        "time": case.window.start,
        "duration": case.window.end - case.window.start,
        "joints": joints,
        "base": base
        and {
            "position": None
            if base.positions is None
            else dict(zip("xyz", base.positions[0].tolist(), strict=True)),
            "orientation": dict(zip("wxyz", base.turns[0].tolist(), strict=True)),
            **{name.rpartition(".")[2]: values for name, values in moving.items()},
        },
        "robot_description": description_of(recording.bag),
        "parameters": {
            node: known.values for node, known in (case.provenance.parameters or {}).items()
        },
    }
