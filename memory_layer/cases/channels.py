"""Which signals a case has: those that were configured, and those that its types make obvious."""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.message_types import NUMBERS, MessageField, structure
from memory_layer.base.errors import SignalError
from memory_layer.ring.segment import BULKY
from memory_layer.ring.streams import EVENT_KINDS
from memory_layer.ring.topic import Topic
from memory_layer.signals.settings import Signal, in_order

GROUPS = {
    **dict.fromkeys(("position", "velocity", "effort", "load", "temperature"), "joint"),
    **dict.fromkeys(("tilt", "spin", "acceleration", "orientation"), "imu"),
    **dict.fromkeys(("force", "torque", "contact"), "contact"),
}
_JOINT_FIELDS = {
    **dict.fromkeys(("position", "positions", "q"), "position"),
    **dict.fromkeys(("velocity", "velocities", "dq"), "velocity"),
    **dict.fromkeys(("effort", "tau", "tau_est"), "effort"),
}
_SENSOR_FIELDS = {
    **dict.fromkeys(("angular_velocity", "gyroscope"), "spin"),
    **dict.fromkeys(("linear_acceleration", "accelerometer"), "acceleration"),
    **{name: name for name in ("force", "torque")},
}
_CHOSEN_FIELDS = {  # of types that have hundreds of numbers, most of them spare or repeated
    "LowState": (
        *(f"motor_state.{name}" for name in ("q", "dq", "tau_est", "mode", "motorstate", "lost")),
        *(f"imu_state.{name}" for name in ("quaternion", "gyroscope", "accelerometer")),
        *("mode_machine", "foot_force", "bms_state.soc", "power_v", "power_a"),
    ),
    "LowCmd": tuple(f"motor_cmd.{name}" for name in ("q", "dq", "tau")),
    "JointTrajectoryControllerState": (
        *("reference.positions", "reference.velocities"),
        *("desired.positions", "desired.velocities"),  # their names before Humble
    ),
}
_NOT_MEASUREMENTS = ("header", "layout", "stamp", "uuid", "goal_id")
_GEOMETRY = ("points", "poses", "markers", "fields", "colors")  # arrays that are no set of parts
_JOINT_SIGNAL = re.compile(r"(joint_(position|velocity|effort|load|temperature)(_command)?)(_\d+)?")
_OF_PARTS = ("JointState", "ControllerState", "TFMessage")  # large with many joints or frames
MOST_FIELDS = 1024  # of one type


@dataclass(frozen=True)
class Channel:
    """A signal of a case, with what it measures."""

    signal: Signal
    topic: str
    quantity: str  # a key of GROUPS; or `pose`, `age` or `other`
    is_command: bool
    configured: bool
    comes_and_goes: bool = False  # as a list of contacts does, so that NaN is no fault


def _numeric_fields(
    fields: Mapping[str, MessageField], prefix: str = "", *, is_listed: bool = False
) -> Iterator[tuple[str, bool]]:
    for name, field in fields.items():
        kind, path = field.kind, prefix + name
        if name in _NOT_MEASUREMENTS or "covariance" in name:
            continue
        if isinstance(kind, str):
            is_blob = name == "data" and field.is_array and NUMBERS.get(kind) in ("u1", "i1")
            if kind == "bool" or (kind in NUMBERS and not is_blob):
                yield path, is_listed
        elif set(kind) == {"sec", "nanosec"} or (field.is_array and name in _GEOMETRY):
            continue
        elif set(kind) in ({*"xyz"}, {*"xyzw"}):
            yield path, is_listed or field.sequence
        else:
            yield from _numeric_fields(kind, f"{path}.", is_listed=is_listed or field.sequence)


def obvious_fields(topic: Topic) -> dict[str, bool]:
    """The fields that are read with no configuration, each with whether it is in a list.

    Raises SignalError.
    """
    if topic.kind in EVENT_KINDS or topic.name.endswith("/tf_static"):
        return {}
    fields = structure(topic.type, topic.definition, topic.definition_encoding)
    found = dict(itertools.islice(_numeric_fields(fields), MOST_FIELDS))
    chosen = _CHOSEN_FIELDS.get(topic.kind.rstrip("_"), ())
    return {path: found[path] for path in chosen if path in found} or found


def joint_signal(name: str) -> str | None:
    """`joint_effort` for that name, and for `joint_effort_2`, which adds more joints to it."""
    found = _JOINT_SIGNAL.fullmatch(name)
    return found[1] if found else None


