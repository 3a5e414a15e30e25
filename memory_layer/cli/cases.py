"""Verbs that find and sort cases."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.times import local_time
from memory_layer.base.units import format_size
from memory_layer.cases import index, labels
from memory_layer.cases.index import Row
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined, print_json, print_table, say
from memory_layer.cli.filters import query_options
from memory_layer.review import importing
from memory_layer.review import similar as similarity
from memory_layer.review.recording import Recording
from memory_layer.review.verdict import Verdict
from memory_layer.timeline.query import Query


def _state(row: Row) -> str:
    if row["rerun_of"]:
        return f"rerun of {row['rerun_of']}"
    if row["complete"]:
        return "whole"
    return "cut short" if row["cut_short"] else "has gaps"


def print_cases(rows: list[Row], empty: str) -> None:
    print_table(
        ("CASE", "CODE", "TASK/PHASE", "LENGTH", "SIZE", "STATE", "LABELS"),
        [
            (
                row["case_id"],
                row["code"],
                joined(row["task"], row["phase"]),
                f"{row['duration']:.1f} s",
                format_size(row["size"]),
                _state(row),
                labels.in_words(row["labels"]),
            )
            for row in rows
        ],
        empty=empty,
        robots=[row["robot_id"] for row in rows],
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
        say(f"{state}: {', '.join(capturing)}")


def _trend(bucket: dict[str, Any]) -> str:
    parts = [
        joined(each["version"], each["count"], by=": " if each["count"] else "")
        + (": 0" if not each["count"] else "")
        + (f" in {each['attempts']} ({each['rate']:.1%})" if each["attempts"] else "")
        for each in bucket["versions"][-4:]
    ]
    return joined(bucket["new_in"] and f"NEW in {bucket['new_in']}", *parts, by="; ")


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
            bucket["bucket"],
            bucket["code"],
            joined(bucket["task"], bucket["phase"]),
            bucket["source"],
            bucket["count"],
            *(local_time(bucket[key])[:-3] for key in ("first", "last")),
            bucket["robots"][0] if len(bucket["robots"]) == 1 else len(bucket["robots"]),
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


def _values(key: str) -> str:
    return "One of " + ", ".join(labels.VALUES[key]) + "."


@click.command()
@click.argument("case")
@click.option("--cause", "--root-cause", "cause", help=_values("cause"))
@click.option("--severity", help=_values("severity"))
@click.option("--replay", help=_values("replay"))
@click.option("--note")
@click.option("--pin/--unpin", "pinned", default=None, help="Retention deletes a pinned case last.")
@click.option("--accept", is_flag=True, help="Take the suggestion for each label that isn't set.")
@click.option("--by", default=common.user, metavar="NAME", help="Default: your user name.")
@common.json_option
@common.archive_options
def label(
    place: Place, case: str, accept: bool, by: str | None, as_json: bool, **given: Any
) -> None:
    """Label a case, or with no option show its labels and the suggestions.

    Empty text, as in --cause '', clears a label.
    """
    archive = place.archive(must_exist=False)
    entry = labels.change(given, by, time.time())
    (case_id, own), suggested = archive.labels(case), {}
    if accept or entry.keys().isdisjoint(labels.UNSET):
        try:
            suggested = Verdict(Recording(archive.folder(case))).suggested_labels()
        except MemoryLayerError as error:
            if accept:
                raise
            common.warn(f"there are no suggestions: {error}")
    if accept:
        entry = {key: value for key, value in suggested.items() if value and not own[key]} | entry
    archive.label(case, entry)
    found = archive.labels(case)[1]
    if as_json:
        print_json(
            {
                "case_id": case_id,
                **labels.current(found),
                "history": found["history"],
                "suggested": suggested or None,
            }
        )
        return
    say(case_id + (", pinned" if found["pinned"] else ""))
    rows = [(key, found[key] or "-", suggested.get(key)) for key in labels.VALUES]
    print_table(("LABEL", "SET", "SUGGESTED" if suggested else ""), rows)
    if found["note"]:
        say(f"note: {found['note']}")


@click.command()
@click.argument("case")
@query_options
@click.option("--limit", type=click.IntRange(0), default=5, show_default=True, help="0 for all.")
@common.json_option
@common.place_options
def similar(place: Place, case: str, query: Query, limit: int, as_json: bool) -> None:
    """Find the cases whose signals look most like this one's, and suggest their labels."""
    archive = place.local()
    recording = Recording(archive.folder(case))
    rows = [
        row
        for row in archive.cases(query, 0)
        if row["case_id"] != recording.manifest.case_id and not row["rerun_of"]
    ]
    with common.progress("reading cases", len(rows)) as advance:
        prints = similarity.fingerprints(
            archive.data_dir, (row for row in rows if advance(1)), common.warn
        )
    found = similarity.nearest(similarity.fingerprint(recording), rows, prints)[: limit or None]
    if as_json:
        print_json(found)
        return
    print_table(
        ("CASE", "DISTANCE", "CODE", "TASK/PHASE", "LABELS"),
        [
            (
                r["case_id"],
                f"{r['distance']:.3f}",
                r["code"],
                joined(r["task"], r["phase"]),
                labels.in_words(r["labels"]),
            )
            for r in found
        ],
        empty="no other case has any of its signals",
    )
    for key, each in similarity.suggest(found, len(prints) + 1).items():
        say(
            "suggested {key}: {value}, as in {from} ({agree} of {of} labelled agree)".format(
                key=key, **each
            )
        )


@click.command("import")
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FOLDER..."
)
@common.json_option
@common.place_options
def import_(place: Place, folders: tuple[Path, ...], as_json: bool) -> None:
    """Add cases copied from a robot.

    A FOLDER is a case, a folder of cases or a data directory. A case that is already here gets
    the copy's labels.
    """
    sources = [case for folder in folders for case in importing.cases_under(folder.expanduser())]
    os.umask(0o077)
    data_dir, results, errors = place.data_dir, [], []
    data_dir.create()
    with common.progress("copying cases", len(sources)) as advance:
        for source in sources:
            try:
                copy, is_new = importing.copy_case(source, data_dir.cases)
                results.append({"case_id": copy.name, "path": str(copy), "new": is_new})
            except (MemoryLayerError, OSError) as error:
                errors.append(str(error))
            advance(1)
    with suppress(sqlite3.Error):  # listing works without it
        index.update(data_dir)
    new = sum(bool(result["new"]) for result in results)
    if as_json:
        print_json(results)
    else:
        say(f"added {new} cases to {data_dir.cases}; {len(results) - new} were already there")
    if errors:
        raise MemoryLayerError("\n".join(errors))
