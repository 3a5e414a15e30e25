"""Verbs that list and group cases."""

from collections.abc import Collection

import click

from memory_layer.base import files
from memory_layer.base.text import joined
from memory_layer.base.times import local_time
from memory_layer.base.units import format_size
from memory_layer.cases import labels
from memory_layer.cases.row import CaseRow
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.cli.filters import query_options
from memory_layer.query.archive import Archive
from memory_layer.query.buckets import Bucket
from memory_layer.timeline.filters import Query


def _state(row: CaseRow) -> str:
    if row.rerun_of:
        return f"rerun of {row.rerun_of}"
    if row.complete:
        return "whole"
    return "cut short" if row.cut_short else "incomplete"


def _case_cells(row: CaseRow) -> tuple[object, ...]:
    what = (row.case_id, row.code, joined(row.task, row.phase))
    extent = (f"{row.duration:.1f} s", format_size(row.size))
    return *what, *extent, _state(row), labels.in_words(row.labels)


def print_cases(rows: list[CaseRow], empty: str, damaged: Collection[str] = ()) -> None:
    headings = ("CASE", "CODE", "TASK/PHASE", "LENGTH", "SIZE", "STATE", "LABELS")
    cells = [(name, *[None] * 4, "damaged", None) for name in damaged]
    robots = [rows[0].robot_id if rows else ""] * len(cells) + [row.robot_id for row in rows]
    print_table(headings, [*cells, *map(_case_cells, rows)], empty=empty, robots=robots)


@click.command()
@query_options
@click.option(
    "--bucket", metavar="ID", help="Only the cases of this bucket. `buckets` prints the ids."
)
@common.limit_option
@common.json_option
@common.archive_options
def cases(place: Place, query: Query, bucket: str | None, limit: int, as_json: bool) -> None:
    """List the newest cases, in order of time.

    \b
    Examples:
      memory-layer cases
      memory-layer cases --since yesterday --outcome failed
    """
    rows = (archive := place.archive()).cases(query, limit, bucket)
    common.note_limit(len(rows), limit)
    if as_json:
        print_json(rows)
        return
    such = "such " if query != Query() or bucket else ""
    print_cases(
        rows,
        f"no {such}cases in {archive}",
        archive.damaged if isinstance(archive, Archive) else (),
    )
    if not place.fleet and (capturing := files.names_in(place.data_dir.captures)):
        running = place.data_dir.holder("failure_trigger") is not None
        state = "still being captured" if running else "to be finished at the next start"
        print_line(f"{state}: {', '.join(capturing)}")


def _trend(bucket: Bucket) -> str:
    parts = [bucket.new_in and f"NEW in {bucket.new_in}"]
    for each in bucket.versions[-4:]:
        count = f"{each.version}: {each.count}" if each.version else str(each.count)
        parts.append(f"{count} in {each.attempts} ({each.rate:.1%})" if each.attempts else count)
    return joined(*parts, by="; ")


def _bucket_cells(bucket: Bucket) -> tuple[object, ...]:
    what = (bucket.bucket, bucket.code, joined(bucket.task, bucket.phase), bucket.source)
    seen = (local_time(each)[:-3] for each in (bucket.first, bucket.last))
    robots = bucket.robots[0] if len(bucket.robots) == 1 else len(bucket.robots)
    return *what, bucket.count, bucket.cases, *seen, robots, _trend(bucket)


@click.command()
@click.option("--all", "every", is_flag=True, help="Also list the buckets that have no case.")
@query_options
@common.limit_option
@common.json_option
@common.archive_options
def buckets(place: Place, every: bool, query: Query, limit: int, as_json: bool) -> None:
    """Group failures into buckets, and list the largest first.

    \b
    Examples:
      memory-layer buckets --since 1w

    A bucket has the failures with the same task, phase, code and source. They are counted from the
    log, so failures that have no case are counted too.
    """
    found = place.archive().buckets(query, without_cases=True)
    shown = [bucket for bucket in found if every or bucket.cases]
    if as_json:
        print_json(shown[: limit or None])
        return
    headings = ("BUCKET", "CODE", "TASK/PHASE", "SOURCE", "COUNT", "CASES", "FIRST", "LAST")
    print_table(
        (*headings, "ROBOTS", "COUNT IN ATTEMPTS, BY VERSION"),
        map(_bucket_cells, shown[: limit or None]),
        empty="no cases",
    )
    if hidden := len(found) - len(shown):
        common.print_note(f"kinds of failure that have no case: {hidden}; --all lists them")
