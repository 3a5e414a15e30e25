"""Verbs that read tasks and takeovers from the log."""

import time

import click

from memory_layer.base.text import in_brief, joined
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_table
from memory_layer.cli.filters import query_options
from memory_layer.query.takeovers import group_takeovers
from memory_layer.query.tasks import task_history
from memory_layer.tasks.state import Takeover
from memory_layer.timeline.filters import Query


@click.command()
@click.option("--open", "only_open", is_flag=True, help="Only tasks that have not ended.")
@query_options
@common.limit_option
@common.json_option
@common.place_options
def tasks(place: Place, query: Query, only_open: bool, limit: int, as_json: bool) -> None:
    """List the newest tasks, in order of time.

    \b
    Examples:
      memory-layer tasks --open
      memory-layer tasks --outcome failed --since yesterday
    """
    found = place.local().tasks(query, limit, only_open=only_open)
    common.note_limit(len(found), limit)
    if as_json:
        print_json(found)
        return
    rows = []
    for t in found:
        status = joined(t.status, t.code, by=": ")
        rows.append((t.task_id, local_time(t.wall_time), status, t.phase, t.retries, t.work_order))
    print_table(
        ("TASK", "STARTED", "STATUS", "PHASE", "RETRIES", "WORK ORDER"), rows, empty="no tasks"
    )


@click.command()
@click.argument("task_id")
@common.json_option
@common.place_options
def task(place: Place, task_id: str, as_json: bool) -> None:
    """Show one task: its phases, attempts, results and operator actions.

    \b
    Examples:
      memory-layer task TASK_ID

    TASK_ID is an id that `tasks` prints.
    """
    found = task_history(place.existing(), task_id)
    if as_json:
        print_json(found)
        return
    header = {
        "task": found.task_id,
        "status": joined(found.status, found.code, by=": "),
        "phase": found.phase,
        "started": local_time(found.wall_time),
        "for": joined(found.work_order, found.scene_id, by=" in "),
        "slots": in_brief(found.slots),
        "completed": ", ".join(found.completed),
        "tries": f"{found.retries} retries, {found.rollbacks} rollbacks",
    }
    print_table(("", ""), [(name, value) for name, value in header.items() if value])
    print()
    rows = []
    for event in found.events:
        of_the_task = event.scope == "task" and event.type in ("start", "success", "fail")
        where = "(the task)" if of_the_task else event.phase
        at = f"{event.wall_time - found.wall_time:.2f} s"
        rows.append(
            (at, where, joined(event.type, event.code, by=" "), event.source, event.detail())
        )
    print_table(("AT", "PHASE", "EVENT", "SOURCE", "DETAIL"), rows)


@click.command()
@click.option("--each", is_flag=True, help="List each takeover, with its corrections.")
@query_options
@common.limit_option
@common.json_option
@common.archive_options
def takeovers(place: Place, query: Query, each: bool, limit: int, as_json: bool) -> None:
    """Count the takeovers and their time, by task, phase and reason.

    \b
    Examples:
      memory-layer takeovers --since 1w
      memory-layer takeovers --each

    A takeover that paused two tasks is counted for both.
    """
    found = place.archive().takeovers(query, limit if each else 0)
    groups = group_takeovers(found, time.time())[-limit:]
    if as_json:
        print_json(found if each else groups)
    elif each:
        headings = ("WHEN", "LENGTH", "OPERATOR", "REASON", "FROM", "RESUMED AT", "NOTES")
        robots = [getattr(takeover, "robot_id", None) for takeover in found]
        print_table(headings, map(_takeover_row, found), empty="no takeovers", robots=robots)
    else:
        rows = []
        for group in groups:
            spent = joined(f"{group.seconds:.1f} s", group.open and "one is open", by="; ")
            rows.append((group.task or "(no task)", group.phase, group.reason, group.count, spent))
        print_table(("TASK", "PHASE", "REASON", "COUNT", "TIME"), rows, empty="no takeovers")


def _takeover_row(takeover: Takeover) -> tuple[object, ...]:
    return (
        local_time(takeover.wall_time),
        "open" if takeover.duration is None else f"{takeover.duration:.1f} s",
        takeover.operator,
        takeover.reason or takeover.button,
        joined(*(joined(held.task, held.phase) for held in takeover.tasks), by=", "),
        joined(*(held.resumed_phase for held in takeover.tasks), by=", "),
        joined(*takeover.notes(), by="; "),
    )
