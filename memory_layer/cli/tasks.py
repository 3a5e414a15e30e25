"""Verbs that read tasks and takeovers from the log."""

import contextlib
import time
from typing import Any

import click

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.text import in_brief
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined, print_json, print_table
from memory_layer.cli.filters import query_options
from memory_layer.query.takeovers import group_takeovers
from memory_layer.tasks.state import Takeover, TaskView
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader


def _log(place: Place) -> contextlib.closing[LogReader]:
    return contextlib.closing(LogReader(place.existing().log))


def _view(document: dict[str, Any]) -> dict[str, Any]:
    return TaskView.model_validate(document).model_dump(mode="json")


@click.command()
@click.option("--open", "only_open", is_flag=True, help="Only those under way.")
@query_options
@common.limit_option
@common.json_option
@common.place_options
def tasks(place: Place, query: Query, only_open: bool, limit: int, as_json: bool) -> None:
    """List the newest tasks, oldest first."""
    found = place.local().tasks(query, limit, only_open=only_open)
    common.note_limit(len(found), limit)
    if as_json:
        print_json(found)
        return
    print_table(
        ("TASK", "STARTED", "STATUS", "PHASE", "RETRIES", "WORK ORDER"),
        [
            (
                t["task_id"],
                local_time(t["wall_time"]),
                joined(t["status"], t["code"], by=": "),
                t["phase"],
                t["retries"],
                t["work_order"],
            )
            for t in found
        ],
        empty="no tasks",
    )


def _find(log: LogReader, given: str) -> dict[str, Any]:
    if found := log.document("task", given):
        return found
    recent = {each["task_id"]: each for each in log.documents("task", only_open=False, limit=1000)}
    fitting = [key for key in recent if given in key]
    if len(fitting) != 1:
        problem = (
            f"{given!r} fits {len(fitting)} tasks" if fitting else f"there is no task {given!r}"
        )
        raise MemoryLayerError(f"{problem}; {choices(given, fitting or recent)}")
    return recent[fitting[0]]


@click.command()
@click.argument("task_id")
@common.json_option
@common.place_options
def task(place: Place, task_id: str, as_json: bool) -> None:
    """Show a task's phases, attempts, judgements and operator actions."""
    with _log(place) as log:
        found = _view(_find(log, task_id))
        own = log.latest(None, task_id=found["task_id"])
        named = dict.fromkeys(
            e.parent if e.code == "taken_over" else e.id
            for e in own
            if e.type == "takeover" or e.code == "taken_over"
        )
        held = list(filter(None, (log.document("takeover", key or "") for key in named)))
        operators = [e for key in named for e in (log.get(key or ""), *log.effects(key or "")) if e]
    events = sorted(
        {
            event.seq: event
            for event in (*own, *operators)
            if event.task_id in (None, found["task_id"])
        }.values(),
        key=lambda e: e.seq,
    )
    if as_json:
        print_json(
            {**found, "takeovers": held, "events": [e.model_dump(mode="json") for e in events]}
        )
        return
    header = {
        "task": found["task_id"],
        "status": joined(found["status"], found["code"], by=": "),
        "phase": found["phase"],
        "started": local_time(found["wall_time"]),
        "for": joined(found["work_order"], found["scene_id"], by=" in "),
        "slots": in_brief(found["slots"]),
        "completed": ", ".join(found["completed"]),
        "tries": "{retries} retries, {rollbacks} rollbacks".format(**found),
    }
    print_table(("", ""), [fact for fact in header.items() if fact[1]])
    print()
    rows = [
        (
            f"{e.wall_time - found['wall_time']:.2f} s",
            "(the task)"
            if e.scope == "task" and e.type in ("start", "success", "fail")
            else e.phase,
            joined(e.type, e.code, by=" "),
            e.source,
            e.detail(),
        )
        for e in events
    ]
    print_table(("AT", "PHASE", "EVENT", "SOURCE", "DETAIL"), rows)


@click.command()
@click.option("--each", is_flag=True, help="List each takeover, with its corrections.")
@common.limit_option
@common.json_option
@common.archive_options
def takeovers(place: Place, each: bool, limit: int, as_json: bool) -> None:
    """Count takeovers and their time, by task, phase and reason.

    One that held two tasks counts for each.
    """
    documents = place.archive().takeovers(limit if each else 0)
    found = list(map(Takeover.model_validate, documents))
    groups = group_takeovers(found, time.time())[-limit:]
    if as_json:
        print_json(documents if each else groups)
    elif each:
        headings = ("WHEN", "LENGTH", "OPERATOR", "REASON", "FROM", "RESUMED AT", "NOTES")
        robots = [document.get("robot_id") for document in documents]
        print_table(headings, map(_takeover_row, found), empty="no takeovers", robots=robots)
    else:
        rows = [
            (
                g["task"] or "(no task)",
                g["phase"],
                g["reason"],
                g["count"],
                joined(f"{g['seconds']:.1f} s", g["open"] and "one is open", by="; "),
            )
            for g in groups
        ]
        print_table(("TASK", "PHASE", "REASON", "COUNT", "TIME"), rows, empty="no takeovers")


def _takeover_row(takeover: Takeover) -> tuple[object, ...]:
    return (
        local_time(takeover.wall_time),
        "open" if takeover.duration is None else f"{takeover.duration:.1f} s",
        takeover.operator,
        takeover.reason or takeover.button,
        joined(*(joined(held.task, held.phase) for held in takeover.tasks), by=", "),
        joined(*(held.resumed_phase for held in takeover.tasks), by=", "),
        joined(*(correction["note"] for correction in takeover.corrections), by="; "),
    )
