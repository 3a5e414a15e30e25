"""Where one robot's memory lives, and who may write to it."""

import contextlib
import fcntl
import hashlib
import os
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.files import make_folder
from memory_layer.base.ownership import explain, require_access, return_to_owner_at_exit

SHARED_MEMORY = Path("/dev/shm")
BASELINE_FILE = "baseline.json"  # in a data directory, and in a case
NODES = ("state_window", "task_context", "event_timeline", "failure_trigger")
PROCESSES = ("state_window", "task_context", "failure_trigger")
"""`task_context` also hosts the node `event_timeline`: together they are the log's one writer."""


class AlreadyRunning(MemoryLayerError):
    """Another process writes this part of the data directory."""


@dataclass(frozen=True)
class DataDir:
    """A data directory, and the path of each thing in it."""

    path: Path

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None = None, namespace: str = "") -> "DataDir":
        """The given folder, or else `$ROS_HOME/memory_layer/<namespace>`."""
        if not given:
            home = Path(os.environ.get("ROS_HOME") or "~/.ros")
            given = home / "memory_layer" / namespace.strip("/").replace("/", "-")
        path = Path(os.path.expanduser(given)).resolve()
        return_to_owner_at_exit(path)
        return cls(path)

    @property
    def log(self) -> Path:
        return self.path / "log.db"

    @property
    def index(self) -> Path:
        return self.path / "cases.db"

    @property
    def lessons(self) -> Path:
        return self.path / "lessons.db"

    @property
    def stats(self) -> Path:
        return self.path / "stats.db"

    @property
    def baseline(self) -> Path:
        return self.path / BASELINE_FILE

    @property
    def self_learnt_baseline(self) -> Path:
        return self.path / "baseline.learnt.json"

    @property
    def cases(self) -> Path:
        return self.path / "cases"

    @property
    def spool(self) -> Path:
        return self.path / "spool"

    @property
    def captures(self) -> Path:
        return self.spool / "captures"

    @property
    def sync(self) -> Path:
        return self.path / "sync"

    @property
    def uploaded(self) -> Path:
        """An empty file for each case that the fleet has."""
        return self.sync / "uploaded"

    @property
    def ring(self) -> Path:
        """Its usual place in shared memory needs no link, so a full disk can't stop it."""
        link = self.path / "ring"
        return link if link.is_symlink() else self._ring_under(SHARED_MEMORY)

    @property
    def survey(self) -> Path:
        """The versions that the nodes found when they started."""
        return self.ring / "survey.json"

    def _ring_under(self, parent: Path) -> Path:
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:12]
        return parent / f"memory_layer-{os.getuid()}-{digest}"

    def _essential_paths(self) -> list[Path]:
        """Those without which the nodes cannot work."""
        locks = self.path / "locks"
        paths = [self.cases, self.spool, self.captures, locks, *(locks / n for n in PROCESSES)]
        paths += [self.spool / name for name in ("cursor.json", "messages")]
        with contextlib.suppress(OSError):  # then a folder above them is named
            paths += [*self.captures.glob("*"), *self.spool.glob("messages/*")]
        return paths + [Path(f"{self.log}{suffix}") for suffix in ("", "-wal", "-shm")]

    def require(self) -> "DataDir":
        require_access(self.path, [self.cases, self.log], write=False)
        if not self.path.is_dir():
            raise MemoryLayerError(
                f"there is no data directory at {self.path}: "
                "start the nodes first, or give --data-dir; `import` and `scan` also make one"
            )
        if not self.cases.is_dir() and (self.path.parent / "spool").is_dir():
            raise MemoryLayerError(f"the data directory is {self.path.parent}, not {self.path}")
        return self

    def create(self) -> None:
        require_access(self.path, self._essential_paths(), write=True)
        try:
            for folder in (self.cases, self.spool, self.path / "locks"):
                make_folder(folder)
        except OSError as error:
            reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            if isinstance(error, PermissionError):
                reason = explain(error)
            raise MemoryLayerError(
                f"cannot use {self.path} as the data directory: {reason}"
            ) from None

    def link_ring(self, parent: Path) -> None:
        """Create this directory's own ring folder under `parent`, and point `ring` at it."""
        folder = self._ring_under(parent)
        try:
            make_folder(folder)
            if folder.lstat().st_uid != os.getuid():
                raise MemoryLayerError(f"the ring folder {folder} belongs to another user")
            if self.ring.resolve() != folder.resolve():
                draft = self.path / f".ring-{uuid.uuid4().hex}"
                draft.symlink_to(folder)
                draft.replace(self.path / "ring")
            with contextlib.suppress(FileExistsError):
                (folder / "home").symlink_to(self.path)
        except OSError as error:
            raise MemoryLayerError(f"cannot set up the ring in {folder}: {error}") from None

    def lock(self, process: str) -> BinaryIO:
        """Become the only `process` here, until the returned file is closed or its holder dies."""
        path = self.path / "locks" / process
        try:
            file: BinaryIO = path.open("a+b", buffering=0)
        except OSError:
            if not path.exists():
                raise
            file = path.open("rb")  # a read-only disk can still be locked
        for _ in range(10):  # `holder` takes the lock for an instant
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            file.close()
            raise self._in_use(process)
        with contextlib.suppress(OSError):
            file.truncate(0)
            file.write(str(os.getpid()).encode())
        return file

    def still_holds(self, process: str, lock: BinaryIO) -> bool:
        """Whether the file of a lock has not been deleted or moved since it was taken."""
        try:
            return os.path.samestat(os.fstat(lock.fileno()), (self.path / "locks" / process).stat())
        except OSError:
            return False

    def holder(self, process: str) -> int | None:
        """The id of the running `process` (0 if it couldn't be noted), or None."""
        with contextlib.suppress(FileNotFoundError), (self.path / "locks" / process).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read() or 0)
        return None

    def running_elsewhere(self) -> list[Path]:
        """This user's other data directories that nodes are running in, if none is in this one."""
        if self.holder("state_window") is not None:
            return []
        homes = SHARED_MEMORY.glob(f"memory_layer-{os.getuid()}-*/home")
        return sorted(h.resolve() for h in homes if DataDir(h).holder("state_window") is not None)

    def require_idle(self) -> None:
        for process in PROCESSES:
            if self.holder(process) is not None:
                raise self._in_use(process)

    def _in_use(self, process: str) -> AlreadyRunning:
        return AlreadyRunning(
            f"{self.path} is already in use by {process} (process {self.holder(process)}): stop "
            "that process, or choose another data directory"
        )


CANNOT_START = 2
