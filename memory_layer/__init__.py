"""A black box and task memory for ROS 2 robots. What this module exports is the public API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memory_layer.base.errors import MemoryLayerError
    from memory_layer.lessons.experience import Experience
    from memory_layer.lessons.trace import Trace
    from memory_layer.ros.attempt import Attempt, SkillFailure
    from memory_layer.ros.client import Client
    from memory_layer.ros.link import NoAnswer
    from memory_layer.tasks.commands import Refusal
    from memory_layer.tasks.state import TaskView
    from memory_layer.window.reader import Series, Window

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
    "Attempt": "ros.attempt",
    "Client": "ros.client",
    "Experience": "lessons.experience",
    "Trace": "lessons.trace",
    "MemoryLayerError": "base.errors",
    "NoAnswer": "ros.link",
    "Refusal": "tasks.commands",
    "SkillFailure": "ros.attempt",
    "Series": "window.reader",
    "TaskView": "tasks.state",
    "Window": "window.reader",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the package loads on a computer with no ROS."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    needs = importlib.import_module("memory_layer.base.needs")
    needs.need_libraries()
    if _HOMES[name].startswith("ros."):
        needs.need_ros()
    return getattr(importlib.import_module(f"memory_layer.{_HOMES[name]}"), name)
