"""Grouping failures by their signature, and following each group from version to version."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from memory_layer.base.ids import digest, without_ids
from memory_layer.base.payload import Json, Payload
from memory_layer.cases.row import CaseRow
from memory_layer.stats.queries import CountQueries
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
    """A bucket's failures in one version, and their share of the phase's attempts if known."""

    version: str | None
    count: int
    attempts: int | None
    rate: float | None
    cases: int


class Bucket(Payload):
    """The failures of one signature: `count` in the log, of which `cases` are kept as cases."""

    bucket: str
    signature: str
    task: str | None
    phase: str | None
    code: str
    source: str
    count: int
    cases: int
    first: float
    last: float
    latest: str | None  # the newest case, if it has one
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


class LoggedFailures:
    """What the log has counted of each signature, whether or not it made a case."""

    def __init__(self, query: Query, counts_for: Callable[[Query], CountQueries]) -> None:
        self.everything = counts_for(Query()).failures()
        self.fitting: list[Json] = []
        self.attempts: Counter[tuple[str, str | None]] = Counter()
        if query.label:  # only cases have one
            return
        counts = counts_for(query)
        self.fitting = self.everything if query == Query() else counts.failures()
        for row in counts.attempts():
            self.attempts[_place(row["task"], row["phase"]), row["version"]] += row["count"]


def _place(task: str | None, phase: str | None) -> str:
    return f"{without_ids(task)}|{without_ids(phase)}"


def _attempts(
    query: Query, tallies: Sequence[AttemptCount], logged: LoggedFailures
) -> dict[tuple[str, str | None], int]:
    """The log's. Where it has none, as for imported cases, those that are known in total."""
    known: Counter[tuple[str, str | None]] = Counter()
    if query.since is None and query.until is None and not query.work_order:
        for tally in tallies:
            if query.robot in (None, tally.robot_id) and query.version in (None, tally.version):
                known[_place(tally.task, tally.phase), tally.version] += tally.count
    return {**known, **logged.attempts}


def _bucket(
    signature: str,
    cells: Sequence[Cell],
    logged: Sequence[Json],
    attempts: Mapping[tuple[str, str | None], int],
    order: Sequence[str | None],
) -> Bucket:
    task, phase, rest = signature.split("|", 2)
    code, _, source = rest.rpartition("|")
    cases, counts = Counter[str | None](), Counter[str | None]()
    for cell in cells:
        cases[cell.version] += cell.count
    for row in logged:
        counts[row["version"]] += row["count"]
    counts |= cases  # the larger of each: a case may be imported, or older than the counts
    rates = []
    for version in order:
        count, tried = counts[version], attempts.get((f"{task}|{phase}", version)) or None
        if count or tried:
            rate = count / tried if tried else None
            own: Json = {"count": count, "attempts": tried, "rate": rate, "cases": cases[version]}
            rates.append(VersionRate(version=version, **own))
    robots = {robot for cell in cells for robot in cell.robots}
    return Bucket(
        bucket=bucket_id(signature),
        signature=signature,
        task=task or None,
        phase=phase or None,
        code=code,
        source=source,
        count=counts.total(),
        cases=cases.total(),
        first=min([*(cell.first for cell in cells), *(row["first"] for row in logged)]),
        last=max([*(cell.last for cell in cells), *(row["last"] for row in logged)]),
        latest=max(cells, key=lambda cell: cell.last).latest if cells else None,
        robots=sorted(robots.union(row["robot_id"] for row in logged)),
        versions=rates,
        new_in=None,
    )


def group(
    query: Query,
    cells: Sequence[Cell],
    everything: Sequence[Cell],
    tallies: Sequence[AttemptCount],
    logged: LoggedFailures,
    *,
    without_cases: bool,
) -> list[Bucket]:
    """The buckets of some cells, largest first. `everything` has the cells of all cases.

    With `without_cases`, a failed attempt, takeover or abort that has no case gets a bucket too.
    """
    seen = {(cell.signature, cell.version) for cell in everything}
    seen |= {(row["signature"], row["version"]) for row in logged.everything}
    dated = [(each.first, each.version) for each in tallies]
    dated += [(cell.first, cell.version) for cell in everything]
    dated += [(row["first"], row["version"]) for row in logged.everything]
    order = list(dict.fromkeys(version for _, version in sorted(dated, key=itemgetter(0))))
    cells_by_signature: dict[str, list[Cell]] = {}
    for cell in cells:
        cells_by_signature.setdefault(cell.signature, []).append(cell)
    logged_by_signature: dict[str, list[Json]] = {}
    for row in logged.fitting:
        logged_by_signature.setdefault(row["signature"], []).append(row)
        is_an_operators = row["signature"].split("|")[2] in ("takeover", "abort")
        if without_cases and (row["of_attempt"] or is_an_operators):
            cells_by_signature.setdefault(row["signature"], [])
    counted = {row["signature"] for row in logged.everything}
    attempts, buckets = _attempts(query, tallies, logged), []
    for signature, own in cells_by_signature.items():
        rows = logged_by_signature.get(signature, [])
        # A filter may have picked a few of its cases, by a label or by a trigger that joined them.
        is_a_sample = not rows and signature in counted
        bucket = _bucket(signature, own, rows, {} if is_a_sample else attempts, order)
        since = next((version for version in order if (signature, version) in seen), order[0])
        bucket.new_in = since if any(order[: order.index(since)]) else None
        if bucket.code != "success":  # such a case was sampled for training
            buckets.append(bucket)
    return sorted(buckets, key=lambda bucket: (-bucket.count, -bucket.last))
