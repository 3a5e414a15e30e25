"""Placing messages in simulated time, from the ticks of `/clock`."""

import bisect
import uuid
from dataclasses import replace

import numpy as np

from memory_layer.base.clock import Moment, boot_id
from memory_layer.base.units import NS

TICKS_PER_DRAIN = 32  # the newest ones: all of a /clock up to 400 Hz
_TICKS_KEPT = 64 * TICKS_PER_DRAIN
_SAME_CLOCK = NS // 10  # a publisher whose delay is this near to that of /clock shares its time


class SimulatedClock:
    """Maps arrival times onto `/clock`. Until its first tick, the host's clock stands in."""

    def __init__(self, before_restart: Moment | None = None) -> None:
        self._epoch = boot_id()
        self._arrivals: list[int] = []
        self._values: list[int] = []
        self._sent: list[int] = []  # when each tick was sent, on its publisher's wall clock
        self._sent_arrivals: list[int] = []
        self._began = 0
        self._before: SimulatedClock | None = None
        last = before_restart
        self._resumes = last if last and last.simulated and last.boot == boot_id() else None

    @property
    def started(self) -> bool:
        return bool(self._values)

    def add_ticks(self, arrivals: list[int], values: list[int], sent: list[int]) -> None:
        for kept in (self._arrivals, self._values, self._sent, self._sent_arrivals):
            del kept[:-_TICKS_KEPT]
        for arrival, value, sent_at in zip(arrivals, values, sent, strict=True):
            arrival = max([arrival, *self._arrivals[-1:]])
            if self._sent and sent_at < self._sent[-1]:  # its clock has stepped back
                self._sent, self._sent_arrivals = [], []
            self._sent.append(sent_at)
            self._sent_arrivals.append(arrival)
            if not self._values or value < self._values[-1]:
                self._begin_epoch(arrival, value)
            elif len(self._values) > 1 and self._values[-1] > self._values[-2]:
                self._mark_pause(arrival, value)
            self._arrivals.append(arrival)
            self._values.append(value)

    def _mark_pause(self, arrival: int, value: int) -> None:
        """A tick far later than the pace so far explains was preceded by a pause."""
        pace = (self._arrivals[-1] - self._arrivals[-2]) / (self._values[-1] - self._values[-2])
        running = int((value - self._values[-1]) * pace)
        if 0 < running < (arrival - self._arrivals[-1]) // 4:
            self._arrivals.append(arrival - running)
            self._values.append(self._values[-1])

    def _begin_epoch(self, arrival: int, value: int) -> None:
        before = SimulatedClock()
        before._epoch, before._arrivals, before._values = self._epoch, self._arrivals, self._values
        self._before, self._began, self._arrivals, self._values = before, arrival, [], []
        resumes, self._resumes = self._resumes, None
        if resumes and value >= resumes.time:
            self._epoch = resumes.epoch
        else:
            self._epoch = f"{boot_id()}/{uuid.uuid4().hex[:8]}"

    def read(self, host: Moment) -> Moment:
        """The last tick that had arrived by then."""
        if self._values:
            value = self._values[self._tick_before(host.steady)]
            return replace(host, epoch=self._epoch, time=value, ros=value)
        if self._resumes and host.steady - self._resumes.steady < 30 * NS:
            return replace(self._resumes, wall=host.wall, steady=host.steady)
        return host

    def in_step_with_ticks(self, estimated: list[int], sent: list[int]) -> list[int]:
        """Better arrival times for messages that have only estimates, as with Cyclone DDS.

        Each topic's delay is estimated apart, which can put a message beside the wrong tick. The
        send times keep their order, if the publisher has the same wall clock as that of `/clock`.
        """
        if not self._sent:
            return estimated
        first = max(0, bisect.bisect_right(self._sent, sent[0]) - 1)
        ticks_sent = np.array(self._sent[first:])
        delays = np.array(self._sent_arrivals[first:]) - ticks_sent
        own = np.array(sent)
        changes = np.interp(own - ticks_sent[0], ticks_sent - ticks_sent[0], delays - delays[0])
        times = np.maximum.accumulate(own + delays[0] + changes.astype(np.int64))
        return list(times.tolist()) if np.abs(times - estimated).max() < _SAME_CLOCK else estimated

    def place(self, arrivals: list[int]) -> list[tuple[str, slice, list[int]]]:
        """The epoch and times of each run of messages; a reset among them makes two runs."""
        split = bisect.bisect_left(arrivals, self._began) if self._before else 0
        runs = []
        if self._before and split:
            runs.append((self._before._epoch, slice(split), self._before._map(arrivals[:split])))
        if split < len(arrivals):
            runs.append((self._epoch, slice(split, None), self._map(arrivals[split:])))
        return runs

    def _tick_before(self, arrival: int) -> int:
        """The index of the last tick up to then, or else of the first."""
        return max(0, bisect.bisect_right(self._arrivals, arrival) - 1)

    def _map(self, arrivals: list[int]) -> list[int]:
        if not self._values:
            return arrivals
        first = max(0, self._tick_before(arrivals[0]) - 1)
        xs, ys = np.array(self._arrivals[first:]), np.array(self._values[first:])
        if len(xs) > 1:
            # Assume one more tick like the last, so that a slow /clock bunches no messages.
            xs = np.append(xs, 2 * xs[-1] - xs[-2])
            ys = np.append(ys, 2 * ys[-1] - ys[-2])
        since_first = np.interp(np.array(arrivals) - xs[0], xs - xs[0], ys - ys[0])
        return list((since_first.astype(np.int64) + ys[0]).tolist())
