"""Thin adapters between the rest of the package and ROS 2.

`main` starts each process, and `launching` makes the launch descriptions.
"""
