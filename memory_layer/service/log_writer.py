"""The log's one writer: it turns commands and emitted events into durable rows, then answers."""

import contextlib
import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from memory_layer.base import database
from memory_layer.base.clock import Moment, boot_of
from memory_layer.base.ids import digest
from memory_layer.base.payload import BadPayload, parse_object
from memory_layer.tasks import commands, machine, timeouts
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.leases import Leases
from memory_layer.tasks.state import MachineState, Takeover, Task
from memory_layer.tasks.step import Action, MachineStep, SignalSource
from memory_layer.tasks.table import Table
from memory_layer.timeline.events import Event, alarm, stamp
from memory_layer.timeline.log import Log

REPLIES_KEPT = 3600  # seconds


@dataclass
class Served:
    replies: list[str] = field(default_factory=list)
    events: list[tuple[Event, bool]] = field(default_factory=list)  # and whether each is new
    stored: bool = True  # if not, nothing has changed, and every command was refused


class Annex(Protocol):
    """What the keeper serves, and the packages above it own."""

    def running(self, before: dict[str, Any]) -> dict[str, Any]:
        """What the log should know of the setup, for programs that come without one."""

    def about_cases(self, command: commands.ListCases | commands.Label) -> dict[str, Any]: ...

    def about_plans(
        self, log: Log, command: commands.PlanCommand, now: Moment
    ) -> tuple[dict[str, Any], list[Event]]: ...

    def prepare(self, log: Log, command: commands.Start) -> commands.Start: ...

    def follow(self, log: Log, task: dict[str, Any], seq: int) -> None:
        """Called as a task that is a plan's step is stored."""

    def advise(self, log: Log, task: Task, *, failed: bool) -> list[dict[str, Any]]: ...


