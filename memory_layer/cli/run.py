"""The verb that starts the nodes."""

import os

import click

from memory_layer.base.dependencies import need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import check_namespace
from memory_layer.cli.common import Place, place_options, print_line, warn
from memory_layer.config.robot_setup import load_setup
from memory_layer.ros.all_nodes import ros_arguments, run_nodes
from memory_layer.service.ros_arguments import RosArguments


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--ros-args" in args:
            raise MemoryLayerError(
                "`run` takes no --ros-args, since it starts four nodes and a `__node` remap would "
                "give them one name: use --params-file, --namespace or its other options. "
                "`ros2 run memory_layer NODE` takes --ros-args"
            )
        return super().parse_args(ctx, args)


@click.command(cls=_Run)
@click.option(
    "--config",
    default="",
    metavar="FILE",
    help="The configuration file. Without it, the usual topics are recorded.",
)
@click.option(
    "--robot-id", default="", metavar="ID", help="The name of this robot. Default: the host name."
)
@click.option(
    "--before",
    default="",
    metavar="TIME",
    help="How much time a case keeps before its trigger. Default: 20s.",
)
@click.option(
    "--after",
    default="",
    metavar="TIME",
    help="How much time a case keeps after its trigger. Default: 5s.",
)
@click.option("--use-sim-time", is_flag=True, help="Use the simulated time from /clock.")
@click.option(
    "--params-file", metavar="FILE", help="A ROS parameter file. The other options override it."
)
@place_options
def run(place: Place, use_sim_time: bool, params_file: str | None, **options: str) -> None:
    """Start the four nodes, and restart any node that stops.

    \b
    Examples:
      memory-layer run
      memory-layer run --config memory.yaml
    """
    options["data_dir"] = place.given
    arguments = ["--ros-args", "--params-file", params_file] if params_file else []
    parameters = RosArguments(arguments).parameters(check_namespace(place.namespace))
    for warning in parameters.warnings:
        warn(warning)
    overrides = parameters.overrides | {name: value for name, value in options.items() if value}
    use_sim_time = use_sim_time or bool(parameters.use_sim_time)
    setup = load_setup(
        **overrides, namespace=place.namespace, use_sim_time=use_sim_time, snapshot=None
    )
    need_ros()
    os.umask(0o077)
    setup.data_dir.create()
    setup.data_dir.require_idle()
    print_line(f"memory_layer for {setup.robot_id}: its data is in {setup.data_dir.path}")
    run_nodes(setup, ros_arguments(overrides, setup.namespace, use_sim_time=use_sim_time))
