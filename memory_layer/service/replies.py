"""The payload of `memory/reply`."""

from typing import Any

from pydantic import Field

from memory_layer.base.payload import Json, Payload, Record
from memory_layer.cases.labels import Labels
from memory_layer.cases.row import CaseRow
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.state import TaskView
from memory_layer.timeline.events import Event


class ReplyError(Payload):
    """Why a command was refused."""

    code: str
    message: str
    retryable: bool


class Reply(Record):
    """The answer to a command. Only the fields for its op are sent."""

    id: str | None
    ok: bool
    error: ReplyError | None = None
    task: TaskView | None = None
    events: list[Event] | None = Field(None, description="For the op `events`.")
    log: str | None = Field(None, description="With `events`: it changes if the log is replaced.")
    cases: list[CaseRow] | None = Field(None, description="For the op `cases`.")
    lessons: list[Json] | None = Field(None, description="Advice, at a start or a failure.")
    plan: Json | None = Field(None, description="For the op `plan`, as are the next three.")
    answer: Json | None = None
    now_stale: list[str] | None = None
    warnings: list[str] | None = None
    labels: Labels | None = Field(None, description="For the op `label`.")


def reply_to(
    command_id: str | None,
    refusal: Refusal | None = None,
    task: TaskView | None = None,
    **more: Any,
) -> Reply:
    error = None
    if refusal:
        error = ReplyError(code=refusal.code, message=str(refusal), retryable=refusal.retryable)
    return Reply(id=command_id, ok=not refusal, error=error, task=task, **more)
