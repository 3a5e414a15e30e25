"""The verb that writes a case's signals, or training data."""

import sys
from pathlib import Path

import click

from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import counted, some_of
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import left_out
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place
from memory_layer.cli.filters import query_options
from memory_layer.export import signal_table as tables
from memory_layer.export.choice import TaskChoice
from memory_layer.timeline.filters import Query

_FORMATS = {"": "csv", ".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}
_MOST_FPS = 1000


def _print_dataset(found: Json) -> None:
    rows = [
        ("dataset", found["path"]),
        ("episodes", f"{found['episodes']}, from {counted(found['tasks'], 'task')}"),
        ("frames", f"{found['frames']}, at {found['fps']} a second"),
        *((name, some_of(found[name]) or "none") for name in ("state", "action", "cameras")),
    ]
    skipped = (f"{n} frames without {why}" for why, n in found["skipped_frames"].items())
    rows += common.listed("skipped", common.at_most(10, list(skipped)))
    if count := found["tasks_without_frames"]:
        rows.append(("left out", f"{count} tasks that no case covers; see `sample` in `triggers`"))
    common.print_table(("", ""), rows)


def _export_lerobot(
    place: Place,
    query: Query,
    folder: Path,
    rate: float | None,
    config: str,
    **named: tuple[str, ...],
) -> tuple[Json, int]:
    """Gives what was written, and how many cases could not be read."""
    if rate and (rate % 1 or rate > _MOST_FPS):
        raise click.UsageError(f"for LeRobot, --rate is a whole number from 1 to {_MOST_FPS}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MemoryLayerError(f"{folder} is in use, and a dataset needs a new or empty folder")
    need_extra("lerobot", "a LeRobot dataset", "pyarrow", "pandas", "av", "PIL")
    from memory_layer.export.lerobot import LeRobotExport
    from memory_layer.export.lerobot_features import FeatureChoice
    from memory_layer.export.privacy_rules import privacy_for_export

    choice = TaskChoice(place.archive(), query)
    privacy = privacy_for_export(place.given, place.namespace, config, of_fleet=bool(place.fleet))
    wanted = FeatureChoice(**named, fps=int(rate) if rate else None)
    folder.parent.mkdir(parents=True, exist_ok=True)
    dataset = LeRobotExport(choice, wanted, privacy, common.warn)
    with common.progress("reading cases", len(choice.cases)) as advance:
        return {"path": str(folder), **dataset.write(folder, advance)}, dataset.unread


def _export_training(
    place: Place, query: Query, folder: Path, rate: float, signals: tuple[str, ...], as_json: bool
) -> None:
    need_extra("review", "training data", "pyarrow")
    from memory_layer.export.training import TrainingSet

    chosen = TrainingSet(choice := TaskChoice(place.archive(), query), rate, signals)
    with common.progress("reading cases", len(choice.cases)) as advance:
        counts = chosen.write(folder, advance, common.warn)
    if as_json:
        common.print_json({"path": str(folder.absolute()), "rows": counts})
    else:
        rows = [(folder / f"{name}.parquet", count) for name, count in counts.items()]
        common.print_table(("FILE", "ROWS"), rows)
    if chosen.unread or (chosen.left_out and not counts["steps"] + counts["takeovers"]):
        raise MemoryLayerError(f"{chosen.left_out} of {len(choice.cases)} cases are left out")


@click.command()
@click.argument("case", required=False)
@click.option(
    "--output",
    "-o",
    metavar="PATH",
    help="The file or folder to write; - prints CSV. Default: CASE.csv, or the folder `training` "
    "or `lerobot_dataset`.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "parquet", "lerobot"], case_sensitive=False),
    help="The output format. Default: from the extension of --output.",
)
@click.option(
    "--signal",
    "signals",
    multiple=True,
    metavar="NAME",
    help="A signal, pattern or topic to export. For LeRobot, these are the state. Can be repeated.",
)
@click.option(
    "--rate",
    type=Number(0.001, 10_000),
    metavar="HZ",
    help="Rows per second. Default: 50 for training data, and the cameras' rate for LeRobot.",
)
@click.option(
    "--action",
    multiple=True,
    metavar="NAME",
    help="For LeRobot: a signal, pattern or topic for the action. Can be repeated.",
)
@click.option(
    "--camera",
    "cameras",
    multiple=True,
    metavar="TOPIC",
    help="For LeRobot: a camera to include, or `none`. Can be repeated. Default: all.",
)
@click.option(
    "--config",
    default="",
    metavar="FILE",
    help="For LeRobot: a configuration with more privacy rules in its `fleet` section.",
)
@query_options
@common.json_option
@common.archive_options
def export(
    place: Place,
    case: str | None,
    query: Query,
    output: str | None,
    kind: str | None,
    signals: tuple[str, ...],
    rate: float | None,
    action: tuple[str, ...],
    cameras: tuple[str, ...],
    config: str,
    as_json: bool,
) -> None:
    """Write the signals of a CASE to a file, or write training data from many cases.

    \b
    Examples:
      memory-layer export CASE -o fall.csv
      memory-layer export --format lerobot -o dataset --task pick_and_place

    With a CASE, the output is a CSV or Parquet file. Without a CASE, the filters choose the tasks,
    and the output is a folder: Parquet tables, or a LeRobot dataset with --format lerobot.
    """
    if kind == "lerobot":
        if case or output == "-":
            raise click.UsageError(
                "a LeRobot dataset takes no CASE and no `-o -`: choose its tasks with the filters"
            )
        folder = Path(output or "lerobot_dataset").expanduser().resolve()
        named = {"state": signals, "action": action, "cameras": cameras}
        found, unread = _export_lerobot(place, query, folder, rate, config, **named)
        (common.print_json if as_json else _print_dataset)(found)
        if unread:
            raise MemoryLayerError(f"{unread} cases could not be read, and are left out")
        return
    if action or cameras or config:
        raise click.UsageError("--action, --camera and --config are for --format lerobot")
    if not case:
        if kind == "csv" or Path(output or "").suffix in (".csv", ".parquet") or output == "-":
            raise click.UsageError(
                "training data is a folder of Parquet files: give --output a folder, or give a CASE"
            )
        folder = Path(output or "training").expanduser()
        _export_training(place, query, folder, rate or 50, signals, as_json)
        return
    if query != Query():
        raise click.UsageError("filters are for training data: give filters or a CASE, not both")
    recording = Recording(place.archive(must_exist=False).folder(case), Detail.SIGNALS)
    if not (kind := kind or _FORMATS.get(Path(output or "").suffix.lower())):
        raise click.UsageError("name the file .csv or .parquet, or give --format")
    columns = tables.case_table(recording, signals, rate)
    for problem in (*recording.problems, *left_out(recording)):
        common.warn(problem)
    for name in tables.rounded_columns(columns):
        common.warn(f"{name} has values over 2^53, whose last digits are rounded")
    if output == "-":
        if kind != "csv" or as_json:
            raise click.UsageError("only CSV can be printed: give --output a file")
        tables.write_csv(columns, sys.stdout)
        return
    path = common.output_path(output, f"{recording.folder.name}.{kind}")
    tables.save_table(columns, path, kind, recording.manifest.case_id)
    written = {"path": str(path), "rows": len(columns["time"]), "columns": list(columns)}
    if as_json:
        common.print_json(written)
    else:
        common.print_line(path)
