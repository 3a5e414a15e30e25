"""Each process's latest word on itself, kept beside the ring for `status` and for cases."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any, Literal

from memory_layer.base import files
from memory_layer.base.clock import boot_id
from memory_layer.base.payload import Payload
from memory_layer.base.units import NS

Level = Literal["ok", "warning", "error"]
_STALE = 5 * NS


class Check(Payload):
    """One item of a node's health, like a `DiagnosticStatus`."""

    name: str
    level: Level = "ok"
    message: str = "ok"
    values: dict[str, Any] = {}


def save(ring: Path, process: str, checks: list[Check]) -> None:
    dumped = [check.model_dump() for check in checks]
    report = {"boot": boot_id(), "steady": time.monotonic_ns(), "checks": dumped}
    with contextlib.suppress(OSError):  # /diagnostics says the same, and needs no space
        (ring / "health").mkdir(exist_ok=True)
        try:
            files.write_json(ring / "health" / process, report, durable=False)
        except OSError:  # with no room for a second copy, the first one's is used again
            with (ring / "health" / process).open("r+") as file:
                file.write(json.dumps(report))
                file.truncate()


def clear(ring: Path, process: str) -> None:
    with contextlib.suppress(OSError):
        (ring / "health" / process).unlink()


def read(ring: Path, process: str) -> list[Check] | None:
    """None if the process has said nothing lately."""
    report = files.read_json(ring / "health" / process)
    with contextlib.suppress(KeyError, TypeError, ValueError):
        if report["boot"] == boot_id() and time.monotonic_ns() - report["steady"] <= _STALE:
            return [Check.model_validate(check) for check in report["checks"]]
    return None
