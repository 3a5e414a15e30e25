"""Runs in Gazebo's own Python, so it imports nothing of memory_layer's.

Each line on its input is a pose to step to. Each answer is what Gazebo then has.
"""

import importlib
import json
import os
import sys
from typing import Any

VERSIONS = (("gz.sim8", "gz.math7"), ("gz.sim9", "gz.math8"), ("gz.sim", "gz.math"))


def load() -> tuple[Any, Any]:
    for sim, math in VERSIONS:
        try:
            return importlib.import_module(math), importlib.import_module(sim)
        except ImportError:
            continue
    sys.exit("Gazebo's Python bindings can't be imported")


class Simulation:
    """A Gazebo server that is stepped one pose at a time."""

    def __init__(self, world: str, joints: list[str]) -> None:
        self._math, self._sim = load()
        self._names = joints
        self._joints: list[Any] = []
        self._models: dict[str, Any] = {}
        self._wanted: dict[str, Any] = {}
        self._answer: dict[str, Any] = {}
        self._fixture = self._sim.TestFixture(world)
        self._fixture.on_pre_update(self._guarded(self._pose))
        self._fixture.on_post_update(self._guarded(self._read))
        self._fixture.finalize()

    def _guarded(self, work: Any) -> Any:
        def call(_: Any, ecm: Any) -> None:
            try:
                work(ecm)
            except Exception as error:  # raised through Gazebo, it would abort the process
                self._answer.setdefault("error", repr(error))

        return call

    def _pose(self, ecm: Any) -> None:
        sim = self._sim
        if not self._models:
            world = sim.World(sim.world_entity(ecm))
            self._models = {
                name: sim.Model(world.model_by_name(ecm, name)) for name in self._wanted["models"]
            }
            self._joints = [
                sim.Joint(self._models["robot"].joint_by_name(ecm, name)) for name in self._names
            ]
            for joint in self._joints:
                joint.enable_position_check(ecm, True)
        for name, pose in self._wanted["models"].items():
            self._models[name].set_world_pose_cmd(ecm, self._math.Pose3d(*pose))
        for joint, angle in zip(self._joints, self._wanted["joints"], strict=True):
            joint.reset_position(ecm, [angle])

    def _read(self, ecm: Any) -> None:
        self._answer["joints"] = [joint.position(ecm)[0] for joint in self._joints]
        self._answer["links"] = []
        for name in self._wanted["links"]:
            pose = self._sim.Link(self._models["robot"].link_by_name(ecm, name)).world_pose(ecm)
            turn = pose.rot()
            quaternion = [turn.w(), turn.x(), turn.y(), turn.z()]
            self._answer["links"].append([pose.x(), pose.y(), pose.z(), *quaternion])

    def step(self, wanted: dict[str, Any]) -> dict[str, Any]:
        self._wanted, self._answer = wanted, {}
        self._fixture.server().run(True, 1, False)
        return self._answer


def main() -> None:
    if len(sys.argv) == 1:  # asked only whether this Python has Gazebo
        load()
        return
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Gazebo prints there too
    stage = Simulation(sys.argv[1], sys.argv[2:])
    for line in sys.stdin:
        print(json.dumps(stage.step(json.loads(line))), file=answers)
    os._exit(0)  # its renderer may crash while it is torn down


if __name__ == "__main__":
    main()
