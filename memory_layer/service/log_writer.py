"""The log's one writer: it turns commands and emitted events into durable rows, then answers."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from memory_layer.base import database
from memory_layer.base.clock import Moment, boot_of
from memory_layer.base.ids import digest
from memory_layer.base.payload import BadPayload, Json, json_text, parse_object
from memory_layer.config.robot_setup import Setup
from memory_layer.plans import store as plan_store
from memory_layer.service.advice import advise
from memory_layer.service.background_commands import NotYet
from memory_layer.service.replies import Reply, reply_to
from memory_layer.service.viewer_commands import answer_cases, answer_events, answer_label
from memory_layer.tasks import commands, machine, timeouts
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.leases import Leases
from memory_layer.tasks.state import MachineState, Takeover, Task, TaskView
from memory_layer.tasks.step import Action, MachineStep, SignalSource
from memory_layer.timeline.events import Draft, Event, alarm, stamp, under_way
from memory_layer.timeline.log import Log
from memory_layer.timeline.malformed import failure_in_command

REPLIES_KEPT = 3600  # seconds
_NODE = "task_context"


@dataclass
class WriterOutput:
    """What one turn of the LogWriter gave: replies to send, and events to publish."""

    replies: list[str] = field(default_factory=list)
    events: list[tuple[Event, bool]] = field(default_factory=list)  # and whether each is new
    stored: bool = True  # if not, nothing has changed, and every command was refused


class LogWriter:
    """The owner of the log and of the task machine's state."""

    def __init__(
        self,
        setup: Setup,
        signal_source: SignalSource,
        in_background: Callable[[bytes, Callable[[], Reply]], Reply] = lambda _, work: work(),
    ) -> None:
        """`in_background` does the work of a command that may wait. It may raise NotYet."""
        self._in_background = in_background
        self.state = MachineState()  # replaced and never changed, so any thread may look at it
        self.problem: str | None = None  # why the log can't be written
        self._setup, self._path, self._robot_id = setup, setup.data_dir.log, setup.robot_id
        self._signal_source = signal_source
        self._opened: Log | None = None
        self._loaded = False
        self._identity: str | None = None
        self._news: Draft | None = None  # about the log itself, for the next commit
        self._is_replaced = False  # by a new log, which lacks the tasks under way
        self._leases = Leases()
        self._draft = self.state  # as the open transaction has it
        self._served = WriterOutput()

    @property
    def log(self) -> Log:
        if self._opened is None:
            self._opened = Log(self._path, self._signal_source.version)
            running = self._setup.running(self._opened.running(), self._signal_source.version)
            self._opened.note_running(running)
            known, self._identity = self._identity, self._opened.identity()
            if known not in (None, self._identity) and not self._is_replaced:
                message = "the log was deleted while it could not be written: its events are lost"
                self._news, self._is_replaced = alarm("log_deleted", message, _NODE), True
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
    ) -> WriterOutput:
        """Log the events, then the actions, the commands and whatever is due, in one commit."""
        self._leases.advance(now)
        busy = requests or events or actions or self._opened is None or self.problem or self._news
        if not busy and not self._is_deleted() and not self._moves(self.state, now):
            return WriterOutput()
        served = self._served = WriterOutput()
        try:
            self._restore_if_deleted()
            log = self.log
            self._draft = self.state
            with log.transaction():
                self._carry_over(now)
                served.events += log.append(list(events))
                self._advance(now, only_reboots=True)
                for action in actions:
                    self._run(now, action)
                for text in _takeovers_first(requests):
                    with contextlib.suppress(NotYet):
                        served.replies.append(self._answer(now, text))
                self._advance(now)
            self.state, self._news, self._is_replaced = self._draft, None, False
            self._restore_if_deleted()  # nothing is acknowledged from a file that has gone
        except (sqlite3.Error, OSError) as error:
            self.failed(error)
            refusal = Refusal("storage", self.problem or "", retryable=True)
            replies = [json_text(reply_to(_id_of(text), refusal)) for text in requests]
            return WriterOutput(replies, stored=False)
        self.problem = None
        return served

    def _is_deleted(self) -> bool:
        return self._opened is not None and self._opened.is_deleted

    def _restore_if_deleted(self) -> None:
        """The open connection still has every event, so none is lost."""
        if self._opened and self._opened.is_deleted:
            self._opened.restore()
            self._opened.close()
            self._opened = None
            message = (
                f"{self._path} was deleted or moved while the nodes ran. It has been written "
                "again, with all its events. Any cases that were deleted with it are lost"
            )
            self._news = alarm("log_deleted", message, _NODE)

    def failed(self, error: Exception) -> None:
        self.problem = f"cannot write the log {self._path}: {error}"
        if database.is_damage(error):
            with contextlib.suppress(OSError):  # before closing, which may delete the journal
                aside = database.set_aside(self._path)
                message = f"the log was damaged, and has been moved to {aside}"
                self._news, self._is_replaced = alarm("log_damaged", message, _NODE), True
        elif self._is_deleted():
            return  # its connection is the only copy
        with contextlib.suppress(sqlite3.Error):
            self.close()

    def _carry_over(self, now: Moment) -> None:
        """Say that the log has been out of use. A new one begins with the tasks still known."""
        draft = self._news
        if self.problem and not draft:
            draft = alarm("log_restored", f"the log works again, after: {self.problem}", _NODE)
        if draft is None:
            return
        event = stamp(draft, now, self._robot_id, "memory")
        self._served.events += self.log.append([event])
        if self._is_replaced:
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
                    plan_store.follow(self.log, TaskView.model_validate(body), change.event.seq)

    def _answer(self, now: Moment, text: bytes) -> str:
        """A repeated command gets its first reply, word for word."""
        try:
            fields = parse_object(text)
            command = commands.parse_command(fields)
        except BadPayload as bad:
            self._log_failure_in(now, text, bad)
            return json_text(reply_to(bad.id, Refusal(bad.code, f"the command was refused: {bad}")))
        if isinstance(command, commands.ListEvents):
            return json_text(answer_events(self.log, command))
        body = digest(json.dumps(fields, sort_keys=True))
        first = self.log.reply_to(command.id)
        if first and first[0] != body:
            message = f"the id {command.id!r} has been used for another command: choose a new one"
            return json_text(reply_to(command.id, Refusal("id_reused", message)))
        if isinstance(command, commands.Claim):
            self._leases.renew(self._draft, command.attempt, command.owner)
        if first:
            return first[1]
        step = self._step(now, command.id)
        try:
            reply = self._carry_out(step, command, text)
        except Refusal as refusal:
            about = getattr(command, "task_id", None) or getattr(command, "attempt", None) or ""
            task = self._draft.tasks.get(about) or self._draft.tasks.get(about.rpartition(":")[0])
            reply = reply_to(command.id, refusal, task)
        self._store(step)
        answer = json_text(reply)
        renewal = isinstance(command, commands.Claim) and not step.changes and reply.ok
        asks_about_plan = isinstance(command, commands.Plan) and not command.operations
        only_reads = isinstance(command, commands.GetTask | commands.ListCases)
        if not (renewal or asks_about_plan or only_reads):
            self.log.remember_reply(command.id, body, now.wall / 1e9, answer)
            self.log.forget_replies(now.wall / 1e9 - REPLIES_KEPT)
        return answer

    def _log_failure_in(self, now: Moment, text: bytes, bad: BadPayload) -> None:
        """A refused command moves no task, but a failure that it reports still gets its case."""
        if draft := failure_in_command(text, bad):
            context = under_way(self._draft.tasks.values(), draft.task_id)
            event = stamp(draft, now, self._robot_id, "emit", **context)
            self._served.events += self.log.append([event])

    def _carry_out(self, step: MachineStep, command: commands.Command, text: bytes) -> Reply:
        setup = self._setup
        if isinstance(command, commands.Label):
            return self._in_background(text, partial(answer_label, setup.data_dir, command))
        if isinstance(command, commands.ListCases):
            return self._in_background(text, partial(answer_cases, setup.data_dir, command))
        if isinstance(command, commands.Plan):
            fields, events = plan_store.answer(
                self.log, command, step.now, setup.robot_id, setup.tables
            )
            self._served.events += [(event, True) for event in events]
            return reply_to(command.id, **fields)
        if isinstance(command, commands.Start):
            command = plan_store.prepare(self.log, command)
        reply = reply_to(command.id, task=machine.apply(step, command, setup.tables, self))
        failed = isinstance(command, commands.Result | commands.Finish) and not command.ok
        if reply.task and (failed or isinstance(command, commands.Start)):
            reply.lessons = advise(setup, self.log, reply.task, failed=failed)
        return reply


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


def _fields_of(text: bytes) -> Json:
    try:
        return parse_object(text)
    except BadPayload as bad:
        return {"id": bad.id}


def _id_of(text: bytes) -> str | None:
    found = _fields_of(text).get("id")
    return None if found is None else str(found)
