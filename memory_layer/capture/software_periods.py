"""How often each phase failed, between one change of its software and the next."""

import contextlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from memory_layer.capture.phase_files import PhaseFiles
from memory_layer.cases.differences import Difference, FlatProvenance, differences
from memory_layer.cases.manifest import SoftwarePeriod
from memory_layer.timeline.events import Event

FORMAT = 1
_PERIODS_KEPT, _CHANGES_KEPT = 20, 20
_HEARD_LATE = ("parameter", "announcement")  # a name that is absent may only be unknown so far


class _History(BaseModel):
    counted: tuple[str | None, int] = (None, 0)  # a log, and the last of its events
    software: FlatProvenance = {}
    periods: list[SoftwarePeriod] = []


def _changes(before: FlatProvenance, after: FlatProvenance) -> list[Difference]:
    def is_known(each: Difference) -> bool:
        return each.kind not in (*_HEARD_LATE, "version") or None not in (each.before, each.after)

    return list(filter(is_known, differences(before, after)))


class SoftwarePeriods:
    """The store of each phase's periods."""

    def __init__(self, folder: Path) -> None:
        self._files = PhaseFiles(folder, FORMAT)

    def _history(self, event: Event) -> _History:
        with contextlib.suppress(ValidationError):
            return _History.model_validate(self._files.read(event))
        return _History()

    def until(self, event: Event) -> list[SoftwarePeriod]:
        """Of the phase that an event is in, oldest first."""
        return [each for each in self._history(event).periods if each.since <= event.wall_time]

    def count(self, result: Event, software: FlatProvenance, log: str | None) -> None:
        """One attempt's success or failure. To count it again changes nothing."""
        history = self._history(result)
        if history.counted[0] == log and history.counted[1] >= result.seq:
            return
        changes = _changes(history.software, software)
        if changes or not history.periods:
            period = SoftwarePeriod(since=result.wall_time, changes=changes[:_CHANGES_KEPT])
            history.periods = [*history.periods, period][-_PERIODS_KEPT:]
        history.periods[-1].attempts += 1
        history.periods[-1].failures += result.type == "fail"
        history.counted = (log, result.seq)
        for kind, values in software.items():
            if kind in _HEARD_LATE:
                history.software[kind] = history.software.get(kind, {}) | values
            elif any(values.values()) or kind != "version":
                history.software[kind] = values
        self._files.write(result, history.model_dump(mode="json"))
