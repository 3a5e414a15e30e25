"""Other nodes' parameters, kept so that they can be given as they stood at any recent moment."""

import hashlib
import json
import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from memory_layer.base.payload import Json
from memory_layer.base.secrets import mask_secrets

_CHANGES_KEPT = 500  # for each node
_CHANGES_SHOWN = 50
_GONE_KEPT = 3600  # seconds: the node that crashed is the one whose parameters matter
_LARGEST_VALUE = 16_000


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, list):
        value = [_storable("", item) for item in value]
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) > _LARGEST_VALUE:
        value = {"length": len(value), "sha256": hashlib.sha256(text.encode()).hexdigest()}
    return mask_secrets(value, name)


@dataclass
class _Node:
    values: Json = field(default_factory=dict)
    changes: deque[Json] = field(default_factory=lambda: deque(maxlen=_CHANGES_KEPT))
    answered: bool = False
    gone_at: float | None = None


class ParameterHistory:
    """Parameters' recent values, by wall seconds. None stands for one that isn't set."""

    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}

    def present(self, names: set[str], now: float) -> None:
        for name in names:
            self._nodes.setdefault(name, _Node()).gone_at = None
        for name, node in list(self._nodes.items()):
            if name not in names:
                node.gone_at = node.gone_at or now
                if now - node.gone_at > _GONE_KEPT:
                    del self._nodes[name]

    def listed(self, name: str, values: Json, asked_at: float) -> None:
        """A node's answer. A change heard since the question was sent is at least as new."""
        node = self._nodes.setdefault(name, _Node())
        newer = {change["name"] for change in node.changes if change["wall_time"] >= asked_at}
        for key in {*values, *node.values} - newer:
            if node.answered or key in node.values:
                self.changed(name, key, values.get(key), asked_at)
            elif values[key] is not None:
                node.values[key] = _storable(key, values[key])
        node.answered = True

    def changed(
        self, name: str, key: str, value: Any, when: float, *, declared: bool = False
    ) -> None:
        node = self._nodes.setdefault(name, _Node())
        old, new = node.values.get(key), _storable(key, value)
        if old != new and not (declared and old is None):
            node.changes.append({"name": key, "old": old, "new": new, "wall_time": when})
        _put(node.values, key, new)

    def at(self, when: float) -> Json:
        found = {}
        for name, node in sorted(self._nodes.items()):
            values = dict(node.values)
            for change in reversed(node.changes):
                if change["wall_time"] > when:
                    _put(values, change["name"], change["old"])
            earlier = [change for change in node.changes if change["wall_time"] <= when]
            note = None if node.answered else "did not answer"
            if node.gone_at and node.gone_at <= when:
                note = f"left the ROS graph {when - node.gone_at:.0f} s before the trigger"
            shown = earlier[-_CHANGES_SHOWN:]
            found[name] = {"values": dict(sorted(values.items())), "changes": shown, "note": note}
        return found


def _put(values: Json, key: str, value: Any) -> None:
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value
