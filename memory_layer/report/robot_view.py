"""The robot in a report: its model, its motion, and what is uncertain about them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import some_of
from memory_layer.cases import motion
from memory_layer.cases.base_motion import BaseSource
from memory_layer.cases.foot_contact import FootContact, foot_contacts
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import gaps_in
from memory_layer.cases.trajectory import Trajectory
from memory_layer.report import html, libraries
from memory_layer.report.robot_shapes import robot_shapes
from memory_layer.report.text import Text
from memory_layer.robot_model.feet import front_of
from memory_layer.robot_model.meshes import MeshFiles
from memory_layer.robot_model.urdf import Link, RobotModel, read_urdf
from memory_layer.signals.conditions import Values

_MOST_POSES, _MOST_ANGLES, _MOST_PLACED = 4000, 120_000, 1_000_000
_LARGEST = 1e6  # radians or metres; beyond that, a value is garbage and would hide the others
_UNKNOWN_CONTACT = 2


def _series(values: Values) -> Json:
    return html.quantized(np.where(np.abs(values) < _LARGEST, values, 0))


def _has_looks(link: Link) -> bool:
    return not all(shape.is_stand_in for shape in link.shapes)


def _contact(found: FootContact) -> Json:
    touching = html.encoded(np.nan_to_num(found.touching, nan=_UNKNOWN_CONTACT), "u1")
    return {"links": found.foot.links, "touching": touching, "isMeasured": bool(found.signal)}


class RobotView:
    """`trajectory` is None if the robot can't be drawn, and `problem` then says why."""

    def __init__(self, recording: Recording, urdf: Path | None = None) -> None:
        self._recording, self._urdf = recording, urdf
        self._files = MeshFiles()
        self._joints = motion.joints_of(recording)
        self.model: RobotModel | None = None
        self.trajectory: Trajectory | None = None
        self._contacts: list[FootContact] = []
        self.problem = self._read_model() or self._read_motion()

    def _read_model(self) -> Text | None:
        if self._urdf:
            folder = self._urdf.absolute().parent
            self.model = RobotModel(read_urdf(self._urdf), folder, self._files.bounds)
            return None
        if (text := motion.description_of(self._recording.bag)) is None:
            if not self._joints:
                return Text("The robot is not drawn: the case has no model and no joint positions.")
            return Text(
                "The robot is not drawn: the case has no /robot_description. "
                "Give its model with --urdf FILE."
            )
        try:
            self.model = RobotModel(text, None, self._files.bounds)
        except MemoryLayerError as error:
            return Text(
                "The robot is not drawn: the case's /robot_description is not usable (%(cause)s). "
                "Give its model with --urdf FILE.",
                cause=str(error),
            )
        return None

    def _read_motion(self) -> Text | None:
        recording, model = self._recording, self.model
        if model is None or not self._joints:
            return Text("The robot is not drawn: the case has no joint positions.")
        if libraries.three_js() is None:
            return Text(
                "The robot is not drawn: that needs the three.js in the Python package trimesh. "
                "Install memory_layer with its review extra."
            )
        if not any(link.origin[:3, 3].any() or _has_looks(link) for link in model.links):
            return Text("The robot is not drawn: its model has no shapes and no lengths.")
        parts = sum(1 + len(link.shapes) for link in model.links)
        most = min(_MOST_POSES, _MOST_ANGLES // max(1, len(model.joints)), _MOST_PLACED // parts)
        span = recording.seconds(recording.bag.start), recording.seconds(recording.bag.end)
        try:
            self.trajectory = Trajectory(recording, model, *span, None, most)
        except MemoryLayerError as error:
            return Text("The robot is not drawn: %(cause)s.", cause=str(error))
        self._contacts = list(foot_contacts(recording, model, self.trajectory))
        return None

    def _commands(self, model: RobotModel, trajectory: Trajectory) -> dict[str, Values]:
        """Where there is no command for a time, the ghost is where the joint is."""
        found = {}
        for name, trace in trajectory.traces.items():
            if trace.command:
                commanded = trace.command.held_at(trajectory.times)
                found[name] = np.where(np.isfinite(commanded), commanded, trajectory.angles[name])
        return model.with_mimics(found)

    def _gaps(self, trajectory: Trajectory) -> list[Json]:
        """The times in which the pose is only the last that was known, and what is missing then."""
        recording, base = self._recording, trajectory.base_motion
        span = recording.seconds(recording.first_time), recording.seconds(recording.bag.end)
        sampled = {name: trace.times for name, trace in trajectory.traces.items()}
        if base.topic and base.sampled is not None:
            sampled[base.topic] = base.sampled
        missing: dict[tuple[float, float], list[str]] = {}
        for name, times in sampled.items():
            for gap in gaps_in(times, *span):
                missing.setdefault(gap, []).append(name)
        return [{"span": gap, "names": some_of(names, 2)} for gap, names in missing.items()]

    def data(self, blamed: str | None) -> Json | None:
        """For `pages/robot_view.js`. `blamed` is a joint, as the case names it."""
        model, trajectory = self.model, self.trajectory
        if model is None or trajectory is None:
            return None
        in_model = {trace.joint: name for name, trace in trajectory.traces.items()}
        commands = self._commands(model, trajectory)
        return robot_shapes(model, self._files.meshes) | {
            "times": html.encoded(trajectory.times),
            "base": list(map(_series, trajectory.base.T)),
            "angles": [[name, _series(values)] for name, values in trajectory.angles.items()],
            "commands": [[name, _series(values)] for name, values in commands.items()],
            "namesInCase": [[name, own] for own, name in in_model.items()],
            "blamed": in_model.get(blamed or ""),
            "contacts": list(map(_contact, self._contacts)),
            "isFixed": trajectory.base_motion.source is BaseSource.FIXED,
            "front": front_of(model),
            "gaps": self._gaps(trajectory),
        }

    def warnings(self) -> Iterator[Text]:
        """What the engineer can put right with another model, or with its meshes."""
        if self.problem:
            yield self.problem
        if self.trajectory is None:
            return
        if names := [n for n in self.trajectory.not_in_model if self._joints[n].values.any()]:
            yield Text("Not in the model, and so not drawn: %(names)s.", names=some_of(names))
        for path, cause in list(self._files.refused.items())[:3]:
            yield Text("The mesh %(name)s is not drawn: %(cause)s.", name=path.name, cause=cause)

    def notes(self) -> Iterator[Text]:
        """How the picture was made."""
        model, trajectory = self.model, self.trajectory
        if model is None or trajectory is None:
            return
        yield from self._base_notes(trajectory)
        yield from self._contact_notes()
        if not any(trace.command for trace in trajectory.traces.values()):
            yield Text(
                "No joint positions were commanded in this case, so no commanded pose is drawn."
            )
        if trajectory.is_in_model_order:
            yield Text("The case's joints have only numbers, and are taken in the model's order.")
        if names := trajectory.not_in_case:
            yield Text("Not in the case, and so drawn at zero: %(names)s.", names=some_of(names))
        yield from self.warnings()
        if missing := sorted(model.missing_meshes):
            yield Text(
                "Simple shapes replace missing meshes (%(count)s), such as %(name)s.",
                count=len(missing),
                name=missing[0],
            )

    @staticmethod
    def _base_notes(trajectory: Trajectory) -> Iterator[Text]:
        base = trajectory.base_motion
        yield {
            BaseSource.POSE: Text("The base's pose is from %(topic)s.", topic=base.topic),
            BaseSource.IMU: Text("The base's orientation is from %(topic)s.", topic=base.topic),
            BaseSource.IMU_ESTIMATE: Text(
                "%(topic)s gives no orientation, so that is estimated from its other readings.",
                topic=base.topic,
            ),
            BaseSource.FEET: Text(
                "The case has no base pose or IMU, so the feet are kept level: no fall is shown."
            ),
            BaseSource.FIXED: Text("The base is assumed to be fixed."),
        }[base.source]
        if base.is_mount_assumed:
            yield Text("The IMU is not in the model. Its angle is estimated from the upright pose.")
        if base.source not in (BaseSource.POSE, BaseSource.FIXED):
            yield Text("Its position is inferred: the lowest point stays on the floor.")

    def _contact_notes(self) -> Iterator[Text]:
        if signals := list(dict.fromkeys(each.signal for each in self._contacts if each.signal)):
            yield Text("Foot contact is from %(names)s.", names=some_of(signals))
        unmeasured = [each for each in self._contacts if not each.signal]
        if any(np.isfinite(each.touching).any() for each in unmeasured):
            yield Text("Where no sensor gives a foot's contact, it is inferred from its height.")
        elif unmeasured:
            yield Text("Where no sensor gives a foot's contact, it is unknown.")
