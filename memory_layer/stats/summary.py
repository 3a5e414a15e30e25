"""The figures for each task, phase, version, robot or day."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
from pydantic import Field

from memory_layer.base.payload import Json, Payload
from memory_layer.stats.proportions import independent_trials, interval
from memory_layer.stats.queries import CountQueries

GroupBy = Literal["task", "phase", "version", "robot", "day"]
_TRIES_OF_A_HARD_TASK = 3  # a few tasks may not yet include one that fails at every retry


class GroupStats(Payload):
    """A row of `stats`. A figure is null where nothing has happened that it could come from."""

    group: str | None
    runs: int = Field(description="Finished tasks; by phase, attempts.")
    succeeded: int
    success_rate: float | None
    success_interval: tuple[float, float] = Field(description="95%.")
    first_try_rate: float | None
    failures: int = Field(description="Failed attempts.")
    takeovers: int
    takeovers_per_hour: float | None = Field(description="Of working time.")
    operator_minutes: float
    working_hours: float = Field(description="In tasks, without their waits for a person.")
    mean_time_between_failures: float | None = Field(description="Seconds of working time.")
    cycle_time_median: float | None = Field(description="Seconds that a success took.")
    cycle_time_p90: float | None


@dataclass
class _Group:
    first: float
    sums: Counter[str] = field(default_factory=Counter)
    cycles: list[str] = field(default_factory=list)
    takeovers: dict[str, float] = field(default_factory=dict)  # the seconds of each

    def success_interval(self) -> tuple[float, float]:
        sums = self.sums
        never_retries = sums["succeeded"] < sums["runs"] == sums["tasks"]
        if "product" not in sums or not sums["runs"] or never_retries:
            return interval(sums["succeeded"], sums["runs"])
        share = sums["succeeded"] / sums["runs"]
        error = sums["succeeded_squared"] - 2 * share * sums["product"]
        error += share**2 * sums["runs_squared"]
        trials = independent_trials(share, sums["runs"], sums["tasks"], error)
        return interval(share * trials, trials, _TRIES_OF_A_HARD_TASK)

    def stats(self, name: str | None) -> GroupStats:
        sums, seconds = self.sums, self.sums["working_ms"] / 1000
        cycles = np.fromstring(",".join(self.cycles), np.int64, sep=",") / 1000
        median, p90 = np.percentile(cycles, (50, 90)) if len(cycles) else (None, None)
        return GroupStats(
            group=name,
            runs=sums["runs"],
            succeeded=sums["succeeded"],
            success_rate=_ratio(sums["succeeded"], sums["runs"]),
            success_interval=self.success_interval(),
            first_try_rate=_ratio(sums["first_tries"], sums["tasks"]),
            failures=sums["failures"],
            takeovers=len(self.takeovers),
            takeovers_per_hour=_ratio(len(self.takeovers), seconds / 3600),
            operator_minutes=sum(self.takeovers.values()) / 60,
            working_hours=seconds / 3600,
            mean_time_between_failures=_ratio(seconds, sums["failures"]),
            cycle_time_median=median,
            cycle_time_p90=p90,
        )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def summarize(counts: CountQueries, by: GroupBy, now: float) -> list[GroupStats]:
    """Days and versions come in their order in time, and the rest by name."""
    groups: dict[str | None, _Group] = {}

    def group_of(row: Json, first: float) -> _Group:
        key = row.pop("key")
        name = date.fromtimestamp(key * 900).isoformat() if by == "day" else key
        group = groups.setdefault(name, _Group(first))
        group.first = min(group.first, first)
        return group

    for row in counts.sums(by):
        group = group_of(row, row.pop("first"))
        group.cycles += filter(None, [row.pop("cycles")])
        group.sums.update(row)
    for row in counts.takeovers(by):
        if row["key"] is not None or by == "version":  # with no task, it has no task or phase
            so_far = max(0, now - row["began"])
            seconds = so_far if row["seconds"] is None else row["seconds"]
            group_of(row, row["began"]).takeovers[row["id"]] = seconds
    order = sorted(groups, key=lambda name: name or "")
    if by == "version":
        order.sort(key=lambda name: groups[name].first)
    return [groups[name].stats(name) for name in order]
