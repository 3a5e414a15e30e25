"""A folder with a small JSON file for each phase of each task."""

import contextlib
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.ids import digest
from memory_layer.base.payload import Json
from memory_layer.timeline.events import Event

_PHASES_KEPT = 1000


class PhaseFiles:
    """Disk errors are ignored: they cost a comparison, not a case."""

    def __init__(self, folder: Path, version: int) -> None:
        self._folder = folder
        self._version = version

    def _path(self, event: Event) -> Path:
        return self._folder / digest(event.task, event.phase)

    def read(self, event: Event) -> Json | None:
        """Of the phase that an event is in. None if it has none in this format."""
        with contextlib.suppress(OSError):
            found = files.read_json(self._path(event))
            if isinstance(found, dict) and found.pop("format", None) == self._version:
                return found
        return None

    def write(self, event: Event, content: Json) -> None:
        path = self._path(event)
        with contextlib.suppress(OSError):
            if not path.exists():
                files.make_folder(self._folder)
                oldest_first = sorted(self._folder.iterdir(), key=lambda old: old.stat().st_mtime)
                for old in oldest_first[:-_PHASES_KEPT]:
                    old.unlink()
            files.write_json(path, {"format": self._version, **content}, durable=False)
