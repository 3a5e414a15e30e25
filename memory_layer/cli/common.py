"""The options that verbs share, and printing that keeps outside text harmless."""

import contextlib
import functools
import getpass
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.cells import cell_len, set_cell_size

from memory_layer.base.data_dir import DataDir
from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json, json_text
from memory_layer.base.text import printable

if TYPE_CHECKING:
    from memory_layer.query.archive import Archive, Searchable

_Verb = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
limit_option = click.option(
    "--limit",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    metavar="N",
    callback=lambda _context, _option, limit: min(limit, 2**60),
    help="Show at most N results; 0 for all.",
)


class Number(click.FloatRange):
    """An option's type: a number within a range, and never NaN."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (number := super().convert(value, param, ctx)) != number:
            self.fail("nan is not a number", param, ctx)
        return number


@dataclass(frozen=True)
class Place:
    """Which robot's memory a verb is about."""

    given: str
    namespace: str
    fleet: str | None = None

    @property
    def data_dir(self) -> DataDir:
        return DataDir.find(self.given, self.namespace)

    def existing(self) -> DataDir:
        for other in [] if self.given else self.data_dir.running_elsewhere()[:3]:
            warn(f"reading {self.data_dir.path}; for the running nodes, give --data-dir {other}")
        return self.data_dir.require()

    def local(self, *, must_exist: bool = True) -> "Archive":
        """A case that is given as a folder needs no data directory."""
        from memory_layer.query.archive import Archive

        return Archive(self.existing() if must_exist else self.data_dir, warn)

    def archive(self, *, must_exist: bool = True) -> "Searchable":
        if self.fleet is None:
            return self.local(must_exist=must_exist)
        need_fleet()
        from memory_layer.fleet.archive import FleetArchive

        return FleetArchive(self.fleet, self.data_dir.path / "fleet")


def need_fleet() -> None:
    need_extra("fleet", "the fleet", "psycopg", "boto3", "pyrage")


def with_options(verb: _Verb, options: Sequence[Callable[[_Verb], _Verb]]) -> _Verb:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), verb)


def place_options(verb: _Verb) -> _Verb:
    @click.option(
        "--data-dir",
        default="",
        metavar="DIR",
        help="The folder with the log and the cases. Default: $ROS_HOME/memory_layer.",
    )
    @click.option("--namespace", default="", metavar="NS", help="The robot's ROS namespace.")
    @functools.wraps(verb)
    def with_place(data_dir: str, namespace: str, fleet: str | None = None, **options: Any) -> Any:
        return verb(Place(data_dir, namespace, fleet), **options)

    return with_place


def archive_options(verb: _Verb) -> _Verb:
    """For a verb that works on a fleet as well."""
    return click.option(
        "--fleet", metavar="URL", help="Use the fleet's database: postgresql://user@host/database."
    )(place_options(verb))


def print_json(value: object) -> None:
    print(json_text(value, indent=2))


def print_line(*parts: object) -> None:
    print(*map(printable, parts), flush=True)


def print_note(text: object) -> None:
    """Beside a verb's output, and not part of it."""
    print(printable(text), file=sys.stderr, flush=True)


def user() -> str | None:
    with contextlib.suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def typed(text: str) -> Any:
    """JSON if it is that, and otherwise the text."""
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text, parse_constant=str)
        json.dumps(value, allow_nan=False)  # 1e999 is no number that JSON can store
        return value
    return text


def named_values(_: click.Context, __: click.Parameter, given: Sequence[str]) -> Json:
    if wrong := [text for text in given if text.find("=") < 1]:
        raise click.BadParameter(f"{wrong[0]!r} is not NAME=VALUE")
    return {name: typed(value) for name, value in (text.split("=", 1) for text in given)}


def warn(message: object) -> None:
    print_note(f"warning: {message}")


def note_limit(count: int, limit: int) -> None:
    if limit and count == limit:
        print(f"these are the newest {limit}; --limit 0 gives all", file=sys.stderr)


def output_path(given: str | None, default: str) -> Path:
    """A folder stands for the default name in it."""
    path = Path(os.path.expanduser(given or default)).absolute()
    if path.is_dir() or (given or "").endswith("/"):
        path /= default
    if path.exists() and not path.is_file():
        raise MemoryLayerError(f"{path} is not a regular file")
    if (path.parent / "case.json").exists() and path.suffix in (".json", ".yaml", ".mcap", ".db3"):
        raise MemoryLayerError(
            f"{path} is inside a case, and would be read as part of the case: choose another folder"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextlib.contextmanager
def progress(what: str, total: float) -> Iterator[Callable[[float], bool]]:
    """A bar, in a terminal. Gives the function that advances it, which is always true."""
    if not sys.stderr.isatty():
        yield lambda _: True
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(escape(printable(what)), total=total)

        def advance(amount: float) -> bool:
            bar.advance(task, amount)
            return True

        yield advance


def at_most(count: int, items: Sequence[object]) -> list[str]:
    more = [f"and {len(items) - count} more"] if len(items) > count else []
    return [*map(str, items[:count]), *more]


def listed(heading: str, lines: Iterable[str]) -> list[tuple[str, object]]:
    """Rows for a table, with the heading beside the first."""
    return [("" if number else heading, line) for number, line in enumerate(lines)]


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    empty: str = "",
    robots: Sequence[object] = (),
) -> None:
    """Only the last column is wrapped, and only in a terminal, so that any id can be copied.

    `robots` has each row's, and is shown if they differ.
    """
    if len(set(robots)) > 1:
        headings = ["ROBOT", *headings]
        rows = [[robot, *row] for robot, row in zip(robots, rows, strict=True)]
    cells = [[printable("" if cell is None else cell) for cell in row] for row in rows]
    if not cells:
        print_line(empty)
        return
    lines = [list(headings), *cells] if any(headings) else cells
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    room = shutil.get_terminal_size().columns - indent if sys.stdout.isatty() else 0
    for *first, last in lines:
        start = "".join(
            set_cell_size(cell, width + 2) for cell, width in zip(first, widths, strict=False)
        )
        wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        parts = wrapper.wrap(last) if room >= 30 else [last]
        print((start + f"\n{' ' * indent}".join(parts)).rstrip())
