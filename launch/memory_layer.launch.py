"""Starts the four nodes, and respawns one that dies. `--show-args` lists the arguments."""

from launch import LaunchDescription

from memory_layer.ros.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch()
