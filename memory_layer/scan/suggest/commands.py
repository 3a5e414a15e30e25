"""The joints' commands: of every controller, matched to joints by name or by their values."""

import re
from collections.abc import Sequence

import numpy as np

from memory_layer.base.text import some_of
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.joints import JointSource
from memory_layer.scan.suggest.suggestion import Note, Suggestion, word, words
from memory_layer.signals.derive import Samples

_NAMED_FIELDS = {
    "JointState": ("position", "velocity", "effort"),
    "JointTrajectoryControllerState": ("reference.positions", "desired.positions"),
}
_UNNAMED = re.compile(r"Float(32|64)(MultiArray)?")
_BY_TOPIC = {"velocity": re.compile("vel|speed"), "effort": re.compile("effort|torque")}
_NEAR = 0.1  # of a command's own size, and in its unit: how far its joint may be from it
_CLEAR, _MARGIN = 3, 0.02  # any other joint must be this many times as far, and this much more
_ENOUGH_AT_REST = 3  # columns, which are then unlikely to match by chance


def add_commands(suggestion: Suggestion, sources: Sequence[JointSource]) -> None:
    if not sources:
        return
    commands = [each for each in suggestion.samples if suggestion.roles.get(each.name) == "command"]
    states = [s for s in suggestion.samples if s.topic.kind == "JointTrajectoryControllerState"]
    named = [*suggestion.of_kind("JointState", "command"), *states]
    covered: dict[str, set[str]] = {"position": set(), "velocity": set(), "effort": set()}
    beside = tuple(source.sample.name.rpartition("/")[0] + "/" for source in sources)
    for sample in sorted(
        named, key=lambda each: (not each.times, not each.name.startswith(beside))
    ):
        if newer := _replacement(sample, states):
            suggestion.pass_over(sample, f"it is deprecated, and {newer} replaces it")
        else:
            _add_named(suggestion, sample, covered)
    for sample in commands:
        if _UNNAMED.fullmatch(sample.topic.kind):
            _add_unnamed(suggestion, sample, sources, covered)
    commanded = set().union(*covered.values())
    joints = dict.fromkeys(name for source in sources for name in source.all_joints)
    if lacking := [name for name in joints if name not in commanded]:
        effect = "without them, a controller's fault looks like an actuator's"
        suggestion.say(Note.NOT_COVERED, f"the commands of {some_of(lacking)}: {effect}")


def _replacement(sample: TopicSample, states: Sequence[TopicSample]) -> str | None:
    """On Humble, a trajectory controller publishes both `state` and `controller_state`."""
    controller, _, last = sample.name.rpartition("/")
    for other in states:
        is_of_use = other.times or not sample.times
        if last == "state" and other.name == f"{controller}/controller_state" and is_of_use:
            return other.name
    return None


def _add_named(suggestion: Suggestion, sample: TopicSample, covered: dict[str, set[str]]) -> None:
    fields = _NAMED_FIELDS[sample.topic.kind]
    field = next((each for each in fields if len(sample.read(each))), None)
    if field is None:
        cause = "it gave no command" if sample.times else "no message was received"
        suggestion.pass_over(sample, f"{cause}; a case that has commands on it will use them")
        return
    quantity, joints = field if field in covered else "position", sample.read(field).labels
    if covered[quantity].issuperset(joints):
        suggestion.pass_over(sample, "another topic has the commands for its joints")
    elif all(name.isdigit() for name in joints):
        _ask_for_names(suggestion, sample, quantity, f"field: {field}")
    else:
        covered[quantity].update(joints)
        suggestion.signal(f"joint_{quantity}_command", sample, f"field: {field}")
        suggestion.say(Note.CHOSE, f"the {quantity} commands of {some_of(joints)} on {sample.name}")


def _add_unnamed(
    suggestion: Suggestion,
    sample: TopicSample,
    sources: Sequence[JointSource],
    covered: dict[str, set[str]],
) -> None:
    quantity = next(
        (key for key, name in _BY_TOPIC.items() if name.search(sample.name)), "position"
    )
    measured = [source.read(quantity) for source in sources]
    if not (names := _followers(sample.read("data"), [each for each in measured if len(each)])):
        _ask_for_names(suggestion, sample, quantity, "field: data")
    elif covered[quantity].issuperset(names):
        suggestion.pass_over(sample, "another topic has the commands for its joints")
    else:
        covered[quantity].update(names)
        suggestion.signal(
            f"joint_{quantity}_command", sample, f"field: data, names: {words(names)}"
        )
        suggestion.say(
            Note.CHOSE,
            f"the {quantity} commands on {sample.name}, which have no names, as those of "
            f"{some_of(names)}, which follow them: check `names` against the controller's `joints`",
        )


def _ask_for_names(suggestion: Suggestion, sample: TopicSample, quantity: str, field: str) -> None:
    name = suggestion.free_name(f"joint_{quantity}_command")
    entry = f"topic: {word(sample.name)}, {field}, names: [FIRST_JOINT, SECOND_JOINT]"
    suggestion.signals.append(f"# {name}: {{{entry}}}")
    suggestion.say(
        Note.NOT_COVERED,
        f"the commands on {sample.name} name no joints, and their values don't show which they "
        f"are for: give {name} its `names`, in the order of the controller's `joints`",
    )


def _followers(commands: Samples, measured: Sequence[Samples]) -> list[str] | None:
    """For each column, the one joint that stays near it. None if there is any doubt."""
    commands = commands[np.isfinite(commands.values).all(axis=1)]
    distances = {}  # from each column, by joint
    for samples in measured if len(commands) else ():
        for label, values in zip(samples.labels, samples.values.T, strict=True):
            if (known := np.isfinite(values)).any():
                joint = np.interp(commands.times, samples.times[known], values[known])
                distances[label] = np.abs(commands.values - joint[:, None]).mean(axis=0)
    if not distances:
        return None
    table = np.array([*distances.values(), np.full(len(commands.labels), np.inf)])
    nearest, second = np.sort(table, axis=0)[:2]
    names = [list(distances)[row] for row in table.argmin(axis=0)]
    is_near = nearest < _NEAR * (1 + np.abs(commands.values).mean(axis=0))
    is_clear = second > _CLEAR * nearest + _MARGIN
    has_moved = np.ptp(commands.values, axis=0) > _CLEAR * nearest + _MARGIN
    is_no_chance = has_moved.all() or len(names) >= _ENOUGH_AT_REST
    is_sure = (is_near & is_clear).all() and is_no_chance and len(set(names)) == len(names)
    return names if is_sure else None
