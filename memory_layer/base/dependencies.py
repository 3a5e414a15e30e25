"""Saying in a sentence what is missing or broken, before an import says it in a traceback."""

import importlib
import sys
from importlib.util import find_spec

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import shorten

_LIBRARIES = {
    "numpy": "numpy",
    "pydantic": "'pydantic>=2.7'",
    "yaml": "PyYAML",
    "click": "click",
    "rich": "rich",
    "mcap": "mcap",
    "rosbags": "rosbags",
}
CONSOLE_MODULES = ("starlette", "uvicorn", "jinja2")
_PIP_NAMES = {"PIL": "Pillow", "psycopg": "psycopg[binary]"}
_COMPILED_PARTS = {"PIL": "PIL.Image", "pyarrow": "pyarrow.parquet", "usearch": "usearch.index"}
_FOR_NUMPY_1 = {"pyarrow": "pyarrow<26"}  # later ones need NumPy 2, and don't tell pip


def need_libraries(*, versions: bool = True) -> None:
    """Checking `versions` takes an import, which `--help` can't spare the time for."""
    pip = f"{sys.executable} -m pip install"
    if missing := [name for module, name in _LIBRARIES.items() if find_spec(module) is None]:
        raise MemoryLayerError(
            f"memory_layer needs more Python packages: run `{pip} {' '.join(missing)}`"
        )
    if not versions:
        return
    for module in ("numpy", "pydantic"):
        _need_working(module, "memory_layer")
    import pydantic

    if tuple(map(int, str(pydantic.VERSION).split(".")[:2])) < (2, 7):
        raise MemoryLayerError(
            f"memory_layer needs pydantic 2.7 or later, and found {pydantic.VERSION}: "
            f"run `{pip} {_LIBRARIES['pydantic']}`"
        )


def need_extra(extra: str, what: str, *modules: str) -> None:
    """It imports them, so set first any variable that they read."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MemoryLayerError(
            f"{what} needs {', '.join(missing)}: in memory_layer's folder, "
            f"run `{sys.executable} -m pip install '.[{extra}]'`. "
            f"If you installed from a wheel or a URL, install it again with [{extra}]"
        )
    for module in modules:
        _need_working(module, what)


def need_ros() -> None:
    if find_spec("rclpy") is None:
        raise MemoryLayerError(
            "this needs ROS 2, and Python can't find rclpy: source your ROS installation, "
            "or on Linux x86-64 install memory_layer with its `ros` extra"
        )
    if cause := _import_failure("rclpy"):
        raise MemoryLayerError(
            f"this needs ROS 2, and {sys.executable} finds rclpy but fails to import it ({cause}): "
            "source your ROS installation, and use the Python that it was built for"
        )


def _import_failure(module: str) -> str | None:
    try:
        importlib.import_module(module)
    except Exception as error:  # a mismatch of compiled code raises many kinds
        return shorten(f"{type(error).__name__}: {' '.join(str(error).split())}", 300)
    return None


def _need_working(module: str, what: str) -> None:
    if not (cause := _import_failure(_COMPILED_PARTS.get(module, module))):
        return
    from importlib.metadata import version

    numpy = version("numpy")
    wanted = _PIP_NAMES.get(module, module)
    if numpy.startswith("1."):
        wanted = _FOR_NUMPY_1.get(module, wanted)
    # Naming NumPy's version keeps pip from replacing the one that ROS was built against.
    cure = f"{sys.executable} -m pip install --upgrade '{wanted}' 'numpy=={numpy}'"
    raise MemoryLayerError(
        f"{what} needs {module}, which is installed but fails to import ({cause}): run `{cure}`. "
        "If that changes nothing, add --force-reinstall"
    )
