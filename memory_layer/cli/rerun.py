"""Verbs that run cases again and judge them: `rerun`, `compare`, `pool` and `regress`."""

import contextlib
import dataclasses
import functools
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import NS
from memory_layer.cases import facts, labels
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_json, print_table, say
from memory_layer.replay import pool as pools
from memory_layer.replay.comparison import Comparison
from memory_layer.replay.expectations import judge, parse_expectation
from memory_layer.replay.page import comparison_page
from memory_layer.replay.rerun import Rerun
from memory_layer.replay.saving import save
from memory_layer.replay.trial import Kind, Output, Trial
from memory_layer.review.recording import Recording

Run = Callable[[Recording], Rerun]
_FILE = click.Path(path_type=Path, dir_okay=False, resolve_path=True)
_SHOWN = 12
_OPTIONS = (
    click.option("--config", type=_FILE, help="Default: the case's own."),
    click.option(
        "--table",
        "tables",
        type=_FILE,
        multiple=True,
        help="Replaces the table of its name; repeatable.",
    ),
    click.option(
        "--with", "nodes", metavar="COMMAND", help="Your nodes, to be fed the recorded inputs."
    ),
    click.option(
        "--simulate",
        metavar="COMMAND",
        help="Your simulation, to be given the start and the commands.",
    ),
    click.option(
        "--publishes",
        "outputs",
        multiple=True,
        metavar="TOPIC",
        help="The program's outputs. Default: all that it publishes.",
    ),
    click.option("--version", help="What to call the version under test."),
    click.option(
        "--domain",
        type=click.IntRange(0, 232),
        metavar="N",
        help="The program's ROS domain. Default: 0, in the sandbox.",
    ),
    click.option(
        "--speed",
        type=Number(0.01, 100),
        default=1.0,
        help="For a program that follows the case's clock.",
    ),
    click.option(
        "--no-sandbox", is_flag=True, help="Run the program on this computer's own network."
    ),
)
_pool_option = click.option(
    "--pool",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    default="pool",
    show_default=True,
    metavar="DIR",
)


def _trial_options(verb: Callable[..., Any]) -> Callable[..., Any]:
    """The verb gets one function, `run`."""

    @functools.wraps(verb)
    def with_run(
        *arguments: Any, nodes: str | None, simulate: str | None, no_sandbox: bool, **options: Any
    ) -> Any:
        if nodes and simulate:
            raise click.UsageError("give --with or --simulate, not both")
        if any(command is not None and not command.strip() for command in (nodes, simulate)):
            raise click.UsageError("the command to run is empty")
        if not (nodes or simulate) and (
            no_sandbox or options["outputs"] or options["domain"] is not None
        ):
            raise click.UsageError(
                "--publishes, --domain and --no-sandbox need --with or --simulate"
            )
        common.stop_cleanly()
        kind: Kind = "nodes" if nodes else "simulation" if simulate else "configuration"
        trial = Trial(
            *(options.pop(key) for key in ("config", "tables", "version")), kind, nodes or simulate
        )  # type: ignore[call-arg]
        live = {key: options.pop(key) for key in ("outputs", "domain", "speed")}
        live["outputs"] = [f"/{name.lstrip('/')}" for name in live["outputs"]]

        def run(recording: Recording) -> Rerun:
            if not trial.command:
                return Rerun(recording, trial, Output())
            from memory_layer.ros.sandbox import run_program

            trial.setup(recording.manifest)  # a mistake in a file should not wait for the program
            with common.progress(
                recording.manifest.case_id, (recording.tape.end - recording.tape.start) / NS
            ) as advance:
                output = run_program(
                    recording, trial, **live, sandbox=not no_sandbox, advance=advance
                )
            return Rerun(recording, trial, output)

        return verb(*arguments, run=run, **options)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), with_run)


def _some(lines: list[str]) -> list[str]:
    return lines[:_SHOWN] + [f"and {len(lines) - _SHOWN} more"] * (len(lines) > _SHOWN)


def _print_comparison(found: dict[str, Any]) -> None:
    def timed(items: list[dict[str, Any]]) -> list[str]:
        return _some([f"{item['time']:+.2f} s: {item['text']}" for item in items])

    phases = found["phases"]
    sections = {
        "A": [found["a"]],
        "B": [found["b"]],
        "first divergence": timed([found["first_divergence"]])
        if not found["same"]
        else [f"none, in events and {found['signals_compared']} signals"],
        **(
            {f"phases in {key.upper()}": [", ".join(own) or "none"] for key, own in phases.items()}
            if phases["a"] != phases["b"]
            else {}
        ),
        "events": timed(found["events"]),
        "signals": timed(found["signals"]),
        "settings": _some(list(map(facts.in_words, found["settings"]))),
        "bear in mind": found["notes"],
    }
    print_table(
        ("", ""),
        [row for heading, lines in sections.items() for row in common.listed(heading, lines)],
    )


