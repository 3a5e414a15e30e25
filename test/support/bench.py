"""The core's parts wired together on real files, with time moved by hand."""

import itertools
import json
from dataclasses import replace

import yaml

from memory_layer.bags.writer import PortableWriter
from memory_layer.base.clock import Moment, boot_id
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import NS, to_ns
from memory_layer.capture.assemble import assemble
from memory_layer.capture.recorder import CaptureRecorder, ring_seconds
from memory_layer.cases.provenance import Provenance
from memory_layer.config.model import Config
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Topic
from memory_layer.ring.writer import RingWriter
from memory_layer.service.log_writer import LogWriter
from memory_layer.tasks.table import Table
from memory_layer.timeline.events import Draft, stamp

START = Moment(boot_id(), 1000 * NS, 1_800_000_000 * NS, 1_800_000_000 * NS, 1000 * NS)
COUNTER = Topic(name="/counter", type="std_msgs/msg/UInt32", definition="uint32 data\n")


def later(moment, seconds):
    step = to_ns(seconds)
    return replace(moment.at(moment.time + step), steady=moment.steady + step)


def counted(number):
    return b"\0\1\0\0" + number.to_bytes(4, "little")


class Truths:
    """A SignalSource whose conditions are set by the test, by their text."""

    version, time = "v1", None

    def __init__(self):
        self.values = {}

    def holds(self, condition):
        return self.values.get(condition.text, False)

    def held_since(self, condition, since):
        return bool(self.holds(condition))

    def snapshot(self):
        return {"version": self.version, "signals": {"tilt": 0.1}}


class Tasks:
    """The log's writer."""

    config, now, namespace = Config(), START, "/"

    def __init__(self, path, *tables, robot_id="robot"):
        self.robot_id = robot_id
        self.path, self.signal_source = path, Truths()
        self._ids = itertools.count()
        self.log_writer = None
        self.restart(*tables)

    def restart(self, *tables):
        if self.log_writer:
            self.log_writer.close()
        if tables or not self.log_writer:
            parsed = (
                t if isinstance(t, Table) else Table.model_validate(yaml.safe_load(t))
                for t in tables
            )
            self._tables = {table.task: table for table in parsed}
        data_dir = DataDir(self.path.parent)
        setup = Setup(self.config, data_dir, self.robot_id, self._tables, self.namespace)
        self.log_writer = LogWriter(setup, self.signal_source)
        self.log_writer.serve(self.now)

    def text(self, op, **arguments):
        return json.dumps({"id": f"c{next(self._ids)}", "op": op, **arguments}).encode()

    def send(self, op, **arguments):
        (reply,) = self.log_writer.serve(self.now, [self.text(op, **arguments)]).replies
        return json.loads(reply)

    def do(self, op, **arguments):
        reply = self.send(op, **arguments)
        assert reply["ok"], reply["error"]
        return reply["task"]

    def refused(self, op, **arguments):
        return self.send(op, **arguments)["error"]["code"]

    def result(self, code=None, **arguments):
        return self.do("result", attempt=self.task.attempt, ok=code is None, code=code, **arguments)

    def emit(self, **fields):
        event = stamp(
            Draft(**{"type": "fail", "source": "skill", **fields}), self.now, self.robot_id, "emit"
        )
        return self.log_writer.serve(self.now, events=[event]).events[0][0]

    def wait(self, seconds):
        for _ in range(round(seconds / 0.1)):
            self.now = later(self.now, 0.1)
            self.tick()

    def tick(self):
        self.log_writer.serve(self.now)

    @property
    def task(self):
        (task,) = self.log_writer.state.tasks.values()
        return task

    def events(self, **filters):
        return self.log_writer.log.latest(None, **filters)


class Bench(Tasks):
    """With a ring that gets 100 numbered messages a second, and a recorder."""

    def __init__(self, folder, config="{}", *tables, robot_id="robot"):
        self.config = Config.model_validate(yaml.safe_load(config))
        self.data_dir = DataDir(folder / "data")
        self.data_dir.create()
        self.data_dir.link_ring(folder.resolve() / "shm")
        super().__init__(self.data_dir.log, *tables, robot_id=robot_id)
        self.sent, self.heard = 0, True
        self.restart_ring()
        self.restart_recorder()

    def restart_ring(self):
        keep = to_ns(ring_seconds(self.config.window, self.config.triggers))
        self.ring = RingWriter(self.data_dir.ring, self.config.ring.size, keep)
        self.counter = self.ring.add(COUNTER)
        self.ring.advance(self.now)

    def restart_recorder(self, **options):
        config, ring = self.config, Ring(self.data_dir.ring)
        self.recorder = CaptureRecorder(
            self.data_dir,
            ring,
            config.window,
            config.triggers,
            lambda _: (Provenance(), []),
            **options,
        )

    def tick(self):
        super().tick()
        numbers, self.sent = range(self.sent, self.sent + 10), self.sent + 10
        if self.ring:
            times = [self.now.time - (9 - index) * NS // 100 for index in range(10)]
            if self.heard:
                self.counter.append(self.now.epoch, Batch.of(list(map(counted, numbers)), times))
            self.ring.advance(self.now)
            self.ring.tidy()
        if self.recorder:
            self.recorder.poll(self.now)

    def cases(self, writer=None):
        """Write what is ready, and give every case, oldest first."""
        for capture in self.recorder.ready:
            assemble(
                self.recorder.spool.load(capture.case_id), self.data_dir, writer or PortableWriter()
            )
            self.recorder.written(capture.case_id)
        return sorted(self.data_dir.cases.iterdir())
