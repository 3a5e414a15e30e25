"""A deprecated call from our code is an error. setup.cfg says so for pytest's own process."""

from pathlib import Path

import memory_layer

# rclpy gives some of its warnings under its own name, and not its caller's.
_OTHERS = ["__main__", *(f"rclpy.{name}" for name in ("node", "qos", "executors", "context"))]


def for_child_processes():
    """PYTHONWARNINGS takes no pattern, so it names each module that uses ROS."""
    package = Path(memory_layer.__file__).parent
    paths = [*package.glob("ros/**/*.py"), *package.glob("demo/*.py")]
    own = [".".join(path.relative_to(package.parent).with_suffix("").parts) for path in paths]
    return ",".join(f"error::DeprecationWarning:{module}" for module in [*own, *_OTHERS])
