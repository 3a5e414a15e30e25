"""The lists of cases, buckets, statistics and events. All of a list's state is in its address."""

import dataclasses
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, get_args

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json
from memory_layer.query.archive import Archive
from memory_layer.query.event_search import search_events
from memory_layer.query.filter_text import CHOICES, parse_filter
from memory_layer.stats import formatting
from memory_layer.stats.comparison import compare_versions
from memory_layer.stats.queries import CountQueries
from memory_layer.stats.summary import GroupBy, GroupStats, summarize
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader
from memory_layer.web import rendering
from memory_layer.web.sources import ConsoleSource, LocalSource
from memory_layer.web.trends import MOST_DAYS, trend_charts

ROWS = 50
_OF_CASES = tuple(field.name for field in dataclasses.fields(Query))
_OF_EVENTS = ("since", "until", "type", "code", "source", "task_id", "task", "phase", "robot")


class _BadFilter(ValueError):
    """It is shown above the form, which keeps what was typed."""


def _filters(request: Request, names: Sequence[str]) -> Json:
    found: Json = {}
    for name in names:
        if text := request.query_params.get(name, "").strip():
            try:
                found[name] = parse_filter(name, text)
            except ValueError as error:
                raise _BadFilter(f"{name}: {error}") from None
    if {"since", "until"} <= found.keys() and found["since"] >= found["until"]:
        raise _BadFilter("since must be earlier than until")
    return found


def _number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name)
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 16 and int(text)):
        raise _BadFilter(f"{name}: {text!r} is not a whole number above 0")
    return int(text)


def _paged(request: Request, newest: Callable[[int], Sequence[Any]]) -> Json:
    """`newest` gives up to that many rows, newest first."""
    page = _number(request, "page") or 1
    rows = newest(page * ROWS + 1)
    return {
        "rows": rows[(page - 1) * ROWS : page * ROWS],
        "previous": {"page": page - 1 if page > 2 else None} if page > 1 else None,
        "following": {"page": page + 1} if len(rows) > page * ROWS else None,
    }


def _listing(request: Request, template: str, find: Callable[[], Json]) -> Response:
    given = request.query_params
    if empty := [name for name, text in given.items() if not text.strip()]:
        short = request.url.remove_query_params(empty)  # as a form sends them
        return RedirectResponse(f"{short.path}?{short.query}".rstrip("?"), 303)
    context: Json = {"rows": [], "previous": None, "following": None, "problem": None}
    try:
        context |= find()
    except _BadFilter as error:
        context["problem"] = str(error)
    status = 400 if context["problem"] else 200
    return rendering.page(request, template, status, choices=CHOICES, **context)


class ListRoutes:
    """The pages that list."""

    def __init__(self, source: ConsoleSource) -> None:
        self._source = source

    def cases(self, request: Request) -> Response:
        def find() -> Json:
            query, bucket = (
                Query(**_filters(request, _OF_CASES)),
                request.query_params.get("bucket"),
            )
            with self._source.archive() as archive:
                found = _paged(request, lambda count: archive.cases(query, count, bucket)[::-1])
                damaged = dict(archive.damaged) if isinstance(archive, Archive) else {}
            return found | {"damaged": damaged}

        return _listing(request, "cases.html", find)

    def buckets(self, request: Request) -> Response:
        def find() -> Json:
            query = Query(**_filters(request, _OF_CASES))
            with self._source.archive() as archive:
                return _paged(request, lambda _: archive.buckets(query, without_cases=True))

        return _listing(request, "buckets.html", find)

    def stats(self, request: Request) -> Response:
        def find() -> Json:
            query, groupings = Query(**_filters(request, _OF_CASES)), get_args(GroupBy)
            if (by := request.query_params.get("by", "task")) not in groupings:
                raise _BadFilter(f"by: {by!r} is unknown; {choices(by, groupings)}")
            with self._source.archive() as archive, archive.counts(query) as counts:
                rows_by = functools.cache(lambda name: summarize(counts, name, time.time()))
                days = rows_by("day")[-MOST_DAYS:]
                rows = rows_by(by)[::-1] if by == "day" else rows_by(by)
                found = _paged(request, lambda _: rows)
                found |= _comparison(request, counts, rows_by("version"))
            found |= {"by": by, "groupings": groupings, "days": days, "charts": trend_charts(days)}
            return found | {"warning": counts.warning, "formatting": formatting}

        return _listing(request, "stats.html", find)

    def events(self, request: Request) -> Response:
        def find() -> Json:
            wanted = _filters(request, _OF_EVENTS)
            if isinstance(self._source, LocalSource):
                return _in_the_log(request, self._source, wanted)
            query = Query(**{name: wanted.pop(name) for name in _OF_CASES if name in wanted})
            with self._source.archive() as archive:
                return _paged(request, lambda count: archive.events(query, count, **wanted)[::-1])

        return _listing(request, "events.html", find)


def _comparison(request: Request, counts: CountQueries, rows: Sequence[GroupStats]) -> Json:
    """Of the two versions in the address, or else of the last two."""
    versions = [row.group for row in rows if row.group]
    found: Json = {"versions": versions, "comparison_problem": None}
    if len(versions) > 1:
        given = request.query_params
        a, b = given.get("a", versions[-2]), given.get("b", versions[-1])
        found["compared"] = {"a": a, "b": b}
        try:
            found["comparison"] = compare_versions(counts, a, b, rows)
        except MemoryLayerError as error:
            found["comparison_problem"] = str(error)
    return found


def _in_the_log(request: Request, source: LocalSource, wanted: Json) -> Json:
    before = _number(request, "before")
    wanted["robot_id"] = wanted.pop("robot", None)
    with LogReader(source.data_dir.log) as log:
        found = search_events(log, wanted, before, ROWS)
    return {
        "rows": found.events,
        "previous": {"before": None} if before else None,
        "following": {"before": found.before} if found.before else None,
        "stopped_at": found.stopped_at,
    }
