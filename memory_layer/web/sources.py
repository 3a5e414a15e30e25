"""Where the console's cases and events come from: a data directory, or a fleet."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from starlette.exceptions import HTTPException

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.payload import Json
from memory_layer.cases import labels
from memory_layer.cases.index import names_fitting
from memory_layer.query.archive import Searchable
from memory_layer.query.cached_archive import CachedArchive
from memory_layer.timeline.log import LenientReader


class ConsoleSource(Protocol):
    """Each method may be called from any thread. A `case_id` is one that `find` gave."""

    def title(self) -> str: ...
    def archive(self) -> contextlib.AbstractContextManager[Searchable]: ...
    def find(self, given: str) -> str: ...
    def folder(self, case_id: str) -> Path: ...
    def labels(self, case_id: str) -> Json: ...
    def label(self, case_id: str, entry: Json) -> None: ...


class LocalSource:
    """One data directory. Nothing outside it is read, whatever a request names."""

    def __init__(self, data_dir: DataDir) -> None:
        self.data_dir = data_dir
        self._archive = CachedArchive(data_dir)
        self._lock = threading.Lock()

    def title(self) -> str:
        with LenientReader(self.data_dir.log) as log:
            running = log.running()
        return running.robot_id if running else self.data_dir.path.name

    @contextlib.contextmanager
    def archive(self) -> Iterator[CachedArchive]:
        with self._lock:
            self._archive.refresh()
            yield self._archive

    def find(self, given: str) -> str:
        """From an id, or a unique part of one."""
        names = files.names_in(self.data_dir.cases)
        fitting = [given] if given in names else names_fitting(given, names)
        if len(fitting) > 1:
            raise HTTPException(
                404, f"{given!r} matches {len(fitting)} cases, such as {fitting[-1]}"
            )
        if not fitting and given in files.names_in(self.data_dir.captures):
            raise HTTPException(404, f"the case {given} is still being captured: try again soon")
        if not fitting:
            raise HTTPException(404, f"there is no case {given!r}: retention may have deleted it")
        return fitting[0]

    def folder(self, case_id: str) -> Path:
        folder = self.data_dir.cases / case_id
        if link := next((path for path in (folder, *folder.iterdir()) if path.is_symlink()), None):
            raise HTTPException(
                403,
                f"{link.name} is a symbolic link, and the console does not follow links: use "
                "`import`",
            )
        return folder

    def labels(self, case_id: str) -> Json:
        return labels.read_labels(self.folder(case_id))

    def label(self, case_id: str, entry: Json) -> None:
        labels.set_labels(self.folder(case_id), entry)


class FleetSource:
    """A fleet. Each use has a connection of its own, so an outage leaves nothing broken."""

    def __init__(self, url: str, cache: Path) -> None:
        self._url, self._cache = url, cache
        self._downloading = threading.Lock()

    def title(self) -> str:
        return ""

    def archive(self) -> contextlib.AbstractContextManager[Searchable]:
        from memory_layer.fleet.archive import FleetArchive  # it needs the extra

        return contextlib.closing(FleetArchive(self._url, self._cache))

    def find(self, given: str) -> str:
        with self.archive() as archive:
            return archive.labels(given)[0]

    def folder(self, case_id: str) -> Path:
        with self._downloading, self.archive() as archive:
            return archive.folder(case_id)

    def labels(self, case_id: str) -> Json:
        with self.archive() as archive:
            return archive.labels(case_id)[1]

    def label(self, case_id: str, entry: Json) -> None:
        with self.archive() as archive:
            archive.label(case_id, entry)
