"""The spool: the intent of each open capture, and a durable copy of the ring's part in it.

spool/cursor.json          how far the log has been followed
spool/captures/<case id>   one Capture each
spool/generations/...      the ring's own layout, shared by captures that overlap
spool/successes/           the last success of each phase
spool/periods/             how often each phase failed, under each software
spool/writing/             the case being written
"""

import shutil
from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.capture.pending import FORMAT, Capture
from memory_layer.ring.reader import Generation, Ring, TopicReader
from memory_layer.ring.segment import NEVER


class Spool:
    """The folder that holds the open captures, so that they survive a crash."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._copied: dict[Path, int] = {}  # messages, by the copy's path
        self._small: dict[Path, tuple[int, int]] = {}

    def save(self, capture: Capture) -> None:
        files.make_folder(self.root / "captures")
        content = capture.model_dump_json().encode()
        files.replace(self.root / "captures" / capture.case_id, content, durable=True)

    def load(self, case_id: str) -> Capture | None:
        try:
            return Capture.model_validate(
                files.read_versioned(self.root / "captures" / case_id, FORMAT)
            )
        except ValidationError:
            return None

    def captures(self) -> list[Capture]:
        return list(filter(None, map(self.load, files.names_in(self.root / "captures"))))

    def mirror(self, ring: Ring, captures: Collection[Capture]) -> None:
        """Make durable all that the ring holds for these captures. Only what is new is copied."""
        for generation in ring.generations():
            beat = generation.heartbeat()  # read first: all before it is in the segments
            folder = self.root / "generations" / generation.name
            if beat is None:
                continue
            if not folder.is_dir():  # new, or someone has deleted the spool
                self._copied.clear()
                self._small.clear()
            try:
                files.make_folder(folder)
                for track in generation.tracks():
                    self._mirror_track(track, folder / track.folder.name, captures)
                self._copy_if_changed(generation.folder / "generation.json", folder)
                files.replace(folder / "clock", beat.pack(), durable=True)
            except FileNotFoundError:
                if generation.folder.exists():
                    raise

    def _mirror_track(
        self, track: TopicReader, folder: Path, captures: Collection[Capture]
    ) -> None:
        files.make_folder(folder)
        self._copy_if_changed(track.folder / "topic.json", folder)
        self._copy_if_changed(track.folder / "latched", folder)
        added = False
        for index, segment in enumerate(track.segments()):
            # The oldest segment shows whether the ring had already dropped part of a window.
            if any(
                segment.overlaps(c.epoch, c.start, c.end if index else -NEVER) for c in captures
            ):
                path = folder / segment.path.name
                added |= path not in self._copied
                self._copied[path] = segment.copy_to(path, self._copied.get(path, 0))
        if added:
            files.sync(folder)

    def _copy_if_changed(self, source: Path, folder: Path) -> None:
        try:
            status = source.stat()
            if self._small.get(folder / source.name) != (status.st_ino, status.st_mtime_ns):
                files.replace(folder / source.name, source.read_bytes(), durable=True)
                self._small[folder / source.name] = (status.st_ino, status.st_mtime_ns)
        except FileNotFoundError:
            pass

    def forget(self, case_id: str) -> None:
        (self.root / "captures" / case_id).unlink(missing_ok=True)

    def prune(self, remaining: Collection[Capture]) -> None:
        """Delete the copies that no capture needs."""
        if not remaining:
            shutil.rmtree(self.root / "generations", ignore_errors=True)
            self._copied.clear()
            self._small.clear()
        for generation in self.generations():
            for track in generation.tracks():
                for segment in track.segments():
                    if not any(segment.overlaps(c.epoch, c.start, -NEVER) for c in remaining):
                        segment.path.unlink()
                        self._copied.pop(segment.path, None)

    def generations(self) -> list[Generation]:
        return Ring(self.root).generations()
