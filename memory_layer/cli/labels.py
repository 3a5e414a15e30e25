"""Verbs that label a case, and find those like it."""

import time
from typing import Any

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import labels
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Place, joined, print_json, print_line, print_table
from memory_layer.cli.filters import query_options
from memory_layer.diagnosis.verdict import Diagnosis
from memory_layer.query import similar as similarity
from memory_layer.timeline.filters import Query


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
            suggested = Diagnosis(Recording(archive.folder(case))).suggested_labels()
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
    print_line(case_id + (", pinned" if found["pinned"] else ""))
    rows = [(key, found[key] or "-", suggested.get(key)) for key in labels.VALUES]
    print_table(("LABEL", "SET", "SUGGESTED" if suggested else ""), rows)
    if found["note"]:
        print_line(f"note: {found['note']}")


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
        print_line(
            "suggested {key}: {value}, as in {from} ({agree} of {of} labelled agree)".format(
                key=key, **each
            )
        )
