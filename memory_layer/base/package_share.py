"""Where an installed ROS package keeps its files, found without importing ROS."""

import os
import sys
from pathlib import Path


def shares(package: str) -> list[Path]:
    """The folders that may be its `share`: in each sourced workspace, then beside Python."""
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    return [Path(prefix, "share", package) for prefix in prefixes if prefix]
