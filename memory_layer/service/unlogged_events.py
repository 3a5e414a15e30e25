"""A process's events that the log doesn't have yet, kept in a file for its next start."""

import contextlib
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir

FORMAT = 1
FOLDER = "unlogged"


class UnloggedEvents:
    """The file is in the spool. While that disk can't be written, it is beside the ring."""

    def __init__(self, data_dir: DataDir, process: str) -> None:
        self._data_dir = data_dir
        self._process = process

    def _paths(self) -> list[Path]:
        parents = (self._data_dir.spool, self._data_dir.ring)
        return [parent / FOLDER / self._process for parent in parents]

    def load(self) -> list[str]:
        """Each event's JSON."""
        found: list[object] = []
        for path in self._paths():
            with contextlib.suppress(OSError, TypeError):
                found += (files.read_versioned(path, FORMAT) or {}).get("events", [])
        return list(dict.fromkeys(text for text in found if isinstance(text, str)))

    def save(self, texts: list[str]) -> bool:
        """These replace the earlier ones. False if there is no place for them."""
        is_saved = not texts
        for path in self._paths():
            with contextlib.suppress(OSError):
                if is_saved:
                    path.unlink(missing_ok=True)
                else:
                    files.make_folder(path.parent)
                    files.write_json(path, {"format": FORMAT, "events": texts}, durable=True)
                    is_saved = True
        return is_saved
