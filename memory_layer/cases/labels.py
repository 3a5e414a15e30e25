"""`labels.json`: what people have said about a case. It is the one part of a case that changes.

Every change stays in its history, so two copies that were labelled apart can be merged.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json, Payload, check_depth
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.text import joined
from memory_layer.base.units import LATEST

FORMAT = 1
VALUES = {
    "cause": ("perception", "planning", "control", "actuator", "external", "process"),
    "severity": ("cycle_time", "task_failed", "safety_degraded"),
    "replay": ("simulation", "log", "on_site"),
}
UNSET: Json = {**dict.fromkeys(VALUES), "note": None, "pinned": False}
FILTERS = (*(value for values in VALUES.values() for value in values), "pinned", "any", "none")
LONGEST_NOTE = 4096
_PATIENCE = 5  # seconds


class Labels(Payload):
    """A case's labels as they stand."""

    cause: str | None = None
    severity: str | None = None
    replay: str | None = None
    note: str | None = None
    pinned: bool = False

    @property
    def is_labelled(self) -> bool:
        return bool(self.cause or self.severity or self.replay or self.note)

    def has(self, wanted: str) -> bool:
        """`wanted` is one of FILTERS."""
        flags = {"any": self.is_labelled, "none": not self.is_labelled, "pinned": self.pinned}
        return flags.get(wanted, wanted in (self.cause, self.severity, self.replay))


def empty() -> Json:
    return {"format": FORMAT, **UNSET, "history": []}


def read_labels(case: Path) -> Json:
    path = case / "labels.json"
    found = files.read_json(path) if path.exists() else empty()
    if not isinstance(found, dict):
        raise MemoryLayerError(f"{path} is not a JSON object: fix it, or delete it to start again")
    files.check_format(found.get("format"), FORMAT, path)
    check_depth(found, path)
    found = empty() | found
    history = found["history"]
    if not isinstance(history, list) or not all(map(_is_change, history)):
        raise MemoryLayerError(f"{path} is damaged: its history is not a list of changes")
    if not all(
        isinstance(found[key], type(unset) if key == "pinned" else str | None)
        for key, unset in UNSET.items()
    ):
        raise MemoryLayerError(
            f"{path} is damaged: a label is not text, or `pinned` not true or false"
        )
    return found


def _is_change(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("wall_time"), int | float):
        return False
    return bool(abs(entry["wall_time"]) < LATEST)


def labels_of(case: Path) -> Labels | None:
    """None if they can't be read."""
    try:
        return Labels.model_validate(read_labels(case))
    except (MemoryLayerError, OSError):
        return None


def in_words(labels: Labels | None) -> str:
    if labels is None:
        return "(unreadable)"
    flags = (labels.note and "note", labels.pinned and "pinned")
    return joined(labels.cause, labels.severity, labels.replay, *flags, by=", ")


def spelt(text: str) -> str:
    """`Cycle time` and `cycle-time` are `cycle_time`."""
    return "_".join(text.lower().replace("-", " ").split()).replace("on_site_only", "on_site")


def change(given: Mapping[str, Any], by: str | None, wall_time: float) -> Json:
    """An entry for the history. None leaves a label as it is, and empty text clears it."""
    entry = {key: value for key, value in given.items() if value is not None}
    for key in entry.keys() & VALUES.keys():
        entry[key] = spelt(entry[key])
        if entry[key] not in ("", *VALUES[key]):
            raise MemoryLayerError(
                f"unknown {key} {given[key]!r}; {choices(entry[key], VALUES[key])}"
            )
    if len(entry.get("note", "")) > LONGEST_NOTE:
        raise MemoryLayerError(f"a note is limited to {LONGEST_NOTE} characters")
    values = {key: None if value == "" else mask_secrets(value) for key, value in entry.items()}
    return {"wall_time": wall_time, "by": by, **values}


def merged(labels: Mapping[str, Any], changes: Iterable[Json]) -> Json:
    """The latest change to each label wins."""
    history = list(labels["history"])
    new = [entry for entry in changes if entry not in history]
    result = dict(labels) | {"history": sorted(history + new, key=lambda entry: entry["wall_time"])}
    for key in {key for entry in new for key in entry if key in UNSET}:
        result[key] = next(entry[key] for entry in reversed(result["history"]) if key in entry)
    return result


@contextlib.contextmanager
def _locked(case: Path) -> Iterator[None]:
    """A reader's `flock -s` on the folder holds up neither lock. The first keeps retention out."""
    with contextlib.ExitStack() as stack:
        for path, kind in ((case, fcntl.LOCK_SH), (case / "case.json", fcntl.LOCK_EX)):
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            _wait_for_lock(descriptor, kind, path)
        yield


def _wait_for_lock(descriptor: int, kind: int, path: Path) -> None:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return
        time.sleep(0.01)
    raise MemoryLayerError(f"another program has kept {path} locked for {_PATIENCE} s: try again")


def merge_into(case: Path, changes: Iterable[Json]) -> Json:
    with _locked(case):
        before = read_labels(case)
        if (after := merged(before, changes)) != before:
            files.write_json(case / "labels.json", after, durable=True)
    return after


def winning(labels: Mapping[str, Any], entry: Json) -> Json | None:
    """A change, timed to win even over a clock that is ahead. None if it changes nothing."""
    if all(labels[key] == entry[key] for key in UNSET if key in entry):
        return None
    latest = max((earlier["wall_time"] for earlier in labels["history"]), default=0)
    return entry | {"wall_time": max(entry["wall_time"], latest + 0.001)}


def set_labels(case: Path, entry: Json) -> Json:
    before = read_labels(case)
    return merge_into(case, [found]) if (found := winning(before, entry)) else before


def pin(case: Path) -> None:
    set_labels(case, change({"pinned": True}, None, time.time()))
