"""Verbs that label a case, and find those like it."""

from typing import Any

import click

from memory_layer.base.text import joined
from memory_layer.cases import labels
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.cli.filters import query_options
from memory_layer.query.labelling import label_case
from memory_layer.query.similar import similar_cases
from memory_layer.timeline.filters import Query


def _values(key: str) -> str:
    return f"The {key} label: one of " + ", ".join(labels.VALUES[key]) + "."


@click.command()
@click.argument("case")
@click.option("--cause", "--root-cause", "cause", help=_values("cause"))
@click.option("--severity", help=_values("severity"))
@click.option("--replay", help=_values("replay"))
@click.option("--note", help="A note, as free text.")
@click.option(
    "--pin/--unpin",
    "pinned",
    default=None,
    help="Pin or unpin the case. When old cases are deleted, pinned cases are last.",
)
@click.option(
    "--accept", is_flag=True, help="Use the suggested value for each label that is not set."
)
@click.option(
    "--by",
    default=common.user,
    metavar="NAME",
    help="Who sets the labels. Default: your user name.",
)
@common.json_option
@common.archive_options
def label(
    place: Place, case: str, accept: bool, by: str | None, as_json: bool, **given: Any
) -> None:
    """Set or show the labels of a case.

    \b
    Examples:
      memory-layer label CASE --cause actuator --note "loose ankle cable"
      memory-layer label CASE

    With no option, the labels and the suggested labels are shown. To clear a label, give empty
    text: --cause ''.
    """
    archive = place.archive(must_exist=False)
    suggested = label_case(archive, case, given, by, common.warn, accept=accept)
    case_id, found = archive.labels(case)
    if as_json:
        kept = {key: found[key] for key in (*labels.UNSET, "history")}
        print_json({"case_id": case_id, **kept, "suggested": suggested})
        return
    print_line(case_id + (", pinned" if found["pinned"] else ""))
    rows = [(key, found[key] or "-", getattr(suggested, key, None)) for key in labels.VALUES]
    print_table(("LABEL", "SET", "SUGGESTED" if suggested else ""), rows)
    if found["note"]:
        print_line(f"note: {found['note']}")


@click.command()
@click.argument("case")
@query_options
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Show at most N cases; 0 for all.",
)
@common.json_option
@common.place_options
def similar(place: Place, case: str, query: Query, limit: int, as_json: bool) -> None:
    """Find the cases that are most similar to CASE, and suggest labels from them.

    \b
    Examples:
      memory-layer similar CASE
    """
    found, suggested = similar_cases(place.local(), case, query, limit, common.progress)
    if as_json:
        print_json(found)
        return
    rows = []
    for row in found:
        where, labelled = joined(row.task, row.phase), labels.in_words(row.labels)
        rows.append((row.case_id, f"{row.distance:.3f}", row.code, where, labelled))
    headings = ("CASE", "DISTANCE", "CODE", "TASK/PHASE", "LABELS")
    print_table(headings, rows, empty="no other case has any of its signals")
    for key, each in suggested.items():
        support = "{value}, as in {from} ({agree} of {of} labelled agree)".format(**each)
        print_line(f"suggested {key}: {support}")
