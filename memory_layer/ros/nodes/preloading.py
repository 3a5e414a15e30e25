"""Work that the nodes' parent does once, so that they share the memory that it takes."""

import contextlib
import importlib
import inspect
import sys

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters
from rclpy.type_support import check_for_type_support
from std_msgs.msg import String
from std_srvs.srv import Trigger

from memory_layer.bags.message_types import structure
from memory_layer.base.data_dir import PROCESSES
from memory_layer.base.health import Check
from memory_layer.capture.triggers import TriggerRow
from memory_layer.cases.provenance import Provenance
from memory_layer.ring.topic import Qos, Topic
from memory_layer.ros.transport.take_loop import compiled_loop
from memory_layer.service.replies import Reply
from memory_layer.signals.settings import Signal
from memory_layer.tasks.commands import Start
from memory_layer.tasks.state import Overview, Task
from memory_layer.tasks.table import Phase
from memory_layer.timeline.events import Draft, Event
from memory_layer.timeline.log import RunningSetup

_GENERATOR = "rosidl_generator_py.generate_py_impl"
_IMPORTED_ON_FIRST_USE = ("numpy.ma", "type_description_interfaces.msg")  # by NumPy and rclpy
# The nodes use these at once. Building one in a node would copy much of pydantic's memory.
_MODELS = (
    *(Check, Draft, Event, Provenance, Qos, RunningSetup, Signal, Topic, TriggerRow),
    *(Overview, Phase, Reply, Start, Task),
)


def preload() -> None:
    """It imports ROS and does not start it: a fork would lack the middleware's threads."""
    _import_type_support_alone()
    for name in PROCESSES:
        importlib.import_module(f"memory_layer.ros.nodes.{name}")
    for name in _IMPORTED_ON_FIRST_USE:
        with contextlib.suppress(ImportError):  # Humble has no type descriptions
            importlib.import_module(name)
    for kind in (DiagnosticArray, GetParameters, String, Trigger):
        check_for_type_support(kind)
    for model in _MODELS:
        model.model_rebuild()
    compiled_loop()
    structure("std_msgs/msg/String", "string data")
    # As rclpy's logger does. The first such call writes to every module's memory.
    inspect.getmodule(inspect.currentframe())


def _import_type_support_alone() -> None:
    """`rosidl_generator_py` also imports its code generator if it can: 7 MB that no node uses."""
    sys.modules[_GENERATOR] = None  # type: ignore[assignment]
    with contextlib.suppress(ImportError):  # then it is imported whole, when it is needed
        importlib.import_module("rosidl_generator_py")
    del sys.modules[_GENERATOR]
