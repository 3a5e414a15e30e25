"""JSON from whatever a skill hands the client."""

import json
from typing import Any

from memory_layer.base.text import shorten

_ROOM = 40_000  # bytes, of the limit on a command


def to_json(value: dict[str, Any]) -> str:
    def plain(item: Any) -> Any:  # NumPy values, ROS messages, paths
        return item.tolist() if hasattr(item, "tolist") else shorten(str(item), 2000)

    return json.dumps({key: item for key, item in value.items() if item is not None}, default=plain)


def abridged(values: dict[str, Any]) -> dict[str, Any]:
    """A point cloud among a skill's arguments must not cost the attempt its record."""
    texts = {str(key): to_json({"": value}) for key, value in values.items()}
    limit = _ROOM // max(1, len(texts))
    return {
        key: json.loads(text).get("") if len(text) <= limit else shorten(text[5:], min(limit, 200))
        for key, text in texts.items()
    }
