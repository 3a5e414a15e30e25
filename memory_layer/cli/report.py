"""The verb that writes an HTML report."""

from pathlib import Path

import click

from memory_layer.base import files
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Place
from memory_layer.cli.filters import query_options
from memory_layer.report.case_page import case_page
from memory_layer.report.html import Site
from memory_layer.report.index_page import REPORTS, write_index
from memory_layer.report.templates import Language
from memory_layer.robot_model.urdf import read_urdf
from memory_layer.timeline.filters import Query


@click.command()
@click.argument("case", required=False)
@click.option(
    "--output", "-o", metavar="FILE", help="The file to write. Default: CASE.html, or buckets.html."
)
@click.option(
    "--urdf",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The robot's model. Default: the case's /robot_description.",
)
@click.option(
    "--reports",
    type=click.IntRange(0),
    metavar="COUNT",
    help=f"How many cases in the index get their own report. Default: {REPORTS}.",
)
@click.option(
    "--language",
    type=click.Choice(["en", "zh"]),
    default="en",
    help="The language of the report: English or Chinese. Default: en.",
)
@query_options
@common.json_option
@common.archive_options
def report(
    place: Place,
    case: str | None,
    output: str | None,
    urdf: Path | None,
    reports: int | None,
    language: Language,
    query: Query,
    as_json: bool,
) -> None:
    """Write an HTML report on a CASE, or an index of all buckets.

    \b
    Examples:
      memory-layer report CASE
      memory-layer report --since 1w --language zh

    Without a CASE, the index is written. The filters and --reports apply only to the index.
    """
    archive = place.archive(must_exist=not case)
    if case and query != Query():
        raise click.UsageError("filters are for the index: give filters or a CASE, not both")
    if case and reports is not None:
        raise click.UsageError("--reports is for the index: give --reports or a CASE, not both")
    if urdf:
        read_urdf(urdf)  # a bad one stops the command before any case is read
    if case:
        recording = Recording(archive.folder(case), Detail.OVERVIEW)
        path = common.output_path(output, f"{recording.folder.name}.html")
        page = case_page(recording, site=Site(language), urdf=urdf, warn=common.warn)
        files.replace(path, page.encode(), durable=False)
    else:
        path = common.output_path(output, "buckets.html")
        write_index(
            archive,
            query,
            path,
            reports=REPORTS if reports is None else reports,
            language=language,
            urdf=urdf,
            progress=common.progress,
            warn=common.warn,
        )
    if as_json:
        common.print_json({"path": str(path)})
    else:
        common.print_line(path)
