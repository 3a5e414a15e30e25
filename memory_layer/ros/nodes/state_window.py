"""The node `state_window`: it finds the topics to record, and drains them into the ring."""

import contextlib
import struct
import time

from rosgraph_msgs.msg import Clock

from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.units import NS, format_size, to_ns
from memory_layer.ring.reader import DRAIN_PERIOD
from memory_layer.ring.sim_clock import SimulatedClock
from memory_layer.ring.writer import DELETED, STALL, RingWriter
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.nodes.topic_recorder import TopicRecorder
from memory_layer.ros.transport import pubsub
from memory_layer.signals.window import SIGNALS_FILE, publish_signals

_LOOK_EVERY = NS // 4
_THOROUGH_EVERY = 20  # looks
_BACKLOG = NS // 2  # after a stall, the middleware takes a while to work through its socket
_WARN_FOR = 10 * NS
_PATIENCE = 5 * NS  # before a topic or a clock that should be there is missed


class StateWindow:
    """The work of `state_window`: a TopicRecorder for each selected topic."""

    def __init__(self, process: NodeProcess, ring: RingWriter) -> None:
        self._process = process
        self._node = process.node
        self._ring = ring
        self._selection = process.setup.selection()
        self._recorders: dict[str, TopicRecorder] = {}
        self._refused: dict[str, str] = {}
        self._considered: dict[str, list[str]] = {}
        self._clock = SimulatedClock(ring.previous if process.setup.use_sim_time else None)
        self._ticks = None
        if process.setup.use_sim_time:  # the newest tick of each drain is enough to interpolate by
            self._ticks = pubsub.PolledSubscription(
                process.node, Clock, "/clock", pubsub.best_effort(1)
            )
        self._started = self._drained = self._before_stall = time.monotonic_ns()
        self._looked = self._looks = 0
        self._stall: tuple[int, int] | None = None  # when the last one ended, and its length

    def drain(self) -> None:
        began = Moment.now()
        if began.steady - self._drained > STALL:
            self._before_stall = self._drained
            self._stall = (began.steady, began.steady - self._drained)
        stalled = self._stall is not None and began.steady - self._stall[0] < _BACKLOG
        if self._ticks:
            for content, info in self._ticks.take():
                seconds, rest = struct.unpack_from("<iI" if content[1] & 1 else ">iI", content, 4)
                arrival = info["received_timestamp"] + began.steady - began.wall
                arrival = arrival if self._drained <= arrival <= began.steady else began.steady
                self._clock.add_ticks([arrival], [seconds * NS + rest])
        since = self._before_stall if stalled else self._drained
        for recorder in self._recorders.values():
            recorder.drain(self._clock, since, began, stalled=stalled)
        self._drained = began.steady
        self._ring.advance(self._clock.read(began))
        if self._ring.is_deleted():
            self._keep_ring()

    def _keep_ring(self) -> None:
        setup = self._process.setup
        try:
            self._ring.restore()
            self._ring.tidy()
            if not (self._ring.root / SIGNALS_FILE).exists():
                publish_signals(self._ring.root, setup.signals, simulated=setup.use_sim_time)
        except OSError as error:
            self._ring.problem = f"cannot write the ring: {error.strerror}"

    def discover_topics(self) -> None:
        now = Moment.now()
        if now.steady - self._looked < _LOOK_EVERY:
            return
        self._looked, self._looks = now.steady, self._looks + 1
        thorough = self._looks % _THOROUGH_EVERY == 0
        for name, types in self._node.get_topic_names_and_types():
            if self._considered.get(name) != types or (thorough and name in self._refused):
                self._considered[name] = types
                self._consider(name, types)
        for recorder in self._recorders.values():
            with contextlib.suppress(OSError):  # the ring is full, and says so itself
                recorder.look_at_publishers(now, thorough=thorough)

    def _consider(self, name: str, types: list[str]) -> None:
        recorder = self._recorders.get(name)
        if len(types) > 1:  # this node's own subscription keeps an old type in the graph
            published = [info.topic_type for info in self._node.get_publishers_info_by_topic(name)]
            del self._considered[name]
            types = published or types
        if recorder and recorder.writer.topic.type in types:
            return
        if (choice := self._selection.choose(name, types[0])) is None:
            return
        if recorder:
            self._recorders.pop(name).close()
        try:
            self._recorders[name] = TopicRecorder(self._node, self._ring, name, types[0], choice)
        except (MemoryLayerError, OSError, RuntimeError, ImportError) as error:
            self._refused[name] = f"not recorded: {error}"
            return
        self._refused.pop(name, None)
        limit = f", at most {choice.max_rate:g} Hz" if choice.max_rate else ""
        self._node.log("info", f"recording {name} ({types[0]}, {choice.role}{limit})")

    def checks(self) -> list[Check]:
        now, ring = Moment.now(), self._ring
        problems = dict(self._refused)
        own = Check(name="state_window", message=f"recording {len(self._recorders)} topics")
        own.values = {"ring_bytes": ring.size, "ring_budget": ring.budget}
        if now.steady - self._started > _PATIENCE:
            for name in sorted(self._selection.named() - {*self._recorders, *problems}):
                problems[name] = "not recorded: no node publishes it"
            if not self._recorders:
                own.level, own.message = "warning", "has found no topic to record"
            if self._ticks and not self._clock.started:
                own.level, own.message = "warning", "use_sim_time is on, and /clock is silent"
        if self._stall and now.steady - self._stall[0] < _WARN_FOR:
            own.level, own.message = "warning", f"was held up for {self._stall[1] / NS:.1f} s"
        self._keep_ring()
        if ring.restored_at is not None and now.steady - ring.restored_at < _WARN_FOR:
            own.level, own.message = "warning", DELETED
        if ring.problem:
            own.level, own.message, ring.problem = "error", ring.problem, None
        return [
            own,
            *(recorder.check(now) for _, recorder in sorted(self._recorders.items())),
            *(Check(name=name, level="warning", message=text) for name, text in problems.items()),
        ]


def _open_ring(process: NodeProcess) -> RingWriter | None:
    """Waits for room, where a file system is too full even to begin."""
    setup, config = process.setup, process.setup.config
    keep = setup.ring_seconds
    while not process.stop.is_set():
        try:
            publish_signals(setup.data_dir.ring, setup.signals, simulated=setup.use_sim_time)
            size, on_disk = config.ring.size, config.ring.on_disk()
            ring = RingWriter(setup.data_dir.ring, size, to_ns(keep), on_disk=on_disk)
        except OSError as error:
            message = f"cannot start the ring in {config.ring.path}: {error.strerror}"
            process.report([Check(name="state_window", level="error", message=message)])
            process.stop.wait(1)
            continue
        budget = format_size(config.ring.size)
        process.node.log(
            "info", f"keeping {keep:g} s of each topic in {config.ring.path}, within {budget}"
        )
        return ring
    return None


def serve(process: NodeProcess) -> None:
    process.start()
    if (ring := _open_ring(process)) is None:
        return
    window = StateWindow(process, ring)
    while not process.stop.is_set():
        window.drain()
        window.discover_topics()
        if process.report_due():
            process.report(window.checks())
        time.sleep((DRAIN_PERIOD - time.monotonic_ns() % DRAIN_PERIOD) / NS)
    window.drain()
    if not process.failure:
        ring.close()
