"""The options that narrow a listing, and where it is looked up."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from memory_layer.cli import common
from memory_layer.query.filter_text import parse_filter
from memory_layer.timeline.filters import Query


def _parsed(_: click.Context, option: click.Parameter, text: str | None) -> str | float | None:
    try:
        return None if text is None else parse_filter(option.name or "", text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_OPTIONS = (
    click.option("--task", help="Only this task: a name, an id, or the start of an id."),
    click.option("--work-order", help="Only this work order."),
    click.option("--robot", "--robot-id", "robot", metavar="ID", help="Only this robot."),
    click.option("--phase", help="Only this phase."),
    click.option("--code", help="Only this code, such as grasp_slip."),
    click.option(
        "--outcome",
        callback=_parsed,
        help="Only tasks with this status, such as failed or succeeded.",
    ),
    click.option("--version", help="Only this version of the robot's software."),
    click.option(
        "--label",
        callback=_parsed,
        help="Only this label: a cause, severity or replay value, or pinned, any or none.",
    ),
    click.option(
        "--since",
        callback=_parsed,
        metavar="TIME",
        help="From this time, such as 2h (ago), yesterday or 2026-12-24.",
    ),
    click.option(
        "--until",
        callback=_parsed,
        metavar="TIME",
        help="Up to this time. A date includes that whole day.",
    ),
)


def query_options(verb: Callable[..., Any]) -> Callable[..., Any]:
    """The verb gets them as one `query`."""

    @functools.wraps(verb)
    def with_query(*arguments: Any, **options: Any) -> Any:
        query = Query(**{each.name: options.pop(each.name) for each in dataclasses.fields(Query)})
        if query.since and query.until and query.since >= query.until:
            raise click.UsageError("--since must be earlier than --until")
        return verb(*arguments, query=query, **options)

    return common.with_options(with_query, _OPTIONS)
