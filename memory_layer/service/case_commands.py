"""Answering a remote viewer's commands about cases."""

import time
from typing import Any

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import index, labels
from memory_layer.tasks.commands import MOST_LISTED, Label, ListCases, Refusal


def answer(data_dir: DataDir, command: ListCases | Label) -> dict[str, Any]:
    if isinstance(command, ListCases):
        rows = index.list_cases(data_dir, min(command.limit or MOST_LISTED, MOST_LISTED))[0]
        return {"cases": list(map(index.with_labels, rows))}
    fitting = [name for name in files.names_in(data_dir.cases) if name.startswith(command.case_id)]
    if len(fitting) != 1:
        raise Refusal("unknown_case", f"{command.case_id!r} fits {len(fitting)} cases, not one")
    try:
        entry = labels.change(
            command.model_dump(include=set(labels.UNSET)), command.by, time.time()
        )
    except MemoryLayerError as error:
        raise Refusal("malformed", str(error)) from None
    try:
        return {"labels": labels.current(labels.set_labels(data_dir.cases / fitting[0], entry))}
    except (MemoryLayerError, OSError) as error:
        raise Refusal("storage", f"cannot label {fitting[0]}: {error}") from None