@click.command()
@click.argument("case")
@_trial_options
@common.json_option
@common.archive_options
def rerun(place: Place, case: str, run: Run, as_json: bool) -> None:
    """Run a case again, save the outcome as a new case, and compare the two."""
    recording = Recording(place.archive(must_exist=False).folder(case))
    done = run(recording)
    place.data_dir.create()
    path = save(done, place.data_dir.cases)
    found = Comparison(recording, Recording(path), {}).summary()
    for warning in done.warnings:
        common.warn(warning)
    if as_json:
        own = {
            "case_id": path.name,
            "path": str(path),
            "produced": done.output.topics,
            "stops": done.run.stops,
        }
        print_json(own | {"warnings": done.warnings, "comparison": found})
    else:
        say(f"saved {path}")
        _print_comparison(found)


def _tolerances(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    found = {}
    for text in given:
        name, _equals, value = text.rpartition("=")
        found[name or "*"] = Number(0)(value)
    return found


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--tolerance",
    multiple=True,
    callback=_tolerances,
    metavar="SIGNAL=VALUE",
    help="SIGNAL may be a pattern; repeatable.",
)
@click.option("--output", "-o", metavar="FILE", help="Also write the comparison as HTML.")
@common.json_option
@common.archive_options
def compare(
    place: Place, a: str, b: str, tolerance: dict[str, float], output: str | None, as_json: bool
) -> None:
    """Show where two cases diverge, and what differed in their versions and settings."""
    archive = place.archive(must_exist=False)
    comparison = Comparison(Recording(archive.folder(a)), Recording(archive.folder(b)), tolerance)
    if output:
        path = common.output_path(output, "comparison.html")
        files.replace(path, comparison_page(comparison).encode(), durable=False)
    (print_json if as_json else _print_comparison)(comparison.summary())


@click.group()
def pool() -> None:
    """Keep cases as regression tests, in a plain folder."""


@pool.command()
@click.argument("case")
@click.option(
    "--expect",
    multiple=True,
    required=True,
    help="`fires NAME`, `silent NAME`, `reaches PHASE` or `always CONDITION`; repeatable.",
)
@click.option(
    "--known-failure", is_flag=True, help="It isn't fixed yet, so failing is no regression."
)
@_pool_option
@common.archive_options
def add(
    place: Place, case: str, expect: tuple[str, ...], known_failure: bool, folder: Path
) -> None:
    """Pin a case and copy it into the pool, with what should now happen."""
    try:
        expectations = list(map(parse_expectation, expect))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--expect") from None
    source = place.archive(must_exist=False).folder(case)
    own = Rerun(Recording(source), Trial(), Output())
    for expectation in expectations:
        try:
            judge(expectation, own)
        except MemoryLayerError as error:
            common.warn(f"in the case's own configuration, {error}")
    say(pools.add(source, folder, expectations, known_failure=known_failure))
    with contextlib.suppress(OSError):  # the pool has its own copy
        labels.set_labels(source, labels.change({"pinned": True}, None, time.time()))


@pool.command("list")
@_pool_option
@common.json_option
@common.place_options
def list_(_: Place, folder: Path, as_json: bool) -> None:
    """List the pool's cases and their expectations."""
    entries = {case: pools.read_entry(case) for case in pools.members(folder)}
    if as_json:
        print_json(
            [
                {
                    "case_id": c.name,
                    "path": str(c),
                    "expect": list(map(str, e.expect)),
                    "known_failure": e.known_failure,
                }
                for c, e in entries.items()
            ]
        )
    else:
        print_table(
            ("CASE", "EXPECT"),
            [(case.name, each) for case, entry in entries.items() for each in entry.expect],
        )


@click.command()
@_pool_option
@_trial_options
@click.option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
@click.option("--strict", is_flag=True, help="Fail on an inconclusive expectation too.")
@common.json_option
@common.place_options
def regress(
    _: Place, folder: Path, run: Run, junit: str | None, strict: bool, as_json: bool
) -> None:
    """Rerun the pool. Fails if an expectation is not met."""
    results = [result for case in pools.members(folder) for result in pools.check(case, run)]
    results = [
        dataclasses.replace(r, regression=r.regression or (strict and r.state == "inconclusive"))
        for r in results
    ]
    if junit:
        files.replace(common.output_path(junit, "regress.xml"), pools.junit(results), durable=False)
    if as_json:
        print_json(list(map(dataclasses.asdict, results)))
    else:
        print_table(
            ("CASE", "EXPECT", "RESULT", "DETAIL"),
            [(r.case, r.expect, r.state, r.detail) for r in results],
        )
        counts = Counter(result.state for result in results)
        say(", ".join(f"{counts[state]} {state}" for state in pools.STATES))
    if failed := sum(result.regression for result in results):
        raise MemoryLayerError(f"{failed} of {len(results)} expectations are not met")
