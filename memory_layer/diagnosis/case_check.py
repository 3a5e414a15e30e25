"""A case against its baseline: which relations held, which broke, and which break is the cause."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter

import numpy as np

from memory_layer.base.data_dir import BASELINE_FILE, DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.differences import Difference
from memory_layer.cases.motion import description_of
from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.baseline import Baseline, LearntFrom, Unchecked, read_baseline
from memory_layer.diagnosis.blame import Blame, blame, is_clear
from memory_layer.diagnosis.breaks import Break, find_breaks
from memory_layer.diagnosis.falls import falls
from memory_layer.diagnosis.fitting import fit_baseline
from memory_layer.diagnosis.gaps import gap_before, longest_pause
from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.recorded_inputs import RecordedInputs, describe_robot
from memory_layer.diagnosis.relations.models import RELATIONS
from memory_layer.diagnosis.relations.ranges import GOAL_RANGE
from memory_layer.diagnosis.relations.relation import Basis, Residuals
from memory_layer.diagnosis.relations.timing import Timing
from memory_layer.diagnosis.store import baseline_in_use, software_changes, software_of
from memory_layer.timeline.events import OFF_BASELINE

_LEARNT_SHARE = 0.45  # of the lead-up, in a case that has no baseline
_LATE = 0.1  # seconds after a fall has begun, or after the trigger, in which a cause may show
_AFTER_A_WARNING = 1.0  # seconds
_TO_JUDGE = 0.15  # seconds more, to see how large the last break is
_STILL_MATTERS = 5.0  # seconds after a relation holds again
_CLEAR_WITHOUT_A_BASELINE = 2.5  # tolerances
_COARSEST_FOR_ORDER = 0.05  # seconds between samples
_SEEN_TO_WORK = 8.0  # seconds for which the robot ran on
_RECENT_FALL = 15.0  # seconds before the trigger


class CaseCheck:
    """The relations over one case. Times are seconds after its trigger."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.caveats: list[str] = []
        self.software_changes: list[Difference] = []
        self.fall: float | None = None  # when the robot began to fall
        self._inputs = RecordedInputs.of(recording.whole_bag, recording.configured)
        self.baseline, grid = self._baseline_and_grid()
        self.times = recording.seconds(grid.times)
        self.residuals = self.baseline.compare(grid) if len(grid) else []
        self.until = self._end_of_evidence(grid)
        rows = slice(int(self.times.searchsorted(self.until + _TO_JUDGE)))
        self._judged = [each.rows(rows) for each in self.residuals]
        self.breaks = self._breaks_in(self._judged)
        harmful = self.breaks
        if self.fall is not None:
            harmful = self._breaks_in(map(self._without_harmless, self._judged))
        counted = list(filter(self._counts, harmful))
        self.blame: Blame | None = blame(counted, self.checked)
        if self.fall is None and self._warned_at is None and not self._stands_out():
            # With no fall to explain, a small or old break is no evidence, and hides no large one.
            self.blame = blame(list(filter(self._is_large, counted)), self.checked)
            self.blame = self.blame if self._stands_out() else None
        self._pause = longest_pause(grid.rows(0, rows.stop))
        self.gap = gap_before(self.blame.cause, grid, self.times) if self.blame else None

    def _breaks_in(self, judged: Iterable[Residuals]) -> list[Break]:
        step, found = self.baseline.layout.step, list[Break]()
        for each in judged:
            # A lead-up shows too little motion to fit even a law for every state.
            is_known_law = each.relation.is_of_hardware and not self.is_of_lead_up
            found += find_breaks(
                each, self.times, step, holds_in_any_state=is_known_law, quote_until=self.until
            )
        return sorted((each for each in found if each.start <= self.until), key=attrgetter("start"))

    @property
    def is_of_lead_up(self) -> bool:
        return self.baseline.learnt_from is LearntFrom.LEAD_UP

    @functools.cached_property
    def _warned_at(self) -> float | None:
        """Of the early warning that is the trigger, or that a lesser trigger was just ahead of."""
        recording = self._recording
        if recording.manifest.trigger.scope == "stop":
            return None
        times = (recording.when(each) for each in recording.events if each.code == OFF_BASELINE)
        return next((time for time in times if abs(time) < _AFTER_A_WARNING), None)

    @property
    def is_decisive(self) -> bool:
        """Whether an engineer can act on the blame."""
        if self.blame is None or not self.blame.is_clear or self.is_too_coarse:
            return False
        cause = self.blame.cause
        if self.gap and cause.relation.basis is not Basis.EXACT:
            return False  # it may only follow from a fault that the gap hides
        if cause.relation.of_software and self.until - cause.start > _SEEN_TO_WORK:
            return False  # a goal or a gait that is merely new to the baseline looks the same
        return self._stands_out()

    @property
    def is_too_coarse(self) -> bool:
        """Whether there are too few samples to tell which of several relations broke first."""
        has_several = bool(self.blame and self.blame.consequences)
        return has_several and self.baseline.layout.step > _COARSEST_FOR_ORDER

    def _is_large(self, found: Break) -> bool:
        is_fitted_to_little = self.is_of_lead_up and found.relation.basis is not Basis.EXACT
        is_small = is_fitted_to_little and found.peak < _CLEAR_WITHOUT_A_BASELINE
        return is_clear(found) and not is_small

    def _stands_out(self) -> bool:
        """Whether the blamed break is large enough, and recent enough, to explain the trigger."""
        if self.blame is None or not self._is_large(cause := self.blame.cause):
            return False
        last = max(each.end for each in (cause, *self.blame.consequences))
        return cause.relation.lasts or last > self.until - _STILL_MATTERS

    @property
    def broken_at(self) -> float:
        """When the blamed relation passed its tolerance."""
        return self.blame.cause.start if self.blame else np.inf

    def onset_of(self, found: Break) -> float | None:
        """None if it may have begun before the case did, or in a gap."""
        return None if found.from_the_start or self.gap else round(found.onset, 2)

    def _without_harmless(self, residuals: Residuals) -> Residuals:
        """A wrist or a neck may be faulty, but it is not why the robot fell."""
        if not residuals.relation.of_joints:
            return residuals
        is_light = np.isin(residuals.columns, self.baseline.light_joints)
        return replace(residuals, error=np.where(is_light, np.nan, residuals.error))

    def _counts(self, found: Break) -> bool:
        """New software may simply behave otherwise. It is at fault if it stops doing as before."""
        is_outdated = self.software_changes and found.relation.of_software
        return not (is_outdated and found.from_the_start)

    def _stored_baseline(self) -> Baseline | None:
        """Its own, or else that of the data directory which it lies in."""
        folder, case = self._recording.folder, self._recording.manifest
        if own := read_baseline(folder / BASELINE_FILE):
            return own
        data_dir = DataDir(folder.parent.parent)
        found = baseline_in_use(data_dir, software_of(case.provenance))
        if found and folder.parent == data_dir.cases and found[1].is_for(case.robot_id):
            self.caveats.append(f"the case has no baseline of its own, so {found[0]} was used")
            return found[1]
        return None

    def _baseline_and_grid(self) -> tuple[Baseline, Grid]:
        try:
            stored = self._stored_baseline()
        except (MemoryLayerError, OSError) as error:
            stored = None
            self.caveats.append(str(error))
        if stored and stored.layout.fits(self._inputs.readings):
            software = software_of(self._recording.manifest.provenance)
            self.software_changes = software_changes(stored, software)
            if not stored.is_for(self._recording.manifest.robot_id):
                self.caveats.append(f"the baseline was learnt on another robot, {stored.robot_id}")
            if self.software_changes:
                self.caveats.append(
                    f"the software has changed since the baseline was learnt "
                    f"({self.software_changes[0]}), "
                    "so the baseline says less about the controller and the goal"
                )
            own = self._inputs.own_layout()
            if unused := [key.value for key in own.inputs if key not in stored.layout.inputs]:
                self.caveats.append(
                    f"the baseline was learnt without {', '.join(unused)}, which this case has"
                )
            return stored, self._inputs.grid(stored.layout)
        if stored:
            self.caveats.append("the baseline was not used: it is for a robot with other joints")
        return self._fit_to_lead_up()

    def _fit_to_lead_up(self) -> tuple[Baseline, Grid]:
        recording, inputs = self._recording, self._inputs
        grid = inputs.grid(inputs.own_layout())
        lead_up = int(grid.times.searchsorted(recording.zero))
        robot = describe_robot(description_of(recording.bag), inputs.inputs)
        start = grid.rows(0, round(_LEARNT_SHARE * lead_up))
        return fit_baseline([start], robot, LearntFrom.LEAD_UP), grid

    def _end_of_evidence(self, grid: Grid) -> float:
        end = 0.0 if self._warned_at is None else self._warned_at + _AFTER_A_WARNING
        began = self.times[falls(grid, self.baseline.up)]
        if len(began := began[(began > -_RECENT_FALL) & (began <= end + _LATE)]):
            self.fall = end = float(began[0])
        return end + _LATE

    @functools.cached_property
    def checked(self) -> set[str]:
        """The ids of the relations that could be judged at some time."""
        known = (each for each in self._judged if np.isfinite(each.error).any())
        ids = {part.relation.id for each in known for part in (each, each.narrower) if part}
        return ids if self._inputs.readings.get(Input.GOAL) else ids - {GOAL_RANGE.id}

    @property
    def _unbroken(self) -> list[str]:
        broken = {each.relation.id for each in self.breaks}
        return [name for name in RELATIONS if name in self.checked - broken]

    @functools.cached_property
    def _undecided(self) -> list[Unchecked]:
        """A silence of every stream breaks no timing, but nor did the messages come on time."""
        if (pause := self._pause) is None:
            return []
        reason = f"all the topics were silent for {pause:.1f} s: the robot or the recording paused"
        timings = (name for name in self._unbroken if RELATIONS[name] in Timing.relations)
        return [Unchecked(relation=name, reason=reason) for name in timings]

    @property
    def held(self) -> list[str]:
        """The ids of those that held wherever the lead-up has data."""
        undecided = {each.relation for each in self._undecided}
        return [name for name in self._unbroken if name not in undecided]

    @property
    def other_breaks(self) -> list[Break]:
        """The first of each relation that is neither blamed nor a consequence."""
        named = [self.blame.cause, *self.blame.consequences] if self.blame else []
        first = {each.relation: each for each in reversed(self.breaks)}
        for each in named:
            first.pop(each.relation, None)
        return sorted(first.values(), key=attrgetter("start"))

    @property
    def unchecked(self) -> list[Unchecked]:
        reason = "the case lacks a signal that the baseline had, or has too many gaps in it"
        lacking = (name for name in self.baseline.relations if name not in self.checked)
        without_data = [Unchecked(relation=name, reason=reason) for name in lacking]
        return [*self.baseline.unchecked, *without_data, *self._undecided]

    def whole(self, found: Break) -> Residuals:
        """A break's residuals over the whole case, and not only up to the fall."""
        parts = (part for each in self.residuals for part in (each, each.narrower) if part)
        return next(part for part in parts if part.relation is found.relation)
