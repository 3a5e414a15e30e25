"""Choosing how DDS carries the memory's messages. This must happen before ROS starts."""

import contextlib
from collections.abc import MutableMapping
from pathlib import Path

RECEIVE_BUFFER = 4_194_304
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_RISK = "if it leaves shared memory on, a frozen memory node can slow the robot's publishers"


def prefer_udp(environment: MutableMapping[str, str]) -> str | None:
    """Point Fast DDS at a UDP-only profile. Where the user's own choice stays, gives a warning."""
    if "fast" not in (environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"):
        return None
    here = Path(__file__).parent
    for name in (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"):
        if (value := environment.get(name)) and Path(value).parent != here:
            return f"keeping your {name}: {_RISK}"
    for name in _PROFILE_FILES:
        if Path(name).exists():
            return f"keeping your {name}: {_RISK}"
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    confined = reach == "LOCALHOST" or environment.get("ROS_LOCALHOST_ONLY") == "1"
    if reach == "OFF" or (confined and environment.get("ROS_STATIC_PEERS")):
        return f"keeping your discovery settings: {_RISK}"
    if confined:
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        environment.pop("ROS_LOCALHOST_ONLY", None)
        if not environment.get("RMW_IMPLEMENTATION") and _other_middleware_is_default():
            environment.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOCALHOST_ONLY="1")
    for name in _PROFILE_VARIABLES:
        if confined or not environment.get(name):
            environment[name] = str(here / ("udp_localhost.xml" if confined else "udp.xml"))
    return None


def _other_middleware_is_default() -> bool:
    """The profile confines only Fast DDS, which an installation may lack."""
    from rclpy.utilities import get_rmw_implementation_identifier

    return "fast" not in get_rmw_implementation_identifier()


def small_buffer_warning() -> str | None:
    with contextlib.suppress(OSError, ValueError):
        limit = int(Path("/proc/sys/net/core/rmem_max").read_text())
        if limit < RECEIVE_BUFFER:
            return (
                f"net.core.rmem_max is {limit}, so a short stall will lose messages: "
                f"run `sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER}`"
            )
    return None
