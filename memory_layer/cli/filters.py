"""The options that narrow a listing, and where it is looked up."""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import Any, get_args

import click

from memory_layer.base.errors import choices
from memory_layer.base.times import parse_time
from memory_layer.cases import labels
from memory_layer.cli import common
from memory_layer.tasks.state import Status
from memory_layer.timeline.filters import Query

_OUTCOMES = {"success": "succeeded", "fail": "failed", "failure": "failed", "abort": "aborted"}


def _time(_: click.Context, option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_time(text, time.time(), end=option.name == "until")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _one_of(*valid: str) -> Callable[[click.Context, click.Parameter, str | None], str | None]:
    def check(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
        word = text and labels.spelt(text.rpartition("=")[2])
        word = _OUTCOMES.get(word or "", word)
        if word is not None and word not in valid:
            raise click.BadParameter(f"{text!r} is unknown; {choices(word, valid)}")
        return word

    return check


_OPTIONS = (
    click.option("--task", help="A task's name, or its id or the start of that."),
    click.option("--work-order"),
    click.option("--robot", "--robot-id", "robot"),
    click.option("--phase"),
    click.option("--code"),
    click.option(
        "--outcome", callback=_one_of(*get_args(Status)), help="The task's status, such as failed."
    ),
    click.option("--version", help="Of the robot's software."),
    click.option(
        "--label",
        callback=_one_of(*labels.FILTERS),
        help="A cause, severity or replay; or pinned, any or none.",
    ),
    click.option(
        "--since", callback=_time, metavar="TIME", help="Such as 2h, yesterday or 2026-12-24."
    ),
    click.option("--until", callback=_time, metavar="TIME", help="A day counts whole."),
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
