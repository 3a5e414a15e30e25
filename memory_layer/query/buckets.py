"""Grouping cases by their signature, and following each group from version to version."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memory_layer.base.ids import digest, without_ids
from memory_layer.base.payload import Payload
from memory_layer.cases.row import CaseRow
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import AttemptCount


@dataclass
class Cell:
    """The cases of one signature and version."""

    signature: str
    version: str | None
    first: float
    last: float
    latest: str  # the last one's id
    count: int = 0
    robots: set[str] = field(default_factory=set)


class VersionRate(Payload):
    """A bucket's cases in one version, and their share of the phase's attempts if that is known."""

    version: str | None
    count: int
    attempts: int | None
    rate: float | None


class Bucket(Payload):
    """The cases of one signature."""

    bucket: str
    signature: str
    task: str | None
    phase: str | None
    code: str
    source: str
    count: int
    first: float
    last: float
    latest: str
    robots: list[str]
    versions: list[VersionRate]
    new_in: str | None  # the version that it first appeared in, unless that is the first known


def bucket_id(signature: str) -> str:
    return digest(signature)[:8]


def cells_of(rows: Iterable[CaseRow]) -> list[Cell]:
    """From cases, oldest first."""
    cells: dict[tuple[str, str | None], Cell] = {}
    for row in rows:
        key = (row.signature, row.version)
        cell = cells.setdefault(key, Cell(*key, row.wall_time, row.wall_time, row.case_id))
        cell.count, cell.last, cell.latest = cell.count + 1, row.wall_time, row.case_id
        cell.robots.add(row.robot_id)
    return list(cells.values())


def tallies_of(rows: Iterable[CaseRow], logged: Iterable[AttemptCount]) -> list[AttemptCount]:
    """Attempts by version, task, phase and robot: from the log, or else as far as cases tell."""
    found: dict[tuple[str | None, ...], AttemptCount] = {}
    for each in (*logged, *(row.attempt_count() for row in rows)):
        known = found.setdefault((each.version, each.task, each.phase, each.robot_id), each)
        known.count, known.first = max(known.count, each.count), min(known.first, each.first)
    return list(found.values())


def group(
    query: Query, cells: Sequence[Cell], everything: Sequence[Cell], tallies: Sequence[AttemptCount]
) -> list[Bucket]:
    """The buckets of some cells, largest first. `everything` has the cells of all cases."""
    began: dict[str | None, float] = {}
    dated: list[AttemptCount | Cell] = [*tallies, *everything]
    for each in dated:
        began[each.version] = min(began.get(each.version, each.first), each.first)
    order = sorted(began, key=began.__getitem__)
    attempts: Counter[tuple[str, str | None]] = Counter()
    timeless = query.since is None and query.until is None  # attempts aren't counted by time
    for tally in tallies:
        fits = query.robot in (None, tally.robot_id) and query.version in (None, tally.version)
        if fits and timeless and not query.work_order:
            place = f"{without_ids(tally.task)}|{without_ids(tally.phase)}"
            attempts[place, tally.version] += tally.count
    seen: dict[str, set[str | None]] = {}
    for cell in everything:
        seen.setdefault(cell.signature, set()).add(cell.version)
    by_signature: dict[str, list[Cell]] = {}
    for cell in cells:
        by_signature.setdefault(cell.signature, []).append(cell)
    buckets = []
    for signature, own in by_signature.items():
        task, phase, rest = signature.split("|", 2)
        code, _, source = rest.rpartition("|")
        counts: Counter[str | None] = Counter()
        for cell in own:
            counts[cell.version] += cell.count
        tried = {version: attempts[f"{task}|{phase}", version] for version in order}
        since = next(version for version in order if version in seen[signature])
        rates = [
            VersionRate(
                version=v, count=counts[v], attempts=n or None, rate=counts[v] / n if n else None
            )
            for v, n in tried.items()
            if counts[v] or n
        ]
        newest = max(own, key=lambda cell: cell.last)
        buckets.append(
            Bucket(
                bucket=bucket_id(signature),
                signature=signature,
                task=task or None,
                phase=phase or None,
                code=code,
                source=source,
                count=counts.total(),
                first=min(cell.first for cell in own),
                last=newest.last,
                latest=newest.latest,
                robots=sorted({robot for cell in own for robot in cell.robots}),
                versions=rates,
                new_in=since if any(order[: order.index(since)]) else None,
            )
        )
    return sorted(buckets, key=lambda bucket: (-bucket.count, -bucket.last))
