"""The process that `sandbox` starts: it feeds the user's program a case, and records its output."""

import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from memory_layer.bags.writer import PortableWriter
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.stop_signals import on_stop
from memory_layer.base.units import NS
from memory_layer.cases.motion import starting_state
from memory_layer.cases.recording import Recording
from memory_layer.ring.topic import Qos, Topic
from memory_layer.ros.replay.player import NODE, Player
from memory_layer.ros.transport import definitions, pubsub
from memory_layer.ros.transport.parameter_client import ParameterClient

_PATIENCE = 60  # seconds for the program to start, or for its clock to move
_SETTLED = 3.5  # seconds without a change in the graph: a new process can take 3 to show in it
_SHARED = re.compile(r"/(rosout|parameter_events|diagnostics|tf|tf_static)$|/memory/command$|/_")


def _enter_the_sandbox() -> None:
    with socket.socket() as handle:  # SIOCSIFFLAGS: up, loopback, running and multicast
        fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 0x1 | 0x8 | 0x40 | 0x1000))
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)


@contextlib.contextmanager
def _running(command: str, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    environment = os.environ | {"MEMORY_LAYER_START": str(folder / "start.json")}
    with (folder / "output").open("wb") as output:
        program = subprocess.Popen(
            command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield program
    finally:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(program.pid, signal.SIGINT)
            program.wait(5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)
        program.wait()


class Session:
    """One run of the user's program against a case."""

    def __init__(
        self, node: Node, recording: Recording, plan: Json, program: subprocess.Popen[bytes]
    ) -> None:
        self._node, self._recording, self._plan, self._program = node, recording, plan, program
        bag = recording.bag
        latched = recording.manifest.latched_topics
        state = {name for name, (topic, _) in bag.tracks.items() if topic.role == "state"}
        if plan["kind"] == "simulation":
            fed = [name for name in bag.tracks if name in latched or name not in state]
        else:
            fed = [name for name in bag.tracks if plan["sandbox"] or name in state]
        fed = [name for name in fed if name not in plan["outputs"]]
        self._player = Player(node, recording, fed, bag.start)
        self._parameters = ParameterClient(node, ["*"])
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._drains: dict[str, tuple[Topic, pubsub.PolledSubscription]] = {}
        self._heard: dict[str, list[tuple[int, bytes]]] = {}  # with the wall time of each
        self._ticks: list[tuple[int, int]] = []  # wall time, and the bag's
        self._warnings = self._player.warnings
        self._looked, self._told = 0.0, bag.start

    def _find_outputs(self) -> None:
        for name, (kind, *_) in self._node.get_topic_names_and_types():
            wanted = (
                name in self._plan["outputs"] if self._plan["outputs"] else not _SHARED.search(name)
            )
            if name in self._heard or not (wanted or name == "/clock"):
                continue
            if theirs := [
                p.qos_profile
                for p in self._node.get_publishers_info_by_topic(name)
                if p.node_name not in (NODE, "_NODE_NAME_UNKNOWN_") or not self._publishes(name)
            ]:
                self._listen(name, kind, theirs)

    def _publishes(self, name: str) -> bool:
        return name in self._player.publishers or name == "/clock"

    def _listen(self, name: str, kind: str, offered: list[Any]) -> None:
        if self._ticks and name in self._player.publishers:
            self._warnings.append(
                f"the program began {name} late, after the recorded one: give --publishes"
            )
        self._player.leave(name)
        self._heard[name] = []
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        try:
            text, own_qos = definitions.definition(kind), Qos(durability=1 if latched else 2)
            topic = Topic(name=name, type=kind, definition=text, qos=[own_qos])
            qos = pubsub.reliable(latched=latched) if reliable else pubsub.best_effort()
            self._drains[name] = (
                topic,
                pubsub.PolledSubscription(self._node, definitions.message_class(kind), name, qos),
            )
        except MemoryLayerError:
            self._warnings.append(f"{name} was not recorded: its type {kind} is not installed")

    def _turn(self) -> None:
        if (status := self._program.poll()) or (status == 0 and self._ticks):
            raise MemoryLayerError(f"the program ended before the case did, with status {status}")
        for name, (_, drain) in self._drains.items():
            self._heard[name] += [
                (info["source_timestamp"] or time.time_ns(), content)
                for content, info in drain.take()
            ]
        self._executor.spin_once(0)
        if time.monotonic() - self._looked > 0.2:
            self._looked = time.monotonic()
            self._find_outputs()
            print((self._player.time - self._told) / NS, flush=True)
            self._told = self._player.time

    def _await_the_program(self) -> None:
        began = changed = time.monotonic()
        known: object = None
        while True:
            self._turn()
            now = time.monotonic()
            is_up = self._player.is_heard or (self._plan["kind"] == "simulation" and self._heard)
            if (graph := (bool(is_up), len(self._heard))) != known:
                known, changed = graph, now
            if is_up and now - changed > _SETTLED:
                return
            if not is_up and (
                now - began > _PATIENCE or (self._program.poll() is not None and now - began > 3)
            ):
                fed = ", ".join(self._player.publishers) or "none can be published"
                raise MemoryLayerError(
                    f"in domain {os.environ['ROS_DOMAIN_ID']}, the program subscribed to none "
                    f"of the case's topics ({fed})"
                )
            time.sleep(0.01)

    def _lead(self) -> None:
        def step() -> None:
            self._ticks.append((time.time_ns(), self._player.time))
            self._turn()

        step()
        self._player.play(self._recording.bag.end, self._plan["speed"], step)

    def _follow(self) -> None:
        """The simulation's clock, from wherever it stands, becomes the case's."""
        bag = self._recording.bag
        ticks = self._heard["/clock"]
        moved = nudge_at = time.monotonic()
        zero = None
        ticks.clear()
        while self._player.time < bag.end:
            if self._player.time == bag.start and time.monotonic() >= nudge_at:
                nudge_at += 1  # it may subscribe only once its model has loaded
                self._player.send_firsts()
            time.sleep(0.002)
            self._turn()
            for wall, content in ticks:
                seconds, rest = struct.unpack_from("<iI", content, 4)
                zero = seconds * NS + rest if zero is None else zero
                self._ticks.append((wall, bag.start + seconds * NS + rest - zero))
            ticks.clear()
            if self._ticks and self._ticks[-1][1] > self._player.time:
                moved = time.monotonic()
                self._player.advance(self._ticks[-1][1])
            elif time.monotonic() - moved > _PATIENCE or self._program.poll() is not None:
                raise MemoryLayerError(
                    f"the program's /clock stopped at {(self._player.time - bag.start) / NS:.1f} s"
                )

    def run(self, folder: Path) -> Json:
        self._await_the_program()
        if "/clock" in self._drains:
            self._follow()
        else:
            self._lead()
        self._turn()
        self._drains.pop("/clock", None)
        if missing := set(self._plan["outputs"]) - set(self._drains):
            raise MemoryLayerError(f"the program did not publish {', '.join(sorted(missing))}")
        if not any(self._heard[name] for name in self._drains):
            raise MemoryLayerError("the program published nothing")
        self._warnings += [
            f"the program sent nothing on {name}"
            for name in self._drains
            if not self._heard[name] and not name.endswith("/emit")
        ]
        self._write(folder / "bag")
        parameters = self._parameters.at(time.time())
        parameters.pop(f"/{NODE}", None)
        return {"topics": list(self._drains), "parameters": parameters, "warnings": self._warnings}

    def _write(self, folder: Path) -> None:
        walls, times = np.array(self._ticks).T
        messages = []
        for number, (topic, _) in enumerate(self._drains.values()):
            heard = [
                each for each in self._heard[topic.name] if each[0] >= walls[0] or topic.latched
            ]
            since = np.interp(
                [wall - walls[0] for wall, _ in heard], walls - walls[0], times - times[0]
            )
            stamps = (
                np.minimum(since.astype(np.int64) + times[0], self._recording.bag.end)
                + self._recording.offset
            )
            messages += [
                (stamp, stamp, number, content)
                for stamp, (_, content) in zip(stamps.clip(0).tolist(), heard, strict=True)
            ]
        topics = [topic for topic, _ in self._drains.values()]
        PortableWriter().write(folder, topics, sorted(messages, key=lambda message: message[0]))


def main(folder: Path) -> None:
    plan = json.loads((folder / "plan.json").read_text())
    recording = Recording(Path(plan["case"]))
    (folder / "start.json").write_text(json.dumps(starting_state(recording)))
    if plan["sandbox"]:
        _enter_the_sandbox()
    with pubsub.private_node(NODE) as node, _running(plan["command"], folder) as program:
        try:
            result = Session(node, recording, plan, program).run(folder)
        except MemoryLayerError as error:
            said = (folder / "output").read_text(errors="replace").strip().splitlines()[-5:]
            result = {"error": "\n".join([str(error), *(f"it said: {line}" for line in said)])}
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    on_stop()
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        main(Path(sys.argv[1]))
