"""Starts the memory and the humanoid, plays the scenario, and shows what was remembered."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from memory_layer import MemoryLayerError
from memory_layer.base.isolation import isolate_this_process

_CLI = (sys.executable, "-m", "memory_layer")
_PATIENCE = 60  # seconds


def _ask(data_dir: Path, verb: str) -> Any:
    command = [*_CLI, verb, "--json", "--data-dir", str(data_dir)]
    answer = subprocess.run(command, capture_output=True, check=False)
    return None if answer.returncode else json.loads(answer.stdout)


@contextlib.contextmanager
def _memory_nodes(data_dir: Path) -> Iterator[Callable[[Callable[[], object], str], None]]:
    """Gives a function that waits for a condition, and explains if the nodes never meet it."""
    config = Path(__file__).with_name("demo.yaml")
    command = [*_CLI, "run", "--config", str(config), "--data-dir", str(data_dir)]
    with tempfile.TemporaryFile("w+") as output:
        nodes = subprocess.Popen(command, stdout=output, stderr=output)

        def wait_for(condition: Callable[[], object], what: str) -> None:
            deadline = time.monotonic() + _PATIENCE
            while not condition() or nodes.poll() is not None:
                if nodes.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    raise MemoryLayerError(
                        f"the memory nodes did not {what}:\n{output.read().strip()}"
                    )
                time.sleep(0.3)

        try:
            yield wait_for
        finally:
            nodes.terminate()
            nodes.wait()


@contextlib.contextmanager
def _humanoid() -> Iterator[Any]:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from memory_layer.demo.robot import Robot

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    robot = Robot()
    executor = SingleThreadedExecutor()
    stop = threading.Event()
    executor.add_node(robot)

    def spin() -> None:
        while not stop.is_set():
            executor.spin_once(0.1)

    threads = [threading.Thread(target=spin), threading.Thread(target=robot.simulate, args=[stop])]
    for thread in threads:
        thread.start()
    try:
        yield robot
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        robot.destroy_node()
        rclpy.shutdown()


def run_demo(data_dir: Path) -> None:
    from memory_layer import Client
    from memory_layer.demo.scenario import Scenario

    isolate_this_process()
    began = time.time()

    def recording() -> bool:
        status = _ask(data_dir, "status")
        return bool(status) and any(topic.get("messages") for topic in status["topics"])

    def falls() -> list[Any]:
        cases = _ask(data_dir, "cases") or []
        return [case for case in cases if case["code"] == "fall" and case["wall_time"] > began]

    print(f"Starting a simulated humanoid, and its memory in {data_dir} ...", flush=True)
    with _memory_nodes(data_dir) as wait_for, _humanoid() as robot, Client() as memory:
        wait_for(recording, "start")
        Scenario(robot, memory).play()
        wait_for(falls, "save the fall")
    print(f"\nThe cases, each a rosbag in {data_dir / 'cases'}:\n", flush=True)
    subprocess.run([*_CLI, "cases", "--data-dir", str(data_dir)], check=False)
    program = Path(sys.executable).with_name("memory-layer")
    program = Path(os.path.relpath(program)) if program.is_relative_to(Path.cwd()) else program
    name = shlex.quote(str(program)) if program.exists() else "memory-layer"
    fall = falls()[-1]["path"]
    print("\nThe report on the fall, for your browser:\n", flush=True)
    if subprocess.run(
        [*_CLI, "report", fall, "-o", str(data_dir / "fall.html")], check=False
    ).returncode:
        raise MemoryLayerError("the report could not be written")
    print(f"\nNext:\n  {name} show {shlex.quote(fall)}")
    print(f"  {name} events --data-dir {shlex.quote(str(data_dir))}")