def quantity_of(signal: Signal, topic: Topic | None) -> str:
    kind = topic.kind if topic else ""
    path = _plain(signal.field or ("position" if kind == "JointState" else ""))
    last = path.rpartition(".")[2]
    if signal.kind in ("tilt", "age"):
        return signal.kind
    if signal.kind in ("contact", "support"):
        return "contact"
    if signal.kind not in ("value", "norm"):
        return "other"
    if last in _JOINT_FIELDS and re.match("Joint|Low", kind):
        return _JOINT_FIELDS[last]
    if last in ("orientation", "quaternion") and (kind == "Imu" or "imu" in path):
        return "orientation"
    if kind in ("Odometry", "PoseStamped", "PoseWithCovarianceStamped", "TFMessage"):
        return "pose"
    known = (_SENSOR_FIELDS.get(part) for part in path.split("."))
    return next(filter(None, known), "temperature" if "temperature" in path else "other")


def _plain(path: str) -> str:
    return re.sub(r"\[.*?\]", "", path)


def _channel(
    name: str, signal: Signal, source: Signal, topic: Topic | None, *, configured: bool
) -> Channel:
    quantity = quantity_of(signal.model_copy(update={"field": source.field}), topic)
    if named := _JOINT_SIGNAL.fullmatch(name):
        quantity, name = named[2], named[1]
    elif signal.divide_by and quantity == "effort":
        quantity = "load"
    is_reference = (source.field or "").startswith(("reference.", "desired."))
    is_command = name.endswith("_command") or is_reference or bool(topic and topic.role != "state")
    return Channel(signal, source.topic or "", quantity, is_command, configured)


def _obvious(topic: Topic, called: str) -> Iterator[tuple[str, Signal, bool]]:
    with contextlib.suppress(SignalError):
        for path, is_listed in obvious_fields(topic).items():
            name = called if path == "data" else f"{called}.{path}"
            signal = Signal(field=path, topic="any").model_copy(update={"topic": topic.name})
            yield name, signal, is_listed
            if quantity_of(signal, topic) == "orientation":
                tilt = signal.model_copy(update={"kind": "tilt", "order": "wxyz"})
                yield f"{called}.tilt", tilt, is_listed


def is_bulky(topic: Topic, size: float) -> bool:
    """Whether messages of that size are images, scans or clouds, which aren't plotted."""
    if topic.kind.endswith(("Image", "PointCloud2")):
        return True
    return size >= BULKY and not topic.kind.endswith(_OF_PARTS)


def bulky_topics(bag: InMemoryBag) -> set[str]:
    tracks = bag.tracks.values()
    return {topic.name for topic, batch in tracks if is_bulky(topic, batch.entries["size"].mean())}


def without_namespace(topic: str, namespace: str) -> str:
    return "/" + topic.removeprefix(namespace.rstrip("/") + "/").lstrip("/")


def channels_of(
    topics: Mapping[str, Topic],
    configured: Mapping[str, Signal],
    namespace: str,
    bulky: Collection[str] = (),
) -> dict[str, Channel]:
    """Their names leave out the namespace, so that they are the same on every robot."""
    found = {}
    for name, signal in configured.items():
        source = configured[in_order(configured, [name])[0]]
        topic = topics.get(source.topic or "")
        found[name] = _channel(name, signal, source, topic, configured=True)
    taken = {
        (signal.topic, _plain(signal.field or "data"), signal.kind)
        for signal in configured.values()
        if not (signal.joint or signal.elements or re.search(r"\[-?\d+\]", signal.field or ""))
    }
    for topic in topics.values():
        if topic.name not in bulky:
            short = without_namespace(topic.name, namespace)
            for name, signal, is_listed in _obvious(
                topic, topic.name if short in topics else short
            ):
                if (topic.name, signal.field, signal.kind) not in taken:
                    channel = _channel(name, signal, signal, topic, configured=False)
                    found[name] = replace(channel, comes_and_goes=is_listed)
    return found


# The least that counts as one unit of deviation, so that a robot at rest has no hair trigger.
FLOORS = {
    "position": 0.2, "velocity": 1.0, "effort": 5.0, "load": 0.2, "temperature": 5.0, "tilt": 0.08,
    "spin": 0.3, "acceleration": 1.5, "force": 30.0, "torque": 5.0, "contact": 0.5,
}  # fmt: skip
