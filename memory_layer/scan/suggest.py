"""Writing a configuration that fits what a robot was seen to publish."""

import contextlib
import json
import math
import re
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np

from memory_layer.base import cdr
from memory_layer.base.text import printable
from memory_layer.base.units import NS
from memory_layer.ring.selection import Selection
from memory_layer.scan.sample import TopicSample
from memory_layer.signals.conditions import Values
from memory_layer.signals.derive import Deriver, Samples
from memory_layer.signals.settings import Signal

_FAULT = re.compile(
    r"(^|[/_])(e?stop(ped)?|faults?|errors?|fail(ed|ure)?|lost|collision|alarm)($|[/_])"
)
_NOT_A_FAULT = re.compile(r"(^|[/_])(ok|no|not|clear|released?|reset)($|[/_])")
_FOOT = re.compile(r"foot|feet|sole|ankle")
_SIDES = {
    "left": re.compile(r"left|(^|[/_])l($|[/_])"),
    "right": re.compile(r"right|(^|[/_])r($|[/_])"),
}
_BULKY = ("Image", "CompressedImage", "PointCloud2")
_UNINTERESTING = re.compile(r"^/(rosout|parameter_events|clock|diagnostics)$|/_|/memory/")


def _word(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z_/][\w/.]*", text, re.ASCII) else json.dumps(text)


def _direction_at_first(up: Samples) -> Values:
    early = up.values[up.times - up.times[0] <= 2 * NS]
    mean = np.nanmedian(early if np.isfinite(early).any() else up.values, axis=0)
    direction: Values = mean / (np.linalg.norm(mean) or 1)
    return direction


