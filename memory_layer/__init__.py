"""A black box and task memory for ROS 2 robots. What this module exports is the public API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memory_layer.base.errors import MemoryLayerError
    from memory_layer.lessons.experience import Experience
    from memory_layer.lessons.trace import Trace
    from memory_layer.ros.client.attempt import Attempt, SkillFailure
    from memory_layer.ros.client.client import Client
    from memory_layer.ros.client.connection import NoAnswer
    from memory_layer.signals.window import Series, Window
    from memory_layer.tasks.commands import Refusal
    from memory_layer.tasks.state import TaskView

__version__ = "0.1.0"
__all__ = [
    "Attempt",
    "Client",
    "Experience",
    "MemoryLayerError",
    "NoAnswer",
    "Refusal",
    "Series",
    "SkillFailure",
    "TaskView",
    "Trace",
    "Window",
]

_HOMES = {
    "Attempt": "ros.client.attempt",
    "Client": "ros.client.client",
    "Experience": "lessons.experience",
    "Trace": "lessons.trace",
    "MemoryLayerError": "base.errors",
    "NoAnswer": "ros.client.connection",
    "Refusal": "tasks.commands",
    "SkillFailure": "ros.client.attempt",
    "Series": "signals.window",
    "TaskView": "tasks.state",
    "Window": "signals.window",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the package loads on a computer with no ROS."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    dependencies = importlib.import_module("memory_layer.base.dependencies")
    dependencies.need_libraries()
    if _HOMES[name].startswith("ros."):
        dependencies.need_ros()
    return getattr(importlib.import_module(f"memory_layer.{_HOMES[name]}"), name)
