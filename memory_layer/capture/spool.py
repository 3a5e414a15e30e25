"""The spool: the intent of each open capture, and a durable copy of the ring's part in it.

spool/cursor.json          how far the log has been followed
spool/captures/<case id>   one Capture each
spool/messages/            their messages, shared by captures that overlap: see `spool_files`
spool/generations/         the same in format 1, which had the ring's own layout
spool/successes/           the last success of each phase
spool/periods/             how often each phase failed, under each software
spool/unlogged/            each process's events that the log doesn't have yet
spool/writing/             the case being written
"""

import math
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from pydantic import ValidationError

from memory_layer.base import files
from memory_layer.capture import shedding
from memory_layer.capture.pending import FORMAT, Capture
from memory_layer.capture.ring_copy import RingCopy, Wanted
from memory_layer.capture.spool_files import SpooledGeneration
from memory_layer.ring.reader import Ring

Room = Callable[[int], float]
"""From the bytes of messages that the spool has, the most that it may have."""


def unlimited(_: int) -> float:
    return math.inf


class Spool:
    """The folder that holds the open captures, so that they survive a crash."""

    def __init__(self, root: Path, room: Room = unlimited) -> None:
        self.root = root
        self._messages = root / "messages"
        self._room = room
        self._opened: dict[str, RingCopy] | None = None

    @property
    def _copies(self) -> dict[str, RingCopy]:
        if self._opened is None:
            names = files.names_in(self._messages)
            self._opened = {name: RingCopy(self._messages / name) for name in names}
        return self._opened

    def save(self, capture: Capture) -> None:
        files.make_folder(self.root / "captures")
        capture.format = FORMAT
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

    @property
    def has_format_1(self) -> bool:
        return (self.root / "generations").exists()

    def lacks_files(self, captures: Collection[Capture]) -> bool:
        """Whether someone has deleted a file of these captures. `mirror` then copies it again."""
        deleted = [copy.forget_deleted() for copy in self._copies.values()]
        saved = set(files.names_in(self.root / "captures"))
        return any(deleted) or any(capture.case_id not in saved for capture in captures)

    def mirror(self, ring: Ring, captures: Collection[Capture]) -> None:
        """Make durable all that the ring holds for these captures. Only what is new is copied."""
        if self.has_format_1:
            self._copy(Ring(self.root), captures, unlimited)
            (self.root / "generations").rename(migrated := self.root / "migrated")
            shutil.rmtree(migrated, ignore_errors=True)
        self._copy(ring, captures, self._room)

    def _copy(self, ring: Ring, captures: Collection[Capture], room: Room) -> None:
        def choose(wanted: list[Wanted]) -> list[Wanted]:
            parts = [part for copy in self._copies.values() for part in copy.parts]
            used = shedding.Usage(sum(p.size for p in parts), sum(p.bulky_size for p in parts))
            return shedding.choose(wanted, used, room(used.total))

        for generation in ring.generations():
            if generation.name not in self._copies:
                self._copies[generation.name] = RingCopy(self._messages / generation.name)
            self._copies[generation.name].update(generation, captures, choose)

    def files_of(self, capture: Capture) -> list[str]:
        """Those that its case is made from, relative to the spool."""
        paths = (path for copy in self._copies.values() for path in copy.needed_by([capture]))
        return [str(path.relative_to(self.root)) for path in paths]

    def forget(self, case_id: str) -> None:
        (self.root / "captures" / case_id).unlink(missing_ok=True)

    def prune(self, remaining: Collection[Capture]) -> None:
        """Delete the copies that no capture needs."""
        listed = {self.root / name for capture in remaining for name in capture.files}
        for name, copy in list(self._copies.items()):
            if needed := {*copy.needed_by(remaining), *listed.intersection(copy.paths)}:
                copy.keep_only(needed)
            else:
                shutil.rmtree(self._messages / name, ignore_errors=True)
                del self._copies[name]

    def generations(self) -> list[SpooledGeneration]:
        return [SpooledGeneration(self._messages / name) for name in files.names_in(self._messages)]
