"""What the readers of each kind of file share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import yaml

from memory_layer.ring.topic import Qos, Topic

Recorded = tuple[Topic, int, int, bytes]
"""A message's topic, its time and send time in ns, and its bytes in CDR."""

MESSAGE_BYTES = 150  # what Python needs to hold one, beside its own bytes

_POLICIES = {
    "reliability": {"reliable": 1, "best_effort": 2},
    "durability": {"transient_local": 1, "volatile": 2},
}


class Storage(Protocol):
    """One file. Reading gives what survives, and then raises if the file is damaged."""

    declared: int | None  # messages, by the file's own count
    topics: list[Topic]  # those known so far

    def __init__(self, path: Path, scratch: Path) -> None: ...

    def messages(self) -> Iterator[Recorded]: ...


def full_type(name: str) -> str:
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def parse_qos(offered: Any) -> list[Qos]:
    """From a list or its YAML text, with numbers or, from version 9, with words."""
    profiles = []
    with contextlib.suppress(yaml.YAMLError, TypeError, AttributeError, RecursionError):
        for found in (yaml.safe_load(offered) if isinstance(offered, str) else offered) or []:
            chosen = {
                key: words.get(found.get(key), found.get(key)) for key, words in _POLICIES.items()
            }
            profiles.append(Qos(**{key: value for key, value in chosen.items() if value in (1, 2)}))
    return profiles
