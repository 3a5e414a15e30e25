"""The real nodes as processes, and a peer that speaks to them in raw JSON over DDS."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from memory_layer.base import health
from memory_layer.base.data_dir import PROCESSES, DataDir
from memory_layer.ros.all_nodes import ros_arguments
from memory_layer.ros.transport.profile import middleware
from support import ROOT, cli_json, manifest, until

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def has_sequence_numbers():
    return os.environ.get("ROS_DISTRO") != "humble" and "cyclone" not in middleware(os.environ)


class Nodes:
    def __init__(self, folder):
        self.folder = folder
        self.data_dir = DataDir(folder / "data")
        self.output = folder / "nodes.log"
        self.processes = {}
        self.prefix = []

    def start(self, config="", *, namespace="/", use_sim_time=False, only=PROCESSES, **tables):
        for name, text in tables.items():
            (self.folder / f"{name}.yaml").write_text(text)
        (self.folder / "memory.yaml").write_text(config)
        overrides = {
            "config": str(self.folder / "memory.yaml"),
            "data_dir": str(self.data_dir.path),
        }
        self._arguments = ros_arguments(overrides, namespace, use_sim_time=use_sim_time)
        self.restart(*only)
        return self

    def spawn(self, name):
        with self.output.open("a") as output:
            command = [
                *self.prefix,
                sys.executable,
                "-m",
                "memory_layer.ros.main",
                name,
                *self._arguments,
            ]
            self.processes[name] = subprocess.Popen(command, stdout=output, stderr=output, cwd=ROOT)

    def restart(self, *names):
        for name in names:
            health.clear(self.data_dir.ring, name)
            self.spawn(name)
        until(lambda: all(self._is_up(name) for name in names), "the nodes to start")

    def _is_up(self, name):
        assert self.processes[name].poll() is None, self.output.read_text()
        return health.read(self.data_dir.ring, name)

    def signal(self, number, *names):
        for name in names:
            self.processes[name].send_signal(number)

    def kill(self, *names):
        self.signal(signal.SIGKILL, *names)
        for name in names:
            self.processes.pop(name).wait()

    def stop(self):
        self.signal(signal.SIGTERM, *self.processes)
        statuses = [self.processes.pop(name).wait(80) for name in list(self.processes)]
        assert not any(statuses), self.output.read_text()

    def logged_at_the_next_start(self, case):
        """A case's trigger as the log comes to have it: once, and with no second case."""
        trigger = manifest(case)["trigger"]
        self.restart(*PROCESSES)
        wanted = ("--code", trigger["code"], "--data-dir", self.data_dir.path)
        (logged,) = until(lambda: cli_json("events", *wanted), "the trigger's event")
        self.stop()
        assert (logged["id"], logged["stamp"]) == (trigger["id"], trigger["stamp"])
        assert self.cases() == [case]
        return logged

    def check(self, name):
        found = (c for p in PROCESSES for c in health.read(self.data_dir.ring, p) or [])
        return next((check for check in found if check.name == name), None)

    def recorded(self, topic):
        return (check := self.check(topic)) and check.values.get("messages")

    def case(self, case_id):
        path = self.data_dir.cases / case_id
        until(path.exists, f"the case {case_id}")
        return path

    def cases(self, count=0, code=None):
        def found():
            paths = sorted(self.data_dir.cases.iterdir(), key=lambda p: manifest(p)["wall_time"])
            return [path for path in paths if code in (None, manifest(path)["code"])]

        until(lambda: len(found()) >= count, f"{count} cases")
        return found()

    def close(self):
        self.kill(*self.processes)
        shutil.rmtree(self.data_dir.ring.resolve(), ignore_errors=True)
        output = self.output.read_text() if self.output.exists() else ""
        print(output[-6000:])
        assert "Traceback" not in output


class Peer:
    def __init__(self, name="peer", namespace="/"):
        self.context = Context()
        self.context.init(args=[], domain_id=int(os.environ["ROS_DOMAIN_ID"]))
        self.node = Node(name, namespace=namespace, context=self.context)
        self._events = self.listen("memory/events")
        self._replies = self.listen("memory/reply")
        self._was_answered = False
        self.overviews = self.listen("memory/task", LATCHED)
        self.emitter = self.node.create_publisher(String, "memory/emit", 4000)
        self.commander = self.node.create_publisher(String, "memory/command", 100)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self._closing = threading.Event()
        self._threads = []
        self.background(lambda: self.executor.spin_once(0.05))

    @property
    def events(self):
        """Discovery can take 3 s, and an event from before it is never heard. An answer from the
        log shows that it is over."""
        assert self._was_answered, "call emit or send before whatever makes the event"
        return self._events

    def background(self, action, period=0):
        def repeat():
            while not self._closing.wait(period):
                action()

        self._threads.append(threading.Thread(target=repeat, daemon=True))
        self._threads[-1].start()

    def listen(self, topic, qos=4000):
        heard = []
        self.node.create_subscription(
            String, topic, lambda m: heard.append(json.loads(m.data)), qos
        )
        return heard

    def publisher(self, kind, topic, qos=1000):
        """Once something subscribes to it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        until(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def stream(self, kind, topic, make, rate=100, qos=100):
        """Publishes what `make` gives, unless that is None."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.background(lambda: (m := make()) is not None and publisher.publish(m), 1 / rate)
        return publisher

    def _resend(self, publisher, fields, heard):
        fields, start = {"id": uuid.uuid4().hex, **fields}, len(heard)
        for _ in range(200):
            publisher.publish(String(data=json.dumps(fields)))
            for _ in range(40):
                if found := [item for item in heard[start:] if item["id"] == fields["id"]]:
                    self._was_answered = True
                    return found[0]
                time.sleep(0.005)
        raise AssertionError(f"no answer to {fields}")

    def emit(self, type="fail", source="skill/test", **fields):
        return self._resend(self.emitter, {"type": type, "source": source, **fields}, self._events)

    def send(self, op, **arguments):
        return self._resend(self.commander, {"op": op, **arguments}, self._replies)

    def do(self, op, **arguments):
        reply = self.send(op, **arguments)
        assert reply["ok"], reply
        return reply["task"]

    def task(self, **wanted):
        """The task under way, once `memory/task` shows it with these values and, unless they say
        otherwise, an attempt."""

        def fitting():
            tasks = self.overviews[-1]["tasks"] if self.overviews else []
            idle = "status" in wanted or "attempt" in wanted
            return [t for t in tasks if wanted.items() <= t.items() and (idle or t["attempt"])]

        return until(fitting, f"a task with {wanted}")[0]

    def call(self, name):
        client = self.node.create_client(Trigger, f"memory/{name}")
        until(client.service_is_ready, f"the service {name}")
        future = client.call_async(Trigger.Request())
        until(future.done, f"an answer from {name}")
        return future.result()

    def dump(self):
        answer = self.call("dump")
        assert answer.success, answer.message
        return answer.message

    def close(self):
        if not self._closing.is_set():
            self._closing.set()
            for thread in self._threads:
                thread.join()
            self.executor.shutdown()
            self.node.destroy_node()
            self.context.try_shutdown()
