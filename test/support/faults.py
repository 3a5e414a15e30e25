"""The faults of a bad day, for nodes that `memory-layer run` has started."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections import Counter

from memory_layer.base import files, health
from memory_layer.base.data_dir import PROCESSES
from support import case_writers, children, until

DISK_SIZE = "8g"
# Each fault's weight. Most are followed at once by the next, while the nodes are recovering.
WEIGHTS = {
    "kill": 6,
    "freeze": 3,
    "freeze_writer": 1,
    "delete_ring": 2,
    "delete_data": 2,
    "fill_disk": 2,
    "storm": 1,
    "edit_configuration": 2,
}


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _children(pid):
    with contextlib.suppress(OSError):
        return children(pid)
    return []


class Faults:
    def __init__(self, rng, data_dir, config, supervisor, client, *, has_own_disk):
        self.counts = Counter()
        self.storms = []  # each one's events
        self.moved_to = data_dir.path.with_name("moved")
        self.moved_to.mkdir()
        self._frozen = []
        self._rng, self._data_dir, self._config = rng, data_dir, config
        self._supervisor, self._client = supervisor, client
        self._weights = {k: w for k, w in WEIGHTS.items() if has_own_disk or k != "fill_disk"}

    def run(self, rounds):
        """Each kind once, and then at random."""
        names = list(self._weights)
        self._rng.shuffle(names)
        names += self._rng.choices(list(self._weights), list(self._weights.values()), k=rounds)
        for name in names[:rounds]:
            time.sleep(self._rng.uniform(0, 0.5))
            getattr(self, name)()
            self.counts[name] += 1

    def _pids(self, names):
        def running():
            pids = [self._data_dir.holder(name) for name in names]
            return set(pids) <= set(_children(self._supervisor)) and pids

        return until(running, "a restart")

    def _some_nodes(self):
        return self._rng.choice([*([name] for name in PROCESSES * 2), PROCESSES])

    def wait_for_reports(self, names=PROCESSES):
        """Until each has been through its loop again."""
        for name in names:
            health.clear(self._data_dir.ring, name)
        until(lambda: all(health.read(self._data_dir.ring, name) for name in names), "reports")

    def kill(self):
        victims = self._pids(names := self._some_nodes())
        self.counts.update(f"killed {name}" for name in names)
        writers = [pid for each in victims for pid in _children(each)]
        _signal(victims + writers * (self._rng.random() < 0.5), signal.SIGKILL)
        until(lambda: not set(victims) & set(_children(self._supervisor)))

    def freeze(self):
        victims = self._pids(self._some_nodes())
        _signal(victims, signal.SIGSTOP)
        time.sleep(self._rng.uniform(0.1, 1.2))
        _signal(victims, signal.SIGCONT)

    def freeze_writer(self):
        """It is never thawed."""
        (node,) = self._pids(["failure_trigger"])
        self._client.dump()
        writers = until(lambda: case_writers(node), "a case writer")
        _signal(writers, signal.SIGSTOP)
        self._frozen += map(_handle, writers)

    def delete_ring(self):
        self.wait_for_reports(["state_window"])
        shutil.rmtree(self._data_dir.ring, ignore_errors=True)
        self.wait_for_reports(["state_window"])

    def delete_data(self):
        """Only running nodes can restore anything. Cases are moved, for the audit to read."""
        self.wait_for_reports()
        root = self._data_dir.path
        what = self._rng.choice(["everything", "log.db", "log.db-wal", "spool", "locks"])
        self.counts[f"deleted {what}"] += 1
        if what.startswith("log.db"):
            (root / what).unlink()
        else:
            path = root if what == "everything" else root / what
            path.rename(self.moved_to / str(self.counts["delete_data"]))
        until(
            lambda: all((root / n).exists() for n in ("log.db", "log.db-wal", "spool/cursor.json"))
        )
        self._pids(PROCESSES)
        self.wait_for_reports()

    def fill_disk(self):
        disk = self._data_dir.path.parent
        while _resize(disk, shutil.disk_usage(disk).used + 2_000_000):
            pass  # it has grown in the meantime
        fill(disk)
        time.sleep(self._rng.uniform(0.2, 1.5))
        assert not _resize(disk, DISK_SIZE)
        (disk / "filler").unlink(missing_ok=True)

    def storm(self):
        letters = "ghjkmnpqrs"
        codes = (f"storm_{first}{second}" for first in letters for second in letters)
        self.storms.append([self._client.emit("fail", "perception", code=code) for code in codes])
        self._client.flush()

    def edit_configuration(self):
        text = self._rng.choice(["window: {before: 9s}\ntopics: [/other]", "window: [", None])
        self._config.unlink(missing_ok=True)
        if text:
            self._config.write_text(text)

    def cases(self):
        """By id. One that was moved just as it appeared has been written twice."""
        parents = [*self.moved_to.glob("*/cases"), self._data_dir.cases]
        return {name: parent / name for parent in parents for name in files.names_in(parent)}

    def close(self):
        for handle in filter(None, self._frozen):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)


def fill(disk):
    """Takes what is free on a small file system. The count spares a large one, given by mistake."""
    command = ["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=100000"]
    assert subprocess.run(command, capture_output=True).returncode, f"{disk} is not full"


def _handle(pid):
    """It stands for that process alone, even after its id has been used again."""
    with contextlib.suppress(ProcessLookupError):
        return os.pidfd_open(pid)
    return None


def _resize(disk, size):
    command = ["mount", "-o", f"remount,size={size}", disk]
    return subprocess.run(command, capture_output=True).returncode
