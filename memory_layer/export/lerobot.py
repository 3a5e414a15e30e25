"""From cases to LeRobot episodes.

A task's frames lie on one grid from its start, so cases that overlap join up. A frame has the last
message of each input before it. Where one is missing, the frame is skipped and the episode ends,
since LeRobot takes an episode's frames to be evenly spaced. The rest of the task is a new episode.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json, flatten
from memory_layer.base.progress import Notify
from memory_layer.base.secrets import MASK, mask_secrets
from memory_layer.base.text import some_of
from memory_layer.base.units import NS
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import CaseRow
from memory_layer.cases.traces import SignalTrace
from memory_layer.export.choice import TaskChoice
from memory_layer.export.lerobot_features import (
    CaseInputs,
    FeatureChoice,
    choose_features,
    period_of,
)
from memory_layer.export.lerobot_files import (
    ACTION,
    DatasetFeatures,
    DatasetWriter,
    EpisodeDraft,
    VideoFeature,
)
from memory_layer.fleet.privacy import Privacy
from memory_layer.lessons.from_log import goal_of
from memory_layer.signals.conditions import Values

_LEAST_GAP, _GAP_PERIODS = 0.1, 2.5  # seconds, and a topic's usual periods: a gap is over both
_SHORTEST_EPISODE = 0.5  # seconds
_CASES_TO_CHOOSE_FROM = 3
_NO_TASK = "no case covers a matching task, so there is nothing to export"
_ROUNDING = 1e-6  # seconds


def _rows_at(samples: Values, times: Values) -> NDArray[np.intp]:
    """The last sample before each time, or -1. Before a gap, one stands for its usual period."""
    period = period_of(samples)
    rows = samples.searchsorted(times + _ROUNDING, "right") - 1
    steps = np.diff(samples, append=np.inf)[rows]
    is_fresh = times - samples[rows] < period - _ROUNDING
    return np.where(is_fresh | (steps <= max(_LEAST_GAP, _GAP_PERIODS * period)), rows, -1)


def _values_at(trace: SignalTrace, times: Values) -> Values:
    rows = _rows_at(trace.times, times)
    values = np.where(rows >= 0, trace.values[rows], np.nan)
    return np.where(np.abs(values) < np.finfo(np.float32).max, values, np.nan)


class _Frames:
    """One task's frames in one case. `missing` has, for each, the topic that it lacks or None."""

    def __init__(
        self, inputs: CaseInputs, features: DatasetFeatures, task_id: str, times: Values
    ) -> None:
        self._inputs, self._features, self._times = inputs, features, times
        self.missing: NDArray[Any] = np.full(len(times), None)
        recording = inputs.recording
        self._takeovers = [
            recording.span_of(each)
            for each in recording.takeovers
            if each.task_id in (None, task_id)
        ]
        self.is_intervention = np.zeros(len(times), bool)
        for span in self._takeovers:
            self.is_intervention |= self._within(*span)
        self.vectors = {
            key: np.column_stack([self._column(key, name) for name in names])
            for key, names in features.vectors.items()
        }
        self._camera_rows = {}
        for video in features.videos:
            camera = inputs.cameras.get(video.topic)
            rows = _rows_at(camera.times, times) if camera else np.full(len(times), -1)
            self.missing[rows < 0], self._camera_rows[video.topic] = video.topic, rows

    def _within(self, start: float, end: float) -> NDArray[np.bool_]:
        return (self._times >= start - _ROUNDING) & (self._times < end - _ROUNDING)

    def _column(self, key: str, name: str) -> Values:
        trace = self._inputs.traces.get(name)
        values = _values_at(trace, self._times) if trace else np.full(len(self._times), np.nan)
        own = self._inputs.operators_own(trace) if trace and key == ACTION else None
        for start, end in self._takeovers:
            if own and len(own.between(start, end)):  # the policy's topic may go on, unheeded
                values = np.where(self._within(start, end), _values_at(own, self._times), values)
        self.missing[np.isnan(values)] = trace.channel.topic if trace else name.partition("[")[0]
        return values

    def _picture(self, video: VideoFeature, place: int) -> Any:
        picture = self._inputs.cameras[video.topic].picture(self._camera_rows[video.topic][place])
        if picture.size != (video.width, video.height):
            raise MemoryLayerError("a frame has another size")
        return picture

    def pictures(self, place: int) -> list[Any]:
        """If one can't be had, the frame is marked as missing."""
        found = []
        for video in [] if self.missing[place] else self._features.videos:
            try:
                found.append(self._picture(video, place))
            except MemoryLayerError as error:
                self.missing[place] = f"{video.topic} ({error})"
        return found


