"""What each process has: its nodes, settings, lock, thread for ROS, and health."""

import gc
import os
import threading
import time
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from memory_layer.base import health
from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import AlreadyRunning
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.text import printable, shorten
from memory_layer.base.units import NS
from memory_layer.config.robot_setup import OVERRIDES
from memory_layer.ring.reader import Ring
from memory_layer.service.ros_arguments import RosArguments
from memory_layer.service.supervisor import Parent

_LEVELS = {
    "ok": DiagnosticStatus.OK,
    "warning": DiagnosticStatus.WARN,
    "error": DiagnosticStatus.ERROR,
}


class MemoryNode(Node):
    """The rclpy node that each of the four nodes is built on."""

    def create_subscription(self, msg_type: Any, topic: str, *args: Any, **kwargs: Any) -> Any:
        # rclpy's own subscription costs a third of a core at 1 kHz. The ring has the time.
        if topic == "/clock":
            return None
        return super().create_subscription(msg_type, topic, *args, **kwargs)

    def log(self, level: str, text: str) -> None:
        text = shorten(printable(text), 1000)
        if level == "error":  # rclpy allows one severity for each line of source
            self.get_logger().error(text)
        elif level == "warning":
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)


def _start_ros(arguments: list[str]) -> None:
    # ROS's own log file would grow without limit, and can't be opened on a disk in trouble.
    no_file = ["--ros-args", "--disable-external-lib-logs", "--"]
    try:
        rclpy.init(
            args=[arguments[0], *no_file, *arguments[1:]],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise MemoryLayerError(f"ROS cannot start with these arguments: {error}") from None


class NodeProcess:
    """One process with its nodes and their executor."""

    def __init__(
        self, process: str, arguments: list[str], stop: threading.Event, parent: Parent | None
    ) -> None:
        given = RosArguments(arguments[1:])
        namespace, self._names = given.namespace(process), given.node_names(process)
        parameters = given.parameters(namespace, self._names)
        self.name = process
        self.stop = stop
        self._parent = parent
        self.failure: BaseException | None = None
        self.standing: list[Check] = []  # said in every report
        if warning := "; ".join(parameters.warnings):
            self.standing.append(Check(name="parameters", level="warning", message=warning))
        self.has_started = False
        self.setup = parent.setup if parent else parameters.load_setup(namespace)
        _start_ros(arguments)
        self._nodes: list[MemoryNode] = []
        self._executor = SingleThreadedExecutor()
        self.node = self.add_node(process)
        data_dir = self.setup.data_dir
        data_dir.create()
        self._lock = data_dir.lock(process)
        data_dir.link_ring(self.setup.config.ring.path)
        self.ring = Ring(data_dir.ring)
        self._thread = threading.Thread(target=self._spin, name="executor", daemon=True)
        self._diagnostics = self.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._nudge = self.node.create_guard_condition(lambda: None)
        self._reported_at = 0.0
        self._said: dict[str, str] = {}

    def add_node(self, name: str) -> MemoryNode:
        setup, window = self.setup, self.setup.config.window
        # A node's own rule comes before the process's, which would give both nodes one name.
        node = MemoryNode(
            name,
            cli_args=["--ros-args", "-r", f"__node:={self._names[name]}"],
            parameter_overrides=[Parameter("use_sim_time", value=setup.use_sim_time)],
        )
        paths = (str(setup.path or ""), str(setup.data_dir.path))
        values = (*paths, setup.robot_id, window.before, window.after)
        for name, value in zip(OVERRIDES, values, strict=True):
            fixed = ParameterDescriptor(read_only=True)
            node.declare_parameter(name, value, fixed, ignore_override=True)
        self._executor.add_node(node)
        self._nodes.append(node)
        return node

    def start(self) -> None:
        self.has_started = True
        gc.freeze()  # what has been imported needn't be searched for cycles again
        gc.set_threshold(20_000)
        self._thread.start()

    def _spin(self) -> None:
        try:
            while not self.stop.is_set():
                self._executor.spin_once()
        except Exception as error:  # a process with no executor would only look alive
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if not self.stop.is_set():
            self.failure = error
            self.stop.set()

    def now(self) -> Moment:
        return self.ring.now(simulated=self.setup.use_sim_time)

    def report_due(self) -> bool:
        return time.monotonic() - self._reported_at >= 1

    def report(self, checks: list[Check]) -> None:
        """Publish the process's health, and log each problem once as it begins."""
        self._reported_at = max(self._reported_at + 1, time.monotonic() - 0.5)
        if self._parent and self._parent.pid != os.getppid():
            self.stop.set()  # its parent has been killed, and nothing else would stop this process
        self._keep_folders()
        checks = [*checks, *self.standing]
        health.save(self.ring.root, self.name, checks)
        if self._diagnostics.get_subscription_count():
            array = DiagnosticArray(status=[self._status(check) for check in checks])
            array.header.stamp.sec, array.header.stamp.nanosec = divmod(self.now().ros, NS)
            self._diagnostics.publish(array)
        for check in checks:
            if check.level != "ok" and self._said.get(check.name) != check.level:
                about = "" if check.name == self.name else f"{check.name}: "
                self.node.log(check.level, about + check.message)
        self._said = {check.name: check.level for check in checks}

    def _keep_folders(self) -> None:
        """Make them again, with this process's lock, if someone has deleted them."""
        data_dir, ring_path = self.setup.data_dir, self.setup.config.ring.path
        try:
            if not data_dir.still_holds(self.name, self._lock) or not data_dir.cases.is_dir():
                data_dir.create()
            if not data_dir.still_holds(self.name, self._lock):
                deleted, self._lock = self._lock, data_dir.lock(self.name)
                deleted.close()
            if not (self.ring.root / "home").is_symlink():
                data_dir.link_ring(ring_path)
        except AlreadyRunning as error:  # another instance has started in the meantime
            self.fail(error)
        except (MemoryLayerError, OSError):
            pass  # each part reports what it can't write

    def _status(self, check: Check) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=_LEVELS[check.level],
            name=f"memory_layer: {check.name}",
            message=printable(check.message),
            hardware_id=self.setup.robot_id,
            values=[KeyValue(key=key, value=str(value)) for key, value in check.values.items()],
        )

    def close(self) -> None:
        self.stop.set()
        health.clear(self.setup.data_dir.ring, self.name)
        self._nudge.trigger()
        if self._thread.is_alive():
            self._thread.join(10)
        self._executor.shutdown(timeout_sec=1)
        for node in self._nodes:
            node.destroy_node()
        rclpy.try_shutdown()
        self._lock.close()
