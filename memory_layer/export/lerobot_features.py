"""Which of a case's signals and cameras are a LeRobot dataset's observations and actions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.progress import Notify
from memory_layer.cases.cameras import CameraReader, camera_topics, is_depth
from memory_layer.cases.channels import without_namespace
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, traces_fitting, traces_of
from memory_layer.export.lerobot_files import DatasetFeatures, VideoFeature
from memory_layer.fleet.privacy import Privacy
from memory_layer.signals.conditions import Values

NO_CAMERA = "none"
_USUAL_FPS = 30


@dataclass(frozen=True)
class FeatureChoice:
    """What the user has named. Where nothing is, the usual is taken."""

    state: Sequence[str]
    action: Sequence[str]
    cameras: Sequence[str]
    fps: int | None


def period_of(times: Values) -> float:
    """The usual time between two samples; 0 if they are too few to tell."""
    return float(np.median(np.diff(times))) if len(times) > 2 else 0


def _masked_parts(topic: str, privacy: Privacy) -> set[str]:
    """The fields at the top of its messages that have anything masked in them."""
    return {path.partition(".")[0] for path in privacy.masked_fields(topic)}


def _reads_masked(trace: SignalTrace, privacy: Privacy) -> bool:
    signal = trace.channel.signal
    if not signal.topic:  # it is made from other signals
        return privacy.hides_signal(trace.signal)
    masked = _masked_parts(signal.topic, privacy)
    read = {"name", re.split(r"[.\[]", signal.field)[0]} if signal.field else masked
    return privacy.leaves_out(signal.topic) or bool(masked & read)


class CaseInputs:
    """The signals and cameras of one case that the privacy rules allow, without the namespace."""

    def __init__(self, recording: Recording, privacy: Privacy) -> None:
        privacy.know_case(recording)
        self.recording = recording
        every = traces_of(recording)
        self.traces = {each.name: each for each in every if not _reads_masked(each, privacy)}
        self.hidden = {each.channel.topic for each in every if each.name not in self.traces}
        self.cameras: dict[str, CameraReader] = {}
        for topic in camera_topics(recording):
            if privacy.leaves_out(topic) or _masked_parts(topic, privacy) - {"header"}:
                self.hidden.add(topic)
            else:
                short = without_namespace(topic, recording.manifest.namespace)
                self.cameras[short] = CameraReader(recording, topic)

    def is_of_operator(self, trace: SignalTrace) -> bool:
        topic = self.recording.bag.topics.get(trace.channel.topic)
        return bool(topic and topic.role == "operator")

    def operators_own(self, action: SignalTrace) -> SignalTrace | None:
        """The same command, on a topic that an operator sends."""

        def meaning(trace: SignalTrace) -> tuple[object, ...]:
            if trace.group == "joint":
                return trace.channel.quantity, trace.joint
            field = (trace.channel.signal.field or "").removeprefix("twist.")
            topic = self.recording.bag.topics.get(trace.channel.topic)
            return topic and topic.type.removesuffix("Stamped"), field, trace.column

        own = filter(self.is_of_operator, self.traces.values())
        return next((trace for trace in own if meaning(trace) == meaning(action)), None)


def _joints_or_all(traces: Sequence[SignalTrace]) -> list[SignalTrace]:
    """One signal for each joint: its position, or else what there is."""
    for quantity in ("position", "velocity", "effort"):
        own = [trace for trace in traces if trace.channel.quantity == quantity]
        own = [trace for trace in own if trace.channel.configured] or own
        by_joint: dict[str, SignalTrace] = {}
        for trace in own:
            by_joint.setdefault(trace.joint or trace.name, trace)
        if by_joint:
            return list(by_joint.values())
    return list(traces)


def _state(inputs: CaseInputs, patterns: Sequence[str]) -> list[SignalTrace]:
    traces = list(inputs.traces.values())
    if patterns:
        return traces_fitting(traces, patterns)
    return _joints_or_all([trace for trace in traces if not trace.channel.is_command])


def _action(inputs: CaseInputs, patterns: Sequence[str]) -> list[SignalTrace]:
    traces = list(inputs.traces.values())
    if patterns:
        return traces_fitting(traces, patterns)
    commands = [trace for trace in traces if trace.channel.is_command]
    return _joints_or_all([t for t in commands if not inputs.is_of_operator(t)] or commands)


def _video(topic: str, camera: CameraReader) -> VideoFeature:
    for row in np.unique([0, len(camera.times) // 2, len(camera.times) - 1]).tolist():
        try:
            picture = camera.picture(row)
        except MemoryLayerError as error:
            problem = error
            continue
        if is_depth(picture):
            raise MemoryLayerError("a video cannot hold depth")
        if min(picture.size) < 2:
            raise MemoryLayerError("its frames are too small for a video")
        return VideoFeature(topic, *picture.size)
    raise problem


def _videos(inputs: CaseInputs, named: Sequence[str], warn: Notify) -> list[VideoFeature]:
    topics = [f"/{name.lstrip('/')}" for name in named if name != NO_CAMERA]
    for topic in topics:
        if topic not in inputs.cameras:
            raise MemoryLayerError(f"unknown camera {topic!r}; {choices(topic, inputs.cameras)}")
    found = []
    for topic in dict.fromkeys(topics) if named else sorted(inputs.cameras):
        try:
            found.append(_video(topic, inputs.cameras[topic]))
        except MemoryLayerError as error:
            if named:
                raise MemoryLayerError(f"{topic}: {error}") from None
            warn(f"{topic} is left out: {error}")
    return found


def choose_features(inputs: CaseInputs, choice: FeatureChoice, warn: Notify) -> DatasetFeatures:
    state, action = _state(inputs, choice.state), _action(inputs, choice.action)
    places = {trace.joint: place for place, trace in enumerate(state) if trace.group == "joint"}
    action.sort(key=lambda trace: places.get(trace.joint, len(state)))  # so that the two line up
    videos = _videos(inputs, choice.cameras, warn)
    if not (state or videos):
        raise MemoryLayerError("it has no signal or camera that could be an observation")
    periods = {video.topic: period_of(inputs.cameras[video.topic].times) for video in videos}
    fps = choice.fps or max(1, round(1 / max([*periods.values(), 1 / _USUAL_FPS])))
    for topic, period in periods.items():
        if period * fps > 1.5:
            warn(f"{topic} has {1 / period:.1f} frames a second, so the video repeats them")
    if not action:
        warn("the dataset has no `action`: record a topic with `role: command`, or give --action")
    return DatasetFeatures(fps, [t.name for t in state], [t.name for t in action], videos)
