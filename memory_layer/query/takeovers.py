"""How often operators take over, and for how long."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from memory_layer.stats.queries import CountQueries
from memory_layer.tasks.state import Takeover
from memory_layer.timeline.filters import Query


@dataclass
class TakeoverGroup:
    """The takeovers in one phase, for one reason."""

    task: str | None
    phase: str | None
    reason: str | None
    count: int = 0
    seconds: float = 0
    open: int = 0
    last_wall_time: float = 0


def fitting_takeovers(
    takeovers: Iterable[Takeover],
    query: Query,
    counts_for: Callable[[Query], AbstractContextManager[CountQueries]],
) -> list[Takeover]:
    """By their own time and phase, and by the tasks that they held. Each keeps those that fit."""
    if query == Query():
        return list(takeovers)
    with counts_for(query) as counts:
        held = counts.held_tasks()
    return [
        each.model_copy(update={"tasks": [t for t in each.tasks if t.task_id in held[key]]})
        for each in takeovers
        if (key := each.takeover_id) in held
    ]


def group_takeovers(takeovers: Iterable[Takeover], now: float) -> list[TakeoverGroup]:
    """By task, phase and reason, the costliest last. One that held two tasks counts for each."""
    groups: dict[tuple[str | None, ...], TakeoverGroup] = {}
    for takeover in takeovers:
        places = [(held.task, held.phase) for held in takeover.tasks]
        for task, phase in dict.fromkeys(places) or [(None, None)]:
            key = (task, phase, takeover.reason or takeover.button)
            group = groups.setdefault(key, TakeoverGroup(*key))
            group.count += 1
            so_far = max(0, now - takeover.wall_time)
            group.seconds += so_far if takeover.duration is None else takeover.duration
            group.open += takeover.duration is None
            group.last_wall_time = takeover.wall_time
    return sorted(groups.values(), key=lambda group: (group.seconds, group.count))
