"""The work of `task_context` and `event_timeline`: commands and events in, commits out."""

import contextlib
import sqlite3
import threading
import time

from pydantic import ValidationError

from memory_layer.base.bounded_queue import BoundedQueue
from memory_layer.base.clock import Moment
from memory_layer.base.health import Check
from memory_layer.base.units import NS
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import DRAIN_PERIOD, until_drained
from memory_layer.service.background_commands import BackgroundCommands
from memory_layer.service.log_upkeep import LogUpkeep
from memory_layer.service.log_writer import LogWriter, WriterOutput
from memory_layer.service.reflection_process import ReflectionProcess
from memory_layer.service.unlogged_events import UnloggedEvents
from memory_layer.tasks.state import Takeover, Task
from memory_layer.tasks.step import Action
from memory_layer.tasks.takeover_conditions import TakeoverMonitor
from memory_layer.timeline.events import Draft, Event, alarm, stamp, under_way
from memory_layer.timeline.inbox import Inbox

MAX_WAITING_COMMANDS = 10_000
_COMMANDS_A_COMMIT = 50
_MOST_UNDONE = 100
_MOST_IDLE_DRAINS = 4  # a lease that has run out is noticed this much later
_EVENTS_A_COMMIT, _EVENTS_BESIDE_COMMANDS = 200, 20
_IDLE, _RETRY = 0.5, 0.5  # seconds between looks


