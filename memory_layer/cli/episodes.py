"""Verbs that read episodes."""

import click

from memory_layer.base.text import in_brief, joined
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.cli.filters import query_options
from memory_layer.lessons.experience import episode_in_full, up_to_date
from memory_layer.timeline.filters import Query


@click.command()
@click.argument("text", nargs=-1)
@query_options
@common.limit_option
@common.json_option
@common.archive_options
def episodes(place: Place, text: tuple[str, ...], query: Query, limit: int, as_json: bool) -> None:
    """List the newest episodes (finished tasks), with their rewards.

    \b
    Examples:
      memory-layer episodes
      memory-layer episodes slip --since 1w

    With TEXT, only the episodes that contain it are listed.
    """
    found = place.archive().episodes(query, limit, " ".join(text))
    common.note_limit(len(found), limit)
    if as_json:
        print_json([each.row() for each in found])
    else:
        rows = [
            (e.episode_id, local_time(e.wall_time), e.verdict, f"{e.reward:.2f}", e.summary)
            for e in found
        ]
        headings = ("EPISODE", "STARTED", "VERDICT", "REWARD", "SUMMARY")
        print_table(headings, rows, empty="no episodes", robots=[each.robot_id for each in found])


@click.command()
@click.argument("episode_id", metavar="EPISODE")
@click.option("--phase", help="Show only the events of this phase.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    metavar="N",
    help="With more than N events, list only the phases; 0 for no limit.",
)
@common.json_option
@common.place_options
def episode(place: Place, episode_id: str, phase: str | None, limit: int, as_json: bool) -> None:
    """Show one episode and its events.

    \b
    Examples:
      memory-layer episode EPISODE
      memory-layer episode EPISODE --phase grasp

    EPISODE is an id that `episodes` prints.
    """
    with up_to_date(place.existing()) as store:
        found = episode_in_full(store, episode_id, phase, limit)
    if as_json:
        print_json(found)
        return
    print_line(
        f"{found['episode_id']}: {found['summary']}; {found['verdict']}, reward "
        f"{found['reward']:.2f}"
    )
    seqs = {event.id: event.seq for event in found["events"]}
    rows = []
    for e in found["events"]:
        at, what = f"{e.wall_time - found['wall_time']:.2f} s", joined(e.type, e.code, by=" ")
        message = in_brief({"": e.data.get("message")})[1:]
        rows.append((e.seq, seqs.get(e.parent), at, e.phase, what, message))
    print_table(
        ("SEQ", "CAUSE", "AT", "PHASE", "EVENT", ""),
        rows,
        empty=f"{found['event_count']} events: give --phase, one of {', '.join(found['phases'])}",
    )
