"""The rules that tie a case's changes and events to a module. Each gives its reason in words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.cases.channels import Channel
from memory_layer.cases.differences import Difference, differences, flat_inputs
from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.breaks import Break
from memory_layer.diagnosis.case_check import CaseCheck
from memory_layer.diagnosis.changes import SignalChange
from memory_layer.diagnosis.gaps import silent_together
from memory_layer.diagnosis.regression import CERTAIN, Regression
from memory_layer.diagnosis.relations.relation import Module
from memory_layer.ring.topic import Topic
from memory_layer.timeline.events import Event

DECISIVE, STRONG, FAIR, WEAK = 6.0, 3.0, 2.0, 1.0
_BY_SOURCE: dict[str, Module] = {
    "perception": "perception",
    "controller": "control",
    "planner": "planning",
}
_OWNED_KINDS: dict[Module, tuple[str, ...]] = {
    "process": ("parameter", "file", "commit", "version", "package", "threshold", "announcement"),
    "planning": ("input",),
}
_NEAR = 1.0  # seconds
_BEFORE_A_DUMP = 10.0  # seconds in which a detection may be what the dump is about
_SENSED = ("tilt", "spin", "acceleration", "orientation", "force", "torque", "pose")
_SENSING_PACKAGES = ("sensor_msgs/", "geometry_msgs/", "vision_msgs/", "tf2_msgs/")
_HOUSEKEEPING = ("BatteryState", "Temperature", "TimeReference", "Joy")
_SENSING = re.compile(
    "percep|sens|estimat|cam|image|depth|lidar|scan|detect|track|target|object|imu|odom|pose|contact"
)


@dataclass(frozen=True)
class Evidence:
    """One reason to suspect a module."""

    module: Module
    weight: float
    text: str
    onset: float | None = None  # in seconds after the trigger
    relation: str | None = None
    joint: str | None = None


def _at(change: SignalChange) -> str:
    return f"at {change.time:+.2f} s, {change.text}"


def _owner(topic: Topic, channels: Sequence[Channel]) -> Module | None:
    """None for a topic that the robot may not depend on, such as a display's or a battery's."""
    if topic.role == "command" or any(channel.is_command for channel in channels):
        return "control"
    if any(channel.quantity == "position" for channel in channels):
        return "actuator"
    is_known = any(channel.configured or channel.quantity in _SENSED for channel in channels)
    has_the_type = topic.type.startswith(_SENSING_PACKAGES) and topic.kind not in _HOUSEKEEPING
    return "perception" if is_known or has_the_type or _SENSING.search(topic.name) else None


def from_dropouts(
    recording: Recording, changes: Sequence[SignalChange], check: CaseCheck
) -> Iterator[Evidence]:
    """Topics that fall silent or turn NaN, by whose they are."""
    silences = [change for change in changes if change.kind == "silence"]
    silent, shared = [], []
    for change, count in zip(silences, silent_together(recording, silences), strict=True):
        if count:
            shared.append(f"at {change.time:+.2f} s, {count} topics went silent together")
        else:
            silent.append(change)
    if shared:
        advice = "check the recorder, the network, the power and the computer"
        yield Evidence("external", 0, f"{shared[0]}: {advice}")  # it may be no fault of the robot's
    for change in [*silent, *[change for change in changes if change.kind == "invalid"][:1]]:
        topic = change.trace.channel.topic if change.trace else change.name
        channels = [channel for channel in recording.channels.values() if channel.topic == topic]
        if (module := _owner(recording.bag.tracks[topic][0], channels)) is None:
            yield Evidence(
                "external", 0, f"{_at(change)}, and the module that publishes it is unknown"
            )
            continue
        weight = STRONG
        if change.time > check.until or (check.is_decisive and change.time > check.broken_at):
            weight = WEAK  # it may only follow from what went wrong before
        joint = change.trace.joint if change.trace and change.trace.group == "joint" else None
        yield Evidence(module, weight, _at(change), round(change.time, 2), joint=joint or None)


def from_relations(check: CaseCheck) -> Iterator[Evidence]:
    """The relation that broke first, and any other that can't be told from it."""
    if (blame := check.blame) is None:
        return
    for found in filter(None, (blame.cause, blame.rival)):
        weight = DECISIVE if check.is_decisive else WEAK
        if found is blame.rival:
            weight /= 2
        or_earlier = " or earlier" if check.gap else ""
        text = f"{_since(found, check.fall)}{or_earlier}, {found.text}"
        onset = check.onset_of(found)
        yield Evidence(found.relation.module, weight, text, onset, found.relation.id, found.joint)


