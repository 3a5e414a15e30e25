"""Verbs that write a file: `report` and `export`."""

import sys
from pathlib import Path

import click

from memory_layer.base import files
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place
from memory_layer.cli.filters import query_options
from memory_layer.review import export as tables
from memory_layer.review.recording import Recording
from memory_layer.review.report import case_page, index_page
from memory_layer.timeline.query import Query


@click.command()
@click.argument("case", required=False)
@click.option("--output", "-o", metavar="FILE", help="Default: CASE.html, or buckets.html.")
@query_options
@common.json_option
@common.place_options
def report(place: Place, case: str | None, output: str | None, query: Query, as_json: bool) -> None:
    """Write an HTML report on a case, or with no CASE an index of the buckets."""
    archive = place.archive(must_exist=not case)
    if case and query != Query():
        raise click.UsageError("filters are for the index: leave them out, or the CASE")
    if case:
        recording = Recording(archive.folder(case))
        path, page = (
            common.output_path(output, f"{recording.folder.name}.html"),
            case_page(recording),
        )
        for problem in recording.problems:
            common.warn(problem)
    else:
        path, page = (
            common.output_path(output, "buckets.html"),
            index_page(archive.buckets(query), str(archive)),
        )
    files.replace(path, page.encode(), durable=False)
    common.print_json({"path": str(path)}) if as_json else common.say(path)


@click.command()
@click.argument("case")
@click.option("--output", "-o", metavar="FILE", help="Default: CASE.csv. - prints CSV.")
@click.option(
    "--format", "kind", type=click.Choice(["csv", "parquet"]), help="Default: by FILE's ending."
)
@click.option(
    "--signal",
    "signals",
    multiple=True,
    metavar="NAME",
    help="A signal, a pattern or a topic; repeatable.",
)
@click.option(
    "--rate",
    type=Number(0.001, 10_000),
    metavar="HZ",
    help="Give evenly spaced rows, holding each value.",
)
@common.json_option
@common.place_options
def export(
    place: Place,
    case: str,
    output: str | None,
    kind: str | None,
    signals: tuple[str, ...],
    rate: float | None,
    as_json: bool,
) -> None:
    """Write a case's signals as CSV or Parquet."""
    recording = Recording(place.archive(must_exist=False).folder(case))
    if not kind and Path(output or "").suffix.lower() not in ("", ".csv", ".parquet", ".pq"):
        raise click.UsageError("name the file .csv or .parquet, or give --format")
    kind = kind or (
        "parquet" if Path(output or "").suffix.lower() in (".parquet", ".pq") else "csv"
    )
    traces = tables.chosen_traces(recording, signals)
    start, end = min(t.times[0] for t in traces), max(t.times[-1] for t in traces)
    columns = tables.table_of(recording, traces, tables.ticks(start, end, rate) if rate else None)
    for problem in recording.problems:
        common.warn(problem)
    if output == "-":
        if kind != "csv" or as_json:
            raise click.UsageError("only CSV can be printed: give --output a file")
        tables.write_csv(columns, sys.stdout)
        return
    path = common.output_path(output, f"{recording.folder.name}.{kind}")
    with files.drafting(path) as draft:
        if kind == "parquet":
            tables.write_parquet(columns, draft, {"case_id": recording.manifest.case_id})
        else:
            # The mark tells a spreadsheet that this is UTF-8. Plain ASCII goes without.
            is_plain = all(str(text).isascii() for text in (*columns, *set(columns["phase"])))
            with draft.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
                tables.write_csv(columns, file)
    written = {"path": str(path), "rows": len(columns["time"]), "columns": list(columns)}
    common.print_json(written) if as_json else common.say(path)
