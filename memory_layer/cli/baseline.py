"""The verb `baseline`: learn what healthy running looks like, and show what was learnt."""

import os
from pathlib import Path

import click

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.base import files
from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import joined
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table, warn
from memory_layer.cli.scan import msgs_option
from memory_layer.config.robot_setup import load_setup
from memory_layer.diagnosis.baseline import Baseline, by_reason, read_baseline, write_baseline
from memory_layer.diagnosis.relations.models import RELATIONS
from memory_layer.diagnosis.store import baseline_in_use, running_software
from memory_layer.robot_model.urdf import read_urdf
from memory_layer.scan.learning import learn_baseline

_PATH = click.Path(path_type=Path)


def _described(path: Path, found: Baseline) -> Json:
    """Without the models' own numbers."""
    shown = found.model_dump(mode="json", exclude={"parameters", "layout", "up", "relations"})
    relations = [
        {"relation": name, "module": known.module, "checks": known.holds, **fit.model_dump()}
        for name, fit in found.relations.items()
        if (known := RELATIONS.get(name))
    ]
    return {"path": str(path), **shown, "joints": found.layout.joints, "relations": relations}


def _show(path: Path, found: Baseline, as_json: bool) -> None:
    described = _described(path, found)
    if as_json:
        print_json(described)
        return
    software = [
        f"{name}: {value}" for kind in found.software.values() for name, value in kind.items()
    ]
    source = "these bags" if found.bags else "motion with no fault, by the nodes"
    rows = [
        ("baseline", path),
        ("learnt", f"{local_time(found.wall_time)}, from {found.seconds:.0f} s of {source}"),
        *(("", bag) for bag in found.bags),
        ("robot", joined(found.robot_id, f"{len(found.layout.joints)} joints", by=", ")),
        *common.listed(
            "software", software or ["unknown, so a software change cannot be detected"]
        ),
    ]
    print_table(("", ""), rows)
    print()
    fits = [
        (
            each["relation"],
            each["module"],
            *(f"{each[key] / each['tolerance']:.0%}" for key in ("usual_error", "largest_error")),
            each["checks"],
        )
        for each in described["relations"]
    ]
    headings = ("RELATION", "MODULE", "USUAL", "LARGEST", "WHAT IT CHECKS")
    print_table(headings, fits, empty="no relation can be checked")
    if fits:
        print_line(
            "USUAL and LARGEST are the errors of the healthy robot. A relation breaks above 100%."
        )
    if found.unchecked:
        print()
        print_table(("", ""), common.listed("not checked", by_reason(found.unchecked)))


def _keep_previous(path: Path) -> Path | None:
    """One that can't be read does not take the place of an earlier copy."""
    previous = path.with_name("baseline.previous.json")
    try:
        if read_baseline(path) is None:
            return None
    except MemoryLayerError:
        previous = path.with_name("baseline.unreadable.json")
    files.replace(previous, path.read_bytes(), durable=True)
    return previous


@click.group()
def baseline() -> None:
    """Learn how the healthy robot behaves, for verdicts and early warnings.

    \b
    Examples:
      memory-layer baseline learn healthy_bag --config memory.yaml
      memory-layer baseline show
    """


@baseline.command()
@click.argument("bags", nargs=-1, required=True, type=_PATH, metavar="BAG...")
@click.option(
    "--config",
    required=True,
    metavar="FILE",
    help="The robot's configuration file. `init` writes one.",
)
@click.option(
    "--urdf",
    type=_PATH,
    metavar="FILE",
    help="The robot's model, if the bags have no robot_description.",
)
@click.option("--robot-id", default="", metavar="ID", help="The robot that was recorded.")
@msgs_option
@common.json_option
@common.place_options
def learn(
    place: Place,
    bags: tuple[Path, ...],
    config: str,
    urdf: Path | None,
    robot_id: str,
    msgs: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Learn a baseline from bags of the healthy robot.

    \b
    Examples:
      memory-layer baseline learn healthy_bag --config memory.yaml

    One minute of the robot's usual motion is enough. The baseline is stored in the data directory,
    and running nodes use it immediately.
    """
    setup = load_setup(
        config=config, data_dir=place.given, robot_id=robot_id, namespace=place.namespace
    )
    description = read_urdf(urdf.expanduser()) if urdf else None
    paths = [path.expanduser() for path in bags]
    learnt = learn_baseline(setup, paths, MsgFolders(msgs), description, warn)
    learnt.robot_id = robot_id or setup.config.robot_id
    path = setup.data_dir.baseline
    if path.exists() and not learnt.relations:
        raise MemoryLayerError(f"{path} is kept, since the new baseline would check nothing")
    os.umask(0o077)
    setup.data_dir.create()
    previous = _keep_previous(path)
    write_baseline(path, learnt)
    _show(path, learnt, as_json)
    if previous and not as_json:
        print_line(f"\nthe previous baseline is kept as {previous}")


@baseline.command()
@click.argument("case", required=False)
@common.json_option
@common.place_options
def show(place: Place, case: str | None, as_json: bool) -> None:
    """Show the baseline that is in use, or the baseline stored in a CASE.

    \b
    Examples:
      memory-layer baseline show
      memory-layer baseline show CASE
    """
    if case:
        path = place.local(must_exist=False).folder(case) / BASELINE_FILE
        if (own := read_baseline(path)) is None:
            raise MemoryLayerError(f"the case {path.parent.name} has no baseline")
        _show(path, own, as_json)
    elif found := baseline_in_use(place.data_dir, running_software(place.data_dir)):
        _show(*found, as_json)
    else:
        raise MemoryLayerError(
            f"there is no baseline in {place.data_dir.path}: run `memory-layer baseline learn`, "
            "or let the nodes learn one while the robot moves"
        )
