"""The launch descriptions, kept in the package so that they are checked like the rest."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from memory_layer.base.dependencies import CONSOLE_MODULES, need_extra, need_libraries
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import check_namespace

_ARGUMENTS = {
    "config": "The configuration file. Without one, the usual topics are found.",
    "data_dir": "Where the log and the cases go. Default: $ROS_HOME/memory_layer.",
    "robot_id": "Default: the host name.",
    "before": "The window before a trigger. Default: 20s.",
    "after": "The window after a trigger. Default: 5s.",
    "namespace": "The robot's namespace.",
    "params_file": "A file of ROS parameters. The other arguments override it.",
}


def _nodes(context: Any) -> list[Any]:
    """Checks everything first: a node that can't start would otherwise be respawned for ever."""
    need_libraries()
    from memory_layer.config.robot_setup import OVERRIDES, load_setup
    from memory_layer.service.ros_arguments import RosArguments

    given = {name: LaunchConfiguration(name).perform(context) for name in _ARGUMENTS}
    pushed = context.launch_configurations.get("ros_namespace", "")  # by an including file
    namespace = check_namespace(os.path.join(pushed, given["namespace"]))
    _refuse_renaming(context)
    found = RosArguments(_inherited(context, given["params_file"])).parameters(namespace)
    overrides = found.overrides | {name: given[name] for name in OVERRIDES if given[name]}
    use_sim_time = bool(found.use_sim_time)
    if LaunchConfiguration("use_sim_time").perform(context):
        use_sim_time = _switch(context, "use_sim_time")
    setup = load_setup(**overrides, namespace=namespace, use_sim_time=use_sim_time, snapshot=None)
    setup.data_dir.create()
    setup.data_dir.require_idle()
    for warning in found.warnings:
        get_logger("memory_layer").warning(warning)
    parameters = {name: ParameterValue(value, value_type=str) for name, value in overrides.items()}
    nodes = Node(
        package="memory_layer",
        executable="all_nodes",
        namespace=setup.namespace,
        parameters=[{**parameters, "use_sim_time": setup.use_sim_time}],
        additional_env=setup.snapshot().share(),
        output="screen",
        respawn=True,
        respawn_delay=2.0,  # the nodes of a killed parent take a moment to stop
        sigterm_timeout="75",  # a stop finishes the captures in progress
    )
    if _switch(context, "console"):
        return [nodes, _console(context, setup.data_dir.path)]
    return [nodes]


def _console(context: Any, data_dir: Path) -> Any:
    need_extra("web", "console:=true", *CONSOLE_MODULES)
    command = [sys.executable, "-m", "memory_layer", "serve", f"--data-dir={data_dir}"]
    for name in ("host", "port"):
        if value := LaunchConfiguration(f"console_{name}").perform(context):
            command.append(f"--{name}={value}")
    return ExecuteProcess(
        cmd=command, name="console", output="screen", respawn=True, respawn_delay=5.0
    )


def _refuse_renaming(context: Any) -> None:
    for name, to in context.launch_configurations.get("ros_remaps", ()):
        if name in ("__node", "__name", "__ns"):
            raise MemoryLayerError(
                f"the remap {name}:={to} would apply to all four memory nodes, which need "
                "different names: for several robots, give the argument `namespace`"
            )


def _inherited(context: Any, params_file: str) -> list[str]:
    """What an including file's SetParameter and SetParametersFromFile give, then `params_file`."""
    arguments = ["--ros-args"]
    for each in context.launch_configurations.get("global_params", ()):
        if isinstance(each, tuple):
            arguments += [
                "-p",
                f"{each[0]}:={json.dumps(each[1], ensure_ascii=False, default=str)}",
            ]
        else:
            arguments += ["--params-file", str(each)]
    return [*arguments, "--params-file", params_file] if params_file else arguments


def _optional(name: str, description: str) -> Any:
    return DeclareLaunchArgument(name, default_value="", description=description)


def describe_launch() -> Any:
    arguments = [
        *(_optional(name, text) for name, text in _ARGUMENTS.items()),
        DeclareLaunchArgument("use_sim_time", default_value="", description="true: follow /clock."),
        DeclareLaunchArgument(
            "console", default_value="false", description="true: also start the web console."
        ),
        _optional("console_host", "The console's address. Default: 127.0.0.1."),
        _optional("console_port", "The console's port. Default: 8470."),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


_REPLAY_OPTIONS = ("urdf", "speed", "start", "end", "base", "frames", "video", "domain", "data_dir")


def _switch(context: Any, name: str) -> bool:
    value = LaunchConfiguration(name).perform(context).lower()
    if value not in ("true", "false", "1", "0"):
        raise MemoryLayerError(f"{name} is {value!r}: it must be true or false")
    return value in ("true", "1")


def _replay(context: Any) -> list[Any]:
    case = LaunchConfiguration("case").perform(context)
    given = {name: LaunchConfiguration(name).perform(context) for name in _REPLAY_OPTIONS}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value]
    if _switch(context, "gazebo"):
        options += ["--gazebo"] if _switch(context, "gui") else ["--gazebo", "--headless"]
    command = [sys.executable, "-m", "memory_layer", "replay", *options, "--", case]
    return [ExecuteProcess(cmd=command, name="replay", output="screen")]


def describe_replay() -> Any:
    return LaunchDescription(
        [
            DeclareLaunchArgument("case", description="A case's id or folder."),
            DeclareLaunchArgument(
                "gazebo",
                default_value="true",
                description="true: play in Gazebo. false: publish to running nodes.",
            ),
            DeclareLaunchArgument("gui", default_value="true", description="Open Gazebo's window."),
            *(_optional(name, "As for `memory-layer replay`.") for name in _REPLAY_OPTIONS),
            OpaqueFunction(function=_replay),
        ]
    )
