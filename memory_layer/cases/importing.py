"""Adding cases that were copied from a robot."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.progress import ProgressBar
from memory_layer.cases import index, labels
from memory_layer.cases.manifest import check_id, read_manifest


def cases_under(path: Path) -> Iterator[Path]:
    """A case, or each in a folder of them or in a data directory."""
    if path.suffix.lower() == ".zip" and path.is_file():
        raise MemoryLayerError(f"{path} is a ZIP file: unzip it, and import the folder in it")
    if not path.is_dir():
        raise MemoryLayerError(f"{path} is not a folder")
    parent = path / "cases" if (path / "cases").is_dir() else path
    inner = [parent / name for name in files.names_in(parent) if (parent / name).is_dir()]
    yield from inner if inner and not (path / "case.json").exists() else [path]


def check_whole(case: Path) -> None:
    bag = Bag(case, MsgFolders())
    for _ in bag.messages(any_order=True):
        pass
    if bag.warnings:
        raise MemoryLayerError(f"{case} is incomplete: {'; '.join(bag.warnings)}")


def copy_case(source: Path, parent: Path) -> tuple[Path, bool]:
    """The copy, and whether it is new. It appears whole; one that was there gets the new labels."""
    manifest = read_manifest(source)
    history = labels.read_labels(source)["history"]
    target = parent / check_id(manifest.case_id)
    if target.exists():
        if read_manifest(target).trigger.id != manifest.trigger.id:
            raise MemoryLayerError(f"{source}: another case here has the id {target.name}")
        labels.merge_into(target, history)
        return target, False
    check_whole(source)
    with files.drafting_folder(target) as draft:
        draft.mkdir()
        for entry in os.scandir(source):
            if entry.is_file() and entry.name[0] != ".":
                shutil.copyfile(entry, draft / entry.name)
    return target, True


def import_cases(
    folders: Sequence[Path], data_dir: DataDir, progress: ProgressBar
) -> tuple[list[Json], list[str]]:
    """Each case that is now there, and why any other is not."""
    sources = [case for folder in folders for case in cases_under(folder.expanduser())]
    results, errors = [], []
    data_dir.create()
    with progress("copying cases", len(sources)) as advance:
        for source in sources:
            try:
                copy, is_new = copy_case(source, data_dir.cases)
                results.append({"case_id": copy.name, "path": str(copy), "new": is_new})
            except (MemoryLayerError, OSError) as error:
                errors.append(str(error))
            advance(1)
    with contextlib.suppress(sqlite3.Error):  # listing works without it
        index.update(data_dir)
    return results, errors
