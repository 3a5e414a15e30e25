"""Verbs that list and group cases."""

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
from memory_layer.query.buckets import Bucket
from memory_layer.timeline.filters import Query


def _state(row: CaseRow) -> str:
    if row.rerun_of:
        return f"rerun of {row.rerun_of}"
    if row.complete:
        return "whole"
    return "cut short" if row.cut_short else "has gaps"


def print_cases(rows: list[CaseRow], empty: str) -> None:
    print_table(
        ("CASE", "CODE", "TASK/PHASE", "LENGTH", "SIZE", "STATE", "LABELS"),
        [
            (
                row.case_id,
                row.code,
                joined(row.task, row.phase),
                f"{row.duration:.1f} s",
                format_size(row.size),
                _state(row),
                labels.in_words(row.labels),
            )
            for row in rows
        ],
        empty=empty,
        robots=[row.robot_id for row in rows],
    )


@click.command()
@query_options
@click.option("--bucket", metavar="ID", help="As `buckets` prints it.")
@common.limit_option
@common.json_option
@common.archive_options
def cases(place: Place, query: Query, bucket: str | None, limit: int, as_json: bool) -> None:
    """List the newest cases, oldest first."""
    rows = (archive := place.archive()).cases(query, limit, bucket)
    common.note_limit(len(rows), limit)
    if as_json:
        print_json(rows)
        return
    such = "such " if query != Query() or bucket else ""
    print_cases(rows, f"no {such}cases in {archive}")
    if not place.fleet and (capturing := files.names_in(place.data_dir.captures)):
        running = place.data_dir.holder("failure_trigger") is not None
        state = "still being captured" if running else "to be finished at the next start"
        print_line(f"{state}: {', '.join(capturing)}")


def _trend(bucket: Bucket) -> str:
    parts = [
        joined(each.version, each.count, by=": " if each.count else "")
        + (": 0" if not each.count else "")
        + (f" in {each.attempts} ({each.rate:.1%})" if each.attempts else "")
        for each in bucket.versions[-4:]
    ]
    return joined(bucket.new_in and f"NEW in {bucket.new_in}", *parts, by="; ")


@click.command()
@query_options
@common.limit_option
@common.json_option
@common.archive_options
def buckets(place: Place, query: Query, limit: int, as_json: bool) -> None:
    """Group cases by their signature, the largest group first."""
    found = place.archive().buckets(query)[: limit or None]
    if as_json:
        print_json(found)
        return
    rows = [
        (
            bucket.bucket,
            bucket.code,
            joined(bucket.task, bucket.phase),
            bucket.source,
            bucket.count,
            local_time(bucket.first)[:-3],
            local_time(bucket.last)[:-3],
            bucket.robots[0] if len(bucket.robots) == 1 else len(bucket.robots),
            _trend(bucket),
        )
        for bucket in found
    ]
    headings = (
        "BUCKET",
        "CODE",
        "TASK/PHASE",
        "SOURCE",
        "CASES",
        "FIRST",
        "LAST",
        "ROBOTS",
        "CASES IN ATTEMPTS, BY VERSION",
    )
    print_table(headings, rows, empty="no cases")
