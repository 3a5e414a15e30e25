"""The memory's settings for Fast DDS."""

import contextlib
import re
from collections.abc import Mapping, MutableMapping
from pathlib import Path

_HERE = Path(__file__).parent
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SERVER_VARIABLES = ("ROS_DISCOVERY_SERVER", "FASTDDS_ENVIRONMENT_FILE")
_RISK = "if it leaves shared memory on, a frozen memory node can slow the robot's publishers"
_BLIND = "so the robot's topics will not be found"


def prefer_udp(environment: MutableMapping[str, str]) -> str | None:
    """Point Fast DDS at a UDP-only profile. Where the user's own choice stays, gives a warning."""
    for name in _own_profiles(environment):
        return f"keeping your {name}: {_RISK}"
    if environment.get("FASTDDS_BUILTIN_TRANSPORTS"):
        return f"keeping your FASTDDS_BUILTIN_TRANSPORTS: {_RISK}"
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    confined = reach == "LOCALHOST" or environment.get("ROS_LOCALHOST_ONLY") == "1"
    has_peers = any(map(environment.get, ("ROS_STATIC_PEERS", *_SERVER_VARIABLES)))
    if reach == "OFF" or (confined and has_peers):
        return f"keeping your discovery settings: {_RISK}"
    if confined:
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        environment.pop("ROS_LOCALHOST_ONLY", None)
    for name in _PROFILE_VARIABLES:
        if confined or not environment.get(name):
            environment[name] = str(_HERE / ("udp_localhost.xml" if confined else "udp.xml"))
    return None


def become_super_client(environment: MutableMapping[str, str]) -> str | None:
    """A Discovery Server tells a plain client only of the topics that it already uses.

    Gives a warning where that can't be changed from here.
    """
    for path in _own_profiles(environment).values():
        if _discovery_protocols(path) == {"CLIENT"}:
            return (
                f"{path} makes this a plain client of a Discovery Server, {_BLIND}: "
                "give the memory a copy with SUPER_CLIENT in place of CLIENT"
            )
    if any(map(environment.get, _SERVER_VARIABLES)):
        environment["ROS_SUPER_CLIENT"] = "TRUE"
    return None


def _own_profiles(environment: Mapping[str, str]) -> dict[str, Path]:
    """The user's files that Fast DDS will load, by the name that the user knows each by."""
    named = {name: Path(environment[name]) for name in _PROFILE_VARIABLES if environment.get(name)}
    found = {name: path for name, path in named.items() if path.parent != _HERE}
    if environment.get("SKIP_DEFAULT_XML_FILE") != "1":
        found.update({name: Path(name) for name in _PROFILE_FILES if Path(name).exists()})
    return found


def _discovery_protocols(profile: Path) -> set[str]:
    with contextlib.suppress(OSError):  # Fast DDS says so itself
        text = re.sub(r"<!--.*?-->", "", profile.read_text(errors="replace"), flags=re.DOTALL)
        return set(re.findall(r"<discoveryProtocol>\s*(\w+)", text))
    return set()
