"""Adding cases that were copied from a robot."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import labels
from memory_layer.cases.manifest import check_id, read_manifest


def cases_under(path: Path) -> Iterator[Path]:
    """A case, or each in a folder of them or in a data directory."""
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
        raise MemoryLayerError(f"{case} is not whole: {'; '.join(bag.warnings)}")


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
