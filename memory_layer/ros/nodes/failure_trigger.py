"""The node `failure_trigger`: it turns triggers into cases."""

import contextlib
import json
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator

from std_srvs.srv import Trigger

from memory_layer.base import health
from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import PROCESSES
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.units import NS, format_size, to_ns
from memory_layer.capture.recorder import Recorder, ring_seconds
from memory_layer.cases import index
from memory_layer.cases.retention import Retention
from memory_layer.ros.nodes.case_writer import WriterProcess
from memory_layer.ros.nodes.detecting import DetectorThread
from memory_layer.ros.nodes.listener_topics import ListenerTopics
from memory_layer.ros.nodes.outbox import Outbox
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.nodes.witness import ProvenanceTracker
from memory_layer.ros.transport import pubsub
from memory_layer.timeline.events import Draft

_POLL, _IDLE = 0.1, 0.25  # seconds
_RETAIN_EVERY = 60.0
_OTHERS_STOP, _LAST_WRITE = 3, 60  # seconds to wait for each, at a clean stop


class FailureTrigger:
    def __init__(self, process: NodeProcess) -> None:
        setup = self._setup = process.setup
        self._process = process
        self._lock = threading.Lock()  # for the recorder, which a dump uses from ROS's thread
        self.wake = threading.Event()
        self.outbox = Outbox(process.node, setup.data_dir.log)
        self.detecting = DetectorThread(process, self.outbox, self.wake)
        provenance = self._provenance = ProvenanceTracker(process)
        self._recorder = Recorder(
            setup.data_dir,
            process.ring,
            setup.config.window,
            setup.config.triggers,
            provenance.describe,
            setup.resolve("memory/events"),
            in_force=provenance.in_force,
            opening=setup.openings(process.ring, self.detecting.detectors),
        )
        self._writer = WriterProcess(setup.data_dir)
        self._problem: str | None = None
        self._failing: str | None = None  # the problem of the turn before
        self._retention = Retention(setup.data_dir, setup.config.retention)
        self._retained = -_RETAIN_EVERY
        self._deleting = False
        self._written = 0
        self._tidied = 0.0
        self._indexed = False
        self._listeners = ListenerTopics(process)
        self._heard: deque[tuple[Draft, Moment]] = deque(maxlen=10_000)  # for the recorder
        self._cases = pubsub.JsonPublisher(process.node, "memory/cases", pubsub.reliable(100))
        process.node.create_service(Trigger, "memory/dump", self._dump)
        for trigger in self._recorder.unlogged:
            self.outbox.send(Draft.model_validate(trigger.model_dump()))

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        """A disk in trouble is reported, and the same work is tried again at the next turn."""
        with self._lock:
            try:
                yield
            except (OSError, sqlite3.Error, MemoryLayerError) as error:
                self._problem = f"cannot capture into {self._setup.data_dir.path}: {error}"

    def _dump(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        now = self._process.now()
        draft = Draft(type="notice", source="operator", code="dump", stamp=now.ros / NS)
        with self._recording():
            case_id = self._recorder.dump(self._recorder.stamp(draft, now, self._setup.robot_id))
            self.outbox.send(draft)
            self._recorder.poll(now)
            response.success, response.message = True, case_id
        if not response.success:
            response.message = f"{self._problem}; a capture that has begun is tried again"
        return response

    @property
    def is_capturing(self) -> bool:
        return bool(self._recorder.captures)

    def turn(self) -> None:
        for draft in self._listeners.poll():
            now = self._process.now()
            draft.stamp = now.ros / NS
            self.outbox.send(draft)
            self._heard.append((draft, now))
        self.outbox.resend()
        self._failing, self._problem = self._problem, None
        with self._recording():
            self._write_cases()
        with self._recording():
            self._retain()
            if news := self._provenance.news(self._recorder.log):
                self.outbox.send(news)
        with self._recording():
            position, found = self.detecting.position, self.detecting.found
            while found:
                self._recorder.offer(self._recorder.stamp(*found[0], self._setup.robot_id))
                found.popleft()
            self._offer_heard()
            self._recorder.poll(self._process.now())
            self.detecting.remember(position)
            if time.monotonic() - self._tidied >= 1:
                self._tidied = time.monotonic()
                self._tidy_ring()
            self._write_cases()

    def _offer_heard(self) -> None:
        """Only the triggers: each offer is a write to the disk, and listeners can be chatty."""
        while self._heard:
            event = self._recorder.stamp(*self._heard[0], self._setup.robot_id)
            if self._recorder.is_trigger(event):
                self._recorder.offer(event)
            self._heard.popleft()

    def _write_cases(self) -> None:
        data_dir, recorder = self._setup.data_dir, self._recorder
        done = [c.case_id for c in recorder.ready if (data_dir.cases / c.case_id).exists()]
        for case_id in done:
            row = index.row_of(data_dir.cases / case_id)
            self._cases.send(json.dumps(row))
            self._process.node.log("info", f"saved the case {row['path']} ({row['code']})")
            self._written += 1
            self._retained = -_RETAIN_EVERY
            self._indexed = False
            recorder.written(case_id)
        self._writer.poll([capture.case_id for capture in recorder.ready])
        if not self._indexed:
            with contextlib.suppress(sqlite3.Error, OSError):  # listing works without it
                self._indexed = True
                for problem in index.update(data_dir):
                    self._process.node.log("warning", problem)

    def _retain(self) -> None:
        now, troubled = time.monotonic(), self._failing or self._writer.problem
        if self._retention.unfinished or now - self._retained >= (2 if troubled else _RETAIN_EVERY):
            self._retained = now
            self._retention.enforce(time.time())
            self._indexed, self._deleting = False, True
        if self._deleting:
            unlogged = list(self._retention.unlogged(self._recorder.log))
            self._deleting = bool(unlogged)
            for draft in unlogged:
                if draft.id not in self.outbox:
                    self.outbox.send(draft)

    def _tidy_ring(self) -> None:
        """Salvage the generations whose writer died, and drop those that no window can reach."""
        config, now = self._setup.config, self._process.now()
        past = self._process.ring.generations()
        if self._setup.data_dir.holder("state_window") is not None:
            past = past[:-1]
        keep = to_ns(ring_seconds(config.window, config.triggers))
        for generation in past:
            beat = generation.heartbeat()
            if generation.needs_salvage():
                if event := self._recorder.salvage(generation, self._setup.robot_id):
                    self.outbox.send(Draft.model_validate(event.model_dump()))
                    self._recorder.poll(now)
                generation.mark_salvaged()
            elif not beat or beat.boot != now.boot or now.steady - beat.steady > keep:
                self._recorder.drop_generation(generation)

    def checks(self) -> list[Check]:
        recorder, data_dir = self._recorder, self._setup.data_dir
        own = Check(name="failure_trigger")
        own.values = {"capturing": len(recorder.captures), "written": self._written}
        if problem := self._problem or self._writer.problem:
            own.level, own.message = "error", problem
        elif recorder.muted(self._process.now()):
            own.level, own.message = "warning", "muted: only dumps make cases"
        disk = Check(name="disk", level="error", message=f"{data_dir.path} has gone")
        with contextlib.suppress(OSError):
            free = shutil.disk_usage(data_dir.path).free
            disk = Check(
                name="disk", message=f"{format_size(free)} free", values={"free_bytes": free}
            )
            if self._setup.config.retention.shortfall(data_dir.path):
                disk.level = "warning"
                disk.message = f"only {disk.message}: below retention.keep_free"
        unread, recorder.log.problem = recorder.log.problem, None
        log = [Check(name="log", level="error", message=unread)] if unread else []
        return [own, disk, *log, *self.detecting.checks()]

    def close(self) -> None:
        """Finish every capture, with the last that the other nodes have written."""
        data_dir = self._setup.data_dir
        deadline = time.monotonic() + _OTHERS_STOP
        others = [name for name in PROCESSES if name != "failure_trigger"]
        while time.monotonic() < deadline and any(data_dir.holder(n) is not None for n in others):
            self.turn()
            time.sleep(_POLL / 2)
        self._tidied = 0
        self.detecting.finish()
        self.turn()
        with self._recording():
            self._recorder.stop(self._process.now(), "the memory nodes were stopped")
        deadline = time.monotonic() + _LAST_WRITE
        while self._recorder.ready and time.monotonic() < deadline:
            with self._recording():
                self._write_cases()
            if self._problem or self._writer.hopeless:
                break
            time.sleep(_POLL / 2)
        self._recorder.log.close()
        unneeded = not self._recorder.captures and not any(
            generation.needs_salvage() for generation in self._process.ring.generations()
        )
        if unneeded and all(data_dir.holder(name) is None for name in others):
            health.clear(data_dir.ring, "failure_trigger")
            shutil.rmtree(data_dir.ring.resolve(), ignore_errors=True)


def serve(process: NodeProcess) -> None:
    trigger = FailureTrigger(process)
    process.start()
    while not process.stop.is_set():
        trigger.turn()
        if process.report_due():
            process.report(trigger.checks())
            trigger.detecting.publish_summary()
        trigger.wake.wait(_POLL if trigger.is_capturing else _IDLE)
        trigger.wake.clear()
    trigger.close()
