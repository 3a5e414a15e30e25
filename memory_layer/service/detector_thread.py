"""The detectors' own thread in `failure_trigger`, so that no wait for the disk delays one."""

import contextlib
import threading
import time
from collections.abc import Callable

from memory_layer.base import files
from memory_layer.base.bounded_queue import BoundedQueue
from memory_layer.base.clock import Moment
from memory_layer.base.health import Check
from memory_layer.base.payload import Json
from memory_layer.base.units import NS
from memory_layer.capture.detectors import Summary
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import Ring, is_fresh, until_drained
from memory_layer.service.outbox import Outbox
from memory_layer.signals.window import Window
from memory_layer.timeline.events import Draft, alarm

_STOPPED = 2 * NS  # without a heartbeat, before an alarm says so
_LATE_DRAIN = (0.004, 0.004, 0.008, 0.016, 0)  # seconds between looks; cameras make a drain longer


class DetectorThread:
    """The thread that runs the detectors, and sends their alarms."""

    def __init__(
        self,
        setup: Setup,
        outbox: Outbox,
        stop: threading.Event,
        fail: Callable[[Exception], object],
    ) -> None:
        self.found = BoundedQueue[tuple[Draft, Moment]](10_000)  # triggers for the recorder
        self._stop, self._fail, self._failed = stop, fail, False
        self._outbox = outbox
        self.wake = threading.Event()  # set at each find
        self._ring = Ring(setup.data_dir.ring)
        self.detectors = setup.make_detectors(self._ring)
        self._window = Window(
            Ring(setup.data_dir.ring), setup.signals, simulated=setup.use_sim_time
        )

        self._path = setup.data_dir.ring / "detectors.json"
        self._saved = files.read_json(self._path)
        self.position: Json | None = None  # everything before it has been found
        self._beat: Moment | None = None
        self._said_stopped = False
        self._thread = threading.Thread(target=self._run, name="detectors", daemon=True)
        if self.detectors.condition_set.feed.signals:
            self._thread.start()

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                time.sleep(until_drained())
                for pause in _LATE_DRAIN:
                    if self._look() or not is_fresh(self._beat):
                        break
                    time.sleep(pause)
        except Exception as error:
            self._failed = True
            self._fail(error)

    def _look(self) -> bool:
        beat = self._ring.heartbeat()
        if beat is None or beat == self._beat or (self._beat is None and not is_fresh(beat)):
            self._notice_a_stop()
            return False
        if self._beat is None and self._saved:
            self.detectors.resume(self._saved, beat)
        self._beat, self._said_stopped = beat, False
        for draft, moment in self.detectors.poll(beat):
            self.report(draft, moment)
        self.position = self.detectors.position()
        return True

    def report(self, draft: Draft, moment: Moment) -> None:
        """Log a find, and hand it to the recorder. From any thread."""
        self._outbox.send(draft)
        self.found.put((draft, moment))
        self.wake.set()

    @property
    def is_firing(self) -> bool:
        return any(self._truths().values())

    def _notice_a_stop(self) -> None:
        has_stopped = self._beat and time.monotonic_ns() - self._beat.steady > _STOPPED
        if has_stopped and not self._said_stopped:
            self._said_stopped = True
            message = "state_window has stopped, so no detector can work"
            self._outbox.send(alarm("signal_unknown", message, "failure_trigger"))

    def remember(self, position: Json | None) -> None:
        """Call once the recorder has made durable all that was found before this position."""
        saved = self._saved
        if position and (
            not saved
            or saved["active"] != position["active"]
            or abs(position["time"] - saved["time"]) > NS
        ):
            with contextlib.suppress(OSError):
                files.write_json(self._path, position, durable=False)
                self._saved = position

    def _truths(self) -> dict[str, bool | None]:
        trackers, live = self.detectors.condition_set.trackers, is_fresh(self._beat)
        return {n: w.active if live and w.truth is not None else None for n, w in trackers.items()}

    def checks(self) -> list[Check]:
        if not (truths := self._truths()):
            return []
        words = {True: "firing", False: "quiet", None: "unknown"}
        check = Check(
            name="detectors", values={name: words[truth] for name, truth in truths.items()}
        )
        firing = [name for name, truth in truths.items() if truth]
        check.message = f"firing: {', '.join(firing)}" if firing else f"{len(truths)} quiet"
        if not is_fresh(self._beat):
            check.message = "waiting for state_window"
            check.level = "warning" if self._beat else "ok"
        elif unknown := [name for name, truth in truths.items() if truth is None]:
            troubled = [name for name in unknown if self.detectors.condition_set.is_troubled(name)]
            check.level = "warning" if troubled else "ok"
            causes: dict[str, list[str]] = {}
            for name in unknown:
                causes.setdefault(self.detectors.condition_set.why_unknown(name), []).append(name)
            parts = (f"{', '.join(names)} cannot decide ({why})" for why, names in causes.items())
            check.message = "; ".join(parts)
        return [check]

    def finish(self) -> None:
        """Look at the last that the ring has."""
        if self._thread.is_alive():
            self._thread.join()
        if self._beat and not self._failed:
            self._look()

    def summary(self, now: Moment) -> Summary:
        return Summary(time=now.ros / NS, signals=self._window.latest(), detectors=self._truths())
