"""The node `state_window`: it finds the topics to record, and drains them into the ring."""

import struct
import time

from rosgraph_msgs.msg import Clock

from memory_layer.base.clock import Moment
from memory_layer.base.health import Check
from memory_layer.base.memory_map import keep_freed_memory
from memory_layer.base.text import counted
from memory_layer.base.units import NS, format_size, to_ns
from memory_layer.ring.arrival import Arrivals
from memory_layer.ring.reader import DRAIN_PERIOD
from memory_layer.ring.sim_clock import TICKS_PER_DRAIN, SimulatedClock
from memory_layer.ring.writer import DELETED, STALL, RingWriter
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.nodes.recorded_topics import RecordedTopics
from memory_layer.ros.nodes.topic_recorder import take_arrived
from memory_layer.ros.transport import pubsub
from memory_layer.ros.transport.take_loop import compiled_loop
from memory_layer.signals.window import SIGNALS_FILE, publish_signals

_LOOK_EVERY = NS // 4
_THOROUGH_EVERY = 20  # looks
_BACKLOG = NS // 2  # after a stall, the middleware takes a while to work through its socket
_WARN_FOR = 10 * NS
_PATIENCE = 5 * NS  # before a topic or a clock that should be there is missed


def _tick_value(content: bytes) -> int:
    seconds, rest = struct.unpack_from("<iI" if content[1] & 1 else ">iI", content, 4)
    return int(seconds * NS + rest)


class StateWindow:
    """The work of `state_window`: draining the recorded topics, and keeping the ring's time."""

    def __init__(self, process: NodeProcess, ring: RingWriter) -> None:
        self._process = process
        self._ring = ring
        self._selection = process.setup.selection()
        self.topics = RecordedTopics(process.node, ring, self._selection)
        self._clock = SimulatedClock(ring.previous if process.setup.use_sim_time else None)
        self._ticks = None
        self._tick_arrivals = Arrivals()
        if process.setup.use_sim_time:
            self._ticks = pubsub.PolledSubscription(
                process.node, Clock, "/clock", pubsub.best_effort(TICKS_PER_DRAIN)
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
        since = self._before_stall if stalled else self._drained
        taken = [
            (each, each.take(since, began, stalled=stalled)) for each in self.topics.recorders()
        ]
        self._take_ticks(since, began, stalled=stalled)  # last, so that it has those of `taken`
        for recorder, arrived in taken:
            recorder.store(arrived, self._clock, began)
        self._drained = began.steady
        self._ring.advance(self._clock.read(began))
        if self._ring.is_deleted():
            self._keep_ring()

    def _take_ticks(self, since: int, began: Moment, *, stalled: bool) -> None:
        if self._ticks is None:
            return
        if ticks := take_arrived(self._ticks, self._tick_arrivals, since, began, stalled=stalled):
            values = list(map(_tick_value, ticks.taken.contents))
            self._clock.add_ticks(ticks.times, values, ticks.taken.sent)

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
        self.topics.look(now, thorough=self._looks % _THOROUGH_EVERY == 0)

    def checks(self) -> list[Check]:
        now, ring = Moment.now(), self._ring
        topics = self.topics.checks(now)
        count = len({recorder.name for recorder in self.topics.recorders()})
        own = Check(name="state_window", message=f"recording {counted(count, 'topic')}")
        own.values = {"ring_bytes": ring.size, "ring_budget": ring.budget}
        own.values["compiled_loop"] = compiled_loop() is not None
        if now.steady - self._started > _PATIENCE:
            for name in sorted(self._selection.named() - {check.name for check in topics}):
                message = "not recorded: no node publishes it"
                topics.append(Check(name=name, level="warning", message=message))
            if not count:
                own.level, own.message = "warning", "has found no topic to record"
            if self._ticks and not self._clock.started:
                own.level, own.message = "warning", "use_sim_time is on, and /clock is silent"
        if self._stall and now.steady - self._stall[0] < _WARN_FOR:
            own.level, own.message = "warning", f"was blocked for {self._stall[1] / NS:.1f} s"
        self._keep_ring()
        if ring.restored_at is not None and now.steady - ring.restored_at < _WARN_FOR:
            own.level, own.message = "warning", DELETED
        if ring.problem:
            own.level, own.message, ring.problem = "error", ring.problem, None
        return [own, *topics]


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
    keep_freed_memory()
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
    window.topics.close()
    if not process.failure:
        ring.close()
