"""Playing a case's motion on its robot's model in Gazebo.

`replay` is the entry. Gazebo runs in a process of its own, `worker`, which `player` drives.
"""
