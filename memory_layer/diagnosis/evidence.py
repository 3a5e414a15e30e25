"""The rules that tie a case's changes and events to a module. Each gives its reason in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from memory_layer.cases.differences import Difference, differences, flat_inputs
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace
from memory_layer.diagnosis.changes import SignalChange, usual_until
from memory_layer.timeline.events import DETECTOR

STRONG, FAIR, WEAK = 3.0, 2.0, 1.0
Module = Literal["perception", "planning", "control", "actuator", "external", "process"]
_BY_SOURCE: dict[str, Module] = {
    "perception": "perception",
    "controller": "control",
    "planner": "planning",
}
_OWNED_KINDS: dict[Module, tuple[str, ...]] = {
    "process": ("parameter", "file", "commit", "version", "package", "threshold", "announcement"),
    "planning": ("input",),
}
_SAME_TIME = 0.03  # seconds within which the order of two changes says nothing


@dataclass(frozen=True)
class Evidence:
    """One reason to suspect a module."""

    module: Module
    weight: float
    text: str


def _at(change: SignalChange) -> str:
    return f"at {change.time:+.2f} s, {change.text}"


def from_dropouts(recording: Recording, changes: Sequence[SignalChange]) -> Iterator[Evidence]:
    """Topics that fall silent or turn NaN, by whose they are."""
    silent = [change for change in changes if change.kind == "silence"]
    streams = [name for name, (_, batch) in recording.bag.tracks.items() if len(batch) > 5]
    if len(silent) >= max(3, 0.8 * len(streams)):
        text = f"at {silent[0].time:+.2f} s, {len(silent)} topics went silent"
        yield Evidence("external", WEAK, f"{text}: look at the network, the power or the computer")
        return
    for change in [*silent, *[change for change in changes if change.kind == "invalid"][:1]]:
        topic = change.trace.channel.topic if change.trace else change.name
        channels = [channel for channel in recording.channels.values() if channel.topic == topic]
        if recording.bag.tracks[topic][0].role == "command" or any(c.is_command for c in channels):
            module: Module = "control"
        else:
            module = "actuator" if any(c.quantity == "position" for c in channels) else "perception"
        yield Evidence(module, STRONG, _at(change))


def _resists(change: SignalChange, traces: Sequence[SignalTrace], split: float) -> bool | None:
    """Whether a joint that is off its command pushes back harder than usual. None if unknown."""
    for trace in traces:
        measured = trace.channel.quantity == "effort" and not trace.channel.is_command
        if measured and change.trace and trace.joint == change.trace.joint:
            usual = trace.between(-np.inf, split)
            then = trace.between(change.time, change.time + 0.5)
            if len(usual) and len(then):
                return bool(np.median(np.abs(then)) > np.median(np.abs(usual)) + 0.1)
    return None


def from_motion(
    recording: Recording, changes: Sequence[SignalChange], traces: Sequence[SignalTrace]
) -> Iterator[Evidence]:
    """Which went wrong first: the command, the joint that follows it, or the body."""
    motion = [c for c in changes if c.kind in ("jump", "tracking", "imu", "contact")]
    if not motion:
        return
    first, split = motion[0], usual_until(recording)
    if jumps := [c for c in motion if c.kind == "jump" and c.time <= first.time + _SAME_TIME]:
        yield Evidence("control", STRONG, f"{_at(jumps[0])}, before anything measured had changed")
        return
    early = [c for c in motion if c.kind == "tracking" and c.time <= first.time + 0.5]
    if limp := next((c for c in early if _resists(c, traces, split) is False), None):
        yield Evidence(
            "actuator", STRONG, f"{_at(limp)}, and its effort did not rise to correct that"
        )
    elif first.kind == "tracking" and _resists(first, traces, split):
        yield Evidence(
            "external", WEAK, f"{_at(first)} while pushing hard: it was blocked or overloaded"
        )
    elif first.kind == "tracking":
        yield Evidence("actuator", FAIR, f"{_at(first)}, though the command was smooth")
    else:
        commands = (t for t in traces if t.channel.is_command and t.channel.quantity == "position")
        recent = (trace.between(first.time - 0.3, first.time) for trace in commands)
        moved = [np.ptp(values) for values in recent if len(values)]
        if moved and max(moved) < 0.05:
            text = f"{_at(first)}, while the commands were still and every joint was following"
            yield Evidence("external", STRONG, text)
        else:
            yield Evidence("external", WEAK, f"{_at(first)}, before any joint was seen to go wrong")
            if moved:
                text = "the joints were following moving commands, which may have led there"
                yield Evidence("control", WEAK, text)


def from_events(recording: Recording) -> Iterator[Evidence]:
    trigger = recording.manifest.trigger
    chain = {event.id for event in recording.chain}
    said = set()
    for event in recording.events:
        module = _BY_SOURCE.get(event.source.partition("/")[0])
        when = recording.when(event)
        if module and event.type in ("fail", "alarm") and module not in said and when <= 0:
            text = f"at {when:+.2f} s, {event.headline()}"
            if event.id in chain and when > -60:
                said.add(module)
                sums_up = event.scope == "task" and event.origin != "emit"  # as `finish` does
                yield Evidence(module, WEAK if sums_up else FAIR, text)
            elif when > -2:
                said.add(module)
                yield Evidence(module, WEAK, text)
    if trigger.type in ("takeover", "abort"):
        reason = trigger.data.get("reason") or "no reason was given"
        yield Evidence("process", WEAK, f"an operator stepped in: {reason}")
    tripped = trigger.data.get("values", ()) if trigger.source == DETECTOR else ()
    for channel in filter(None, map(recording.channels.get, tripped)):
        if channel.quantity in ("temperature", "load", "effort"):
            weight = STRONG if channel.quantity == "temperature" else WEAK
            yield Evidence("actuator", weight, str(trigger.data.get("message")))
        elif channel.signal.kind == "unchanged":
            yield Evidence("perception", STRONG, f"{channel.topic} kept repeating one value")


def from_the_retry(recording: Recording) -> Iterator[Evidence]:
    if (own := recording.own_attempt) and own.outcome == "fail":
        for later in recording.attempts:
            same_phase = (later.task_id, later.phase) == (own.task_id, own.phase)
            if same_phase and later.start > own.start and later.outcome == "success":
                found = differences(flat_inputs(own), flat_inputs(later))
                if inputs := [str(each) for each in found if each.kind == "input"]:
                    yield Evidence(
                        "planning", WEAK, f"a later try succeeded, with {', '.join(inputs[:3])}"
                    )
                return


def from_differences(since_success: Sequence[Difference]) -> Iterator[Evidence]:
    for module, kinds in _OWNED_KINDS.items():
        if found := [f"{each.kind} {each.name}" for each in since_success if each.kind in kinds]:
            more = f" and {len(found) - 3} more" if len(found) > 3 else ""
            text = f"changed since this phase last succeeded: {', '.join(found[:3])}{more}"
            yield Evidence(module, WEAK, text)
