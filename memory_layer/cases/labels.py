"""`labels.json`: what people have said about a case. It is the one part of a case that changes."""

from pathlib import Path
from typing import Any

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError

FORMAT = 1


def empty() -> dict[str, Any]:
    return {"format": FORMAT, "pinned": False, "labels": []}


def read_labels(case: Path) -> dict[str, Any]:
    path = case / "labels.json"
    found = files.read_json(path) if path.exists() else empty()
    if not isinstance(found, dict):
        raise MemoryLayerError(f"{path} is damaged: it is not a JSON object")
    files.check_format(found.get("format"), FORMAT, path)
    return empty() | found


def set_pinned(case: Path, *, pinned: bool) -> None:
    files.write_json(case / "labels.json", read_labels(case) | {"pinned": pinned}, durable=True)
