"""Keeping the log within its limits, a small step at a time so that no command waits for it."""

from collections.abc import Callable
from dataclasses import dataclass

from memory_layer.base.clock import YEAR_2000, Moment
from memory_layer.base.units import NS
from memory_layer.service.log_writer import LogWriter
from memory_layer.tasks.step import MachineStep

_EVERY = 10 * NS
_STEP = 500  # events
_SLACK = 0.9  # of the size limit, so that pruning isn't needed again at once
_AGE_SLACK = 0.01  # likewise


@dataclass(frozen=True)
class Limits:
    """How far the log may be pruned."""

    size: int
    age: float | None
    until_seq: int  # the last event that the trigger has followed, and the statistics have counted
    until_time: float  # the wall time from which a case may still want its events


class Pruner:
    """Deletes the log's oldest events."""

    def __init__(self, log_writer: LogWriter, limits: Callable[[Moment], Limits]) -> None:
        self._log_writer = log_writer
        self._find_limits = limits
        self._limits: Limits | None = None
        self._looked: int | None = None

    @property
    def at_work(self) -> bool:
        return self._limits is not None

    def is_due(self, now: Moment) -> bool:
        if self._limits is None and (self._looked is None or now.steady - self._looked >= _EVERY):
            self._looked, limits = now.steady, self._find_limits(now)
            self._limits = limits if self._last_to_go(limits, now, begun=False) else None
        return self.at_work

    def _last_to_go(self, limits: Limits, now: Moment, *, begun: bool) -> int:
        log = self._log_writer.log
        too_big = log.size() > limits.size * (_SLACK if begun else 1)
        oldest = now.wall / NS - (limits.age or now.wall) * (1 if begun else 1 + _AGE_SLACK)
        last = 0
        for seq, wall_time in log.oldest(limits.until_seq, _STEP):
            # An event from before the clock was set has no age, and goes with those around it.
            unset = wall_time < YEAR_2000 / NS
            if limits.until_time <= wall_time <= now.wall / NS or not (
                too_big or wall_time < oldest
            ):
                break
            last = seq if too_big or not unset else last
        return last

    def step(self, step: MachineStep) -> None:
        """An action for the log writer, so that the deletion and its event are one commit."""
        limits = self._limits
        if limits and (last := self._last_to_go(limits, step.now, begun=True)):
            count = self._log_writer.log.prune(last)
            message = f"deleted {count} events, up to {last}, to keep within retention.log"
            step.log(
                None, "notice", code="log_pruned", data={"message": message, "until_seq": last}
            )
        else:
            self._limits = None
