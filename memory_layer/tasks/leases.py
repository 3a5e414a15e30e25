"""Leases, which are kept in memory alone so that renewing one costs no write."""

from memory_layer.base.clock import Moment
from memory_layer.base.units import NS, to_ns
from memory_layer.ring.cursor import AFTER_START
from memory_layer.tasks.state import MachineState

_AWAY = NS * 3 // 2  # a longer pause between two looks means that this process was frozen
_AFTER_FREEZE = 2 * NS  # time for callers to resend; a new process must be discovered as well


class Leases:
    """The skills' leases, on the host's clock: a process is alive whatever a simulation does.

    Nobody could be heard while this process was away. So afterwards each lease starts again, and
    timeouts wait a little: a result that was sent in time still counts.
    """

    def __init__(self) -> None:
        self._now: int | None = None
        self._settled_at = 0
        self._renewed: dict[str, int] = {}
        self._inherited: set[str | None] | None = None

    def advance(self, now: Moment) -> None:
        if self._now is None or not 0 <= now.steady - self._now <= _AWAY:
            grace = AFTER_START if self._now is None else _AFTER_FREEZE
            self._settled_at = max(self._settled_at, now.steady + grace)
            self._renewed.clear()
            self._inherited = None
        self._now = now.steady

    def in_grace(self, attempt: str | None) -> bool:
        """Whether this attempt began before the process came back, and that was only just now."""
        settling = (self._now or 0) < self._settled_at
        return settling and attempt is not None and attempt in (self._inherited or ())

    def renew(self, state: MachineState, attempt: str, owner: str) -> None:
        if any(task.attempt == attempt and task.owner == owner for task in state.tasks.values()):
            self._renewed.pop(attempt, None)

    def lapsed(self, state: MachineState) -> set[str]:
        now = self._now or 0
        if self._inherited is None:
            self._inherited = {task.attempt for task in state.tasks.values()}
        leases = {t.attempt: t.lease for t in state.tasks.values() if t.attempt and t.lease}
        self._renewed = {attempt: self._renewed.get(attempt, now) for attempt in leases}
        return {key for key, lease in leases.items() if now - self._renewed[key] > to_ns(lease)}
