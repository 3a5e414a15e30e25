"""Verbs that list and show cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from memory_layer.base import files
from memory_layer.base.units import format_size
from memory_layer.cases import index, labels
from memory_layer.cases.manifest import Manifest, TopicReport, read_manifest
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined, print_table
from memory_layer.cli.events import detail


def _state(row: dict[str, Any]) -> str:
    return "cut short" if row["cut_short"] else "whole" if row["complete"] else "has gaps"


@click.command()
@click.option("--code")
@click.option("--task", help="The task's name.")
@common.limit_option
@common.json_option
@common.place_options
def cases(place: Place, code: str | None, task: str | None, limit: int, as_json: bool) -> None:
    """List the newest cases, oldest first."""
    rows, problems = index.list_cases(place.existing(), limit, code=code, task=task)
    for problem in problems:
        common.warn(problem)
    common.note_limit(len(rows), limit)
    if as_json:
        common.print_json(rows)
        return
    print_table(
        ("CASE", "CODE", "TASK/PHASE", "LENGTH", "SIZE", "STATE"),
        [
            (
                r["case_id"],
                r["code"],
                joined(r["task"], r["phase"]),
                f"{r['duration']:.1f} s",
                format_size(r["size"]),
                _state(r),
            )
            for r in rows
        ],
        empty=f"no cases in {place.data_dir.cases}",
    )
    if capturing := files.names_in(place.data_dir.spool / "captures"):
        running = place.data_dir.holder("failure_trigger") is not None
        state = "still being captured" if running else "to be finished at the next start"
        common.say(f"{state}: {', '.join(capturing)}")


def _facts(case: Manifest, folder: Path) -> Iterator[tuple[str, object]]:
    yield "case", case.case_id
    yield "folder", folder
    yield (
        "when",
        common.local_time(case.wall_time)
        + (f" ({case.time:.3f} s simulated)" if case.simulated else ""),
    )
    yield "robot", joined(case.robot_id, case.version, by=", version ")
    yield "trigger", case.trigger.headline()
    if "message" not in case.trigger.data and (details := detail(case.trigger.data)):
        yield "", details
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
    if case.cut_short:
        yield "cut short", case.cut_short
    for name, gap in [
        *(("", gap) for gap in case.gaps),
        *((t.name, g) for t in case.topics for g in t.gaps),
    ]:
        yield (
            "gap",
            joined(
                f"{gap.start - case.time:+.1f} s to {gap.end - case.time:+.1f} s",
                name,
                gap.reason,
                by=": ",
            ),
        )
    yield from (("warning", warning) for warning in case.warnings)
    if task := case.task:
        yield (
            "task",
            "{task_id}: {status} in {phase}, {retries} retries so far".format(**task),
        )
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
    yield (
        "software",
        joined(found.get("ros_distro"), found.get("middleware"), found.get("system"), by=", "),
    )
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
        yield "announced", joined(event["source"], event["code"], detail(event["data"]), by="  ")
    for node, known in found.get("parameters", {}).items():
        yield "parameters", joined(f"{node}: {len(known['values'])} values", known["note"], by="; ")
        for change in known["changes"][-5:]:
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


@click.command()
@click.argument("case")
@common.json_option
@common.place_options
def show(place: Place, case: str, as_json: bool) -> None:
    """Show a case, given its id or its folder."""
    folder = index.find_case(place.data_dir, case)
    manifest = read_manifest(folder)
    if as_json:
        common.print_json({**manifest.model_dump(mode="json"), "path": str(folder)})
        return
    print_table(("", ""), _facts(manifest, folder))
    print()
    headings = ("TOPIC", "TYPE", "ROLE", "MESSAGES", "HELD", "LOST")
    print_table(headings, map(_topic_row, manifest.topics), empty="no topic was recorded")


@click.command()
@click.argument("case")
@click.option("--undo", is_flag=True, help="Make it an ordinary case again.")
@common.place_options
def pin(place: Place, case: str, undo: bool) -> None:
    """Make a case the last that retention deletes."""
    folder = index.find_case(place.data_dir, case)
    case_id = read_manifest(folder).case_id
    labels.set_pinned(folder, pinned=not undo)
    common.say(f"{case_id} is {'no longer ' if undo else ''}pinned")
