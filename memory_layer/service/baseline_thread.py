"""The thread in `failure_trigger` that checks the relations, and learns a baseline."""

import threading
from collections import deque
from collections.abc import Callable

from memory_layer.base.clock import Moment
from memory_layer.base.health import Check
from memory_layer.cases.differences import FlatProvenance
from memory_layer.config.robot_setup import Setup
from memory_layer.diagnosis.watch import BaselineWatch
from memory_layer.ring.reader import Ring, is_fresh
from memory_layer.timeline.events import Draft

_AFTER_AN_ERROR = 60.0  # seconds


class BaselineThread:
    """A thread of its own, so that neither a fit nor an error in it can hold up a detector."""

    def __init__(
        self,
        setup: Setup,
        software: Callable[[], FlatProvenance],
        report: Callable[[Draft, Moment], object],
        stop: threading.Event,
    ) -> None:
        """`software` may wait until the versions are known."""
        self._setup, self._software, self._report, self._stop = setup, software, report, stop
        self._ring = Ring(setup.data_dir.ring)
        self._watch: BaselineWatch | None = None
        self._troubles: deque[Moment] = deque(maxlen=100)
        self._error: str | None = None
        threading.Thread(target=self._run, name="baseline", daemon=True).start()

    def note_trouble(self, moment: Moment) -> None:
        """From any thread. The running around that moment is not learnt."""
        self._troubles.append(moment)

    def _run(self) -> None:
        software = self._software()
        while not self._stop.is_set():
            watch = self._watch = self._setup.make_baseline_watch(self._ring, software)
            try:
                while not self._stop.wait(watch.pause()):
                    self._look(watch)
                    self._error = None
            except Exception as error:  # the cases matter more than the warnings
                self._error = f"the relations are not being checked: {error!r}"
                self._stop.wait(_AFTER_AN_ERROR)

    def _look(self, watch: BaselineWatch) -> None:
        while self._troubles:
            watch.note_trouble(self._troubles.popleft())
        if (beat := self._ring.heartbeat()) and is_fresh(beat):
            for draft, moment in watch.poll(beat):
                self._report(draft, moment)

    def checks(self) -> list[Check]:
        if self._error:
            return [Check(name="baseline", level="warning", message=self._error)]
        return [self._watch.check()] if self._watch else []
