"""Keeping the cases within their limits, at the least cost in what can be learnt from them."""

import contextlib
import fcntl
import heapq
import math
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import Field, TypeAdapter, ValidationError

from memory_layer.base import files
from memory_layer.base.clock import YEAR_2000
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.settings import Settings
from memory_layer.base.units import NS, Duration, Size
from memory_layer.cases.index import list_cases
from memory_layer.cases.labels import labels_of
from memory_layer.cases.manifest import read_manifest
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
_SPOOL_SHARE = 0.4  # of the room: its cases need as much again while they are written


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

    def floor(self, total: int) -> int:
        """The space to keep free on a disk of that size."""
        return min(10**9, total // 20) if self.keep_free is None else self.keep_free

    def shortfall(self, path: Path) -> int:
        """How many bytes the disk lacks for its floor of free space."""
        disk = shutil.disk_usage(path)
        return max(0, self.floor(disk.total) - disk.free)


def _worth(row: CaseRow) -> int:
    """0 for an ordinary case, 1 for a labelled one and 2 for a pinned one."""
    found = labels_of(row.folder)
    return 2 if found is None or found.pinned else int(found.is_labelled)


def _in_order(
    rows: Sequence[CaseRow], deleted: Counter[str], uploaded: Collection[str]
) -> Iterator[tuple[CaseRow, bool]]:
    """The order of deletion, and whether little is lost with each. `rows` are oldest first."""
    safe = {row.case_id: row for row in rows if row.case_id in uploaded and _worth(row) < 2}
    safe |= {row.case_id: row for row in rows if row.is_sampled_success and not _worth(row)}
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


@contextlib.contextmanager
def _locked(case: Path) -> Iterator[bool]:
    """Gives false if another process holds it, or it has gone, or it is another user's."""
    with contextlib.ExitStack() as stack:
        try:
            folder = os.open(case, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = os.access(case, os.W_OK)
        except OSError:
            is_free = False
        yield is_free


def _until_enough(rows: Iterable[CaseRow], needed: int) -> list[CaseRow]:
    found = []
    for row in rows if needed > 0 else ():
        found.append(row)
        if (needed := needed - row.size) <= 0:
            break
    return found


def _fewest(rows: list[CaseRow], needed: int) -> list[CaseRow]:
    """Without those that need not go, since a larger one after them goes anyway."""
    spare = sum(row.size for row in rows) - needed
    found = []
    for row in reversed(rows):
        if row.size <= spare:
            spare -= row.size
        else:
            found.append(row)
    return found[::-1]


class Retention:
    """Deletes cases. Each leaves its case.json in the spool, until the log has its event."""

    def __init__(self, data_dir: DataDir, settings: RetentionSettings) -> None:
        self.unfinished = False  # whether the last pass stopped early, to let other work go on
        self._data_dir = data_dir
        self._settings = settings
        self._busy: set[str] | None = None
        self.oversized: int | None = None  # the newest case's size, if that is over the limit
        self._newest = -math.inf
        self._total = 0  # bytes of cases, at the last pass
        self._room = _AT_ONCE
        self._tally = data_dir.spool / "deleted.json"
        self._deleted = Counter[str]()
        with contextlib.suppress(MemoryLayerError, OSError, ValidationError):
            tally = files.read_versioned(self._tally, 1) or {}
            self._deleted.update(TypeAdapter(dict[str, int]).validate_python(tally.get("buckets")))

    def room_for_spool(self, used: int) -> float:
        """The most bytes of messages that open captures may have, when they have `used` now."""
        disk = shutil.disk_usage(self._data_dir.path)
        floor = self._settings.floor(disk.total)
        borrowed = min(floor, self._total) / 2  # deleting old cases gives it back
        return _SPOOL_SHARE * min(self._settings.cases.size, used + disk.free - floor + borrowed)

    def enforce(self, wall_time: float) -> None:
        self._busy, self._room = None, _AT_ONCE
        rows = list_cases(self._data_dir, 0)[0]
        rows = [
            row for row in rows if not (self._too_old(row, wall_time) and self._delete(row, "age"))
        ]
        self._total = sum(row.size for row in rows)
        if rows and rows[-1].wall_time > self._newest:
            self._newest, size = rows[-1].wall_time, rows[-1].size
            self.oversized = size if size > self._settings.cases.size else None
        for row in self._to_fit_size(rows):
            if self._delete(row, "size"):
                rows.remove(row)
        for row in self._to_free_space(rows) if self._room else ():
            self._delete(row, "free")
        self.unfinished = not self._room
        if self._room < _AT_ONCE:
            with contextlib.suppress(OSError):
                tally = {"format": 1, "buckets": dict(self._deleted.most_common(1000))}
                files.write_json(self._tally, tally, durable=False)

    def _deletable(self, rows: list[CaseRow]) -> Iterator[tuple[CaseRow, bool]]:
        """As `_in_order`, without the cases that always stay."""
        deleted = self._deleted.copy()
        uploaded = set(files.names_in(self._data_dir.uploaded))
        for row, is_repeat in _in_order(rows, deleted, uploaded):
            is_first_of_bucket = row is rows[-1] and not deleted[row.signature]
            if not is_first_of_bucket and not self._is_in_use(row.folder):
                deleted[row.signature] += 1
                yield row, is_repeat

    def _to_fit_size(self, rows: list[CaseRow]) -> list[CaseRow]:
        limit = self._settings.cases.size
        if (excess := sum(row.size for row in rows) - limit) <= 0:
            return []
        candidates = _until_enough((row for row, _ in self._deletable(rows)), excess)
        if sum(row.size for row in candidates) < excess:
            # Those that stay are too large, and no deletion can make up for the largest of them.
            going = {row.case_id for row in candidates}
            staying = sorted(row.size for row in rows if row.case_id not in going)
            while sum(staying) > limit:
                excess -= staying.pop()
        return _fewest(_until_enough(candidates, excess), excess)

    def _to_free_space(self, rows: list[CaseRow]) -> list[CaseRow]:
        if not (shortfall := self._settings.shortfall(self._data_dir.path)):
            return []
        candidates = _until_enough((row for row, _ in self._deletable(rows)), shortfall)
        if sum(row.size for row in candidates) >= shortfall:
            return _fewest(candidates, shortfall)
        # Something else has filled the disk, and giving up the rare cases would gain nothing.
        return [row for row, is_repeat in self._deletable(rows) if is_repeat]

    def _is_in_use(self, case: Path) -> bool:
        self._busy = _open_in(self._data_dir.cases) if self._busy is None else self._busy
        with _locked(case) as is_free:
            return case.name in self._busy or not is_free

    def _too_old(self, row: CaseRow, now: float) -> bool:
        """A scanned case counts from its cutting. One from before the clock was set has no age."""
        age = self._settings.cases.age
        if age is None or not YEAR_2000 / NS < row.wall_time < now - age:
            return False
        return (row.folder / "case.json").stat().st_mtime < now - age and not _worth(row)

    def _delete(self, row: CaseRow, reason: str) -> bool:
        case = row.folder
        if not self._room or self._is_in_use(case):
            return False
        remains = self._data_dir.spool / f"{_DELETED}{reason}.{case.name}"
        with _locked(case) as is_free:
            if not is_free:
                return False
            case.rename(remains)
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
                signature = None
                with contextlib.suppress(MemoryLayerError, OSError):
                    signature = read_manifest(remains).signature
                message = f"deleted the case {case_id} to keep within {_REASONS[reason]}"
                data = {"message": message, "case_id": case_id, "signature": signature}
                source = "memory/failure_trigger"
                yield Draft(
                    id=event_id, type="notice", source=source, code="case_deleted", data=data
                )
