"""Which signals a case has: those that were configured, and those that its types make obvious."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.message_types import MessageField, structure
from memory_layer.base.errors import SignalError
from memory_layer.ring.segment import BULKY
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
_VENDOR_FIELDS = {
    "LowState": (
        *(f"motor_state.{name}" for name in ("q", "dq", "tau_est")),
        *(f"imu_state.{name}" for name in ("quaternion", "gyroscope", "accelerometer")),
    ),
    "LowCmd": tuple(f"motor_cmd.{name}" for name in ("q", "dq", "tau")),
    "JointTrajectoryControllerState": ("reference.positions", "reference.velocities"),
}
_MOST_FIELDS = 24


@dataclass(frozen=True)
class Channel:
    """A signal of a case, with what it measures."""

    signal: Signal
    topic: str
    quantity: str  # a key of GROUPS; or `pose`, `age` or `other`
    is_command: bool
    configured: bool


def _numeric_fields(fields: Mapping[str, MessageField], prefix: str = "") -> Iterator[str]:
    """Integers are left out unless they are the whole message: most are counters and flags."""
    for name, field in fields.items():
        kind = field.kind
        if name in ("header", "layout") or "covariance" in name:
            continue
        if isinstance(kind, str):
            whole = name == "data" and "int" in kind and not (field.is_array and "8" in kind)
            if kind in ("float32", "float64", "bool") or whole:
                yield prefix + name
        elif not field.is_array:
            if set(kind) in ({*"xyz"}, {*"xyzw"}):
                yield prefix + name
            else:
                yield from _numeric_fields(kind, f"{prefix}{name}.")


def _quantity(signal: Signal, topic: Topic | None) -> str:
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
    if kind in ("Odometry", "PoseStamped", "PoseWithCovarianceStamped"):
        return "pose"
    known = (_SENSOR_FIELDS.get(part) for part in path.split("."))
    return next(filter(None, known), "temperature" if "temperature" in path else "other")


def _plain(path: str) -> str:
    return re.sub(r"\[.*?\]", "", path)


def _channel(
    name: str, signal: Signal, source: Signal, topic: Topic | None, *, configured: bool
) -> Channel:
    quantity = _quantity(signal.model_copy(update={"field": source.field}), topic)
    if named := re.fullmatch("joint_(position|velocity|effort|load|temperature)(_command)?", name):
        quantity = named[1]
    elif signal.divide_by and quantity == "effort":
        quantity = "load"
    is_command = name.endswith("_command") or (source.field or "").startswith("reference.")
    is_command = is_command or bool(topic and topic.role != "state")
    return Channel(signal, source.topic or "", quantity, is_command, configured)


def _obvious(topic: Topic, called: str) -> Iterator[tuple[str, Signal]]:
    paths = _VENDOR_FIELDS.get(topic.kind.rstrip("_"), ())
    with contextlib.suppress(SignalError):
        fields = structure(topic.type, topic.definition, topic.definition_encoding)
        for path in paths or list(_numeric_fields(fields))[:_MOST_FIELDS]:
            name = called if path == "data" else f"{called}.{path}"
            signal = Signal(field=path, topic="any").model_copy(update={"topic": topic.name})
            yield name, signal
            if _quantity(signal, topic) == "orientation":
                yield (
                    f"{called}.tilt",
                    signal.model_copy(update={"kind": "tilt", "order": "wxyz"}),
                )


def bulky_topics(bag: InMemoryBag) -> set[str]:
    """Images, scans and clouds aren't plotted."""
    return {n for n, (_, batch) in bag.tracks.items() if batch.entries["size"].mean() >= BULKY}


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
        if not signal.joint and not re.search(r"\[-?\d+\]", signal.field or "")
    }
    for topic in topics.values():
        if topic.name not in bulky:
            short = "/" + topic.name.removeprefix(namespace.rstrip("/") + "/").lstrip("/")
            for name, signal in _obvious(topic, topic.name if short in topics else short):
                if (topic.name, signal.field, signal.kind) not in taken:
                    found[name] = _channel(name, signal, signal, topic, configured=False)
    return found


# The least that counts as one unit of deviation, so that a robot at rest has no hair trigger.
FLOORS = {
    "position": 0.2, "velocity": 1.0, "effort": 5.0, "load": 0.2, "temperature": 5.0, "tilt": 0.08,
    "spin": 0.3, "acceleration": 1.5, "force": 30.0, "torque": 5.0, "contact": 0.5,
}  # fmt: skip
