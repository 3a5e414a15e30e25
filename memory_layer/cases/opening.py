"""`opening.json`: the state at the start of a case's window, from which it can be run again.

Times are nanoseconds on the window's clock.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from memory_layer.base import files
from memory_layer.base.payload import Json, parse_stored
from memory_layer.ring.cursor import BlindInterval
from memory_layer.signals.condition_tracker import TrackerState
from memory_layer.signals.derive import Samples
from memory_layer.signals.feed import FeedState
from memory_layer.tasks.state import Takeover

FORMAT = 1


class StoredSamples(BaseModel):
    model_config = ConfigDict(defer_build=True)

    times: list[int]
    values: list[list[float | None]]
    labels: tuple[str, ...]


class Opening(BaseModel):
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
        return {
            name: {
                key: Samples(np.array(s.times, np.int64), np.array(s.values, float), s.labels)
                for key, s in self.signals[name].items()
            }
            for name in names
            if name in self.signals
        }


def read_opening(case: Path) -> Opening:
    if not (path := case / "opening.json").exists():
        return Opening()
    return parse_stored(Opening, files.read_versioned(path, FORMAT), path)
