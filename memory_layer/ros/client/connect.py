"""Reaching the running nodes from a front end. Importing this needs no ROS."""

import os
from typing import TYPE_CHECKING, Any

from memory_layer.base.data_dir import DataDir
from memory_layer.base.dependencies import need_ros
from memory_layer.base.payload import Json
from memory_layer.ros.transport import profile
from memory_layer.service.offline_plans import change_if_stopped

if TYPE_CHECKING:
    from memory_layer.ros.client.client import Client


def connect(namespace: str, timeout: float = 10.0) -> "Client":
    need_ros()
    profile.configure(os.environ)
    from memory_layer.ros.client.client import Client

    return Client(namespace=namespace, timeout=timeout)


def change_plan(data_dir: DataDir, namespace: str, **arguments: Any) -> Json:
    """Takes the arguments of the command `plan`, and gives its reply, with or without the nodes."""
    if reply := change_if_stopped(data_dir, arguments):
        return reply
    with connect(namespace) as client:
        return client.command("plan", **arguments)
