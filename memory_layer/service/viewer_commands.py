"""The commands of a viewer on another computer: listing events and cases, and labelling."""

import time

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import index, labels
from memory_layer.service.replies import Reply, reply_to
from memory_layer.tasks.commands import MOST_LISTED, Label, ListCases, ListEvents, Refusal
from memory_layer.timeline.log import LogReader


def _limit(command: ListEvents | ListCases) -> int:
    return min(command.limit or MOST_LISTED, MOST_LISTED)


def answer_cases(data_dir: DataDir, command: ListCases) -> Reply:
    try:
        rows = index.list_cases(data_dir, _limit(command))[0]
    except OSError as error:
        raise Refusal("storage", f"cannot list the cases: {error}") from None
    return reply_to(command.id, cases=[row.with_labels() for row in rows])


def answer_events(log: LogReader, command: ListEvents) -> Reply:
    limit = _limit(command)
    after = command.after_seq
    events = log.latest(limit) if after is None else log.after(after, limit)
    return reply_to(command.id, events=events, log=log.identity())


def answer_label(data_dir: DataDir, command: Label) -> Reply:
    fitting = [name for name in files.names_in(data_dir.cases) if name.startswith(command.case_id)]
    if len(fitting) != 1:
        raise Refusal("unknown_case", f"{command.case_id!r} matches {len(fitting)} cases, not one")
    given = command.model_dump(include=set(labels.UNSET))
    try:
        entry = labels.change(given, command.by, time.time())
    except MemoryLayerError as error:
        raise Refusal("malformed", str(error)) from None
    try:
        return reply_to(command.id, labels=labels.set_labels(data_dir.cases / fitting[0], entry))
    except (MemoryLayerError, OSError) as error:
        raise Refusal("storage", f"cannot label {fitting[0]}: {error}") from None
