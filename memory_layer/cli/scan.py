"""`scan`: cutting cases from recordings."""

import dataclasses
import os
from pathlib import Path

import click

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import counted, some_of
from memory_layer.base.units import parse_duration
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, warn
from memory_layer.config.robot_setup import load_setup
from memory_layer.scan.scanner import scan_bags

_PATH = click.Path(path_type=Path)
msgs_option = click.option(
    "--msgs",
    multiple=True,
    type=_PATH,
    metavar="DIR",
    help="A folder of .msg files, for types that the bag does not define. Can be repeated.",
)


_DATE = 1e8  # seconds: no recording is this long


def _times(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[float]:
    """From `7.8`, `500ms` or `1:05`."""
    found = []
    for text in texts:
        try:
            parts = [parse_duration(part) for part in text.split(":", 2)]
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a time such as 7.8, 500ms or 1:05") from None
        found.append(sum(part * 60**place for place, part in enumerate(reversed(parts))))
        if found[-1] > _DATE:
            raise click.BadParameter(
                f"{text} looks like a date: give the seconds from the bag's start"
            )
    return found


@click.command()
@click.argument("bags", nargs=-1, required=True, type=_PATH, metavar="BAG...")
@click.option(
    "--config",
    default="",
    metavar="FILE",
    help="A configuration with detectors. `init` writes one.",
)
@click.option(
    "--at",
    multiple=True,
    callback=_times,
    metavar="SECONDS",
    help="Cut a case at this time from the start of the bag, such as 7.8 or 1:05. Can be repeated.",
)
@click.option("--robot-id", default="", metavar="ID", help="The robot that was recorded.")
@msgs_option
@common.json_option
@common.place_options
def scan(
    place: Place,
    bags: tuple[Path, ...],
    config: str,
    at: list[float],
    robot_id: str,
    msgs: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Find failures in existing bags, and cut cases from them.

    \b
    Examples:
      memory-layer scan my_bag --config memory.yaml --data-dir scanned
      memory-layer scan my_bag --at 7.8 --data-dir scanned

    Give --config to run its detectors, or --at if you know the time of the failure.
    """
    if not (config or at):
        raise click.UsageError("give --config with detectors, or --at with the time of a failure")
    setup = load_setup(
        config=config, data_dir=place.given, robot_id=robot_id, namespace=place.namespace
    )
    setup = dataclasses.replace(setup, robot_id=robot_id or setup.config.robot_id or "unknown")
    definitions, results, errors = MsgFolders(msgs), [], []
    if not (at or setup.detectors or setup.data_dir.baseline.exists()):
        warn(f"{config} has no detectors, so nothing will be found")
    os.umask(0o077)
    for path, found in scan_bags(setup, bags, definitions, common.progress, at):
        if isinstance(found, MemoryLayerError):
            errors.append(str(found))
            continue
        results.append(found)
        errors += [f"{path}: {text}" for text in found["errors"]]
        for warning in found["warnings"]:
            warn(f"{path}: {warning}")
        if not as_json:
            counts = ", ".join(f"{count} {name}" for name, count in found["detections"].items())
            known = sum(found["detections"].values()) - found["new_detections"]
            counts += f" ({known} already in the log)" if known else ""
            cases = counted(len(found["cases"]), "case")
            print_line(f"{path}: {found['messages']} messages; {counts or 'no detection'}; {cases}")
            if found["not_recorded"]:
                topics = some_of(found["not_recorded"])
                print_line(f"  its cases leave out {topics}: to keep a topic, add it to `topics`")
    if as_json:
        print_json(results)
    elif results:
        if not results[-1]["has_baseline"]:
            print_line(f"early warnings were not checked: {setup.data_dir.path} has no baseline")
        if any(found["cases"] for found in results):
            print_line(f"the cases are in {setup.data_dir.cases}")
    if errors:
        raise MemoryLayerError("\n".join(errors))
