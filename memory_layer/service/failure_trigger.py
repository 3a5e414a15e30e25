"""The work of `failure_trigger`: from triggers to written cases, and keeping within the limits."""

import contextlib
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from memory_layer.base import files, health
from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import PROCESSES
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.ownership import explain
from memory_layer.base.progress import Notify
from memory_layer.base.units import NS, format_size
from memory_layer.capture.recorder import CaptureRecorder
from memory_layer.cases import index
from memory_layer.cases.retention import Retention
from memory_layer.cases.row import CaseRow, row_of
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import Ring
from memory_layer.service import unlogged_events
from memory_layer.service.baseline_thread import BaselineThread
from memory_layer.service.detector_thread import DetectorThread
from memory_layer.service.outbox import Outbox
from memory_layer.service.provenance_tracker import ProvenanceTracker
from memory_layer.service.ring_upkeep import RingUpkeep
from memory_layer.service.writer_process import WriterProcess
from memory_layer.timeline.events import Draft, alarm, stamp

_POLL, _IDLE = 0.1, 0.25  # seconds
_RETAIN_EVERY = 60.0
_OTHERS_STOP, _LAST_WRITE = 3, 60  # seconds to wait for each, at a clean stop


class FailureTrigger:
    """The main loop of `failure_trigger`."""

    def __init__(
        self,
        setup: Setup,
        outbox: Outbox,
        detectors: DetectorThread,
        baseline: BaselineThread,
        provenance: ProvenanceTracker,
        writer: WriterProcess,
        listen: Callable[[bool], Iterable[Draft]],
        saved: Callable[[CaseRow], object],
        warn: Notify,
    ) -> None:
        """`listen` gives the listeners' new events; at a stop, also those that they hold back.

        `saved` is told of each new case.
        """
        self._setup, self._outbox, self._detectors = setup, outbox, detectors
        self._baseline, self._provenance, self._writer = baseline, provenance, writer
        self._listen, self._saved, self._warn = listen, saved, warn
        self._lock = threading.Lock()  # for the recorder, which a dump uses from another thread
        self._ring = Ring(setup.data_dir.ring)
        self._retention = Retention(setup.data_dir, setup.config.retention)
        self._recorder = CaptureRecorder(
            setup.data_dir,
            self._ring,
            setup.config.window,
            setup.config.triggers,
            provenance.describe,
            setup.resolve("memory/events"),
            provenance_at=provenance.at,
            opening=setup.openings(self._ring, detectors.detectors),
            expected=setup.selection().named(),
            room=self._retention.room_for_spool,
        )
        self._problem: str | None = None
        self._failing: str | None = None  # the problem of the turn before
        self._retained = -_RETAIN_EVERY
        self._deleting = self._indexed = False
        self._written = 0
        self._tidied = 0.0
        self._damaged: list[str] = []  # what is wrong with each case that can't be read
        self._ring_upkeep = RingUpkeep(setup, self._ring, self._recorder, outbox)
        for trigger in self._recorder.unlogged:
            outbox.send(Draft.model_validate(trigger.model_dump()))

    def _now(self) -> Moment:
        return self._ring.now(simulated=self._setup.use_sim_time)

    def dump(self) -> str:
        """Capture now, from any thread. Gives the case's id."""
        now = self._now()
        draft = Draft(type="notice", source="operator", code="dump", stamp=now.ros / NS)
        with self._recording():
            case_id = self._recorder.dump(self._recorder.stamp(draft, now, self._setup.robot_id))
            self._outbox.send(draft)
            self._recorder.poll(now)
            return case_id
        raise MemoryLayerError(f"{self._problem}; a capture that has begun is tried again")

    def wait(self) -> None:
        self._detectors.wake.wait(_POLL if self._recorder.captures else _IDLE)
        self._detectors.wake.clear()

    def _hear(self, *, is_last: bool = False) -> None:
        for draft in self._listen(is_last):
            now = self._now()
            draft.stamp = now.ros / NS
            self._outbox.send(draft)
            if self._recorder.is_trigger(stamp(draft, now, self._setup.robot_id, "emit")):
                self._detectors.found.put((draft, now))

    def _offer(self) -> None:
        """Each offer is a write to the disk. One that fails is made again at the next turn."""
        found = self._detectors.found
        while found:
            self._recorder.offer(self._recorder.stamp(*found.items[0], self._setup.robot_id))
            found.items.popleft()
        if count := found.newly_dropped():
            message = f"{count} triggers did not fit in their queue: they wait for the log instead"
            self._outbox.send(alarm("events_dropped", message, "failure_trigger", count=count))

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        """A disk in trouble is reported, and the same work is tried again at the next turn."""
        with self._lock:
            try:
                yield
            except (OSError, sqlite3.Error, MemoryLayerError) as error:
                self._problem = f"cannot capture into {self._setup.data_dir.path}: {explain(error)}"

    def turn(self) -> None:
        self._hear()
        self._outbox.resend()
        self._failing, self._problem = self._problem, None
        with self._recording():
            self._write_cases()
        with self._recording():
            self._retain()
            if change := self._provenance.software_change(self._recorder.log):
                self._outbox.send(change)
        with self._recording():
            position = self._detectors.position
            self._offer()
            self._recorder.poll(self._now())
            self._detectors.remember(position)
            self._report_new_log()
            if self._recorder.open or self._detectors.is_firing:
                self._baseline.note_trouble(self._now())
            if time.monotonic() - self._tidied >= 1:
                self._tidied = time.monotonic()
                self._ring_upkeep.run()
            self._write_cases()

    def _write_cases(self) -> None:
        data_dir, recorder = self._setup.data_dir, self._recorder
        done = [c.case_id for c in recorder.ready if (data_dir.cases / c.case_id).exists()]
        for case_id in done:
            with contextlib.suppress(MemoryLayerError):  # the index then says that it is damaged
                self._saved(row_of(data_dir.cases / case_id))
            self._written += 1
            self._retained = -_RETAIN_EVERY
            self._indexed = False
            recorder.written(case_id)
        self._writer.poll([capture.case_id for capture in recorder.ready])
        if not self._indexed:
            self._indexed = True
            with contextlib.suppress(sqlite3.Error, OSError, MemoryLayerError):  # only a cache
                said, self._damaged = self._damaged, index.update(data_dir)
                for problem in (each for each in self._damaged if each not in said):
                    self._warn(problem)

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
                if draft.id not in self._outbox:
                    self._outbox.send(draft)

    def _report_new_log(self) -> None:
        """Its writer can't tell, if the old one was deleted while that was not running."""
        count, self._recorder.lost_log_at = self._recorder.lost_log_at, None
        if count is not None:
            message = f"this log is new: the earlier log, with {count} or more events, is missing"
            self._outbox.send(alarm("log_replaced", message, "failure_trigger"))

    def checks(self) -> list[Check]:
        recorder, data_dir = self._recorder, self._setup.data_dir
        own = Check(name="failure_trigger")
        own.values = {"capturing": len(recorder.captures), "written": self._written}
        own.values["unlogged"] = len(self._outbox)
        own.values["dropped"] = self._outbox.dropped + self._detectors.found.dropped
        if problem := self._problem or self._writer.problem or self._writer.delay:
            own.level, own.message = "error", problem
        elif recorder.muted(self._now()):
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
            elif size := self._retention.oversized:
                disk.level = "warning"
                disk.message = f"a case of {format_size(size)} exceeded retention.cases.size"
        unread, recorder.log.problem = recorder.log.problem, None
        log = [Check(name="log", level="error", message=unread)] if unread else []
        return [own, disk, *log, *self._detectors.checks(), *self._baseline.checks()]

    def close(self) -> None:
        """Finish every capture, with the last that the other nodes have written."""
        data_dir = self._setup.data_dir
        deadline = time.monotonic() + _OTHERS_STOP
        others = [name for name in PROCESSES if name != "failure_trigger"]
        while time.monotonic() < deadline and any(data_dir.holder(n) is not None for n in others):
            self.turn()
            time.sleep(_POLL / 2)
        self._tidied = 0
        self._detectors.finish()
        self._hear(is_last=True)
        self.turn()
        with self._recording():
            self._recorder.stop(self._now(), "the memory nodes were stopped")
        deadline = time.monotonic() + _LAST_WRITE
        while self._recorder.ready and time.monotonic() < deadline:
            with self._recording():
                self._write_cases()
            if self._problem or self._writer.hopeless:
                break
            time.sleep(_POLL / 2)
        self._recorder.log.close()
        if lost := self._outbox.close():
            self._warn(f"{lost} events are lost: the log is down, and they could not be saved")
        unneeded = not (
            self._recorder.captures
            or files.names_in(data_dir.ring / unlogged_events.FOLDER)
            or any(generation.needs_salvage() for generation in self._ring.generations())
        )
        if unneeded and all(data_dir.holder(name) is None for name in others):
            health.clear(data_dir.ring, "failure_trigger")
            shutil.rmtree(data_dir.ring.resolve(), ignore_errors=True)
