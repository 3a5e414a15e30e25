"""A rerun's outcome as a case of its own, linked to the first."""

import heapq
import zlib
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from memory_layer.bags.writer import Message, PortableWriter
from memory_layer.base import cdr, files
from memory_layer.base.ids import digest
from memory_layer.base.text import mask_secrets
from memory_layer.base.units import NS, to_ns
from memory_layer.capture import survey
from memory_layer.capture.assemble import events_topic
from memory_layer.cases import labels
from memory_layer.cases.manifest import Manifest, Origin, TopicReport, code_of, signature
from memory_layer.rerun.rerun import Rerun
from memory_layer.ring.segment import Batch
from memory_layer.timeline.events import Draft, Event, stamp

_SAME_TRIGGER = 2.0  # seconds


def _trigger(rerun: Rerun) -> Event:
    """The first case's, if that has happened again. Otherwise a notice at its time."""
    recording, old = rerun.recording, rerun.recording.manifest.trigger
    again = [
        e
        for e in rerun.events
        if (e.type, e.code, e.source) == (old.type, old.code, old.source)
        and abs(recording.when(e)) < _SAME_TRIGGER
    ]
    if again:
        return min(again, key=lambda event: abs(recording.when(event)))
    data = {"message": f"{code_of(old)} did not happen here in this rerun"}
    draft = Draft(
        id=digest(old.id, "rerun"), type="notice", source="memory/rerun", code="rerun", data=data
    )
    return stamp(
        draft,
        recording.moment(recording.zero),
        old.robot_id,
        "scan",
        task=old.task,
        task_id=old.task_id,
        phase=old.phase,
    )


def _provenance(rerun: Rerun) -> dict[str, Any]:
    found = {**rerun.recording.manifest.provenance, "version": rerun.version}
    if rerun.trial.command:
        found["parameters"] = found.get("parameters", {}) | rerun.output.parameters
        if rerun.setup.path:
            found |= survey.survey(rerun.setup.config.provenance, found.get("middleware"))
    return found | {"configuration": rerun.setup.effective()}


def _reports(rerun: Rerun) -> list[TopicReport]:
    case, offset = rerun.recording.manifest, rerun.recording.offset
    reports = {
        report.name: report for report in case.topics if report.name not in rerun.output.topics
    }
    for name, (topic, batch) in rerun.output.tracks.items():
        times = (batch.times + offset) / NS
        reports[name] = TopicReport(
            **topic.model_dump(include={"name", "type", "role"}),
            latched=any(qos.latched for qos in topic.qos),
            messages=len(batch),
            first=times[0],
            last=times[-1],
            longest_silence=(times[1:] - times[:-1]).max(initial=0),
            lost=None,
            lost_is="unknown",
        )
    return list(reports.values())


def _manifest(rerun: Rerun) -> Manifest:
    case = rerun.recording.manifest
    trigger = _trigger(rerun)
    trial = rerun.trial
    shift = rerun.recording.when(trigger)
    task = rerun.run.tasks.get(trigger.task_id or "")
    own = {
        "version": rerun.version,
        "code": code_of(trigger),
        "signature": signature(trigger),
        "time": case.time + shift,
        "wall_time": case.wall_time + shift,
        "trigger": trigger,
        "triggers": [trigger.model_dump(mode="json", include=set(case.triggers[0]))],
        "triggers_unlisted": 0,
        "warnings": rerun.warnings,
        "task": task and {**task.view(), "table": task.document()["table"]},
        "outcome": task and task.status,
        "takeovers": [held.model_dump() for held in rerun.run.takeovers.values()],
        "topics": _reports(rerun),
        "provenance": _provenance(rerun),
        "writer": PortableWriter.name,
        "definitions": case.definitions
        | {t.type: t.definition for t, _ in rerun.output.tracks.values()},
        "rerun": Origin(
            of=case.case_id,
            time=case.rerun.time if case.rerun else case.time,
            kind=trial.kind,
            command=mask_secrets(trial.command),
            produced=sorted(rerun.output.topics),
            stops=rerun.run.stops,
        ),
    }
    made = case.model_copy(update=own)
    sums = [zlib.crc32(batch.entries.tobytes()) for _, batch in rerun.output.tracks.values()]
    return made.model_copy(update={"case_id": f"rerun-{digest(made.model_dump_json(), sums)[:12]}"})


def _messages(number: int, batch: Batch, offset: int) -> Iterator[Message]:
    stamps = zip((batch.times + offset).tolist(), batch.entries["sent"].tolist(), strict=True)
    for (time, sent), content in zip(stamps, batch.messages(), strict=True):
        yield max(0, time), sent or max(0, time), number, content


def save(rerun: Rerun, parent: Path) -> Path:
    """Its id comes from its content, so the same rerun twice is one case."""
    recording = rerun.recording
    bag = rerun.bag
    manifest = _manifest(rerun)
    if (target := parent / manifest.case_id).exists():
        return target
    first = min([recording.zero, *(int(batch.times[0]) for _, batch in bag.tracks.values())])
    times = [
        min(max(recording.zero + to_ns(recording.when(event)), first), bag.end)
        for event in rerun.events
    ]
    events = Batch.of([cdr.pack_string(event.model_dump_json()) for event in rerun.events], times)
    latched_first = sorted(
        bag.tracks.values(), key=lambda track: not any(qos.latched for qos in track[0].qos)
    )
    tracks = [*latched_first, (events_topic(manifest.events_topic), events)]
    streams = (
        _messages(number, batch, recording.offset) for number, (_, batch) in enumerate(tracks)
    )
    with files.drafting_folder(target) as folder:
        PortableWriter().write(
            folder, [topic for topic, _ in tracks], heapq.merge(*streams, key=itemgetter(0))
        )
        (folder / "case.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        (folder / "opening.json").write_text(recording.opening.model_dump_json(), encoding="utf-8")
        files.write_json(folder / "labels.json", labels.empty(), durable=False)
    return target
