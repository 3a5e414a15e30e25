"""The last success of each phase, with its versions and parameters. A case takes its own copy."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from memory_layer.capture.log_excerpt import announced
from memory_layer.capture.phase_files import PhaseFiles
from memory_layer.capture.software_periods import SoftwarePeriods
from memory_layer.cases.differences import flat_provenance
from memory_layer.cases.manifest import LastSuccess
from memory_layer.cases.provenance import Provenance
from memory_layer.tasks.attempts import attempts_in
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import LogReader

FORMAT = 1

ProvenanceAt = Callable[[float], Provenance]
"""The provenance at a wall time, as far as it is known."""


class Successes:
    """The store of last successes."""

    def __init__(self, folder: Path, provenance_at: ProvenanceAt, periods: SoftwarePeriods) -> None:
        self._files = PhaseFiles(folder, FORMAT)
        self._provenance_at = provenance_at
        self._periods = periods

    def last(self, event: Event) -> LastSuccess | None:
        """Of the phase that an event is in."""
        with contextlib.suppress(ValidationError):
            return LastSuccess.model_validate(self._files.read(event))
        return None

    def note(self, event: Event, log: LogReader) -> None:
        """Any event. An attempt's result is also counted in its period."""
        if event.type not in ("success", "fail") or event.origin == "emit" or not event.attempt:
            return
        known = self._provenance_at(event.wall_time)
        provenance = known.updated(
            version=known.version or event.version, announced=announced(log, event.seq)
        )
        self._periods.count(event, flat_provenance(provenance), log.identity())
        last = self.last(event)
        was_seen = last and last.event_id == event.id  # before a restart, when more was known
        if event.type == "fail" or was_seen:
            return
        attempts = attempts_in(log.latest(None, task_id=event.task_id, attempt=event.attempt))
        attempt = next(iter(attempts), None)
        record = LastSuccess(
            event_id=event.id,
            **event.model_dump(include={"task_id", "attempt", "wall_time"}),
            number=attempt.number if attempt else 1,
            facts=flat_provenance(provenance, attempt),
        )
        self._files.write(event, record.model_dump())
