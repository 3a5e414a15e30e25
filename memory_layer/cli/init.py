"""`init`: a first configuration, from a running robot or a bag."""

import os
from pathlib import Path

import click

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.dependencies import need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ros_names import check_namespace
from memory_layer.base.text import counted, some_of
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_line, print_note, warn
from memory_layer.cli.scan import msgs_option
from memory_layer.config.robot_setup import load_setup
from memory_layer.ring.selection import is_of_the_robot
from memory_layer.robot_model.urdf import read_urdf
from memory_layer.ros.transport import profile
from memory_layer.scan.sample import TopicSample, sample_bag
from memory_layer.scan.suggest.limits import JointLimits
from memory_layer.scan.suggest.robot import suggest

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("bag", required=False, type=_PATH)
@click.option(
    "--output",
    "-o",
    default="memory.yaml",
    show_default=True,
    metavar="FILE",
    help="The file to write; - prints the configuration.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option(
    "--seconds",
    type=Number(0.1, 600),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to read the topics.",
)
@click.option(
    "--urdf",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The robot's model, for the names and limits of the joints.",
)
@msgs_option
@common.place_options
def init(
    place: Place,
    bag: Path | None,
    output: str,
    force: bool,
    seconds: float,
    urdf: Path | None,
    msgs: tuple[Path, ...],
) -> None:
    """Write a configuration for the running robot, or for the robot in a BAG.

    \b
    Examples:
      memory-layer init
      memory-layer init my_bag --urdf robot.urdf

    The robot should be standing while `init` reads its topics. In a bag, it should be standing at
    the start.
    """
    namespace = check_namespace(place.namespace)
    target = Path(output).expanduser()
    if output != "-" and target.exists() and not force:
        raise MemoryLayerError(f"{output} exists: give another --output, or --force")
    limits = (
        JointLimits.of(read_urdf(urdf.expanduser()), urdf.name, is_given=True) if urdf else None
    )
    if bag:
        recording = Bag(bag.expanduser(), MsgFolders(msgs))
        samples = sample_bag(recording, seconds)
        origin = f"the bag {recording.path.absolute().name}"
        for warning in recording.warnings:
            warn(f"{bag}: {warning}")
    else:
        need_ros()
        if problem := profile.configure(os.environ).get("discovery"):
            warn(problem)
        from memory_layer.ros.client.graph_sample import sample_graph

        samples, origin = sample_graph(namespace, seconds), "the running robot"
    if (suggestion := suggest(samples, namespace, limits)) is None:
        hint = "" if bag else ": is it running, with this ROS_DOMAIN_ID and namespace?"
        if not bag and (router := profile.router_hint(os.environ)):
            hint += f" ({router})"
        raise MemoryLayerError(f"found no topic in {origin}{hint}")
    if output == "-":
        print(suggestion.text(origin), end="")
        for note in suggestion.notes():
            print_note(note)
    else:
        target.write_text(suggestion.text(origin), encoding="utf-8")
        setup = load_setup(config=output, namespace=namespace)
        for note in suggestion.notes():
            print_line(note)
        detectors = ", ".join(setup.detectors) or "none"
        signals = counted(len(setup.signals), "signal")
        print_line(f"wrote {output}, with {signals}; detectors: {detectors}")
    _require_types(samples, is_live=bag is None)


def _require_types(samples: list[TopicSample], *, is_live: bool) -> None:
    """Without a topic's type, nothing says whether it matters, and it could not be recorded."""
    unknown = [each for each in samples if each.lacks_definition]
    if not (unknown := [each for each in unknown if is_of_the_robot(each.name)]):
        return
    topics = some_of([f"{each.name} ({each.topic.type})" for each in unknown])
    packages = some_of(sorted({each.topic.type.partition("/")[0] for each in unknown}))
    cause = f"the bag has no definition of the type: give --msgs a folder that has {packages}"
    if is_live:
        cause = f"the type is not installed: source the workspace that has {packages}"
    raise MemoryLayerError(
        f"the configuration leaves out {topics}, because {cause}, and run this again with --force"
    )
