"""An environment in which ROS stays on this computer, in a domain that nothing else is using."""

import os
import random
from collections.abc import Mapping
from pathlib import Path

_REACHING_OUT = (
    "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "CYCLONEDDS_URI",
    "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS",
)  # fmt: skip


def isolated(environment: Mapping[str, str], prefer: int | None = None) -> dict[str, str]:
    sockets = Path("/proc/net/udp").read_text().splitlines()[1:]
    # DDS gives each domain 250 ports, from 7400 up.
    used = {(int(line.split()[1].split(":")[1], 16) - 7400) // 250 for line in sockets}
    free = [
        n for n in range(20, 101) if n not in used and str(n) != environment.get("ROS_DOMAIN_ID")
    ]
    result = {key: value for key, value in environment.items() if key not in _REACHING_OUT}
    result["ROS_DOMAIN_ID"] = str(prefer if prefer in free else random.SystemRandom().choice(free))
    result["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environment.get("ROS_DISTRO") == "humble":
        result["ROS_LOCALHOST_ONLY"] = "1"
    return result


def isolate_this_process(prefer: int | None = None, domain: int | None = None) -> int:
    """Call before ROS starts. Gives the domain, which is `domain` even if that is in use."""
    environment = isolated(os.environ, prefer)
    if domain is not None:
        environment["ROS_DOMAIN_ID"] = str(domain)
    os.environ.clear()
    os.environ.update(environment)
    return int(environment["ROS_DOMAIN_ID"])
