"""Reading tasks and takeovers from the log."""

from memory_layer.tasks.state import Takeover, TaskView
from memory_layer.timeline.log import LogReader


def open_tasks(log: LogReader) -> list[TaskView]:
    return list(map(TaskView.model_validate, log.documents("task", only_open=True)))


def read_task(log: LogReader, task_id: str) -> TaskView | None:
    found = log.document("task", task_id)
    return TaskView.model_validate(found) if found else None


def read_takeover(log: LogReader, takeover_id: str | None) -> Takeover | None:
    found = takeover_id and log.document("takeover", takeover_id)
    return Takeover.model_validate(found) if found else None
