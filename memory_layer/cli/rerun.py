"""Verbs that run a case again, and compare two."""

from typing import Any

import click

from memory_layer.base import files
from memory_layer.base.payload import Json
from memory_layer.base.text import counted
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_json, print_line, print_table
from memory_layer.cli.rerun_options import Run, trial_options
from memory_layer.report.comparison_page import comparison_page
from memory_layer.rerun.comparison import Comparison
from memory_layer.rerun.saving import save

_SHOWN = 12


def _some(items: list[Any]) -> list[str]:
    lines = common.at_most(_SHOWN, items)
    if len(items) > _SHOWN:
        lines[-1] += ": --json has them all"
    return lines


def _print_comparison(found: Json) -> None:
    def timed(items: list[Any]) -> list[str]:
        return _some([f"{item.time:+.2f} s: {item.text}" for item in items])

    phases = found["phases"]
    same = f"none, in events and {counted(found['signals_compared'], 'signal')}"
    first = [same] if found["same"] else timed([found["first_divergence"]])
    sections = {"A": [found["a"]], "B": [found["b"]], "first divergence": first}
    if phases["a"] != phases["b"]:
        sections |= {f"phases in {k.upper()}": [", ".join(v) or "none"] for k, v in phases.items()}
    sections |= {key: timed(found[key]) for key in ("events", "signals")}
    sections["settings"] = _some(found["settings"])
    sections["notes"] = found["notes"]
    rows = [row for heading, lines in sections.items() for row in common.listed(heading, lines)]
    print_table(("", ""), rows)


@click.command()
@click.argument("case")
@trial_options
@common.json_option
@common.archive_options
def rerun(place: Place, case: str, run: Run, as_json: bool) -> None:
    """Run a case again, save the result as a new case, and compare the two.

    \b
    Examples:
      memory-layer rerun CASE --table pick_and_place.yaml
      memory-layer rerun CASE --with 'python tracker.py --ros-args -p use_sim_time:=true'

    A program given by --with or --simulate runs in a sandbox, so that it cannot reach a robot.
    """
    recording = Recording(place.archive(must_exist=False).folder(case))
    done = run(recording)
    place.data_dir.create()
    path = save(done, place.data_dir.cases)
    found = Comparison(recording, Recording(path, Detail.SIGNALS)).summary()
    for warning in done.warnings:
        common.warn(warning)
    if as_json:
        own: Json = {"case_id": path.name, "path": str(path)}
        own |= {"produced": done.output.topics, "stops": done.run.stops}
        print_json(own | {"warnings": done.warnings, "comparison": found})
    else:
        print_line(f"saved {path}")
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
    help="The difference to allow, in the signal's unit. SIGNAL can be a pattern. Can be repeated.",
)
@click.option("--output", "-o", metavar="FILE", help="Also write the comparison as HTML.")
@common.json_option
@common.archive_options
def compare(
    place: Place, a: str, b: str, tolerance: dict[str, float], output: str | None, as_json: bool
) -> None:
    """Show where the cases A and B differ: in events, signals, versions and settings.

    \b
    Examples:
      memory-layer compare CASE_A CASE_B
      memory-layer compare CASE_A CASE_B --tolerance 'joint_*=0.1' -o comparison.html
    """
    archive = place.archive(must_exist=False)
    comparison = Comparison(
        Recording(archive.folder(a), Detail.SIGNALS),
        Recording(archive.folder(b), Detail.SIGNALS),
        tolerance,
    )
    if output:
        path = common.output_path(output, "comparison.html")
        files.replace(path, comparison_page(comparison).encode(), durable=False)
    (print_json if as_json else _print_comparison)(comparison.summary())
