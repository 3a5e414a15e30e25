"""Plays a case in Gazebo, or with `gazebo:=false` to live nodes."""

from launch import LaunchDescription

from memory_layer.ros.launching import describe_replay


def generate_launch_description() -> LaunchDescription:
    return describe_replay()
