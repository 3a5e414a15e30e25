"""A case's motion on a model: every joint and the base, at each step of a replay."""

import numpy as np
from numpy.typing import NDArray

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import motion
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace
from memory_layer.robot_model import transforms
from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.conditions import Values

STEP = 0.01  # seconds


def _standing(times: Values, samples: Values) -> NDArray[np.intp]:
    """The rows that stand at some times: the first one before it, and the last through a gap."""
    return np.maximum(samples.searchsorted(times, "right") - 1, 0)


def _levelling(model: RobotModel, placed: dict[str, Values]) -> Values:
    """The base's rotations that keep the lowest links, on average, as they are at rest."""
    rest = {name: poses[0] for name, poses in model.place({}).items()}
    heights = {link.name: rest[link.name][2, 3] for link in model.links if link.shapes} or {
        model.links[0].name: 0
    }
    feet = [name for name, height in heights.items() if height < min(heights.values()) + 0.005]
    left, _, right = np.linalg.svd(
        sum(placed[name][:, :3, :3] @ rest[name][:3, :3].T for name in feet)
    )
    result: Values = (left @ right).transpose(0, 2, 1)
    return result


class Trajectory:
    """Poses by seconds after the trigger. `base` is a topic, `imu`, or None to choose."""

    def __init__(
        self, recording: Recording, model: RobotModel, start: float, end: float, base: str | None
    ) -> None:
        self.warnings: list[str] = []
        recorded = self._by_name(motion.joints_of(recording), model)
        self.matched = [name for name in model.joints if name in recorded]
        self.not_in_model = [name for name in recorded if name not in model.joints]
        if not self.matched:
            names = [", ".join(list(each)[:5]) or "none" for each in (recorded, model.joints)]
            raise MemoryLayerError(
                f"no joint of the case ({names[0]}) is one of the model's ({names[1]})"
            )
        start = max(start, min(recorded[name].times[0] for name in self.matched))
        end = min(end, max(recorded[name].times[-1] for name in self.matched))
        if end < start:
            raise MemoryLayerError("no joint was recorded between that start and end")
        self.times = start + STEP * np.arange(int((end - start) / STEP) + 1)
        self.angles: dict[str, Values] = {}
        for name in self.matched:
            known = np.isfinite(recorded[name].values)
            self.angles[name] = recorded[name].values[known][
                _standing(self.times, recorded[name].times[known])
            ]
        for link in model.links:
            if link.mimic and link.joint not in self.angles and link.mimic[0] in self.angles:
                self.angles[link.joint] = self.angles[link.mimic[0]] * link.mimic[1] + link.mimic[2]
        self.not_in_case = [name for name in model.joints if name not in self.angles]
        self._place_base(recording, model, base)

    def _by_name(
        self, recorded: dict[str, SignalTrace], model: RobotModel
    ) -> dict[str, SignalTrace]:
        only_numbered = recorded and all(map(str.isdigit, recorded))
        if only_numbered and recorded.keys().isdisjoint(model.joints):
            self.warnings.append(
                "the case's joints have only numbers, so they are taken in the model's order"
            )
            return {
                name: recorded[str(n)] for n, name in enumerate(model.joints) if str(n) in recorded
            }
        return {n: trace for n, trace in recorded.items() if not n.isdigit() or n in model.joints}

    def _place_base(self, recording: Recording, model: RobotModel, wanted: str | None) -> None:
        count = len(self.times)
        placed = model.place(self.angles, count)
        track = (None if wanted == "imu" else motion.pose_of(recording, wanted)) or motion.imu_of(
            recording
        )
        self.base_from = track.topic if track else None
        base = np.tile(np.eye(4), (count, 1, 1))
        if track:
            rows = _standing(self.times, track.times)
            base = transforms.from_quaternions(track.turns[rows])
            if track.positions is not None:
                base[:, :3, 3] = track.positions[rows]
            if track.frame in placed:
                base = base @ np.linalg.inv(placed[track.frame])
        else:
            self.warnings.append(
                "the case has no base pose or IMU orientation, so the feet are kept level"
            )
            base[:, :3, :3] = _levelling(model, placed)
        points = []
        for link in model.links:
            if link.shapes:
                world = base @ placed[link.name]
                corners = np.vstack([shape.corners() for shape in link.shapes])
                points.append(corners @ world[:, :3, :3].transpose(0, 2, 1) + world[:, None, :3, 3])
        outline = np.concatenate(points, axis=1) if points else base[:, None, :3, 3].copy()
        floor = outline[:, :, 2].min(axis=1)
        if track is None or track.positions is None:  # the lowest point stays where it was
            lowest, steps = outline[1:, :, 2].argmin(axis=1), np.arange(count - 1)
            base[1:, :2, 3] += (outline[steps, lowest, :2] - outline[steps + 1, lowest, :2]).cumsum(
                axis=0
            )
        has_height = (
            track is not None and track.positions is not None and np.ptp(track.positions[:, 2]) > 0
        )
        base[:, 2, 3] -= floor[0] if has_height else floor
        base[:, :2, 3] -= base[0, :2, 3].copy()
        self.base = transforms.to_pose(base)
        self.height = float(np.ptp(outline[0], axis=0).max())
