"""Verbs for the regression pool."""

from collections import Counter
from pathlib import Path

import click

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.cli.rerun_options import Run, trial_options
from memory_layer.rerun import pool as pools
from memory_layer.rerun.expectations import parse_expectation

_pool_option = click.option(
    "--pool",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    default="pool",
    show_default=True,
    metavar="DIR",
    help="The folder of the pool.",
)


@click.group()
def pool() -> None:
    """Keep cases as regression tests, in a folder called the pool.

    \b
    Examples:
      memory-layer pool add CASE --expect 'silent fall'
      memory-layer pool list

    `regress` runs the tests. To remove a case, delete its folder from the pool.
    """


@pool.command()
@click.argument("case")
@click.option(
    "--expect",
    multiple=True,
    required=True,
    help="What should happen: `fires NAME`, `silent NAME`, `reaches PHASE` or `always "
    "CONDITION`. Can be repeated.",
)
@click.option(
    "--known-failure",
    is_flag=True,
    help="The problem is not fixed yet, so a failure is not a regression.",
)
@_pool_option
@common.archive_options
def add(
    place: Place, case: str, expect: tuple[str, ...], known_failure: bool, folder: Path
) -> None:
    """Copy a case into the pool, with what you expect from a rerun.

    \b
    Examples:
      memory-layer pool add CASE --expect 'silent fall' --expect 'reaches lift'

    The case is also pinned.
    """
    try:
        expectations = list(map(parse_expectation, expect))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--expect") from None
    source = place.archive(must_exist=False).folder(case)
    for problem in pools.unknown_names(source, expectations):
        common.warn(f"in the case's own configuration, {problem}")
    print_line(pools.add(source, folder, expectations, known_failure=known_failure))


@pool.command("list")
@_pool_option
@common.json_option
@common.place_options
def list_(_: Place, folder: Path, as_json: bool) -> None:
    """List the cases in the pool, and their expectations.

    \b
    Examples:
      memory-layer pool list
    """
    entries = {case: pools.read_entry(case) for case in pools.members(folder)}
    if as_json:
        listed = []
        for case, entry in entries.items():
            own = {"expect": list(map(str, entry.expect)), "known_failure": entry.known_failure}
            listed.append({"case_id": case.name, "path": str(case), **own})
        print_json(listed)
    else:
        expected = [(case.name, each) for case, entry in entries.items() for each in entry.expect]
        print_table(("CASE", "EXPECT"), expected)


@click.command()
@_pool_option
@trial_options
@click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
@click.option("--strict", is_flag=True, help="Also fail if an expectation is inconclusive.")
@common.json_option
@common.place_options
def regress(
    _: Place, folder: Path, run: Run, junit: str | None, strict: bool, as_json: bool
) -> None:
    """Rerun every case in the pool, and check its expectations.

    \b
    Examples:
      memory-layer regress
      memory-layer regress --table pick_and_place.yaml --junit results.xml

    The exit status is not 0 if an expectation is broken. In CI, also give
    --strict: then it fails if one could not be checked.
    """
    results = [r for case in pools.members(folder) for r in pools.check(case, run, strict=strict)]
    if junit:
        files.replace(common.output_path(junit, "regress.xml"), pools.junit(results), durable=False)
    if as_json:
        print_json(results)
    else:
        rows = [(r.case, r.expect, r.state.value, r.detail) for r in results]
        print_table(("CASE", "EXPECT", "RESULT", "DETAIL"), rows)
        counts = Counter(result.state for result in results)
        print_line(", ".join(f"{counts[state]} {state.value}" for state in pools.CheckState))
    if failed := sum(result.regression for result in results):
        raise MemoryLayerError(f"{failed} of {len(results)} expectations are not met")
