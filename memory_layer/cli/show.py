"""The verb that shows one case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import in_brief
from memory_layer.base.times import local_time
from memory_layer.cases import index
from memory_layer.cases.differences import in_words
from memory_layer.cases.manifest import Manifest, TopicReport
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined, print_table
from memory_layer.cli.events import HEADINGS, event_row
from memory_layer.diagnosis.verdict import Diagnosis
from memory_layer.timeline.filters import Query


def _case_rows(case: Manifest, folder: Path) -> Iterator[tuple[str, object]]:
    yield "case", case.case_id
    yield "folder", folder
    if case.rerun:
        yield "rerun of", joined(case.rerun.of, case.rerun.command, by=", with ")
    yield (
        "when",
        local_time(case.wall_time) + (f" ({case.time:.3f} s simulated)" if case.simulated else ""),
    )
    yield "robot", joined(case.robot_id, case.version, by=", version ")
    if others := case.triggers[1:]:
        names = dict.fromkeys(joined(other["type"], other["code"], by=" ") for other in others)
        yield (
            "joined by",
            f"{len(others) + case.triggers_unlisted} more: {', '.join(list(names)[:10])}",
        )
    yield (
        "window",
        f"{case.window.start - case.time:+.1f} s to {case.window.end - case.time:+.1f} s",
    )
    yield from (("warning", warning) for warning in case.warnings)
    if task := case.task:
        then = "{task_id}: {status} in {phase}, {retries} retries so far".format(**task)
        yield "task", joined(then, case.outcome != task["status"] and case.outcome, by="; then ")
        for past in task["history"][-10:]:
            yield (
                "",
                joined(
                    f"{past['phase']} #{past['number']}:", past["outcome"], past["code"], by=" "
                ),
            )
    for takeover in case.takeovers:
        length = takeover["duration"] is not None and f"{takeover['duration']:.1f} s"
        yield (
            "takeover",
            joined(takeover["operator"], takeover["reason"], length or "not released", by=", "),
        )
        yield from (("", f"note: {c['note']}") for c in takeover["corrections"] if c["note"])
        yield from (
            ("", f"resumed at {t['resumed_phase']}")
            for t in takeover["tasks"]
            if t["resumed_phase"]
        )
    yield from _provenance(case.provenance, case.wall_time)


def _provenance(found: dict[str, Any], wall_time: float) -> Iterator[tuple[str, object]]:
    if "bag" in found:
        yield "cut from", found["bag"]
    if software := joined(*map(found.get, ("ros_distro", "middleware", "system")), by=", "):
        yield "software", software
    if absent := [name for name, version in found.get("packages", {}).items() if not version]:
        yield "", f"not installed: {', '.join(absent)}"
    for kind, key in (("git", "commit"), ("files", "sha256")):
        for entry in found.get(kind, []):
            flags = (
                entry.get("dirty") and "dirty",
                entry.get("changed_since_start") and "CHANGED SINCE START",
            )
            yield (
                kind,
                joined(entry["path"], entry.get(key, "")[:12], entry.get("error"), *flags, by="  "),
            )
    for event in found.get("announced", []):
        yield "announced", joined(event["source"], event["code"], in_brief(event["data"]), by="  ")
    for node, known in found.get("parameters", {}).items():
        yield (
            "parameters",
            joined(f"{node}: {len(known['values'])} values", known.get("note"), by="; "),
        )
        for change in known.get("changes", [])[-5:]:
            ago = wall_time - change["wall_time"]
            yield (
                "",
                "{name}: {old!r:.60} -> {new!r:.60}, {ago:.1f} s before".format(**change, ago=ago),
            )


def _topic_row(topic: TopicReport) -> tuple[object, ...]:
    lost = (
        "unknown"
        if topic.lost is None
        else f"{'' if topic.lost_is == 'exact' else 'about '}{topic.lost}"
    )
    held = "latched" if topic.latched else f"{(topic.last or 0) - (topic.first or 0):.1f} s"
    return topic.name, topic.type, topic.role, topic.messages, held, lost


def _verdict_rows(verdict: Diagnosis) -> Iterator[tuple[str, object]]:
    summary, case = verdict.summary(), verdict.recording.manifest
    yield "what failed", summary["failed"]
    if "message" not in case.trigger.data and (details := case.trigger.detail()):
        yield "", details
    changes = [f"{change['time']:+.2f} s: {change['text']}" for change in summary["changes"][:3]]
    yield from common.listed("changed first", changes or [verdict.if_no_change])
    yield "likely module", verdict.sentence
    for item in verdict.evidence:
        other = f"for {item.module}: " if item.module != verdict.module else ""
        yield "", f"- {other}{item.text}"
    yield from common.listed("bear in mind", summary["caveats"])
    if (differences := verdict.differences) is not None:
        lines = list(map(in_words, differences[:20])) or ["nothing that was recorded differs"]
        yield from common.listed(
            "since success",
            lines + ([f"and {len(differences) - 20} more"] if len(differences) > 20 else []),
        )


def _show_task(place: Place, given: str, as_json: bool) -> None:
    archive, query = place.archive(), Query(task=given)
    rows = archive.cases(query, 0)
    ids = {
        item["task_id"] for item in (*rows, *(() if place.fleet else place.local().tasks(query, 0)))
    }
    if len(ids := {given} & ids or ids) != 1:
        problem = (
            f"{given!r} fits {len(ids)} tasks, such as {', '.join(sorted(ids)[:3])}"
            if ids
            else f"there is no task {given!r}"
        )
        raise MemoryLayerError(f"{problem}; `memory-layer tasks` lists them")
    (task_id,) = ids
    rows = [row for row in rows if row["task_id"] == task_id and not row["rerun_of"]]
    events = [
        event for event in archive.events(Query(), 0, task_id=task_id) if event.severity != "info"
    ]
    verdicts = []
    for row in list(rows):
        try:
            verdicts.append(
                Diagnosis(Recording(Path(row["path"] or archive.folder(row["case_id"]))))
            )
        except MemoryLayerError as error:
            common.warn(error)
            rows.remove(row)
    if as_json:
        cases = [
            row | {"verdict": verdict.summary()}
            for row, verdict in zip(rows, verdicts, strict=True)
        ]
        common.print_json(
            {
                "task_id": task_id,
                "events": [e.model_dump(mode="json") for e in events],
                "cases": cases,
            }
        )
        return
    common.print_line(f"{task_id}: {len(rows)} cases")
    if events:
        print()
        print_table(HEADINGS, map(event_row, events))
    for row, verdict in zip(rows, verdicts, strict=True):
        print()
        print_table(("", ""), [("case", row["case_id"]), *_verdict_rows(verdict)])


@click.command()
@click.argument("case", required=False)
@click.option("--task", metavar="ID", help="Show this task's failures instead.")
@common.json_option
@common.archive_options
def show(place: Place, case: str | None, task: str | None, as_json: bool) -> None:
    """Show a case and the verdict on it."""
    if bool(case) == bool(task):
        raise click.UsageError("give a CASE, or else --task")
    if task:
        _show_task(place, task, as_json)
        return
    folder = place.archive(must_exist=False).folder(case or "")
    verdict = Diagnosis(Recording(folder))
    manifest = verdict.recording.manifest
    own = index.with_labels({"path": str(folder)})
    if as_json:
        common.print_json({**manifest.model_dump(mode="json"), **own, "verdict": verdict.summary()})
        return
    said = [
        f"{key}: {value}"
        for key, value in (own["labels"] or {"labels.json": "unreadable"}).items()
        if value
    ]
    print_table(
        ("", ""),
        [
            *_verdict_rows(verdict),
            *common.listed("labelled", said),
            ("", ""),
            *_case_rows(manifest, folder),
        ],
    )
    print()
    headings = ("TOPIC", "TYPE", "ROLE", "MESSAGES", "HELD", "LOST")
    print_table(headings, map(_topic_row, manifest.topics), empty="no topic was recorded")