class LogWriter:
    def __init__(
        self,
        path: Path,
        tables: Mapping[str, Table],
        robot_id: str,
        signal_source: SignalSource,
        annex: Annex,
    ) -> None:
        self.state = MachineState()  # replaced and never changed, so any thread may look at it
        self.problem: str | None = None  # why the log can't be written
        self._path = path
        self._tables = tables
        self._robot_id = robot_id
        self._signal_source = signal_source
        self._annex = annex
        self._opened: Log | None = None
        self._loaded = False
        self._set_aside: Path | None = None
        self._leases = Leases()
        self._draft = self.state  # as the open transaction has it
        self._served = Served()

    @property
    def log(self) -> Log:
        if self._opened is None:
            self._opened = Log(self._path, self._signal_source.version)
            running = self._annex.running(self._opened.running())
            self._opened.note_running(running | {"version": self._signal_source.version})
        if not self._loaded:
            tasks = map(Task.model_validate, self._opened.documents("task", only_open=True))
            held = map(Takeover.model_validate, self._opened.documents("takeover", only_open=True))
            self.state = MachineState(
                {t.task_id: t for t in tasks}, {t.takeover_id: t for t in held}
            )
            self._loaded = True
        return self._opened

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            with contextlib.closing(opened), contextlib.suppress(sqlite3.Error):
                if not self.problem:
                    opened.settle()

    def ended_task(self, task_id: str) -> Task | None:
        found = self.log.document("task", task_id)
        return Task.model_validate(found) if found else None

    def latest_takeover(self) -> Takeover | None:
        found = self.log.documents("takeover", only_open=False, limit=1)
        return Takeover.model_validate(found[0]) if found else None

    def serve(
        self,
        now: Moment,
        requests: Sequence[bytes] = (),
        events: Sequence[Event] = (),
        actions: Sequence[Action] = (),
    ) -> Served:
        """Log the events, then the actions, the commands and whatever is due, in one commit."""
        self._leases.advance(now)
        busy = requests or events or actions or self._opened is None or self.problem
        if not busy and not self._moves(self.state, now):
            return Served()
        served = self._served = Served()
        try:
            log = self.log
            self._draft = self.state
            with log.transaction():
                self._carry_over(now)
                served.events += log.append(list(events))
                self._advance(now, only_reboots=True)
                for action in actions:
                    self._run(now, action)
                served.replies = [self._answer(now, text) for text in _takeovers_first(requests)]
                self._advance(now)
        except (sqlite3.Error, OSError) as error:
            self.failed(error)
            refusal = Refusal("storage", self.problem or "", retryable=True)
            return Served([_reply(_id_of(text), None, refusal) for text in requests], stored=False)
        self.state, self._set_aside = self._draft, None
        self.problem = None
        return served

    def failed(self, error: Exception) -> None:
        self.problem = f"cannot write the log {self._path}: {error}"
        with contextlib.suppress(sqlite3.Error, OSError):
            if database.is_damage(error):  # before closing, which may delete the journal
                self._set_aside = database.set_aside(self._path)
        with contextlib.suppress(sqlite3.Error):
            self.close()

    def _carry_over(self, now: Moment) -> None:
        """Say that the log has been out of use. A new one begins with the tasks still known."""
        if self.problem and not self._set_aside:
            draft = alarm(
                "log_restored", f"the log works again, after: {self.problem}", "task_context"
            )
            self._served.events += self.log.append([stamp(draft, now, self._robot_id, "memory")])
        if self._set_aside:
            message = f"the log was damaged, and has been set aside as {self._set_aside}"
            draft = alarm("log_damaged", message, "task_context")
            event = stamp(draft, now, self._robot_id, "memory")
            self._served.events += self.log.append([event])
            for key, task in self.state.tasks.items():
                self.log.save("task", key, task.document(), event.seq, is_open=True)
            for key, takeover in self.state.takeovers.items():
                self.log.save("takeover", key, takeover.model_dump(), event.seq, is_open=True)

    def _moves(self, state: MachineState, now: Moment) -> list[tuple[str, timeouts.Move]]:
        lapsed = self._leases.lapsed(state)
        return [
            (key, move)
            for key, task in state.tasks.items()
            if (move := timeouts.next_move(task, now, self._signal_source, lapsed))
            and not self._may_be_answered(task, now, lapsed)
        ]

    def _may_be_answered(self, task: Task, now: Moment, lapsed: set[str]) -> bool:
        """Whether what is due now could be undone by a command that is still on its way."""
        overdue = task.due is not None and task.epoch == now.epoch and now.time >= task.due
        late = overdue or task.attempt in lapsed
        return late and self._leases.in_grace(task.attempt) and not _rebooted(task, now)

    def _advance(self, now: Moment, *, only_reboots: bool = False) -> None:
        for key, move in self._moves(self._draft, now):
            if not only_reboots or _rebooted(self._draft.tasks[key], now):
                step = self._step(now, "")
                move(step, step.state.tasks[key])
                self._store(step)

    def _step(self, now: Moment, cause: str) -> MachineStep:
        # The count keeps the ids of two steps apart when they come at the same instant.
        return MachineStep(
            self._draft, now, self._signal_source, self._robot_id, cause, len(self._served.events)
        )

    def _run(self, now: Moment, action: Action) -> None:
        step = self._step(now, "")
        action(step)
        self._store(step)

    def _store(self, step: MachineStep) -> None:
        self._draft = step.finish()
        self._served.events += self.log.append([change.event for change in step.changes])
        for change in step.changes:
            for (kind, key), (body, is_open) in change.documents.items():
                self.log.save(kind, key, body, change.event.seq, is_open=is_open)
                if kind == "task" and body["step"]:
                    self._annex.follow(self.log, body, change.event.seq)

    def _answer(self, now: Moment, text: bytes) -> str:
        try:
            fields = parse_object(text)
            command = commands.parse_command(fields)
        except BadPayload as bad:
            return _reply(bad.id, None, Refusal(bad.code, f"the command was refused: {bad}"))
        if isinstance(command, commands.ListEvents | commands.ListCases):
            return self._list(command)
        body = digest(json.dumps(fields, sort_keys=True))
        first = self.log.reply_to(command.id)
        if first and first[0] != body:
            message = f"the id {command.id!r} has been used for another command: choose a new one"
            return _reply(command.id, None, Refusal("id_reused", message))
        if isinstance(command, commands.Claim):
            self._leases.renew(self._draft, command.attempt, command.owner)
        if first:
            return first[1]
        step, task, refusal = self._step(now, command.id), None, None
        more: dict[str, Any] = {}
        try:
            if isinstance(command, commands.Label):
                more = self._annex.about_cases(command)
            elif isinstance(command, commands.PlanCommand):
                more, events = self._annex.about_plans(self.log, command, now)
                self._served.events += [(event, True) for event in events]
            elif isinstance(command, commands.Start):
                command = self._annex.prepare(self.log, command)
            task = machine.apply(step, command, self._tables, self)
            if task and (
                (failed := getattr(command, "ok", None) is False) or command.op == "start"
            ):
                more = {"lessons": self._annex.advise(self.log, task, failed=failed)}
        except Refusal as error:
            refusal = error
            about = getattr(command, "task_id", None) or getattr(command, "attempt", None) or ""
            task = self._draft.tasks.get(about) or self._draft.tasks.get(about.rpartition(":")[0])
        self._store(step)
        reply = _reply(command.id, task, refusal, **more)
        renewal = isinstance(command, commands.Claim) and not step.changes and not refusal
        asks = isinstance(command, commands.GetTask) or (
            isinstance(command, commands.PlanCommand) and not command.operations
        )
        if not renewal and not asks:
            self.log.remember_reply(command.id, body, now.wall / 1e9, reply)
            self.log.forget_replies(now.wall / 1e9 - REPLIES_KEPT)
        return reply

    def _list(self, command: commands.ListEvents | commands.ListCases) -> str:
        if isinstance(command, commands.ListCases):
            return _reply(command.id, None, None, **self._annex.about_cases(command))
        limit = min(command.limit or commands.MOST_LISTED, commands.MOST_LISTED)
        after = command.after_seq
        found = self.log.latest(limit) if after is None else self.log.after(after, limit)
        return _reply(
            command.id,
            None,
            None,
            events=[e.model_dump(mode="json") for e in found],
            log=self.log.identity(),
        )


def _rebooted(task: Task, now: Moment) -> bool:
    return boot_of(task.epoch) != now.boot


def _takeovers_first(requests: Sequence[bytes]) -> list[bytes]:
    """A takeover wins over the results that arrived with it. All else keeps its order."""
    ops = [_fields_of(text).get("op") for text in requests] if len(requests) > 1 else []
    if "takeover" not in ops:
        return list(requests)
    last = len(ops) - ops[::-1].index("takeover")
    order = sorted(range(last), key=lambda index: ops[index] in ("result", "enter", "finish"))
    return [*(requests[index] for index in order), *requests[last:]]


def _fields_of(text: bytes) -> dict[str, Any]:
    try:
        return parse_object(text)
    except BadPayload as bad:
        return {"id": bad.id}


def _id_of(text: bytes) -> str | None:
    found = _fields_of(text).get("id")
    return None if found is None else str(found)


def _reply(command_id: str | None, task: Task | None, refusal: Refusal | None, **more: Any) -> str:
    error = refusal and {
        "code": refusal.code,
        "message": str(refusal),
        "retryable": refusal.retryable,
    }
    return json.dumps(
        {"id": command_id, "ok": not refusal, "error": error, "task": task and task.view(), **more}
    )
