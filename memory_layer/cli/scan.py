"""Verbs that read recordings: `scan`, and `init`."""

import dataclasses
import os
from pathlib import Path

import click

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.dependencies import need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import check_namespace
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_json, print_line, warn
from memory_layer.config.robot_setup import load_setup
from memory_layer.ros.transport import profile
from memory_layer.scan.sample import sample_bag
from memory_layer.scan.scanner import scan_bags
from memory_layer.scan.suggest import suggest

_PATH = click.Path(path_type=Path)
msgs_option = click.option(
    "--msgs",
    multiple=True,
    type=_PATH,
    metavar="DIR",
    help="A folder of .msg files, for types that a bag lacks.",
)


@click.command()
@click.argument("bags", nargs=-1, required=True, type=_PATH, metavar="BAG...")
@click.option(
    "--config", required=True, metavar="FILE", help="With the detectors; `init` writes one."
)
@click.option("--robot-id", default="", help="The robot that was recorded.")
@msgs_option
@common.json_option
@common.place_options
def scan(
    place: Place,
    bags: tuple[Path, ...],
    config: str,
    robot_id: str,
    msgs: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Run the detectors over recordings, and cut cases from them."""
    setup = load_setup(
        config=config, data_dir=place.given, robot_id=robot_id, namespace=place.namespace
    )
    setup = dataclasses.replace(setup, robot_id=robot_id or setup.config.robot_id or "unknown")
    definitions, results, errors = MsgFolders(msgs), [], []
    if not setup.detectors and not setup.data_dir.baseline.exists():
        warn(f"{config} has no detectors, so nothing will be found")
    os.umask(0o077)
    for path, found in scan_bags(setup, bags, definitions, common.progress):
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
            cases = "1 case" if len(found["cases"]) == 1 else f"{len(found['cases'])} cases"
            print_line(f"{path}: {found['messages']} messages; {counts or 'no detection'}; {cases}")
    if as_json:
        print_json(results)
    elif results:
        if not results[-1]["has_baseline"]:
            print_line(f"no early warnings were looked for: {setup.data_dir.path} has no baseline")
        if any(found["cases"] for found in results):
            print_line(f"the cases are in {setup.data_dir.cases}")
    if errors:
        raise MemoryLayerError("\n".join(errors))


@click.command()
@click.argument("bag", required=False, type=_PATH)
@click.option(
    "--output", "-o", default="memory.yaml", show_default=True, metavar="FILE", help="- prints it."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option(
    "--seconds", type=Number(0.1, 600), default=5.0, show_default=True, help="How long to look."
)
@msgs_option
@common.place_options
def init(
    place: Place, bag: Path | None, output: str, force: bool, seconds: float, msgs: tuple[Path, ...]
) -> None:
    """Write a configuration for the robot that is running, or for the one in a BAG.

    The robot should be standing while it is looked at.
    """
    namespace = check_namespace(place.namespace)
    target = Path(output).expanduser()
    if output != "-" and target.exists() and not force:
        raise MemoryLayerError(f"{output} exists: give another --output, or --force")
    if bag:
        recording = Bag(bag.expanduser(), MsgFolders(msgs))
        samples = sample_bag(recording, seconds)
        origin = f"the bag {recording.path.absolute().name}"
        for warning in recording.warnings:
            warn(f"{bag}: {warning}")
    else:
        need_ros()
        profile.prefer_udp(os.environ)
        from memory_layer.ros.client.graph_sample import sample_graph

        samples, origin = sample_graph(namespace, seconds), "the running robot"
    if (text := suggest(samples, origin, namespace)) is None:
        hint = "" if bag else ": is it running, with this ROS_DOMAIN_ID and namespace?"
        raise MemoryLayerError(f"found no topic in {origin}{hint}")
    if output == "-":
        print(text, end="")
        return
    target.write_text(text, encoding="utf-8")
    setup = load_setup(config=output, namespace=namespace)
    detectors = ", ".join(setup.detectors) or "none"
    print_line(f"wrote {output}, with {len(setup.signals)} signals; detectors: {detectors}")
