"""Keeping the cases within their limits, at the least cost in what can be learnt from them."""

import contextlib
import fcntl
import heapq
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from memory_layer.base import files
from memory_layer.base.clock import YEAR_2000
from memory_layer.base.data_dir import DataDir
from memory_layer.base.settings import Settings
from memory_layer.base.units import NS, Duration, Size
from memory_layer.cases.index import list_cases
from memory_layer.cases.labels import labels_of
from memory_layer.cases.row import CaseRow
from memory_layer.timeline.events import Draft
from memory_layer.timeline.log import LogReader

_REASONS = {
    "size": "retention.cases.size",
    "age": "retention.cases.age",
    "free": "retention.keep_free",
}
_AT_ONCE = 50
_DELETED = "gone."


class CaseLimits(Settings):
    """How much room the cases may take, and for how long."""

    size: Size = Field(20_000_000_000, gt=0)
    age: Duration | None = Field(None, gt=0)


class LogLimits(CaseLimits):
    """How much room the log may take, and for how long."""

    size: Size = Field(1_000_000_000, ge=1_000_000)


class RetentionSettings(Settings):
    """The `retention` section."""

    cases: CaseLimits = CaseLimits()
    log: LogLimits = LogLimits()
    keep_free: Size | None = None

    def shortfall(self, path: Path) -> int:
        """How many bytes the disk lacks for its floor of free space."""
        disk = shutil.disk_usage(path)
        floor = min(10**9, disk.total // 20) if self.keep_free is None else self.keep_free
        return max(0, floor - disk.free)


def _worth(row: CaseRow) -> int:
    """0 for an ordinary case, 1 for a labelled one and 2 for a pinned one."""
    found = labels_of(row.folder)
    return 2 if found is None or found.pinned else int(found.is_labelled)


def _in_order(
    rows: Sequence[CaseRow], deleted: Counter[str], uploaded: Collection[str]
) -> Iterator[tuple[CaseRow, bool]]:
    """The order of deletion, and whether little is lost with each. `rows` are oldest first."""
    safe = {row.case_id: row for row in rows if row.case_id in uploaded and _worth(row) < 2}
    yield from ((row, True) for row in safe.values())
    buckets: dict[str, list[CaseRow]] = {}
    for row in (row for row in reversed(rows) if row.case_id not in safe):
        buckets.setdefault("reruns" if row.rerun_of else row.signature, []).append(row)
    crowded = [(-len(bucket), signature) for signature, bucket in buckets.items()]
    heapq.heapify(crowded)
    last: list[tuple[int, int, float, int, CaseRow]] = []
    while crowded:
        count, signature = heapq.heappop(crowded)
        row = buckets[signature].pop()
        if (worth := _worth(row)) or not buckets[signature]:
            # Of the buckets' last cases, those go first whose failure has been seen most often.
            last.append((worth, -deleted[signature], row.wall_time, len(last), row))
        else:
            yield row, True
        if buckets[signature]:
            heapq.heappush(crowded, (count + 1, signature))
    yield from ((entry[-1], False) for entry in sorted(last))


def _open_in(folder: Path) -> set[str]:
    """The cases that have a file open in any process that this user can see."""
    found, prefix = set(), f"{folder.resolve()}/"
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            for entry in os.scandir(f"/proc/{process}/fd"):
                with contextlib.suppress(OSError):
                    if (target := os.readlink(entry)).startswith(prefix):
                        found.add(target[len(prefix) :].partition("/")[0])
    return found


class Retention:
    """Deletes cases. Each leaves its case.json in the spool, until the log has its event."""

    def __init__(self, data_dir: DataDir, settings: RetentionSettings) -> None:
        self.unfinished = False  # whether the last pass stopped early, to let other work go on
        self._data_dir = data_dir
        self._settings = settings
        self._busy: set[str] | None = None
        self._room = _AT_ONCE
        self._tally = data_dir.spool / "deleted.json"
        tally = files.read_versioned(self._tally, 1) or {}
        self._deleted: Counter[str] = Counter(tally.get("buckets"))

    def enforce(self, wall_time: float) -> None:
        self._busy, self._room = None, _AT_ONCE
        rows = list_cases(self._data_dir, 0)[0]
        rows = [
            row for row in rows if not (self._too_old(row, wall_time) and self._delete(row, "age"))
        ]
        uploaded = set(files.names_in(self._data_dir.uploaded))
        total = sum(row.size for row in rows)
        excess = total - self._settings.cases.size
        shortfall = self._settings.shortfall(self._data_dir.path)
        for row, is_repeat in (
            _in_order(rows, self._deleted, uploaded) if max(excess, shortfall) > 0 else ()
        ):
            # Where something else has filled the disk, giving up the rare cases would gain nothing.
            helps = is_repeat or shortfall <= total - rows[-1].size
            reason = "size" if excess > 0 else "free" if shortfall > 0 and helps else None
            if reason is None or not self._room:
                break
            is_first_of_bucket = row is rows[-1] and not self._deleted[row.signature]
            if not is_first_of_bucket and self._delete(row, reason):
                total, excess, shortfall = (n - row.size for n in (total, excess, shortfall))
        self.unfinished = not self._room
        if self._room < _AT_ONCE:
            with contextlib.suppress(OSError):
                tally = {"format": 1, "buckets": dict(self._deleted.most_common(1000))}
                files.write_json(self._tally, tally, durable=False)

    def _too_old(self, row: CaseRow, now: float) -> bool:
        """A scanned case counts from its cutting. One from before the clock was set has no age."""
        age = self._settings.cases.age
        if age is None or not YEAR_2000 / NS < row.wall_time < now - age:
            return False
        return (row.folder / "case.json").stat().st_mtime < now - age and not _worth(row)

    def _delete(self, row: CaseRow, reason: str) -> bool:
        case = row.folder
        self._busy = _open_in(self._data_dir.cases) if self._busy is None else self._busy
        if case.name in self._busy or not self._room:
            return False
        remains = self._data_dir.spool / f"{_DELETED}{reason}.{case.name}"
        folder = os.open(case, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            case.rename(remains)
        except BlockingIOError:
            return False
        finally:
            os.close(folder)
        for path in remains.iterdir():
            if path.name != "case.json" and not path.is_dir():
                path.unlink()
        self._deleted[row.signature] += 1
        self._room -= 1
        return True

    def unlogged(self, log: LogReader) -> Iterator[Draft]:
        """The events of deletions that the log doesn't have yet."""
        for name in files.names_in(self._data_dir.spool):
            if name.startswith(_DELETED):
                _, reason, case_id = name.split(".", 2)
                remains, event_id = self._data_dir.spool / name, f"deleted-{case_id}"[:200]
                if log.get(event_id):
                    shutil.rmtree(remains, ignore_errors=True)
                    continue
                signature = (files.read_json(remains / "case.json") or {}).get("signature")
                message = f"deleted the case {case_id} to keep within {_REASONS[reason]}"
                data = {"message": message, "case_id": case_id, "signature": signature}
                source = "memory/failure_trigger"
                yield Draft(
                    id=event_id, type="notice", source=source, code="case_deleted", data=data
                )
