"""The verb that lists the log."""

import time
from typing import Any, get_args

import click

from memory_layer.base.text import joined
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place
from memory_layer.cli.filters import query_options
from memory_layer.timeline.events import Event, EventType
from memory_layer.timeline.filters import Query

HEADINGS = ("SEQ", "TIME", "TYPE", "CODE", "SOURCE", "TASK/PHASE", "DETAIL")
_LATE = 2.0  # seconds


def event_row(event: Event) -> tuple[object, ...]:
    when = f"{local_time(event.wall_time)}.{int(event.wall_time % 1 * 1000):03}"
    where = joined(event.task, event.phase)
    late = event.time - (event.stamp or event.time)
    detail = joined(late >= _LATE and f"(stamped {late:.0f} s earlier)", event.detail(), by=" ")
    return event.seq, when, event.type, event.code, event.source, where, detail


@click.command()
@click.option(
    "--type",
    type=click.Choice(get_args(EventType)),
    metavar="TYPE",
    help="Only events of this type, such as fail, alarm or takeover.",
)
@click.option("--source", help="Only events from this source. `skill` also matches `skill/grasp`.")
@click.option("--task-id", metavar="ID", help="Only events of the task with exactly this id.")
@query_options
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they are logged.")
@common.limit_option
@common.json_option
@common.archive_options
def events(
    place: Place, query: Query, follow: bool, limit: int, as_json: bool, **more: Any
) -> None:
    """List the newest events in the log, in order of time.

    \b
    Examples:
      memory-layer events --type fail --since 2h
      memory-layer events --follow

    --task, --work-order, --outcome and --label choose tasks. The events of those tasks are listed.
    """
    if follow and as_json:
        raise click.UsageError(
            "--json cannot be used with --follow: for a stream of JSON, subscribe to memory/events"
        )
    if follow and place.fleet:
        raise click.UsageError("--follow is for one robot, and not for a --fleet")
    archive = place.archive()
    found = archive.events(query, limit, **more)
    common.note_limit(len(found), limit)
    if as_json:
        common.print_json(found)
        return
    robots = [event.robot_id for event in found if not follow]
    common.print_table(HEADINGS, map(event_row, found), empty="no events", robots=robots)
    seq = found[-1].seq if found else 0
    while follow:
        time.sleep(0.2)
        for event in archive.events(query, 0, seq, **more):
            common.print_line(joined(*event_row(event), by="  "))
            seq = event.seq
