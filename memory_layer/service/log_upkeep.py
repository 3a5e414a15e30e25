"""What the log's writer does between commands: pruning, settling, and checking for damage."""

import sqlite3
import threading

from memory_layer.base import database, health
from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import NS
from memory_layer.capture.recorder import still_needed
from memory_layer.config.robot_setup import Setup
from memory_layer.service.log_pruning import Limits, Pruner
from memory_layer.service.log_writer import LogWriter
from memory_layer.service.stats_thread import StatsThread
from memory_layer.tasks.step import Action
from memory_layer.timeline.log import LogReader

_ASK_EVERY, _VERIFY_EVERY, _SETTLE_EVERY = 3 * NS, 600 * NS, 30 * NS


class LogUpkeep:
    """The log writer's background jobs."""

    def __init__(self, setup: Setup, log_writer: LogWriter) -> None:
        self.stats = StatsThread(setup.data_dir)
        self.pruner = Pruner(log_writer, self._limits)
        self._setup = setup
        self._log_writer = log_writer
        self._ask_at = self._settle_at = 0
        self._damage: tuple[int | None, sqlite3.Error] | None = None  # with its file's inode

    def actions(self, now: Moment) -> list[Action]:
        if not self._log_writer.problem:
            try:
                self._verify_if_doubted(now)
                if now.steady >= self._settle_at:
                    self._settle_at = now.steady + _SETTLE_EVERY
                    self._log_writer.log.settle()
                return [self.pruner.step] if self.pruner.is_due(now) else []
            except (sqlite3.Error, OSError) as error:
                self._log_writer.failed(error)
        return []

    def _limits(self, now: Moment) -> Limits:
        config, data_dir = self._setup.config, self._setup.data_dir
        limits = config.retention.log
        keep = self._setup.ring_seconds
        size = limits.size // (10 if config.retention.shortfall(data_dir.path) else 1)
        log = self._log_writer.log.identity()
        followed, wanted_from = still_needed(data_dir, log, now.wall / NS, keep)
        counted = self.stats.counted(log)
        last = followed if counted is None else min(followed, counted)
        return Limits(size, limits.age, last, wanted_from)

    def _verify_if_doubted(self, now: Moment) -> None:
        """A reader may meet damage in a part of the log that its writer never touches."""
        if found := self._damage:
            (inode, damage), self._damage = found, None
            if inode == self._inode():  # or else that log has been set aside already
                raise damage
        if now.steady >= self._ask_at:
            others = health.read(self._setup.data_dir.ring, "failure_trigger") or []
            doubted = any(check.name == "log" for check in others)
            self._ask_at = now.steady + (_VERIFY_EVERY if doubted else _ASK_EVERY)
            if doubted:
                threading.Thread(target=self._verify, name="verify", daemon=True).start()

    def _inode(self) -> int | None:
        return database.inodes(self._setup.data_dir.log)[0]

    def _verify(self) -> None:
        """In a thread of its own: a large log takes seconds, and no command may wait for that."""
        inode = self._inode()
        try:
            with LogReader(self._setup.data_dir.log) as log:
                log.verify()
        except (sqlite3.Error, MemoryLayerError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, sqlite3.Error) and database.is_damage(cause):
                self._damage = (inode, cause)
