"""A task's attempts, rebuilt from its events."""

from collections.abc import Sequence
from typing import Any

from memory_layer.timeline.events import Event


def snapshot_of(attempt: str | None, events: Sequence[Event]) -> dict[str, Any] | None:
    """An attempt's inputs and thresholds, from its `start` and what its skill added by claiming."""
    own = [
        event for event in events if attempt and event.attempt == attempt and event.origin != "emit"
    ]
    start = next((event for event in own if event.type == "start"), None)
    if start is None:
        return None
    snapshot = dict(start.data.get("snapshot", {}))
    for event in own:
        if event.code == "claimed":
            snapshot["inputs"] = {**snapshot.get("inputs", {}), **event.data.get("inputs", {})}
    return snapshot
