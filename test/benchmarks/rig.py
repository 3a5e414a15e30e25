"""The recorders that are compared, and how a process is measured."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from memory_layer import Client
from memory_layer.base import health
from memory_layer.base.data_dir import PROCESSES, DataDir
from support import ROOT, until
from support.load import CAMERAS, PROBE, TOPICS

CONFIG = """
profile: ros2_control
remap: {imu_sensor_broadcaster/imu: /imu}
window: {before: 25s, after: 5s}
signals:
  foot: {topic: /left_foot/wrench, field: wrench.force.z}
  joint_position_command: off
  joint_velocity_command: off
triggers: [{code: impact, log_only: true}]
baseline: {learn: false}  # the part `warning` measures the relations
tasks: [job.yaml]
retention: {cases: {size: 500MB}}
"""
WITH_CAMERAS = f"{CONFIG}topics: {list(CAMERAS)}"
TABLE = (
    "task: job\nphases:\n  work: {guards: [{when: foot < 1 for 1s, fail: airborne}]}\n  rest: {}"
)


def cpu_seconds(pid):
    """Of all its threads, from the scheduler's own count."""
    total = 0
    for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):
            total += int(path.read_text().split()[0])
    return total / 1e9


def cpu_percent(pids, seconds):
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    began = time.monotonic()
    time.sleep(seconds)
    return {
        n: 100 * (cpu_seconds(pid) - before[n]) / (time.monotonic() - began)
        for n, pid in pids.items()
    }


def publish_time(load, during):
    before = load.ask()
    result = during()
    after = load.ask()
    return result, 1e6 * (after["publishing"] - before["publishing"]) / (
        sum(after["sent"]) - sum(before["sent"])
    )


def megabytes(pid):
    """Its PSS, without the files in shared memory that it has mapped."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    fields = {line.split(":")[0]: int(line.split()[1]) for line in lines[1:]}
    return (fields["Pss"] - fields["Pss_Shmem"]) * 1024 / 1e6


def percentiles(seconds):
    """The median and the 99th percentile, in ms."""
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return f"{cuts[49] * 1e3:.2f} ms median, {cuts[98] * 1e3:.2f} ms at p99, of {len(seconds)}"


def report(measure, figure, target="", met=None):
    verdict = {True: "met", False: "MISSED", None: ""}[None if met is None else bool(met)]
    print(f"{measure}: {figure}" + (f"  [{target}: {verdict}]" if target else ""), flush=True)


@contextlib.contextmanager
def running(*command):
    with tempfile.TemporaryDirectory() as folder:
        quiet = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        path = os.pathsep.join([str(ROOT), str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])
        environment = {**os.environ, "PYTHONPATH": path}
        with subprocess.Popen(command, cwd=folder, env=environment, **quiet) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)


def rosbag2(topics, simulated):
    """With room for as many seconds of the humanoid load as the ring has."""
    options = ["--snapshot-mode", "--max-cache-size", "64000000", *["--use-sim-time"] * simulated]
    return running("ros2", "bag", "record", *options, "--topics", *topics)


def floor(topics):
    return running(sys.executable, "-m", "benchmarks.bare_subscriber", *topics)


def plain():
    return running(sys.executable, "-m", "benchmarks.plain_recorder")


class Memory:
    """All four nodes under `run`, with the shipped detectors."""

    def __init__(self, *options, config=CONFIG):
        self._stack = contextlib.ExitStack()
        self._options = options
        self._config = config

    def __enter__(self):
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "memory.yaml").write_text(self._config)
        (folder / "job.yaml").write_text(TABLE)
        self.data_dir = DataDir(folder / "data")
        files = ("--config", folder / "memory.yaml", "--data-dir", self.data_dir.path)
        parent = self._stack.enter_context(
            running(sys.executable, "-m", "memory_layer", "run", *files, *self._options)
        )
        until(lambda: all(health.read(self.data_dir.ring, name) for name in PROCESSES))
        self.pids = {name: self.data_dir.holder(name) for name in PROCESSES}
        self.pids["parent"] = parent.pid
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start_task(self):
        with Client() as client:
            client.start("job")

    def topics(self):
        checks = health.read(self.data_dir.ring, "state_window") or []
        return {check.name: check.values for check in checks if check.name in TOPICS + CAMERAS}

    def ring_megabytes(self):
        return sum(values["bytes"] for values in self.topics().values()) / 1e6

    def megabytes(self):
        """The processes' own PSS, and the ring's files once, whether mapped or not."""
        return sum(map(megabytes, self.pids.values())) + self.ring_megabytes()

    def descriptors(self):
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in self.pids.values())

    @property
    def is_capturing(self):
        return any(self.data_dir.spool.glob("captures/*"))


@contextlib.contextmanager
def detection_delays():
    """For each impact in the load, the time from its `publish` to its event on `memory/events`."""
    import rclpy
    from std_msgs.msg import String

    delays, context, stop = [], rclpy.Context(), threading.Event()
    context.init(args=[])
    node = rclpy.create_node("_benchmark", context=context)

    def heard(message):
        if (event := json.loads(message.data))["code"] == "impact":
            delays.append(time.monotonic() - (event["data"]["values"]["acceleration"] - PROBE))

    def spin():
        while not stop.is_set():
            executor.spin_once(0.2)

    node.create_subscription(String, "memory/events", heard, 100)
    executor = rclpy.executors.SingleThreadedExecutor(context=context)
    executor.add_node(node)
    (thread := threading.Thread(target=spin)).start()
    try:
        yield delays
    finally:
        stop.set()
        thread.join()
        node.destroy_node()
        context.try_shutdown()
