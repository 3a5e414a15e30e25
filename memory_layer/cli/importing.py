"""The verb that adds copied cases."""

import os
from pathlib import Path

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.text import counted
from memory_layer.cases import importing
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line


@click.command("import")
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FOLDER..."
)
@common.json_option
@common.place_options
def import_(place: Place, folders: tuple[Path, ...], as_json: bool) -> None:
    """Add cases that were copied from a robot to the data directory.

    \b
    Examples:
      memory-layer import ~/copied/cases

    A FOLDER is a case, a folder of cases or a data directory. If a case is already here, it gets
    the labels of the copy.
    """
    os.umask(0o077)
    data_dir = place.data_dir
    results, errors = importing.import_cases(folders, data_dir, common.progress)
    new = sum(bool(result["new"]) for result in results)
    if as_json:
        print_json(results)
    else:
        print_line(
            f"added {counted(new, 'case')} to {data_dir.cases}; "
            f"{len(results) - new} were already there"
        )
    if errors:
        raise MemoryLayerError("\n".join(errors))
