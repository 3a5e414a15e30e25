"""Judging a recording anew, with the detectors and the task machine that run live."""

from dataclasses import replace

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import to_ns
from memory_layer.capture.detectors import Detectors
from memory_layer.capture.incidents import is_early_warning
from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.baseline import read_baseline
from memory_layer.diagnosis.monitor import Monitor
from memory_layer.diagnosis.recorded_inputs import RecordedInputs
from memory_layer.rerun.recorded_commands import is_from_machine
from memory_layer.rerun.signal_source import BagSignalSource
from memory_layer.rerun.task_run import LATENCY, TaskRun
from memory_layer.rerun.trial import ProgramOutput, Trial, recorded_setup
from memory_layer.timeline.events import DETECTOR, Draft, Event, stamp

_PATIENCE_IF_UNCHANGED = 2.0  # seconds: then any lateness is the live machine's own


class Rerun:
    """One rerun of a case. The same case, trial and output always give the same events."""

    def __init__(self, recording: Recording, trial: Trial, output: ProgramOutput) -> None:
        case = recording.manifest
        self.recording, self.trial, self.output = recording, trial, output
        self.before, self.setup = recorded_setup(case), trial.setup(case)
        self.version = trial.version or self.setup.config.version or case.version
        kept = {
            name: track for name, track in recording.bag.tracks.items() if name not in output.topics
        }
        self.bag = replace(recording.bag, tracks=kept | dict(output.tracks))
        self.frame = recording.read(self.setup.signals, self.bag)
        self.warnings = [*recording.problems, *output.warnings]
        if recording.opening.time is None:
            self.warnings.append(
                "the case lacks the state at its start, so its first seconds may differ"
            )
        if not case.complete:
            self.warnings.append("the case has gaps or losses, which can make the rerun differ")
        self.warnings += [f"cannot read the signal {name}" for name in self.frame.unreadable]
        ran = {event.task for event in recording.events}
        tables = self.setup.tables.items()
        changed = (name for name, table in tables if table != self.before.tables.get(name))
        self.warnings += [
            f"no task of this case uses the table {name}" for name in changed if name not in ran
        ]
        self._same = recording.as_recorded(self.setup.signals)
        self.run = self._run_tasks()
        found = sorted(
            [*self._carried_over(), *self._detections(), *self.run.events, *self._emitted()],
            key=recording.when,
        )
        self.events = [event.model_copy(update={"seq": seq}) for seq, event in enumerate(found, 1)]

    def _run_tasks(self) -> TaskRun:
        unchanged = not self.output.topics and (self.setup.tables, self.setup.signals) == (
            self.before.tables,
            self.before.signals,
        )
        unaffected = (str(c) for c in self.setup.conditions() if self._same.issuperset(c.signals))
        states = self.recording.opening.conditions
        known = {text: states[text] for text in unaffected if text in states}
        signal_source = BagSignalSource(self.frame, known, self.version)
        patience = to_ns(_PATIENCE_IF_UNCHANGED if unchanged else LATENCY)
        run = TaskRun(self.recording, self.setup.tables, signal_source, patience)
        run.run()
        return run

    def _detections(self) -> list[Event]:
        recording, opening = self.recording, self.recording.opening
        detectors = Detectors(self.bag, self.setup.signals, self.setup.detectors)
        detectors.condition_set.rewind(recording.manifest.trigger.epoch, self.bag.start - 1)
        detectors.condition_set.feed.restore(opening.feed_state(self._same))
        for name, detector in self.setup.detectors.items():
            old = self.before.detectors.get(name)
            is_same = old and old.condition.text == detector.condition.text
            if (
                is_same
                and name in opening.detectors
                and self._same.issuperset(detector.condition.signals)
            ):
                detectors.condition_set.trackers[name].restore(opening.detectors[name])
        events, end = [], recording.moment(self.bag.end + 1000)
        for draft, moment in [*self._early_warnings(end), *detectors.poll(end)]:
            if draft.source != DETECTOR:
                self.warnings.append(draft.data["message"])
            else:
                events.append(self._in_context(stamp(draft, moment, self.setup.robot_id, "scan")))
        return events

    def _early_warnings(self, end: Moment) -> list[tuple[Draft, Moment]]:
        """Of a robot that moved anew, by the baseline that the case carries."""
        if self.trial.kind != "simulation" or not self.setup.config.baseline.warn:
            return []
        try:
            baseline = read_baseline(self.recording.folder / BASELINE_FILE)
        except MemoryLayerError as error:
            self.warnings.append(str(error))
            return []
        if baseline is None:
            return []
        grid = RecordedInputs.of(self.bag, self.setup.signals).grid(baseline.layout)
        is_outdated = self.version != self.recording.manifest.version
        return list(Monitor(baseline, is_outdated=is_outdated).check(grid, end))

    def _in_context(self, event: Event) -> Event:
        """With the task, phase and attempt of that moment, if one task was under way."""
        when = self.recording.when
        earlier = (e for e in (*self._carried_over(), *self.run.events) if when(e) <= when(event))
        last = {e.task_id: e for e in earlier if e.task_id and is_from_machine(e)}
        going = [e for e in last.values() if not e.ends_task]
        place = {"task_id", "task", "phase", "attempt"}
        own = going[0].model_dump(include=place) if len(going) == 1 else {}
        return event.model_copy(update=own)

    def _emitted(self) -> list[Event]:
        moment, robot_id = self.recording.moment, self.setup.robot_id
        return [
            self._in_context(stamp(draft, moment(time), robot_id, "emit"))
            for time, draft in self.output.emitted or ()
        ]

    def _carried_over(self) -> list[Event]:
        """What came before the window, and what was only reported within it."""

        def is_made_anew(event: Event) -> bool:
            from_a_node = event.origin == "emit" and not event.source.startswith(
                ("memory", "operator")
            )
            replaced = from_a_node and self.output.emitted is not None
            is_detection = (event.source, event.type) == (DETECTOR, "alarm")
            if is_early_warning(event):  # it is as true as before, unless the robot moved anew
                return self.trial.kind == "simulation"
            return replaced or is_from_machine(event) or is_detection

        events = (event for event in self.recording.events if event.code != "rerun")
        return [e for e in events if not (self.recording.is_within(e) and is_made_anew(e))]
