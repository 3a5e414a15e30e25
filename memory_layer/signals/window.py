"""`Window`: the last seconds of any signal, for any process on the robot, with no DDS traffic."""

import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json, describe
from memory_layer.base.units import NS, parse_duration, to_ns
from memory_layer.ring.reader import Ring, is_fresh
from memory_layer.ring.segment import FORMAT
from memory_layer.signals.cdr_walk import MAX_COLUMNS
from memory_layer.signals.condition_tracker import values_at
from memory_layer.signals.conditions import Values
from memory_layer.signals.derive import SCALAR
from memory_layer.signals.feed import Feed
from memory_layer.signals.settings import Signal, broken_links

SIGNALS_FILE = "signals.json"


def publish_signals(ring: Path, signals: Mapping[str, Signal], *, simulated: bool) -> None:
    """Leave the signals' settings beside the ring, so that readers need no configuration."""
    described = {
        n: s.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        for n, s in signals.items()
    }
    content = {"format": FORMAT, "simulated": simulated, "signals": described}
    files.write_json(ring / SIGNALS_FILE, content, durable=False)


@dataclass(frozen=True)
class Series:
    """A signal's samples, as `Window` gives them. It unpacks as `times, values`."""

    times: Values
    """Seconds of ROS time."""
    values: Values
    """One for each time, or for a signal with several elements, one row. NaN where missing."""
    names: tuple[str, ...]
    """The columns of those rows, such as joints' names."""

    def __iter__(self) -> Iterator[Values]:
        return iter((self.times, self.values))


class Window:
    """A reader of the signals in the ring of a memory that runs on this computer."""

    def __init__(self, ring: Ring, signals: Mapping[str, Signal], *, simulated: bool) -> None:
        """Use `open`."""
        self._ring = ring
        self._signals = signals
        self._simulated = simulated
        self._feeds: dict[tuple[str, ...], Feed] = {}
        self._lock = threading.Lock()

    @classmethod
    def open(
        cls,
        data_dir: str | os.PathLike[str] | None = None,
        *,
        namespace: str = "",
        signals: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> "Window":
        """The running nodes' window, with their signals, and any further `signals` of your own."""
        home = DataDir.find(data_dir, namespace)
        root = home.ring
        found = files.read_json(root / SIGNALS_FILE)
        if found is None:
            raise MemoryLayerError(
                f"there is no window in {home.path}: is state_window running there?"
            )
        files.check_format(found["format"], FORMAT, root / SIGNALS_FILE)
        try:
            known = TypeAdapter(dict[str, Signal]).validate_python(
                {**found["signals"], **(signals or {})}
            )
        except ValidationError as error:
            raise MemoryLayerError(describe(error)) from None
        for (name, _), problem in broken_links(known):
            raise MemoryLayerError(f"{name}: {problem}")
        known = {
            name: signal.resolved(f"/{namespace.strip('/')}") for name, signal in known.items()
        }
        return cls(Ring(root), known, simulated=found["simulated"])

    @property
    def signals(self) -> list[str]:
        return list(self._signals)

    @property
    def live(self) -> bool:
        """Whether `state_window` is filling it now."""
        with self._lock:
            return is_fresh(self._ring.heartbeat())

    def _feed(self, *names: str) -> Feed:
        if names not in self._feeds:
            self._feeds[names] = Feed(self._ring, self._signals, names)
        return self._feeds[names]

    def read(self, signal: str, last: float | str = 1.0) -> Series:
        """A signal's samples of the `last` seconds before now. They are yours to keep."""
        if signal not in self._signals:
            raise MemoryLayerError(f"unknown signal {signal!r}; {choices(signal, self._signals)}")
        length = to_ns(min(parse_duration(last), 3600))
        with self._lock:
            beat = self._ring.heartbeat()
            now = self._ring.now(simulated=self._simulated)
            if beat is None or beat.epoch != now.epoch:
                return Series(np.empty(0), np.empty(0), ())
            feed = self._feed(signal)
            feed.rewind(now.epoch, now.time - length)
            frame = feed.advance(beat)
        if feed.mistakes():
            raise MemoryLayerError(f"cannot read {feed.why_unknown(signal)}")
        samples = frame.samples[signal]
        if self._signals[signal].follows_the_clock:
            times = frame.instants([signal])
            values = frame.at(signal, times)
        else:
            first = samples.times.searchsorted(frame.start, "right")
            times, values = samples.times[first:], samples.values[first:]
        seconds = (times + (now.ros - now.time)) / NS
        if samples.labels == SCALAR:
            return Series(seconds, values[:, 0], ())
        return Series(seconds, values, samples.labels)

    def latest(self) -> Json:
        """Each signal's value now: a number, or numbers by name. None where it is unknown."""
        with self._lock:
            beat = self._ring.heartbeat()
            if beat is None or not is_fresh(beat):
                return dict.fromkeys(self._signals)
            feed = self._feed(*self._signals)
            feed.rewind(beat.epoch, beat.time - 1)
            frame = feed.advance(beat)
        return values_at(frame, self._signals, frame.end, MAX_COLUMNS)
