"""`replay --gazebo`: a case's motion on its robot's model."""

from collections.abc import Callable, Iterator
from pathlib import Path

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.cases import motion
from memory_layer.cases.recording import Recording
from memory_layer.cases.trajectory import Trajectory
from memory_layer.gazebo.install import find_gazebo
from memory_layer.gazebo.player import GazeboPlayer, PlayOptions
from memory_layer.robot_model.urdf import RobotModel


def _model(recording: Recording, urdf: Path | None) -> RobotModel:
    if urdf:
        return RobotModel(
            urdf.read_text(encoding="utf-8", errors="replace"), urdf.absolute().parent
        )
    if (text := motion.description_of(recording.bag)) is None:
        raise MemoryLayerError("the case has no /robot_description: give --urdf")
    return RobotModel(text)


class GazeboReplay:
    """A replay. `span` is in seconds after the trigger; `base` is as in Trajectory."""

    def __init__(
        self, recording: Recording, span: tuple[float, float], urdf: Path | None, base: str | None
    ) -> None:
        self.model = _model(recording, urdf)
        self.trajectory = Trajectory(recording, self.model, *span, base)

    def warnings(self) -> Iterator[str]:
        if missing := sorted(self.model.missing_meshes):
            yield (
                f"{len(missing)} meshes were not found, such as {missing[0]}: simple shapes are "
                "drawn instead"
            )
        yield from self.trajectory.warnings
        if names := self.trajectory.not_in_model:
            yield f"joints not in the model: {', '.join(names)}"
        if names := self.trajectory.not_in_case:
            yield f"joints not in the case, so at zero: {', '.join(names)}"

    def play(
        self,
        options: PlayOptions,
        passing: Callable[[float], object],
        at_the_end: Callable[[], object],
    ) -> Json:
        """Gives what `replay --json` prints."""
        trajectory = self.trajectory
        player = GazeboPlayer(find_gazebo(), self.model, trajectory, options)
        return player.play(passing, at_the_end) | {
            "joints_matched": len(trajectory.matched),
            "joints_not_in_model": trajectory.not_in_model,
            "joints_not_in_case": trajectory.not_in_case,
            "meshes_missing": len(self.model.missing_meshes),
            "base_from": trajectory.base_from,
        }
