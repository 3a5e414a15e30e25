"""Keeping a reply small enough for a model's context."""

import json
from collections.abc import Iterator
from typing import Any

from memory_layer.base.payload import Json
from memory_layer.base.text import shorten

MOST_CHARACTERS = 20_000
_LONGEST_TEXT = 600


def _with_short_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {shorten(key, _LONGEST_TEXT): _with_short_texts(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_with_short_texts, value))
    return shorten(value, _LONGEST_TEXT) if isinstance(value, str) else value


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def _collections(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The lists, and the mappings too large to be records, each with its field's name."""
    if isinstance(value, list) or (isinstance(value, dict) and len(value) > 30):
        yield name, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _collections(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _collections(item, name)


def bounded(reply: Json) -> Json:
    """The largest lists lose their ends, and `left_out` says how many items of each field."""
    found: Json = _with_short_texts(reply)
    while _size(found) > MOST_CHARACTERS:
        collections = [each for each in _collections(found, "") if len(each[1]) > 1]
        if not collections:
            return {"error": f"the reply is over {MOST_CHARACTERS} characters: ask for less"}
        name, items = max(collections, key=lambda each: _size(each[1]))
        count = len(items) // 2
        for _ in range(count):
            items.popitem() if isinstance(items, dict) else items.pop()
        left_out = found.setdefault("left_out", {})
        left_out[name] = left_out.get(name, 0) + count
    return found
