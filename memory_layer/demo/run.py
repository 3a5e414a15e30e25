"""Starts the memory and the humanoid, plays the scenario, and shows what was remembered."""

import contextlib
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
_CONFIG = Path(__file__).with_name("demo.yaml")
_PATIENCE = 60  # seconds


def _run_verb(*arguments: str | Path) -> str:
    """Gives what it prints."""
    command = [*_CLI, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise MemoryLayerError(f"the demo could not run `memory-layer {arguments[0]}`")
    return done.stdout


def _typed(*arguments: str | Path) -> str:
    """A command as the user would type it here."""
    program = Path(sys.executable).with_name("memory-layer")
    if program.is_relative_to(Path.cwd()):
        program = Path(os.path.relpath(program))
    return shlex.join([str(program) if program.exists() else "memory-layer", *map(str, arguments)])


@contextlib.contextmanager
def _memory_nodes(data_dir: Path) -> Iterator[Callable[[Callable[[], object]], None]]:
    """Gives a function that waits for them to start. An error gets what they have printed."""
    options = ["--config", str(_CONFIG), "--data-dir", str(data_dir), "--use-sim-time"]
    with tempfile.TemporaryFile("w+") as output:
        nodes = subprocess.Popen([*_CLI, "run", *options], stdout=output, stderr=output)

        def wait_for(condition: Callable[[], object]) -> None:
            deadline = time.monotonic() + _PATIENCE
            while not condition() or nodes.poll() is not None:
                if nodes.poll() is not None or time.monotonic() > deadline:
                    raise MemoryLayerError("the memory nodes did not start")
                time.sleep(0.1)

        try:
            yield wait_for
        except MemoryLayerError as error:
            output.seek(0)
            raise MemoryLayerError(f"{error}. They printed:\n{output.read().strip()}") from None
        finally:
            nodes.terminate()
            nodes.wait()


@contextlib.contextmanager
def _ros() -> Iterator[Any]:
    """Gives an executor that is spinning."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    stop = threading.Event()

    def spin() -> None:
        while not stop.is_set():
            executor.spin_once(0.1)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield executor
    finally:
        stop.set()
        thread.join()
        for node in executor.get_nodes():
            node.destroy_node()
        rclpy.shutdown()


def _learn_baseline(data_dir: Path) -> None:
    from memory_layer.demo.sample_bags import record_healthy_run

    print(
        "Learning a baseline from a healthy run, which is simulated at full speed ...", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder) / "healthy_run.mcap"
        record_healthy_run(bag)
        _run_verb("baseline", "learn", bag, "--config", _CONFIG, "--data-dir", data_dir)


def _play(data_dir: Path) -> str:
    """Gives the folder of the fall's case."""
    from memory_layer import Client
    from memory_layer.demo.announcements import Announcements
    from memory_layer.demo.robot import Robot
    from memory_layer.demo.scenario import Scenario

    with _ros() as executor, Client(data_dir=data_dir, timeout=_PATIENCE) as memory:
        robot = Robot()
        scenario = Scenario(robot, memory)
        announcements = Announcements(scenario.announce)
        executor.add_node(robot)
        executor.add_node(announcements)
        with _memory_nodes(data_dir) as wait_for:
            wait_for(lambda: robot.is_heard)
            scenario.play()
            scenario.run_until(lambda: "fall" in announcements.cases, "save the fall")
    return announcements.cases["fall"]


def run_demo(data_dir: Path) -> None:
    isolate_this_process()
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    serve = _typed("serve", "--data-dir", data_dir)
    print(f"Starting a simulated humanoid, and its memory in {data_dir}")
    print(f"To watch it live, run this in another terminal:\n\n  {serve}\n", flush=True)
    _learn_baseline(data_dir)
    fall = _play(data_dir)
    print(f"\nThe cases, each a rosbag in {data_dir / 'cases'}:\n")
    print(_run_verb("cases", "--data-dir", data_dir))
    print("The verdict on the fall, from its signals alone:\n")
    verdict, _, _ = _run_verb("show", fall).partition("\n\n")
    print(verdict, flush=True)
    print("\nThe report on the fall, for your browser:\n")
    print("  " + _run_verb("report", fall, "-o", data_dir / "fall.html"))
    print(f"More about the fall:\n\n  {_typed('show', fall)}\n")
    print(f"To see all of this in the console:\n\n  {serve}")


def write_sample_bags(folder: Path) -> None:
    from memory_layer.demo.sample_bags import record_fall, record_healthy_run

    bags = {folder / "healthy.mcap": record_healthy_run, folder / "fall.mcap": record_fall}
    if existing := [path for path in bags if path.exists()]:
        raise MemoryLayerError(f"{existing[0]} already exists: delete it, or give another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, record in bags.items():
        record(path)
        print(f"wrote {path}", flush=True)
