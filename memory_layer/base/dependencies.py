"""Saying in a sentence what is missing, before an import says it in a traceback."""

import sys
from importlib.util import find_spec

from memory_layer.base.errors import MemoryLayerError

_LIBRARIES = {
    "numpy": "numpy",
    "pydantic": "'pydantic>=2.7'",
    "yaml": "PyYAML",
    "click": "click",
    "rich": "rich",
    "mcap": "mcap",
    "rosbags": "rosbags",
}


def need_libraries(*, versions: bool = True) -> None:
    """Checking `versions` takes an import, which `--help` can't spare the time for."""
    pip = f"{sys.executable} -m pip install"
    if missing := [name for module, name in _LIBRARIES.items() if find_spec(module) is None]:
        raise MemoryLayerError(
            f"memory_layer needs more Python packages: run `{pip} {' '.join(missing)}`"
        )
    if not versions:
        return
    import pydantic

    if tuple(map(int, str(pydantic.VERSION).split(".")[:2])) < (2, 7):
        raise MemoryLayerError(
            f"memory_layer needs pydantic 2.7 or later, and found {pydantic.VERSION}: "
            f"run `{pip} {_LIBRARIES['pydantic']}`"
        )


def need_extra(extra: str, what: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MemoryLayerError(
            f"{what} needs {', '.join(missing)}: in memory_layer's folder, "
            f"run `{sys.executable} -m pip install '.[{extra}]'`"
        )


def need_ros() -> None:
    if find_spec("rclpy") is None:
        raise MemoryLayerError(
            "this needs ROS 2, and Python can't find rclpy: source your ROS installation, "
            "or on Linux x86-64 install memory_layer with its `ros` extra"
        )