class TaskContext:
    """The main loop of `task_context` and `event_timeline`."""

    def __init__(self, setup: Setup) -> None:
        self.inbox = Inbox(setup.robot_id)
        self._setup = setup
        self._wake = threading.Event()
        self._signal_source = setup.signal_source()
        self._commands = BoundedQueue[bytes](MAX_WAITING_COMMANDS)
        self._background = BackgroundCommands(self._receive_again)
        self.log_writer = LogWriter(setup, self._signal_source, self._background.reply)
        self._takeovers = TakeoverMonitor(
            setup.config.takeovers, self._signal_source, self._latest_takeover
        )
        self._upkeep = LogUpkeep(setup, self.log_writer)
        self._upkeep.stats.start()
        self._reflection = ReflectionProcess(setup)
        self._file = UnloggedEvents(setup.data_dir, "task_context")
        self._unstored: list[Event] = []
        for text in self._file.load():
            with contextlib.suppress(ValidationError):
                self._unstored.append(Event.model_validate_json(text))
        self._has_file = bool(self._unstored)
        self._undone = BoundedQueue[Action](_MOST_UNDONE)  # such as a takeover by button
        self._retry_at = self._drops_due = 0.0
        self._reports = 0
        self._idle_drains = 0  # how many of the next ones can bring nothing to do

    @property
    def _tasks(self) -> list[Task]:
        return list(self.log_writer.state.tasks.values())

    def receive_events(self, texts: list[bytes], now: Moment) -> None:
        """From any thread."""
        self.inbox.put(texts, now, self._tasks)
        self._wake.set()

    def receive_commands(self, texts: list[bytes]) -> None:
        """From any thread. One that is dropped goes unanswered, and so is sent again."""
        for text in texts:
            self._commands.put(text, urgent=b'"takeover"' in text)
        self._wake.set()

    def _receive_again(self, text: bytes) -> None:
        self._commands.put(text, urgent=True)
        self._wake.set()

    def _latest_takeover(self) -> Takeover | None:
        with contextlib.suppress(sqlite3.Error, OSError):
            return self.log_writer.latest_takeover()
        return None

    def turn(self, now: Moment) -> WriterOutput:
        """One commit: the commands that are waiting, with some events."""
        count = min(_COMMANDS_A_COMMIT, len(self._commands))
        requests = [self._commands.items.popleft() for _ in range(count)]
        if not requests and time.monotonic() < self._retry_at:
            return WriterOutput(stored=False)
        limit = _EVENTS_BESIDE_COMMANDS if requests else _EVENTS_A_COMMIT
        events = self._unstored or self.inbox.take(limit, now)
        self._signal_source.look(now)
        dropped = [] if self._unstored else self._drop_alarms()
        for draft in [*self._signal_source.alarms(), *dropped]:
            context = under_way(self._tasks, None)
            events.append(stamp(draft, now, self._setup.robot_id, "memory", **context))
        for action in self._takeovers.actions(self.log_writer.state, now):
            self._undone.put(action)
        upkeep = [] if requests else self._upkeep.actions(now)
        served = self.log_writer.serve(now, requests, events, [*self._undone.items, *upkeep])
        self._unstored = [] if served.stored else events
        if served.stored:
            self._undone.items.clear()
            if self._has_file:
                self._has_file = not self._file.save([])
        self._retry_at = 0 if served.stored else time.monotonic() + _RETRY
        is_quiet = served.stored and not (requests or served.events or now.simulated)
        self._idle_drains = self._drains_before_work(now) if is_quiet else 0
        return served

    def _drains_before_work(self, now: Moment) -> int:
        """Until a condition could hold, or a timeout is due. A command ends the wait anyway."""
        if self._upkeep.pruner.at_work:
            return 0
        dues = [task.due for task in self._tasks if task.due is not None]
        soonest = min([self._signal_source.same_until, *dues])
        return max(0, min((soonest - now.time) // DRAIN_PERIOD - 1, _MOST_IDLE_DRAINS))

    def _drop_alarms(self) -> list[Draft]:
        """At most one a second for each queue."""
        if time.monotonic() < self._drops_due:
            return []
        self._drops_due = time.monotonic() + 1
        drafts = []
        if count := self._commands.newly_dropped():
            message = f"{count} commands got no reply: {MAX_WAITING_COMMANDS} were waiting"
            drafts.append(alarm("commands_dropped", message, "task_context", count=count))
        if count := self._undone.newly_dropped():
            drafts.append(_lost_takeovers(count))
        return drafts

    @property
    def has_work(self) -> bool:
        return bool(self._commands or (len(self.inbox) and not self._retry_at))

    def wait(self) -> None:
        if not self.has_work:
            running = any(task.status == "running" for task in self._tasks)
            watching = running or self._setup.config.takeovers or self._upkeep.pruner.at_work
            next_look = until_drained() + self._idle_drains * DRAIN_PERIOD / NS
            self._wake.wait(next_look if watching else _IDLE)
        self._wake.clear()

    def check(self) -> Check:
        self._reports += 1
        if self._reports < 5 or self._reports % 30 == 0:
            self._signal_source.snapshot()  # a type's first reading is slow: keep it off a command
        problem, tasks = self.log_writer.problem, self._tasks
        own = Check(name="task_context", values={task.task_id: task.status for task in tasks})
        self._reflection.poll(self.log_writer.state)
        if warning := self._reflection.problem or self._upkeep.stats.problem:
            own.level, own.message = "warning", warning
        if problem:
            own.level, own.message = "error", f"commands are refused: {problem}"
        return own

    def close(self, now: Moment) -> None:
        """Events that could not be logged are kept for the next start."""
        self._reflection.close()
        self._upkeep.stats.close()
        self._background.close()
        self._drops_due = 0
        drafts = self._drop_alarms()
        if self._undone:
            drafts.append(_lost_takeovers(len(self._undone)))
        events = [*self._unstored, *self.inbox.take(len(self.inbox), now, is_last=True)]
        events += [stamp(draft, now, self._setup.robot_id, "memory") for draft in drafts]
        if events:
            self._file.save([event.model_dump_json() for event in events])
        self.log_writer.close()


def _lost_takeovers(count: int) -> Draft:
    message = f"{count} takeovers or releases by button were not logged, because the log was down"
    return alarm("events_dropped", message, "task_context", count=count)
