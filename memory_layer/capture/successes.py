"""The last success of each phase, with its versions and parameters. A case takes its own copy."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.base.ids import digest
from memory_layer.capture.log_excerpt import announced
from memory_layer.cases.differences import flat_provenance
from memory_layer.cases.manifest import LastSuccess
from memory_layer.cases.provenance import Provenance
from memory_layer.tasks.attempts import attempts_in
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import LogReader

FORMAT = 1
_PHASES_KEPT = 1000

ProvenanceAt = Callable[[float], Provenance]
"""The provenance at a wall time, as far as it is known."""


class Successes:
    """The store of last successes. Disk errors are ignored: they cost a comparison, not a case."""

    def __init__(self, folder: Path, provenance_at: ProvenanceAt) -> None:
        self._folder = folder
        self._provenance_at = provenance_at

    def _path(self, event: Event) -> Path:
        return self._folder / digest(event.task, event.phase)

    def last(self, event: Event) -> LastSuccess | None:
        """Of the phase that an event is in."""
        with contextlib.suppress(OSError, ValidationError):
            found = files.read_json(self._path(event))
            if isinstance(found, dict) and found.pop("format", None) == FORMAT:
                return LastSuccess.model_validate(found)
        return None

    def note(self, event: Event, log: LogReader) -> None:
        if event.type != "success" or event.origin == "emit" or not event.attempt:
            return
        last = self.last(event)
        if last and last.event_id == event.id:  # seen before a restart, when more was known
            return
        known = self._provenance_at(event.wall_time)
        provenance = known.updated(
            version=known.version or event.version, announced=announced(log, event.seq)
        )
        attempt = attempts_in(log.latest(None, task_id=event.task_id, attempt=event.attempt))
        record = LastSuccess(
            event_id=event.id,
            **event.model_dump(include={"task_id", "attempt", "wall_time"}),
            facts=flat_provenance(provenance, next(iter(attempt), None)),
        ).model_dump()
        with contextlib.suppress(OSError):
            if last is None:
                files.make_folder(self._folder)
                oldest_first = sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)
                for path in oldest_first[:-_PHASES_KEPT]:
                    path.unlink()
            files.write_json(self._path(event), {"format": FORMAT, **record}, durable=False)
