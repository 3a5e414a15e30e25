"""The verb that runs the demo."""

import time
from pathlib import Path

import click

from memory_layer.base.data_dir import DataDir
from memory_layer.base.dependencies import need_extra, need_ros
from memory_layer.base.stop_signals import on_stop
from memory_layer.cli.common import Place, place_options
from memory_layer.demo.run import run_demo, write_sample_bags


@click.command()
@click.option(
    "--bags",
    metavar="FOLDER",
    help="Only write two sample bags here, healthy.mcap and fall.mcap, for the tutorial.",
)
@place_options
def demo(place: Place, bags: str | None) -> None:
    """Run a simulated humanoid that works, walks and falls, and save its cases.

    \b
    Examples:
      memory-layer demo
      memory-layer demo --bags bags

    The demo uses its own ROS domain, on this computer only. Without --data-dir, its data goes into
    a new folder under $ROS_HOME/memory_layer_demo.
    """
    need_ros()
    need_extra("demo", "the demo", "mujoco", "jinja2", "plotly", "PIL")
    if bags is not None:
        write_sample_bags(Path(bags).expanduser())
        return
    fresh = DataDir.find().path.with_name("memory_layer_demo") / time.strftime("%Y%m%d-%H%M%S")
    on_stop()
    run_demo(place.data_dir.path if place.given else fresh)