def _since(found: Break, fall: float | None) -> str:
    if found.from_the_start:
        return "from the start of the case"
    if fall is None:
        return f"from {max(0, -found.onset):.1f} s before the trigger"
    if abs(fall) <= _NEAR:
        fall = 0  # the trigger is the fall's own detection
    return f"from {max(0, fall - found.onset):.1f} s before the fall"


def from_regression(regression: Regression | None) -> Iterator[Evidence]:
    if regression:
        yield Evidence("process", STRONG if regression.chance < CERTAIN else FAIR, str(regression))


def _is_alone_silent(recording: Recording, age: Channel, event: Event) -> bool:
    """Whether it is of one joint, on a topic whose other publishers still spoke at the event."""
    if not age.signal.joint or age.is_command or age.topic not in recording.bag.tracks:
        return False
    topic, batch = recording.bag.tracks[age.topic]
    heard = np.abs(recording.seconds(batch.times) - recording.when(event)) < _NEAR / 2
    return topic.kind.endswith("JointState") and bool(heard.any())


def from_events(recording: Recording) -> Iterator[Evidence]:
    trigger = recording.manifest.trigger
    chain = {event.id for event in recording.chain}
    said = set()
    for event in recording.events:
        module = _BY_SOURCE.get(event.source.partition("/")[0])
        when = recording.when(event)
        if module and event.type in ("fail", "alarm") and module not in said and when <= 0:
            text = f"at {when:+.2f} s, {event.headline()}"
            if event.id in chain and when > -60:
                said.add(module)
                sums_up = event.scope == "task" and event.origin != "emit"  # as `finish` does
                yield Evidence(module, WEAK if sums_up else FAIR, text)
            elif when > -2:
                said.add(module)
                yield Evidence(module, WEAK, text)
    if trigger.type in ("takeover", "abort"):  # worth reading, though it says nothing of the cause
        reason = trigger.data.get("reason") or "no reason was given"
        yield Evidence("process", 0, f"an operator took over: {reason}")
    yield from _from_detection(recording, trigger)
    if (trigger.type, trigger.code) == ("notice", "dump"):  # it says nothing of what went wrong
        earlier = (e for e in recording.events if -_BEFORE_A_DUMP < recording.when(e) <= 0)
        for event in {each.code: each for each in earlier if each.signals_tripped}.values():
            text = f"at {recording.when(event):+.2f} s, the detector {event.code} fired"
            yield from list(_from_detection(recording, event)) or [Evidence("external", 0, text)]


def _from_detection(recording: Recording, event: Event) -> Iterator[Evidence]:
    for channel in filter(None, map(recording.channels.get, event.signals_tripped)):
        if channel.quantity in ("temperature", "load", "effort"):
            weight = STRONG if channel.quantity == "temperature" else WEAK
            text = f"the detector {event.code} fired: {event.data.get('message')}"
            yield Evidence("actuator", weight, text)
        elif channel.signal.kind == "age" and _is_alone_silent(recording, channel, event):
            joint = channel.signal.joint[0]
            text = f"{channel.topic} continued without {joint}: its publisher stopped"
            yield Evidence("actuator", STRONG, text, joint=joint)
        elif channel.signal.kind == "unchanged":
            yield Evidence("perception", STRONG, f"{channel.topic} kept repeating one value")


def from_the_retry(recording: Recording) -> Iterator[Evidence]:
    if (own := recording.own_attempt) and own.outcome == "fail":
        for later in recording.attempts:
            same_phase = (later.task_id, later.phase) == (own.task_id, own.phase)
            if same_phase and later.start > own.start and later.outcome == "success":
                found = differences(flat_inputs(own), flat_inputs(later))
                if inputs := [str(each) for each in found if each.kind == "input"]:
                    yield Evidence(
                        "planning", WEAK, f"a later attempt succeeded, with {', '.join(inputs[:3])}"
                    )
                return


def from_differences(since_success: Sequence[Difference]) -> Iterator[Evidence]:
    for module, kinds in _OWNED_KINDS.items():
        if found := [f"{each.kind} {each.name}" for each in since_success if each.kind in kinds]:
            more = f" and {len(found) - 3} more" if len(found) > 3 else ""
            text = f"changed since this phase last succeeded: {', '.join(found[:3])}{more}"
            yield Evidence(module, WEAK, text)
