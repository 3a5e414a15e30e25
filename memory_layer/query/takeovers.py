"""How often operators take over, and for how long."""

from collections.abc import Iterable
from typing import Any

from memory_layer.tasks.state import Takeover


def group_takeovers(takeovers: Iterable[Takeover], now: float) -> list[dict[str, Any]]:
    """By task, phase and reason, the costliest last. One that held two tasks counts for each."""
    groups: dict[tuple[str | None, ...], dict[str, Any]] = {}
    for takeover in takeovers:
        reason = takeover.reason or takeover.button
        places = [(held.task, held.phase) for held in takeover.tasks]
        for task, phase in dict.fromkeys(places) or [(None, None)]:
            empty = {
                "task": task,
                "phase": phase,
                "reason": reason,
                "count": 0,
                "seconds": 0,
                "open": 0,
            }
            group = groups.setdefault((task, phase, reason), empty)
            group["count"] += 1
            so_far = max(0, now - takeover.wall_time)
            group["seconds"] += so_far if takeover.duration is None else takeover.duration
            group["open"] += takeover.duration is None
            group["last_wall_time"] = takeover.wall_time
    return sorted(groups.values(), key=lambda group: (group["seconds"], group["count"]))
