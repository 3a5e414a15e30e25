"""Finding a Gazebo with Python bindings: the ROS install's, the system's, or conda-forge's."""

import contextlib
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memory_layer.base.errors import MemoryLayerError

WORKER = Path(__file__).with_name("worker.py")
_HOW = (
    "install ROS's (`ros-$ROS_DISTRO-ros-gz`) or the system's (`python3-gz-sim8`), or run "
    "`micromamba create -p ~/gazebo -c conda-forge gz-sim8 gz-sim8-python gz-math7-python` "
    "and set MEMORY_LAYER_GAZEBO=~/gazebo"
)


@dataclass(frozen=True)
class GazeboInstall:
    """One installation of Gazebo, with the Python that can import it."""

    python: str
    environment: dict[str, str]

    def program(self, name: str) -> str | None:
        return shutil.which(name, path=self.environment.get("PATH"))


def _in_prefix(prefix: Path) -> GazeboInstall:
    """A conda environment, as activating it would set it up."""
    foreign = ("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "QT_PLUGIN_PATH", "GZ_CONFIG_PATH")
    own = {
        "PATH": f"{prefix}/bin{os.pathsep}{os.environ.get('PATH', '')}",
        "CONDA_PREFIX": str(prefix),
        "OGRE2_RESOURCE_PATH": f"{prefix}/lib/OGRE-Next",
    }
    return GazeboInstall(
        f"{prefix}/bin/python", {k: v for k, v in os.environ.items() if k not in foreign} | own
    )


def _candidates() -> Iterator[GazeboInstall]:
    if chosen := os.environ.get("MEMORY_LAYER_GAZEBO"):
        yield _in_prefix(Path(chosen).expanduser().absolute())
        return
    prefixes = [Path(sys.prefix).with_name(".gazebo"), Path.home() / "gazebo"]
    prefixes += [Path(found).parents[1] for found in [shutil.which("gz")] if found]
    yield from (_in_prefix(prefix) for prefix in prefixes if (prefix / "conda-meta").is_dir())
    yield from (
        GazeboInstall(python, dict(os.environ)) for python in (sys.executable, "/usr/bin/python3")
    )


def find_gazebo() -> GazeboInstall:
    """Its transport is kept on this host, and apart from any other Gazebo there."""
    for install in _candidates():
        install.environment.update(
            GZ_IP="127.0.0.1", GZ_PARTITION=f"memory_layer_{uuid.uuid4().hex}"
        )
        install.environment.pop("GZ_RELAY", None)
        with contextlib.suppress(OSError):
            if not subprocess.run(
                [install.python, WORKER], env=install.environment, capture_output=True, check=False
            ).returncode:
                return install
    where = os.environ.get("MEMORY_LAYER_GAZEBO") or "the usual places"
    raise MemoryLayerError(
        f"found no Gazebo (Harmonic or later) with Python bindings in {where}: {_HOW}"
    )