@dataclass
class _Task:
    text: str
    about: Json
    last_tick: int = -1  # that a case has given a frame for
    covered_until: int = -1  # the last tick in any case
    uncovered: int = 0  # ticks before that which are in none
    draft: EpisodeDraft | None = None
    first_tick: int = 0  # of the draft
    case_ids: list[str] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)  # ticks, each with what it lacks


class LeRobotExport:
    """Writes the chosen tasks as a dataset."""

    def __init__(
        self, choice: TaskChoice, wanted: FeatureChoice, privacy: Privacy, warn: Notify
    ) -> None:
        self.unread = 0  # cases
        self._choice, self._wanted, self._privacy, self._warn = choice, wanted, privacy, warn
        self._tasks: dict[tuple[str, str], _Task] = {}
        self._hidden: set[str] = set()

    def _open(self, row: CaseRow) -> CaseInputs:
        recording = Recording(self._choice.archive.folder(row.case_id), Detail.SIGNALS)
        inputs = CaseInputs(recording, self._privacy)
        self._hidden |= inputs.hidden
        return inputs

    def _choose_features(self, cases: Sequence[CaseRow]) -> DatasetFeatures:
        """Of the newest cases, from the one that has most: in another, a camera may be dead."""
        found: list[tuple[DatasetFeatures, list[str]]] = []
        problem = ""
        for row in sorted(cases, key=lambda row: -row.wall_time):
            warnings: list[str] = []
            try:
                features = choose_features(self._open(row), self._wanted, warnings.append)
                found.append((features, warnings))
            except MemoryLayerError as error:
                problem = problem or f"in {row.case_id}: {error}"
            if len(found) == _CASES_TO_CHOOSE_FROM:
                break
        if not found:
            raise MemoryLayerError("; ".join([problem, *self._privacy_note()]))
        features, warnings = max(found, key=lambda each: len(each[0].described()))
        for warning in warnings:
            self._warn(warning)
        return features

    def _privacy_note(self) -> Iterator[str]:
        if self._hidden:
            yield f"the privacy rules hide all or part of {some_of(sorted(self._hidden))}"

    def write(self, folder: Path, advance: Callable[[int], object]) -> Json:
        """Gives what was written and skipped."""
        if not (cases := self._choice.cases):
            raise MemoryLayerError(_NO_TASK)
        self._features = self._choose_features(cases)
        with (
            files.drafting_folder(folder) as draft,
            tempfile.TemporaryDirectory(dir=draft.parent) as scratch,
        ):
            self._writer, self._scratch = DatasetWriter(draft, self._features), Path(scratch)
            for row in sorted(cases, key=lambda row: (row.robot_id, row.wall_time - row.duration)):
                self._read(row)
                advance(1)
            for task in self._tasks.values():
                self._end_episode(task)
            skipped = Counter(why for task in self._tasks.values() for why in task.skipped.values())
            if not self._writer.episodes:
                causes = ", ".join(why for why, _ in skipped.most_common(3))
                lacking = f"nothing was written: no frame is complete. The frames lack {causes}"
                raise MemoryLayerError(lacking if causes else _NO_TASK)
            skipped += Counter({"a case": sum(task.uncovered for task in self._tasks.values())})
            self._writer.finish()
        for note in self._privacy_note():
            self._warn(note)
        exported = {(row["robot_id"], row["task_id"]) for row in self._writer.episodes}
        logged = {key for key, each in self._choice.episodes.items() if each.origin == "robot"}
        return {
            "episodes": len(self._writer.episodes),
            "frames": self._writer.frames,
            "fps": self._features.fps,
            "tasks": len(exported),
            "tasks_without_frames": len(logged - exported),
            "skipped_frames": dict(skipped.most_common()),
            "state": self._features.state,
            "action": self._features.action,
            "cameras": [video.topic for video in self._features.videos],
        }

    def _read(self, row: CaseRow) -> None:
        try:
            inputs = self._open(row)
            if not inputs.recording.bag.tracks:
                raise MemoryLayerError("; ".join(inputs.recording.problems) or "it has no messages")
        except MemoryLayerError as error:
            self.unread += 1
            self._warn(f"{row.case_id} is left out: {error}")
            return
        recording = inputs.recording
        spans = {(row.robot_id, task_id): span for task_id, *span in self._choice.spans(recording)}
        for key, task in self._tasks.items():
            if key not in spans:
                self._end_episode(task)
        for key, (start, end) in spans.items():
            if about := self._choice.about(recording, key[1]):
                if key not in self._tasks:
                    self._tasks[key] = self._new_task(recording, about)
                self._add_frames(self._tasks[key], inputs, start, end)
        for problem in recording.problems:
            self._warn(f"{row.case_id}: {problem}")

    def _new_task(self, recording: Recording, about: Json) -> _Task:
        own = [event for event in recording.events if event.task_id == about["episode_id"]]
        stated = [event.data for event in own if event.type == "start"]
        stated += [
            task for task in recording.opening.tasks if task.get("task_id") == about["episode_id"]
        ]
        slots: Json = next(
            (each["slots"] for each in stated if isinstance(each.get("slots"), dict)), {}
        )
        goal = about.get("goal") or goal_of(about["task"], slots, own)
        for name, value in flatten(slots):
            if self._privacy.is_masked(name) and isinstance(value, str) and value:
                goal = re.sub(re.escape(value), MASK, goal, flags=re.IGNORECASE)
        text = self._privacy.scrub(mask_secrets(goal), "goal")
        known = {key: about.get(key) for key in ("robot_id", "version", "outcome", "reward")}
        return _Task(text, known | {"task_id": about["episode_id"]})

    def _add_frames(self, task: _Task, inputs: CaseInputs, start: float, end: float) -> None:
        recording, fps = inputs.recording, self._features.fps
        first, last = map(recording.seconds, (recording.first_time, recording.bag.end))
        lowest = max(task.last_tick + 1, int(np.ceil((first - start) * fps - _ROUNDING)))
        ticks = np.arange(lowest, int(np.floor((min(end, last) - start) * fps + _ROUNDING)) + 1)
        if len(ticks):
            task.uncovered += max(0, lowest - task.covered_until - 1)
            task.covered_until = max(task.covered_until, int(ticks[-1]))
        times = start + ticks / fps
        frames = _Frames(inputs, self._features, task.about["task_id"], times)
        for place, (tick, time) in enumerate(zip(ticks.tolist(), times.tolist(), strict=True)):
            pictures = frames.pictures(place)
            if lacking := frames.missing[place]:
                task.skipped[tick] = lacking
                continue
            if tick != task.last_tick + 1:
                self._end_episode(task)
            if task.draft is None:
                task.draft = EpisodeDraft(self._scratch, self._features)
                task.first_tick, task.case_ids = tick, []
            row: Json = {key: values[place] for key, values in frames.vectors.items()}
            row["success"] = task.about["outcome"] == "succeeded"
            row["is_intervention"] = frames.is_intervention[place]
            row["next.done"] = time + 1 / fps > end + _ROUNDING
            row["ros_time_ns"] = recording.zero + recording.offset + round(time * NS)
            task.draft.add(row, pictures)
            task.last_tick = tick
            task.skipped.pop(tick, None)  # an earlier case may have lacked it
            if recording.manifest.case_id not in task.case_ids:
                task.case_ids.append(recording.manifest.case_id)

    def _end_episode(self, task: _Task) -> None:
        draft, task.draft, fps = task.draft, None, self._features.fps
        if draft is None:
            return
        draft.close()
        is_whole = not task.first_tick and draft.rows[-1]["next.done"]
        if len(draft.rows) < _SHORTEST_EPISODE * fps and not is_whole:
            ticks = range(task.first_tick, task.last_tick + 1)
            task.skipped |= dict.fromkeys(ticks, f"{_SHORTEST_EPISODE} s without a gap")
            return
        own = {"seconds_into_task": task.first_tick / fps, "case_ids": task.case_ids}
        self._writer.add(draft, task.text, task.about | own | {"is_whole_task": bool(is_whole)})
