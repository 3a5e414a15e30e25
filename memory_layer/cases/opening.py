"""`opening.json`: the state at the start of a case's window, from which it can be run again.

Times are nanoseconds on the window's clock.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import describe
from memory_layer.base.units import NS
from memory_layer.cases.detectors import Detectors
from memory_layer.window.clock import Moment
from memory_layer.window.conditions import Condition
from memory_layer.window.cursor import Blind
from memory_layer.window.derive import Samples
from memory_layer.window.feed import FeedState
from memory_layer.window.ring import Ring
from memory_layer.window.signals import Signal
from memory_layer.window.watch import Watch
from memory_layer.window.watcher import Watcher, WatcherState

FORMAT = 1


class _Samples(BaseModel):
    model_config = ConfigDict(defer_build=True)

    times: list[int]
    values: list[list[float | None]]
    labels: tuple[str, ...]


class Opening(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    time: int | None = None  # None if the signals' state is unknown
    signals: dict[str, dict[str, _Samples]] = {}
    detectors: dict[str, WatcherState] = {}
    conditions: dict[str, WatcherState] = {}  # the task tables', by their text
    blind: list[Blind] = []
    tasks: list[dict[str, Any]] = []
    takeovers: list[dict[str, Any]] = []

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
    path = case / "opening.json"
    if not path.exists():
        return Opening()
    found = files.read_json(path)
    if isinstance(found, dict):
        files.check_format(found.get("format"), FORMAT, path)
    try:
        return Opening.model_validate(found)
    except ValidationError as error:
        raise MemoryLayerError(f"{path} is damaged: {describe(error)}") from None


def find_opening(
    ring: Ring,
    signals: Mapping[str, Signal],
    live: Detectors,
    conditions: Iterable[Condition],
    start: Moment,
) -> Opening:
    """From the live detectors' last checkpoint before a moment, and the ring from there on."""
    watchers = {
        ("detectors", name): Watcher(d.condition, d.rearm) for name, d in live.detectors.items()
    }
    watchers |= {("conditions", str(condition)): Watcher(condition) for condition in conditions}
    watch = Watch(ring, signals, watchers, also=signals)
    checkpoint = live.checkpoint_before(start)
    watch.rewind(start.epoch, (checkpoint.time if checkpoint else start.time) - watch.warm_up - NS)
    if checkpoint:
        list(watch.advance(start.at(checkpoint.time)))
        watch.feed.restore(checkpoint.signals)
        for name, state in checkpoint.detectors.items():
            watchers["detectors", name].restore(state)
    list(watch.advance(start.at(start.time - 2)))
    last = watch.feed.advance(start.at(start.time - 1))
    opening = Opening(time=start.time, blind=list(last.blind))
    for (kind, name), watcher in watchers.items():
        watcher.feed(last)
        getattr(opening, kind)[name] = watcher.state()
    for name, parts in watch.feed.state().items():
        opening.signals[name] = {
            key: _Samples(times=s.times.tolist(), values=s.values.tolist(), labels=s.labels)
            for key, s in parts.items()
        }
    return opening