class _Suggestion:
    def __init__(self, samples: Sequence[TopicSample], namespace: str) -> None:
        selection = Selection([], True, namespace)
        self.samples = sorted(
            samples, key=lambda sample: (len(sample.topic.name), sample.topic.name)
        )
        chosen = {s.topic.name: selection.choose(s.topic.name, s.topic.type) for s in samples}
        self.roles = {name: choice.role for name, choice in chosen.items() if choice}
        self.top: list[str] = []
        self.signals: list[str] = []
        self.detectors: list[str] = []
        self.used: set[str] = set()

    def of_kind(self, kind: str, role: str = "state") -> list[TopicSample]:
        return [
            s for s in self.samples if s.topic.kind == kind and self.roles.get(s.topic.name) == role
        ]

    def signal(self, name: str, sample: TopicSample, rest: str) -> None:
        self.used.add(sample.topic.name)
        self.signals.append(f"{name}: {{topic: {_word(sample.topic.name)}, {rest}}}")

    def silence(self, name: str, sample: TopicSample) -> None:
        self.signal(f"{name}_age", sample, "as: age")
        limit = max(1, math.ceil(5 * sample.longest_silence))
        when = f"finite({name}_age) and {name}_age > {limit}"
        self.detectors.append(f"{name}_silent: {{when: {when}, scope: degraded}}")

    def unitree(self) -> bool:
        state = next((s for s in self.samples if s.topic.type == "unitree_hg/msg/LowState"), None)
        if state:
            self.top.append(
                "profile: unitree_g1  # its signals and detectors; yours replace them by name"
            )
            command = next(
                (s for s in self.samples if s.topic.type == "unitree_hg/msg/LowCmd"), None
            )
            found = {"lowstate": state, "lowcmd": command}
            names = ", ".join(f"{key}: {_word(s.topic.name)}" for key, s in found.items() if s)
            self.top.append(f"remap: {{{names}}}")
        return state is not None

    def joints(self) -> None:
        for sample in self.of_kind("JointState")[:1]:
            for field in ("position", "velocity", "effort"):
                if len(sample.read(field)) or not sample.times:
                    self.signal(f"joint_{field}", sample, f"field: {field}")
            self.silence("joints", sample)
            if len(effort := sample.read("effort")):
                self.effort(effort)
        commands = [(sample, "position") for sample in self.of_kind("JointState", "command")]
        for sample in self.samples:
            if sample.topic.kind == "JointTrajectoryControllerState":
                commands.append((sample, "reference.positions"))
        for sample, field in commands[:1]:
            self.signal("joint_position_command", sample, f"field: {field}")

    def effort(self, effort: Samples) -> None:
        limits = {}
        for sample in self.samples:
            if sample.topic.name.endswith("robot_description") and sample.contents:
                with contextlib.suppress(ElementTree.ParseError, ValueError):
                    for joint in ElementTree.fromstring(
                        cdr.unpack_string(sample.contents[-1])
                    ).iter("joint"):
                        for limit in joint.iter("limit"):
                            limits[joint.get("name", "")] = float(limit.get("effort", 0))
        limits = {n: top for n, top in limits.items() if n in effort.labels and 0 < top < math.inf}
        if not limits:
            self.detectors.append(
                "# effort_limit: {when: max(abs(joint_effort)) > YOUR_LIMIT, for: 500ms}"
            )
            return
        self.signals += [
            "joint_load:  # as a share of each joint's limit in the URDF",
            "  of: joint_effort",
        ]
        self.signals += [
            "  divide_by:",
            *(f"    {_word(name)}: {limit:g}" for name, limit in limits.items()),
        ]
        when = "max(abs(joint_load)) > 0.95"
        self.detectors.append(
            f"effort_limit: {{when: {when}, for: 500ms, rearm: 1s, scope: degraded}}"
        )

    def imu(self) -> None:
        for sample in self.of_kind("Imu")[:1]:
            self.tilt(sample)
            self.signal("spin", sample, "field: angular_velocity, as: norm")
            self.signal("acceleration", sample, "field: linear_acceleration, as: norm")
            felt = sample.read("linear_acceleration")
            usual = np.nanpercentile(np.linalg.norm(felt.values, axis=1), 99) if len(felt) else 0
            self.detectors.append(
                f"impact: {{when: acceleration > {max(60, 2 * usual):.0f}, rearm: 1s}}"
            )
            self.silence("imu", sample)
            still = Deriver(Signal.model_validate({"of": "x", "as": "unchanged"})).feed(felt).values
            if len(felt) > 10 and still.max() < 0.5:  # one without noise would seem frozen at rest
                self.signals.append("imu_unchanged: {of: acceleration, as: unchanged}")
                self.detectors.append("imu_frozen: {when: imu_unchanged > 2, scope: degraded}")

    def tilt(self, sample: TopicSample) -> None:
        turn = sample.read("orientation")
        flag = sample.read("orientation_covariance[0]")
        if not sample.times or (
            len(turn) and np.abs(turn.values).sum() > 0 and not (flag.values == -1).all()
        ):
            rest = "field: orientation, as: tilt"
            hold = "50ms"
            note = ""
            up = np.array([0, 0, 1])
            if len(turn):
                x, y, z, w = turn.values.T
                axes = (2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z)
                up = _direction_at_first(Samples(turn.times, np.column_stack(axes)))
        elif (
            len(felt := sample.read("linear_acceleration"))
            and (up := _direction_at_first(felt)).any()
        ):
            rest, hold = "field: linear_acceleration, as: tilt, smooth: 300ms", "200ms"
            note = "this IMU gives no orientation, so this is the direction of gravity; "
        else:
            return
        if up[2] < math.cos(0.2):
            rest += f", reference: [{', '.join(f'{part:.3f}' for part in up)}]"
            note += "`reference` is up as it was seen, which assumes that the robot was standing"
        self.signals += [f"# {part}" for part in filter(None, note.split("; "))]
        self.signal("tilt", sample, rest)
        self.detectors.append(
            f"fall: {{when: tilt > 0.8, for: {hold}, rearm: 1s, scope: stop}}  # radians"
        )

    def feet(self) -> None:
        wrenches = [s for s in self.of_kind("WrenchStamped") if _FOOT.search(s.topic.name.lower())]
        found = {
            side: [s for s in wrenches if name.search(s.topic.name.lower())]
            for side, name in _SIDES.items()
        }
        if not all(found.values()):
            return
        forces = (samples[0].read("wrench.force") for samples in found.values())
        weight = sum(
            np.nanmean(np.linalg.norm(force.values, axis=1)) for force in forces if len(force)
        )
        above = max(20, round(0.15 * weight))
        levels = f"above: {above}, below: {above // 2}"
        for side, (sample, *_) in found.items():
            self.signal(f"{side}_foot_force", sample, "field: wrench.force, as: norm")
            self.signals.append(f"{side}_contact: {{of: {side}_foot_force, as: contact, {levels}}}")
        self.signals.append("support: {of: [left_contact, right_contact], as: support}")

    def faults(self) -> None:
        taken = set()
        for sample in self.samples:
            topic = sample.topic.name.lower()
            name = re.sub(r"\W+", "_", topic, flags=re.ASCII).strip("_")
            troubling = _FAULT.search(topic) and not _NOT_A_FAULT.search(topic)
            is_usable = name.isidentifier() and name not in taken
            if sample.topic.kind == "Bool" and troubling and is_usable:
                taken.add(name)
                self.signal(name, sample, "field: data")
                always = len(seen := sample.read("data")) and seen.values.all()
                note = "it was true all along" if always else "if true means trouble"
                self.detectors.append(f"{'# ' if always else ''}{name}: {{when: {name}}}  # {note}")

    def text(self, origin: str) -> str:
        others = []
        for sample in sorted(self.samples, key=lambda sample: sample.topic.name):
            name = sample.topic.name
            if name not in {*self.roles, *self.used} and not _UNINTERESTING.search(name):
                entry = _word(name)
                if sample.topic.kind in _BULKY:
                    entry = f"{{name: {entry}, max_rate: 2}}"
                others.append(f"# - {entry}  # {printable(sample.topic.type)}")
        lines = [
            f"# Written by `memory-layer init` from {printable(origin)}.",
            "# The thresholds are a start: check them against your robot.",
            "window: {before: 20s, after: 5s}",
            *self.top,
            "",
            "discover: true  # records the usual topics, and those that signals read"
            + (":" if self.roles else ""),
            *(f"#   {printable(name)} ({role})" for name, role in sorted(self.roles.items())),
        ]
        sections = {"topics": others, "signals": self.signals, "detectors": self.detectors}
        for key, entries in sections.items():
            lines += ["", f"{key}:", *(f"  {entry}" for entry in entries)] if entries else []
        lines += [
            "",
            "# provenance:",
            "#   git: [~/ws/src/controller]",
            "#   files: [~/models/policy.onnx]",
        ]
        return "\n".join(lines) + "\n"


def suggest(samples: Sequence[TopicSample], origin: str, namespace: str = "/") -> str | None:
    """None if there is no sign of a robot."""
    suggestion = _Suggestion(samples, namespace)
    if not suggestion.unitree():
        suggestion.joints()
        suggestion.imu()
    suggestion.feet()
    suggestion.faults()
    any_of_interest = any(not _UNINTERESTING.search(s.topic.name) for s in samples)
    if not (suggestion.roles or suggestion.used or any_of_interest):
        return None
    return suggestion.text(origin)
