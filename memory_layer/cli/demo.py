"""The verb that runs the demo."""

import time

import click

from memory_layer.base.data_dir import DataDir
from memory_layer.base.dependencies import need_extra, need_ros
from memory_layer.base.stop_signals import on_stop
from memory_layer.cli.common import Place, place_options
from memory_layer.demo.run import run_demo


@click.command()
@place_options
def demo(place: Place) -> None:
    """Run a simulated humanoid that works, walks and falls, and save its cases.

    \b
    Examples:
      memory-layer demo

    The demo uses its own ROS domain, on this computer only. Without --data-dir, its data goes into
    a new folder under $ROS_HOME/memory_layer_demo.
    """
    need_ros()
    need_extra("demo", "the demo", "mujoco", "jinja2", "plotly", "PIL")
    fresh = DataDir.find().path.with_name("memory_layer_demo") / time.strftime("%Y%m%d-%H%M%S")
    on_stop()
    run_demo(place.data_dir.path if place.given else fresh)
