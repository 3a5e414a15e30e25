"""The verb that shows one case."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from memory_layer.base.text import counted, in_brief, joined
from memory_layer.base.times import local_time
from memory_layer.cases.labels import labels_of
from memory_layer.cases.loading import Detail
from memory_layer.cases.manifest import Manifest, TopicReport
from memory_layer.cases.provenance import Provenance
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_table
from memory_layer.cli.events import HEADINGS, event_row
from memory_layer.diagnosis.baseline import by_reason
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.query.tasks import task_failures

_CHANGED = "CHANGED SINCE START"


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
    if others := case.other_triggers:
        names = dict.fromkeys(joined(other.type, other.code, by=" ") for other in others)
        yield (
            "other triggers",
            f"{len(others) + case.triggers_unlisted}: {', '.join(list(names)[:10])}",
        )
    yield (
        "window",
        f"{case.window.start - case.time:+.1f} s to {case.window.end - case.time:+.1f} s",
    )
    yield from (("warning", warning) for warning in case.warnings)
    if task := case.task:
        then = f"{task.task_id}: {task.status} in {task.phase}, {task.retries} retries so far"
        yield "task", joined(then, case.outcome != task.status and case.outcome, by="; then ")
        for past in task.history[-10:]:
            yield ("", joined(f"{past.phase} #{past.number}:", past.outcome, past.code, by=" "))
    for takeover in case.takeovers:
        length = takeover.duration is not None and f"{takeover.duration:.1f} s"
        yield (
            "takeover",
            joined(takeover.operator, takeover.reason, length or "not released", by=", "),
        )
        yield from (("", f"note: {note}") for note in takeover.notes())
        yield from (
            ("", f"resumed at {t.resumed_phase}") for t in takeover.tasks if t.resumed_phase
        )
    yield from _provenance(case.provenance, case.wall_time)


def _provenance(found: Provenance, wall_time: float) -> Iterator[tuple[str, object]]:
    if found.bag:
        yield "cut from", found.bag
    if software := joined(found.ros_distro, found.middleware, found.system, by=", "):
        yield "software", software
    if absent := [name for name, version in found.packages.items() if not version]:
        yield "", f"not installed: {', '.join(absent)}"
    for git in found.git or ():
        flags = (git.dirty and "dirty", git.changed_since_start and _CHANGED)
        yield "git", joined(git.path, (git.commit or "")[:12], git.error, *flags, by="  ")
    for file in found.files:
        changed = file.changed_since_start and _CHANGED
        yield "files", joined(file.path, (file.sha256 or "")[:12], file.error, changed, by="  ")
    for event in found.announced or ():
        yield "announced", joined(event.source, event.code, in_brief(event.data), by="  ")
    for node, known in (found.parameters or {}).items():
        yield "parameters", joined(f"{node}: {len(known.values)} values", known.note, by="; ")
        for change in known.changes[-5:]:
            ago = wall_time - change.wall_time
            yield "", f"{change.name}: {change.old!r:.60} -> {change.new!r:.60}, {ago:.1f} s before"


def _topic_row(topic: TopicReport) -> tuple[object, ...]:
    about = "" if topic.lost_is == "exact" else "about "
    lost = "unknown" if topic.lost is None else f"{about}{topic.lost}"
    held = "latched" if topic.latched else f"{topic.seconds_held:.1f} s"
    return topic.name, topic.type, topic.role, topic.messages, held, lost


def _verdict_rows(diagnosis: Diagnosis) -> Iterator[tuple[str, object]]:
    verdict, trigger = diagnosis.verdict, diagnosis.recording.manifest.trigger
    yield "what failed", verdict.failed
    if "message" not in trigger.data and (details := trigger.detail()):
        yield "", details
    yield "likely module", verdict.sentence
    if verdict.finding:
        yield (
            "evidence",
            joined(verdict.finding, verdict.relation and f"[{verdict.relation}]", by=" "),
        )
    yield from (("", f"- {line}") for line in verdict.further_evidence)
    for title, breaks in (
        ("what followed", verdict.consequences),
        ("also broke", verdict.other_breaks),
    ):
        lines = [f"{each.time:+.2f} s: {each.text}" for each in breaks]
        yield from common.listed(title, common.at_most(4, lines))
    if verdict.relation is None:
        changes = [f"{change.time:+.2f} s: {change.text}" for change in verdict.changes[:3]]
        yield from common.listed("changed first", changes or [diagnosis.if_no_change])
    yield from common.listed("checked, OK", textwrap.wrap(", ".join(verdict.held), 80))
    yield from common.listed("not checked", by_reason(verdict.unchecked))
    yield from common.listed("notes", verdict.caveats)
    if verdict.since_last_success is not None:
        lines = common.at_most(20, verdict.since_last_success)
        yield from common.listed("since success", lines or ["nothing that was recorded differs"])


def _show_task(place: Place, given: str, as_json: bool) -> None:
    found = task_failures(place.archive(), given, common.warn)
    if as_json:
        cases = [row.model_dump() | {"verdict": each.verdict} for row, each in found.cases]
        common.print_json({"task_id": found.task_id, "events": found.events, "cases": cases})
        return
    common.print_line(f"{found.task_id}: {counted(len(found.cases), 'case')}")
    if found.events:
        print()
        print_table(HEADINGS, map(event_row, found.events))
    for row, diagnosis in found.cases:
        print()
        print_table(("", ""), [("case", row.case_id), *_verdict_rows(diagnosis)])


@click.command()
@click.argument("case", required=False)
@click.option("--task", metavar="ID", help="Show the failures of this task, instead of one case.")
@common.json_option
@common.archive_options
def show(place: Place, case: str | None, task: str | None, as_json: bool) -> None:
    """Show a case and its verdict: what failed, and the likely cause.

    \b
    Examples:
      memory-layer show CASE
      memory-layer show --task TASK_ID

    CASE is an id that `cases` prints, a unique part of an id, or the folder of a case.
    """
    if bool(case) == bool(task):
        raise click.UsageError("give either a CASE or --task")
    if task:
        _show_task(place, task, as_json)
        return
    folder = place.archive(must_exist=False).folder(case or "")
    diagnosis = Diagnosis(Recording(folder, Detail.OVERVIEW))
    manifest, labels = diagnosis.recording.manifest, labels_of(folder)
    if as_json:
        own = {"path": str(folder), "labels": labels, "verdict": diagnosis.verdict}
        common.print_json(manifest.model_dump(mode="json") | own)
        return
    said = [f"{key}: {value}" for key, value in labels or [("labels.json", "unreadable")] if value]
    rows = [*_verdict_rows(diagnosis), *common.listed("labelled", said), ("", "")]
    print_table(("", ""), [*rows, *_case_rows(manifest, folder)])
    print()
    headings = ("TOPIC", "TYPE", "ROLE", "MESSAGES", "HELD", "LOST")
    print_table(headings, map(_topic_row, manifest.topics), empty="no topic was recorded")
