"""The index of buckets, with their cases, and a folder of reports that it links to."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from memory_layer.base import files
from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.progress import Notify, ProgressBar
from memory_layer.cases.loading import Detail
from memory_layer.cases.manifest import check_id
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import CaseRow
from memory_layer.query.archive import Searchable
from memory_layer.query.buckets import Bucket, bucket_id
from memory_layer.report.case_page import case_page
from memory_layer.report.html import Site
from memory_layer.report.templates import Language, environment
from memory_layer.timeline.filters import Query

REPORTS = 10  # each takes a second or two, and some megabytes
_MOST_CASES, _MOST_OF_A_BUCKET = 2000, 100  # that are listed


def _cases(
    archive: Searchable, query: Query, buckets: Sequence[Bucket]
) -> dict[str, list[CaseRow]]:
    """Each bucket's newest, the newest first."""
    found: dict[str, list[CaseRow]] = {bucket.bucket: [] for bucket in buckets}
    for row in reversed(archive.cases(query, _MOST_CASES)):
        own = found.get(bucket_id(row.signature))
        if own is not None and not row.rerun_of and len(own) < _MOST_OF_A_BUCKET:
            own.append(row)
    return found


def _in_turn(cases: dict[str, list[CaseRow]]) -> list[CaseRow]:
    """The newest case of each bucket, then the second newest of each, and so on."""
    turns = itertools.zip_longest(*cases.values())
    return [row for turn in turns for row in turn if row]


def _site(index: Path, row: CaseRow, language: Language) -> Site:
    way_back = environment(language).get_template("way_back.html")
    top = way_back.render(index=f"../{quote(index.name)}", bucket=bucket_id(row.signature))
    return Site(language, top=top)


def write_index(
    archive: Searchable,
    query: Query,
    path: Path,
    *,
    reports: int,
    language: Language,
    urdf: Path | None,
    progress: ProgressBar,
    warn: Notify,
) -> None:
    """For `NAME.html`, the reports go into `NAME_reports`. Links are relative."""
    need_extra("review", "a report", "jinja2")
    buckets = archive.buckets(query)
    cases = _cases(archive, query, buckets)
    chosen = _in_turn(cases)[:reports]
    folder = path.with_name(f"{path.stem}_reports")
    links, problems = {}, {}
    with progress("writing reports", len(chosen)) as advance:
        for row in chosen:
            try:
                name = f"{check_id(row.case_id)}.html"
                recording = Recording(archive.folder(row.path or row.case_id), Detail.OVERVIEW)
                page = case_page(recording, site=_site(path, row, language), urdf=urdf)
            except MemoryLayerError as error:
                problems[row.case_id] = str(error)
                warn(f"{row.case_id} has no report: {error}")
            else:
                folder.mkdir(exist_ok=True)
                files.replace(folder / name, page.encode(), durable=False)
                links[row.case_id] = quote(f"{folder.name}/{name}")
            advance(1)
    total = sum(bucket.cases for bucket in buckets)
    if len(chosen) < total and reports:
        warn(f"{len(links)} of {total} cases have a report: for more, give --reports or a filter")
    template = environment(language).get_template("index.html")
    page = template.render(
        site=Site(language),
        buckets=buckets,
        cases=cases,
        total=total,
        links=links,
        problems=problems,
        where=str(archive),
        filters={key: value for key, value in vars(query).items() if value is not None},
    )
    files.replace(path, page.encode(), durable=False)
