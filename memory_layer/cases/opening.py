"""`opening.json`: the state at the start of a case's window, from which it can be run again.

Times are nanoseconds on the window's clock.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json, parse_stored
from memory_layer.ring.cursor import BlindInterval
from memory_layer.signals.condition_tracker import TrackerState
from memory_layer.signals.derive import Samples
from memory_layer.signals.feed import FeedState
from memory_layer.tasks.state import Takeover

FORMAT = 1


class StoredSamples(BaseModel):
    """A signal's samples, as JSON can hold them."""

    model_config = ConfigDict(defer_build=True)

    times: list[int]
    values: list[list[float | None]]
    labels: tuple[str, ...]

    @property
    def is_a_table(self) -> bool:
        widths = {len(row) for row in self.values}
        has_rows = len(self.times) == len(self.values) and widths == {len(self.labels)} != {0}
        return has_rows and all(abs(time) < 2**63 for time in self.times)


class Opening(BaseModel):
    """The content of `opening.json`."""

    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    time: int | None = None  # None if the signals' state is unknown
    signals: dict[str, dict[str, StoredSamples]] = {}
    detectors: dict[str, TrackerState] = {}
    conditions: dict[str, TrackerState] = {}  # the task tables', by their text
    blind: list[BlindInterval] = []
    tasks: list[Json] = []
    takeovers: list[Takeover] = []

    def feed_state(self, names: Iterable[str]) -> FeedState:
        def restored(stored: StoredSamples) -> Samples:
            times, values = np.array(stored.times, np.int64), np.array(stored.values, float)
            return Samples(times, values, stored.labels)

        known = self.signals.keys() & set(names)
        return {n: {key: restored(s) for key, s in self.signals[n].items()} for n in known}


def read_opening(case: Path) -> Opening:
    if not (path := case / "opening.json").exists():
        return Opening()
    if (found := files.read_versioned(path, FORMAT)) is None:
        raise MemoryLayerError(f"{path} is damaged: it is not a JSON object")
    opening = parse_stored(Opening, found, path)
    for name, parts in opening.signals.items():
        if "level" not in parts or not all(each.is_a_table for each in parts.values()):
            raise MemoryLayerError(f"{path} is damaged: the samples of {name} don't fit together")
    if any(abs(time) >= 2**63 for interval in opening.blind for time in interval):
        raise MemoryLayerError(f"{path} is damaged: a time in `blind` is too large")
    return opening
