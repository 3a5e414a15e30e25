"""What the nodes and `scan` do with a baseline: warn with it, and learn one if there is none."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.ids import digest
from memory_layer.base.units import NS
from memory_layer.cases.differences import FlatProvenance
from memory_layer.diagnosis.baseline import Baseline, write_baseline
from memory_layer.diagnosis.grid import GridLayout, choose_layout
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.monitor import Monitor
from memory_layer.diagnosis.recorded_inputs import describe_robot
from memory_layer.diagnosis.self_learning import NEEDED, QuietRunning
from memory_layer.diagnosis.settings import BaselineSettings
from memory_layer.diagnosis.store import baseline_in_use, file_versions, software_changes
from memory_layer.diagnosis.stream import InputStream
from memory_layer.ring.reader import Ring
from memory_layer.signals.settings import Signal
from memory_layer.timeline.events import Draft

_SOURCE = "memory/failure_trigger"
_TO_SEE_THE_RATES = 6 * NS
_PAUSE, _SHORT_PAUSE = 0.7, 0.15  # seconds
_MOST_SHORT_PAUSES = 8.0  # in a row. After that, one for every ten long ones.


class BaselineWatch:
    """Follows a ring. It notices when a baseline's file changes, so no restart is needed."""

    def __init__(
        self,
        ring: Ring,
        data_dir: DataDir,
        signals: Mapping[str, Signal],
        settings: BaselineSettings,
        robot_id: str,
        software: FlatProvenance,
    ) -> None:
        self._ring, self._data_dir, self._signals = ring, data_dir, signals
        self._settings, self._robot_id, self._software = settings, robot_id, software
        self._files: list[int] | None = None
        self.baseline: Baseline | None = None
        self._problem: str | None = None
        self._is_of_other_joints = False
        self._stream: InputStream | None = None
        self._monitor: Monitor | None = None
        self._layout: GridLayout | None = None
        self._quiet: QuietRunning | None = None
        self._heard: set[Input] = set()
        self._is_outdated = False
        self._short_pauses_left = _MOST_SHORT_PAUSES

    @property
    def problem(self) -> str | None:
        """Why the baseline is not used, or is used only in part."""
        if self.baseline and self._is_of_other_joints:
            return "the baseline is not used: it is for a robot with other joints"
        return self._problem

    def _load(self) -> Iterator[Draft]:
        if (versions := file_versions(self._data_dir)) == self._files:
            return
        self._files, self._stream = versions, None
        self.baseline, self._problem, self._is_outdated = None, None, False
        try:
            found = baseline_in_use(self._data_dir, self._software)
        except (MemoryLayerError, OSError) as error:
            self._problem = f"the baseline is not used: {error}"
            return
        if found is None or not found[1].relations:
            return
        self.baseline = found[1]
        if changes := software_changes(self.baseline, self._software):
            self._is_outdated = True
            self._problem = (
                f"the software has changed since the baseline was learnt ({changes[0]}), so the "
                "controller and the goal raise no warning: run `baseline learn` again"
            )
            yield Draft(
                id=digest(self.baseline.wall_time, list(map(str, changes))),
                type="notice",
                source=_SOURCE,
                code="baseline_outdated",
                data={"message": self._problem},
            )

    def _begin(self, now: Moment) -> InputStream:
        baseline = self.baseline
        self._layout = baseline.layout if baseline else None
        self._monitor = Monitor(baseline, is_outdated=self._is_outdated) if baseline else None
        has_none = baseline is None and self.problem is None
        wants_one = self._settings.learn and (has_none or self._is_outdated)
        self._quiet = QuietRunning() if wants_one else None
        self._heard = set()
        return InputStream(self._ring, self._signals, now)

    def pause(self) -> float:
        """Seconds until the next `poll`. Most of the cost is for each poll, not for each row."""
        if self._monitor and self._monitor.is_near_a_warning and self._short_pauses_left >= 1:
            self._short_pauses_left -= 1
            return _SHORT_PAUSE
        self._short_pauses_left = min(_MOST_SHORT_PAUSES, self._short_pauses_left + 0.1)
        return _PAUSE

    def note_trouble(self, moment: Moment) -> None:
        """The running around it is not learnt."""
        if self._quiet and self._stream and moment.epoch == self._stream.epoch:
            self._quiet.note_trouble(moment.time)

    def poll(self, now: Moment) -> list[tuple[Draft, Moment]]:
        """The events up to a moment at which the ring is complete, each with when it happened."""
        found = [(draft, now) for draft in self._load()]
        if self._stream is None or self._stream.epoch != now.epoch:
            self._stream = self._begin(now)
        if not (self._quiet or (self._monitor and self._settings.warn)):
            return found
        self._stream.read(now)
        if (layout := self._settled_layout(self._stream)) is None:
            return found
        rows = self._stream.rows(layout)
        if self._monitor:
            warnings = list(self._monitor.check(rows, now))
            found += warnings if self._settings.warn else []
            if self._monitor.last_broken:
                self.note_trouble(now.at(max(self._monitor.last_broken.values())))
        if self._quiet:
            self._quiet.add(rows)
            if self._quiet.seconds >= NEEDED:
                found += [(draft, now) for draft in self._learn(self._quiet, self._stream)]
        return found

    def _settled_layout(self, stream: InputStream) -> GridLayout | None:
        """The baseline's. With none, it is chosen anew whenever a further input is first heard."""
        heard = {key for key, samples in stream.readings.items() if len(samples)}
        if not heard <= self._heard:
            self._heard |= heard
            if self.baseline is None:
                self._layout, self._quiet = None, QuietRunning()
        if self.baseline:  # a robot may publish its joints in parts, so this can change
            self._is_of_other_joints = not self.baseline.layout.fits(stream.readings)
            if self._is_of_other_joints:
                stream.skip_to(stream.read_until)
                return None
        if self._layout is None and stream.read_until - stream.given_until > _TO_SEE_THE_RATES:
            layout = choose_layout([stream.readings], stream.inputs.imu_order)
            if layout.joints:
                self._layout = layout
            else:
                stream.skip_to(stream.read_until)
        return self._layout

    def _learn(self, quiet: QuietRunning, stream: InputStream) -> Iterator[Draft]:
        if baseline := quiet.learn(describe_robot(stream.description(), stream.inputs)):
            baseline.robot_id, baseline.software = self._robot_id, self._software
            baseline.wall_time, baseline.topics = time.time(), stream.inputs.topics
            with contextlib.suppress(OSError):  # it is learnt again, when the disk may have room
                write_baseline(self._data_dir.self_learnt_baseline, baseline)
                message = f"learnt a baseline from {baseline.seconds:.0f} s of motion with no fault"
                data = {"message": message}
                yield Draft(type="notice", source=_SOURCE, code="baseline_learnt", data=data)

    def check(self) -> Check:
        """From any thread."""
        baseline, quiet = self.baseline, self._quiet
        if self.problem:
            return Check(name="baseline", level="warning", message=self.problem)
        if baseline:
            message = f"{len(baseline.relations)} relations, from {baseline.learnt_from.value}"
        elif quiet:
            message = f"learning: {quiet.seconds:.0f} of {NEEDED:.0f} s of motion with no fault"
        else:
            message = "none"
        return Check(name="baseline", message=message)
