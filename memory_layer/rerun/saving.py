"""A rerun's outcome as a case of its own, linked to the first."""

import zlib
from pathlib import Path

from memory_layer.bags.writer import PortableWriter
from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.base.ids import digest
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.units import NS, to_ns
from memory_layer.capture.software_versions import survey
from memory_layer.cases.manifest import (
    CaseTakeover,
    Manifest,
    Origin,
    TopicReport,
    TriggerSummary,
    code_of,
    signature,
)
from memory_layer.cases.provenance import Provenance
from memory_layer.cases.writer import CaseContent, write_case
from memory_layer.rerun.rerun import Rerun
from memory_layer.tasks.state import TaskRecord
from memory_layer.timeline.events import Draft, Event, stamp

_SAME_TRIGGER = 2.0  # seconds


def _trigger(rerun: Rerun) -> Event:
    """The first case's, if that has happened again. Otherwise a notice at its time."""
    recording, old = rerun.recording, rerun.recording.manifest.trigger
    near = (event for event in rerun.events if abs(recording.when(event)) < _SAME_TRIGGER)
    again = [e for e in near if (e.type, e.code, e.source) == (old.type, old.code, old.source)]
    if again:
        return min(again, key=lambda event: abs(recording.when(event)))
    data = {"message": f"{code_of(old)} did not happen here in this rerun"}
    draft = Draft(
        id=digest(old.id, "rerun"), type="notice", source="memory/rerun", code="rerun", data=data
    )
    place = old.model_dump(include={"task", "task_id", "phase"})
    return stamp(draft, recording.moment(recording.zero), old.robot_id, "scan", **place)


def _provenance(rerun: Rerun) -> Provenance:
    found = rerun.recording.manifest.provenance
    if rerun.trial.command:
        found = found.updated(parameters=(found.parameters or {}) | rerun.output.parameters)
        if rerun.setup.path:
            found = found.updated(**survey(rerun.setup.config.provenance, found.middleware))
    return found.updated(version=rerun.version, configuration=rerun.setup.effective())


def _reports(rerun: Rerun) -> list[TopicReport]:
    case, offset = rerun.recording.manifest, rerun.recording.offset
    reports = {
        report.name: report for report in case.topics if report.name not in rerun.output.topics
    }
    for name, (topic, batch) in rerun.output.tracks.items():
        times = (batch.times + offset) / NS
        reports[name] = TopicReport.of(
            topic,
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
        "triggers": [TriggerSummary.of(trigger)],
        "triggers_unlisted": 0,
        "warnings": rerun.warnings,
        "task": task and TaskRecord.model_validate(task.document()),
        "outcome": task and task.status,
        "takeovers": [CaseTakeover(**dict(held)) for held in rerun.run.takeovers.values()],
        "topics": _reports(rerun),
        "provenance": _provenance(rerun),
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


def save(rerun: Rerun, parent: Path) -> Path:
    """Its id comes from its content, so the same rerun twice is one case."""
    recording, tracks, manifest = rerun.recording, rerun.bag.tracks.values(), _manifest(rerun)
    if not (target := parent / manifest.case_id).exists():
        first = min([recording.zero, *(int(batch.times[0]) for _, batch in tracks)])
        baseline = recording.folder / BASELINE_FILE
        content = CaseContent(
            manifest=manifest,
            opening=recording.opening,
            topics=[(topic, batch.timed()) for topic, batch in tracks],
            events=[(recording.zero + to_ns(recording.when(e)), e) for e in rerun.events],
            span=(first, rerun.bag.end),
            offset=recording.offset,
            baseline=baseline.read_bytes() if baseline.exists() else None,
        )
        write_case(content, target, PortableWriter())
    return target
