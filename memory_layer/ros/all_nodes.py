"""All four nodes under one parent process, for `memory-layer run` and for the launch file."""

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from memory_layer.base.data_dir import CANNOT_START, PROCESSES
from memory_layer.base.dependencies import need_libraries, need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ownership import explain
from memory_layer.ros.main import main as node_main

if TYPE_CHECKING:
    from memory_layer.config.robot_setup import Setup


def ros_arguments(overrides: Mapping[str, str], namespace: str, *, use_sim_time: bool) -> list[str]:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    arguments += ["-p", f"use_sim_time:={str(use_sim_time).lower()}"]
    for name, value in overrides.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"] if value else []
    return arguments


def run_nodes(setup: "Setup", arguments: list[str]) -> None:
    """Returns once they have stopped."""
    from memory_layer.ros.nodes.preloading import preload
    from memory_layer.service.supervisor import supervise

    preload()
    supervise(setup, lambda name, parent: node_main(name, arguments, parent))


def main(arguments: list[str]) -> int:
    """The executable `all_nodes`, which gives its ROS arguments to every node."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        need_libraries()
        need_ros()
        run_nodes(_setup_from(arguments), arguments)
    except (MemoryLayerError, OSError) as error:
        print(f"memory_layer: {explain(error)}", file=sys.stderr)
        return CANNOT_START
    return 0


def _setup_from(arguments: list[str]) -> "Setup":
    from memory_layer.service.ros_arguments import RosArguments

    given = RosArguments(arguments)
    names = [name for process in PROCESSES for name in given.node_names(process).values()]
    if len(set(names)) < len(names):
        raise MemoryLayerError(
            "a plain `__node` remap would give all the nodes one name: "
            "name the node, as in `-r state_window:__node:=NAME`"
        )
    namespace = given.namespace("state_window")
    return given.parameters(namespace).load_setup(namespace)
