"""Taking all of a subscription's waiting messages, in Python or with the optional compiled loop.

For each message, rclpy allocates a buffer and makes a dictionary. That costs more than the take.
"""

import ctypes
import functools
import importlib
import os
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation

from memory_layer.capture.software_versions import package_version

PURE_PYTHON = "MEMORY_LAYER_PURE_PYTHON"
_CHECKED_RCLPY = ("7", "9")  # Jazzy and Kilted: the loop depends on the layout of rcl's structures
_SENT = itemgetter("source_timestamp")
_RECEIVED = itemgetter("received_timestamp")


@dataclass(slots=True)
class TakenMessages:
    """Each list has an item for each message. Times are ns on a wall clock."""

    contents: list[bytes] = field(default_factory=list)
    sent: list[int] = field(default_factory=list)
    received: list[int] = field(default_factory=list)
    sequence_numbers: list[int | None] = field(default_factory=list)

    @classmethod
    def of(cls, taken: list[tuple[bytes, Any]]) -> "TakenMessages":
        """From what rclpy gives."""
        if not taken:
            return cls()
        contents, infos = zip(*taken, strict=True)
        numbers = [info.get("publication_sequence_number") for info in infos]
        return cls(list(contents), list(map(_SENT, infos)), list(map(_RECEIVED, infos)), numbers)


class _Allocator(ctypes.Structure):
    _fields_ = (("functions_and_state", ctypes.c_void_p * 5),)


class _SerializedMessage(ctypes.Structure):
    _fields_ = (
        ("buffer", ctypes.c_void_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", _Allocator),
    )


class CompiledLoop:
    """It keeps one buffer, as large as the largest message so far. The GIL protects that."""

    def __init__(self, module: Any) -> None:
        libraries = ctypes.CDLL(rclpy_implementation.__file__)  # with those that it links to
        libraries.rcutils_get_default_allocator.restype = _Allocator
        self._take_all = module.take_all
        self._function = ctypes.cast(libraries.rcl_take_serialized_message, ctypes.c_void_p).value
        self._message = _SerializedMessage(allocator=libraries.rcutils_get_default_allocator())
        self._scratch = ctypes.addressof(self._message)

    def take(self, subscription: Any, most: int) -> TakenMessages:
        taken = TakenMessages()
        lists = (taken.contents, taken.sent, taken.received, taken.sequence_numbers)
        with subscription.handle:
            pointer = subscription.handle.pointer
            if status := self._take_all(self._function, pointer, self._scratch, most, *lists):
                raise RuntimeError(
                    f"rcl cannot take from {subscription.topic_name}: error {status}"
                )
        return taken


@functools.cache
def compiled_loop() -> CompiledLoop | None:
    """None if it was not built, is turned off, or has not been checked with this rclpy."""
    major = (package_version("rclpy") or "").partition(".")[0]
    if os.environ.get(PURE_PYTHON) or major not in _CHECKED_RCLPY:
        return None
    try:
        return CompiledLoop(importlib.import_module("memory_layer.ros.transport._take_loop"))
    except ImportError:
        return None
