"""The verb that lists the log."""

import contextlib
import json
import time
from typing import Any, get_args

import click

from memory_layer.base.text import shorten
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined
from memory_layer.timeline.events import Event, EventType
from memory_layer.timeline.log import LogReader

HEADINGS = ("SEQ", "TIME", "TYPE", "CODE", "SOURCE", "TASK/PHASE", "DETAIL")
_BULKY = ("snapshot", "history", "signals", "tasks", "takeover_id")


def detail(data: dict[str, Any]) -> str:
    if message := data.get("message"):
        return shorten(str(message), 160)
    shown = {
        key: value
        for key, value in data.items()
        if key not in _BULKY and value not in (None, {}, [])
    }
    return shorten(" ".join(f"{key}={_brief(value)}" for key, value in shown.items()), 100)


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def event_row(event: Event) -> tuple[object, ...]:
    when = f"{common.local_time(event.wall_time)}.{int(event.wall_time % 1 * 1000):03}"
    where = joined(event.task, event.phase)
    return event.seq, when, event.type, event.code, event.source, where, detail(event.data)


@click.command()
@click.option("--type", "kind", type=click.Choice(get_args(EventType)), metavar="TYPE")
@click.option("--code")
@click.option("--source", help="`skill` also finds `skill/grasp`.")
@click.option("--task-id")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they are logged.")
@common.limit_option
@common.json_option
@common.place_options
def events(
    place: Place, kind: str | None, follow: bool, limit: int, as_json: bool, **filters: str | None
) -> None:
    """List the newest events, oldest first."""
    if follow and as_json:
        raise click.UsageError(
            "--json prints one document, so it can't --follow: subscribe to memory/events"
        )
    with contextlib.closing(LogReader(place.existing().log)) as log:
        found = log.latest(limit, 0, type=kind, **filters)
        common.note_limit(len(found), limit)
        if as_json:
            common.print_json([event.model_dump(mode="json") for event in found])
            return
        common.print_table(HEADINGS, map(event_row, found), empty="no events")
        seq = found[-1].seq if found else 0
        while follow:
            time.sleep(0.2)
            log.refresh()
            for event in log.latest(None, seq, type=kind, **filters):
                common.say(joined(*event_row(event), by="  "))
                seq = event.seq
