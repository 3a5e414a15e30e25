"""The measured joints: from every topic, and every publisher, that has joints of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.base.text import some_of
from memory_layer.base.units import NS
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.limits import JointLimits, add_effort_limit
from memory_layer.scan.suggest.suggestion import Note, Suggestion, identifier, word, words
from memory_layer.signals.derive import Samples

_QUANTITIES = ("position", "velocity", "effort", "temperature")
_SAME_POSITION = 0.1  # radians by which a late copy may differ
_FEWEST = 3  # messages of one publisher, to know its rate


@dataclass(frozen=True)
class JointSource:
    """A topic with joints. `names` are for an array that has none."""

    sample: TopicSample
    names: Sequence[str] = ()

    def field(self, quantity: str) -> str:
        is_dynamic = self.sample.topic.kind == "DynamicJointState"
        return f"interface_values.values[{quantity}]" if is_dynamic else quantity

    def settings(self, quantity: str) -> str:
        names = f", names: {words(self.names)}" if self.names else ""
        return f"field: {word(self.field(quantity))}{names}"

    def read(self, quantity: str) -> Samples:
        found = self.sample.read(self.field(quantity))
        if len(found) and len(found.labels) == len(self.names):
            return Samples(found.times, found.values, tuple(self.names))
        return found

    def joints(self, quantity: str) -> list[str]:
        """Those for which it gave that quantity."""
        return self.read(quantity).labels_with_values

    @property
    def all_joints(self) -> list[str]:
        return list(dict.fromkeys(name for each in _QUANTITIES for name in self.joints(each)))


def _named(suggestion: Suggestion, sample: TopicSample, limits: JointLimits | None) -> JointSource:
    joints = JointSource(sample).all_joints
    if not joints or not all(name.isdigit() for name in joints):
        return JointSource(sample)
    if limits and limits.is_given and len(limits.efforts) == len(joints):
        order = f"in the order of {limits.source}: check that this is the robot's order"
        suggestion.say(
            Note.CHOSE, f"names for the joints on {sample.name}, which has none, {order}"
        )
        return JointSource(sample, list(limits.efforts))
    advice = f"give its signals their `names`, or give --urdf with exactly {len(joints)} joints"
    suggestion.say(Note.NOT_COVERED, f"the joints' names: {sample.name} has none; {advice}")
    return JointSource(sample)


def _rank(source: JointSource) -> tuple[bool, bool, bool, int, int]:
    """The best first. A merged copy of the joints is slower than the driver's, with no effort."""
    sample = source.sample
    is_dynamic = sample.topic.kind == "DynamicJointState"
    rate = round(np.log2(sample.rate + 1))
    return not sample.times, is_dynamic, not source.joints("effort"), -len(source.all_joints), -rate


def add_joints(suggestion: Suggestion, limits: JointLimits | None) -> list[JointSource]:
    """Gives the sources that it used."""
    dynamic = [each for each in suggestion.samples if each.topic.kind == "DynamicJointState"]
    found = [
        _named(suggestion, each, limits) for each in (*suggestion.of_kind("JointState"), *dynamic)
    ]
    if limits:
        limits.check([name for source in found for name in source.all_joints])
    covered: dict[str, set[str]] = {quantity: set() for quantity in _QUANTITIES}
    used: list[JointSource] = []
    for source in sorted(found, key=_rank):
        sample, known = source.sample, set().union(*covered.values())
        adds = [each for each in _QUANTITIES if set(source.joints(each)) - covered[each]]
        if not sample.times and not used:
            adds = list(_QUANTITIES[:3])
            suggestion.say(
                Note.CHOSE, f"the joints on {sample.name}, though no message was received"
            )
        elif adds:
            what = f"{len(source.all_joints)} joints on {sample.name}, with {', '.join(adds)}"
            suggestion.say(Note.CHOSE, what)
        elif twin := next((each for each in used if _is_another_robot(source, each)), None):
            suggestion.silence("joints", sample, sample.longest_silence)
            suggestion.say(
                Note.NOT_COVERED,
                f"the joints on {sample.name}, except their silence: they have the names of those "
                f"on {twin.sample.name}, and other positions; read them as "
                f"{suggestion.free_name('joint_position')}, with other `names`",
            )
            continue
        else:
            suggestion.pass_over(sample, _why_not(source, used))
            continue
        used.append(source)
        for quantity in adds:
            name = suggestion.signal(f"joint_{quantity}", sample, source.settings(quantity))
            if quantity == "effort":
                add_effort_limit(suggestion, name, source.joints(quantity), limits)
            elif quantity == "temperature":
                _add_overheating(suggestion, name)
            covered[quantity].update(source.joints(quantity))
        if not sample.times or set(source.all_joints) - known:
            suggestion.silence("joints", sample, sample.longest_silence)
            _add_publishers(suggestion, source, adds[0])
    if not used:
        cause = "no JointState, DynamicJointState or Unitree LowState has any"
        suggestion.say(Note.NOT_COVERED, f"the joints: {cause}; write a joint_position signal")
    elif not covered["effort"] and used[0].sample.times:
        suggestion.say(Note.NOT_COVERED, "effort limits: no topic has the joints' efforts")
    return used


def _is_another_robot(source: JointSource, used: JointSource) -> bool:
    """Two arms of one make may have the same joint names."""
    own, other = source.read("position"), used.read("position")
    for name in set(own.labels_with_values) & set(other.labels_with_values):
        here, there = (each.columns([name]) for each in (own, other))
        here, there = (each[np.isfinite(each.values[:, 0])] for each in (here, there))
        expected = np.interp(here.times, there.times, there.values[:, 0])
        if np.median(np.abs(here.values[:, 0] - expected)) > _SAME_POSITION:
            return True
    return False


def _why_not(source: JointSource, used: Sequence[JointSource]) -> str:
    if not source.sample.times:
        return "no message was received"
    if not source.all_joints:
        return "it has no position, velocity, effort or temperature"
    return f"its joints are already on {some_of([each.sample.name for each in used])}"


def _add_overheating(suggestion: Suggestion, name: str) -> None:
    detector = f"overheating{name.removeprefix('joint_temperature')}"
    suggestion.detectors.append(f"# {detector}: {{when: max({name}) > YOUR_LIMIT, for: 1s}}")
    suggestion.say(Note.NOT_COVERED, f"overheating: give the detector `{detector}` your limit")


def _add_publishers(suggestion: Suggestion, source: JointSource, quantity: str) -> None:
    """One publisher can die while another keeps the topic alive, so each gets its own detector."""
    sample = source.sample
    table = sample.decode(source.field(quantity))
    if table is None or table.named is None or source.names:
        return
    groups: dict[bytes, list[int]] = {}
    for column in range(len(table.labels)):
        groups.setdefault(table.named[:, column].tobytes(), []).append(column)
    for columns in groups.values():
        joints = [table.labels[column] for column in columns]
        times = np.array(sample.times)[table.named[:, columns[0]]]
        where = f"{some_of(joints)} on {sample.name}"
        if len(times) < _FEWEST:
            suggestion.say(
                Note.NOT_COVERED, f"a silence of {where}: too few messages were received"
            )
            continue
        name = identifier(joints[0])
        rest = f"{source.settings(quantity)}, joint: {word(joints[0])}, "
        longest = float(np.diff(times).max()) / NS
        suggestion.silence(name if name.isidentifier() else f"joint_{name}", sample, longest, rest)
        suggestion.say(
            Note.CHOSE, f"a silence detector for {where}, which come in their own messages"
        )
