"""A robot that publishes Unitree's `LowState`."""

import re

import numpy as np

from memory_layer.base.errors import MemoryLayerError
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.imu import add_impact, pass_over_imus
from memory_layer.scan.suggest.limits import JointLimits, add_effort_limit, published_limits
from memory_layer.scan.suggest.suggestion import Note, Suggestion, word, words
from memory_layer.scan.suggest.tilt import add_fall_detector
from memory_layer.scan.suggest.unitree_models import G1, G1_MODES, UnitreeModel, find_model

_FIELDS = {"position": ("q", "q"), "velocity": ("dq", "dq"), "effort": ("tau_est", "tau")}


def _busiest(suggestion: Suggestion, kind: str, usual_name: str) -> TopicSample | None:
    """The robot also publishes slower copies, and takes commands for the arms alone."""
    found = [
        s for s in suggestion.samples if re.fullmatch(f"unitree_(hg|go)/.*{kind}_?", s.topic.type)
    ]
    chosen = max(found, key=lambda s: (s.name.endswith(usual_name), s.rate), default=None)
    for other in found:
        if chosen and other is not chosen:
            suggestion.pass_over(other, f"{chosen.name} is the main {kind}")
    return chosen


def _slots_in_use(state: TopicSample) -> set[int]:
    used: set[int] = set()
    for field in ("mode", "q", "dq", "tau_est"):
        used.update(np.flatnonzero(state.read(f"motor_state.{field}").values.any(axis=0)).tolist())
    return used


def add_unitree(suggestion: Suggestion, given: JointLimits | None) -> bool:
    """Whether it is one."""
    if (state := _busiest(suggestion, "LowState", "lowstate")) is None:
        return False
    command, used = _busiest(suggestion, "LowCmd", "lowcmd"), _slots_in_use(state)
    package, seen = state.topic.type.partition("/")[0], f"{len(used)} motors in use on {state.name}"
    model = find_model(package, used)
    if given:
        by_motors, model = model, find_model(package, used, given.efforts)
        is_exact = by_motors and by_motors.joints.keys() == used
        if is_exact and by_motors and model and by_motors.name != model.name:
            raise MemoryLayerError(
                f"{given.source} is for another robot: it is a Unitree {model.name}'s, and the "
                f"{seen} are a Unitree {by_motors.name}'s"
            )
    if model:
        advice = "; if it is another robot, give its model with --urdf"
        advice = f", and the joints in {given.source}" if given else advice
        suggestion.say(Note.CHOSE, f"a Unitree {model.name}, from the {seen}{advice}")
    if model and model.name == G1:
        _add_g1(suggestion, state, command)
        if given:
            joints = [name for name, _ in model.joints.values()]
            add_effort_limit(suggestion, "joint_effort", joints, given)
        else:
            _say_g1_limits(suggestion, state)
    else:
        names = _names(suggestion, model, used, given, seen)
        _add_motors(suggestion, state, command, names)
        limits = given or published_limits(suggestion) or _usual_limits(model)
        add_effort_limit(suggestion, "joint_effort", [names[slot] for slot in sorted(used)], limits)
        _add_imu(suggestion, state)
    if command is None:
        effect = "without them, a controller's fault looks like an actuator's"
        suggestion.say(Note.NOT_COVERED, f"the commands: no LowCmd is published; {effect}")
    pass_over_imus(suggestion, state)
    for other in suggestion.of_kind("JointState"):
        suggestion.pass_over(other, f"the joints are read from {state.name}")
    return True


def _add_g1(suggestion: Suggestion, state: TopicSample, command: TopicSample | None) -> None:
    found = {"lowstate": state, "lowcmd": command}
    names = ", ".join(f"{key}: {word(sample.name)}" for key, sample in found.items() if sample)
    suggestion.top += [
        "profile: unitree_g1  # its signals and detectors; yours replace them by name",
        f"remap: {{{names}}}",
    ]


def _say_g1_limits(suggestion: Suggestion, state: TopicSample) -> None:
    modes = state.read("mode_machine").values
    if (mode := int(np.nan_to_num(modes[-1, 0])) if len(modes) else 0) in G1_MODES:
        suggestion.say(Note.CHOSE, f"the G1's effort limits for mode_machine {mode}")
    else:
        suggestion.say(
            Note.NOT_COVERED,
            f"the hips' and wrists' effort limits for mode_machine {mode}, which is no known G1's: "
            "those for 5 are used; give the robot's model with --urdf",
        )


def _names(
    suggestion: Suggestion,
    model: UnitreeModel | None,
    used: set[int],
    given: JointLimits | None,
    seen: str,
) -> list[str]:
    """For the slots up to the last one in use. One with no joint keeps its number."""
    names = {slot: name for slot, (name, _) in model.joints.items()} if model else {}
    if model is None and given and len(given.efforts) == len(used):
        names = dict(zip(sorted(used), given.efforts, strict=True))
        order = f"in the order of {given.source}: check that this is the motors' order"
        suggestion.say(Note.CHOSE, f"names for the {seen}, {order}")
    elif model is None:
        cause = f"neither a known model nor {given.source} has" if given else "no known model has"
        suggestion.say(Note.NOT_COVERED, f"the joints' names: {cause} the {seen}; fill in `names`")
    return [names.get(slot, str(slot)) for slot in range(max([0, *used, *names]) + 1)]


def _usual_limits(model: UnitreeModel | None) -> JointLimits | None:
    efforts = dict(model.joints.values()) if model else {}
    if model is None or not any(efforts.values()):
        return None
    return JointLimits(f"Unitree's URDF of the {model.name}", efforts)


def _add_motors(
    suggestion: Suggestion, state: TopicSample, command: TopicSample | None, names: list[str]
) -> None:
    def settings(array: str, field: str) -> str:
        is_first = suggestion.free_name("joint_position") == "joint_position"
        named = f"&joints {words(names)}" if is_first else "*joints"
        return f'field: "{array}[:{len(names)}].{field}", names: {named}'

    for quantity, (field, _) in _FIELDS.items():
        suggestion.signal(f"joint_{quantity}", state, settings("motor_state", field))
    temperature = "temperature[1]" if state.topic.type.startswith("unitree_hg") else "temperature"
    suggestion.signal("joint_temperature", state, settings("motor_state", temperature))
    for quantity, (_, field) in _FIELDS.items() if command else ():
        suggestion.signal(
            f"joint_{quantity}_command", command or state, settings("motor_cmd", field)
        )
    suggestion.silence("joints", state, state.longest_silence)
    suggestion.detectors.append(
        "# overheating: {when: max(joint_temperature) > YOUR_LIMIT, for: 1s}"
    )
    suggestion.say(Note.NOT_COVERED, "overheating: give the detector `overheating` your limit")


def _add_imu(suggestion: Suggestion, state: TopicSample) -> None:
    suggestion.signal("tilt", state, "field: imu_state.quaternion, as: tilt, order: wxyz")
    suggestion.signal("spin", state, "field: imu_state.gyroscope, as: norm")
    suggestion.signal("acceleration", state, "field: imu_state.accelerometer, as: norm")
    add_fall_detector(suggestion, "50ms")
    add_impact(suggestion, state.read("imu_state.accelerometer"))
