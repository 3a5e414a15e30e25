"""Setting up the middleware for the memory's own processes. This must happen before ROS starts."""

import contextlib
from collections.abc import Mapping, MutableMapping
from pathlib import Path

from memory_layer.ros.transport import cyclone_dds, fast_dds

RECEIVE_BUFFER = 4_194_304  # bytes, as in the profiles for Fast DDS
_BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
_ROUTER = (
    "with rmw_zenoh, nodes find each other only through a router: "
    "`ros2 run rmw_zenoh_cpp rmw_zenohd`"
)


def middleware(environment: Mapping[str, str]) -> str:
    """The name of the RMW implementation. Which one is the default depends on the installation."""
    if name := environment.get("RMW_IMPLEMENTATION"):
        return name
    from rclpy.utilities import get_rmw_implementation_identifier

    return str(get_rmw_implementation_identifier())


def configure(environment: MutableMapping[str, str]) -> dict[str, str]:
    """Gives warnings by their subject: `transport`, `discovery` or `buffer`."""
    name = middleware(environment)
    warnings: dict[str, str | None] = {}
    if "fastrtps" in name or "fastdds" in name:
        warnings["transport"] = fast_dds.prefer_udp(environment)
        warnings["discovery"] = fast_dds.become_super_client(environment)
    elif "cyclonedds" in name:
        cyclone_dds.ask_for_buffer(environment, RECEIVE_BUFFER)
    if "zenoh" not in name:  # it uses TCP
        warnings["buffer"] = _small_buffer_warning()
    return {subject: text for subject, text in warnings.items() if text}


def router_hint(environment: Mapping[str, str]) -> str | None:
    """What else to check when no other node is found."""
    if "zenoh" not in middleware(environment):
        return None
    if "scouting/multicast/enabled=true" in environment.get("ZENOH_CONFIG_OVERRIDE", ""):
        return None
    return _ROUTER


def _small_buffer_warning() -> str | None:
    with contextlib.suppress(OSError, ValueError):
        limit = int(_BUFFER_LIMIT.read_text())
        if limit < RECEIVE_BUFFER:
            return (
                f"net.core.rmem_max is {limit}, so a short stall will lose messages: "
                f"run `sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER}`"
            )
    return None
