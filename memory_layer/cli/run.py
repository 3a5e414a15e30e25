"""The verb that starts the nodes."""

import os

import click

from memory_layer.base.dependencies import need_ros
from memory_layer.cli.common import Place, place_options, print_line
from memory_layer.config.robot_setup import load_setup
from memory_layer.service.supervisor import supervise


@click.command()
@click.option(
    "--config", default="", metavar="FILE", help="Without one, the usual topics are found."
)
@click.option("--robot-id", default="", help="Default: the host name.")
@click.option(
    "--before", default="", metavar="TIME", help="The window before a trigger. Default: 20s."
)
@click.option(
    "--after", default="", metavar="TIME", help="The window after a trigger. Default: 5s."
)
@click.option("--use-sim-time", is_flag=True, help="Follow /clock.")
@place_options
def run(place: Place, use_sim_time: bool, **overrides: str) -> None:
    """Start the four nodes, and restart one that dies."""
    overrides["data_dir"] = place.given
    setup = load_setup(
        **overrides, namespace=place.namespace, use_sim_time=use_sim_time, snapshot=None
    )
    need_ros()
    os.umask(0o077)
    setup.data_dir.create()
    setup.data_dir.require_idle()
    print_line(f"memory_layer for {setup.robot_id}: its data is in {setup.data_dir.path}")
    supervise(setup, overrides)
