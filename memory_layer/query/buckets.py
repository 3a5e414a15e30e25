"""Grouping cases by their signature, and following each group from version to version."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memory_layer.base.ids import digest, without_ids
from memory_layer.timeline.filters import Query

Cell = dict[str, Any]
"""The cases of one signature and version: `robots`, `count`, `first`, `last` and `latest` id."""


def bucket_id(signature: str) -> str:
    return digest(signature)[:8]


def cells_of(rows: Iterable[Mapping[str, Any]]) -> list[Cell]:
    """From cases, oldest first."""
    cells: dict[tuple[str, ...], Cell] = {}
    for row in rows:
        key = {name: row[name] for name in ("signature", "version")}
        cell = cells.setdefault(
            tuple(key.values()), key | {"count": 0, "robots": set(), "first": row["wall_time"]}
        )
        cell |= {"count": cell["count"] + 1, "last": row["wall_time"], "latest": row["case_id"]}
        cell["robots"].add(row["robot_id"])
    return list(cells.values())


def tallies_of(
    rows: Iterable[Mapping[str, Any]], logged: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Attempts by version, task, phase and robot: from the log, or else as far as cases tell."""
    keys = ("version", "task", "phase", "robot_id")
    found: dict[tuple[str, ...], dict[str, Any]] = {}
    told = ({**row, "count": row["attempts"], "first": row["wall_time"]} for row in rows)
    for each in (*logged, *told):
        own = {key: each[key] for key in (*keys, "count", "first")}
        known = found.setdefault(tuple(each[key] for key in keys), own)
        known |= {
            "count": max(known["count"], own["count"]),
            "first": min(known["first"], own["first"]),
        }
    return list(found.values())


def group(
    query: Query,
    cells: Sequence[Cell],
    everything: Sequence[Cell],
    tallies: Sequence[Mapping[str, Any]],
) -> list[dict[str, Any]]:
    """The buckets of some cells, largest first. `everything` has the cells of all cases."""
    began: dict[str | None, float] = {}
    for each in (*tallies, *everything):
        began[each["version"]] = min(began.get(each["version"], each["first"]), each["first"])
    order = sorted(began, key=began.__getitem__)
    attempts: Counter[tuple[str, str | None]] = Counter()
    timeless = query.since is None and query.until is None  # attempts aren't counted by time
    for tally in tallies:
        if (
            timeless
            and query.robot in (None, tally["robot_id"])
            and query.version in (None, tally["version"])
            and not query.work_order
        ):
            attempts[
                f"{without_ids(tally['task'])}|{without_ids(tally['phase'])}", tally["version"]
            ] += tally["count"]
    seen: dict[str, set[str | None]] = {}
    for cell in everything:
        seen.setdefault(cell["signature"], set()).add(cell["version"])
    by_signature: dict[str, list[Cell]] = {}
    for cell in cells:
        by_signature.setdefault(cell["signature"], []).append(cell)
    buckets = []
    for signature, own in by_signature.items():
        task, phase, rest = signature.split("|", 2)
        code, _, source = rest.rpartition("|")
        counts: Counter[str | None] = Counter()
        for cell in own:
            counts[cell["version"]] += cell["count"]
        tried = {version: attempts[f"{task}|{phase}", version] for version in order}
        since = next(version for version in order if version in seen[signature])
        buckets.append(
            {
                "bucket": bucket_id(signature),
                "signature": signature,
                "task": task or None,
                "phase": phase or None,
                "code": code,
                "source": source,
                "count": counts.total(),
                "first": min(cell["first"] for cell in own),
                "last": max(cell["last"] for cell in own),
                "latest": max(own, key=lambda cell: cell["last"])["latest"],
                "robots": sorted(set().union(*(cell["robots"] for cell in own))),
                "versions": [
                    {
                        "version": v,
                        "count": counts[v],
                        "attempts": tried[v] or None,
                        "rate": counts[v] / tried[v] if tried[v] else None,
                    }
                    for v in order
                    if counts[v] or tried[v]
                ],
                "new_in": since if any(order[: order.index(since)]) else None,
            }
        )
    return sorted(buckets, key=lambda bucket: (-bucket["count"], -bucket["last"]))
