"""One try at a phase, as the skill that performs it sees it."""

import re
import threading
from collections.abc import Callable
from types import TracebackType

from memory_layer.base.payload import Json
from memory_layer.base.text import shorten
from memory_layer.tasks.commands import Refusal
from memory_layer.tasks.state import TaskView


class SkillFailure(Exception):
    """Raise this inside an attempt to fail it with a code that the task's tables know."""

    def __init__(
        self, code: str, message: str | None = None, *, suggest: str | None = None
    ) -> None:
        super().__init__(message or code)
        self.code = code
        self.message = message
        self.suggest = suggest


class Attempt:
    """A context manager, made by `Client.attempt`, that reports how its block ended.

    A `SkillFailure` is reported and goes no further. Any other exception is reported under its
    class's name, and raised on. Nothing is reported for Ctrl-C: the lease lapses instead.
    """

    def __init__(self, task: TaskView, report: Callable[["Attempt", Json | None], None]) -> None:
        self.id = task.attempt or ""
        self.task_id = task.task_id
        self.phase = task.phase or ""
        self.slots = task.slots
        self.outputs: Json = {}
        """What the skill found or did. It is stored with the result."""
        self.ok: bool | None = None
        """After the block: what the skill reported, or None if it had been cancelled."""
        self._report = report
        self._cancelled = threading.Event()

    @property
    def cancelled(self) -> bool:
        """True once a guard, a timeout, an operator or a completion condition has ended it."""
        return self._cancelled.is_set()

    def wait_cancelled(self, timeout: float) -> bool:
        """Sleep, but wake at once if the attempt is cancelled. Gives `cancelled`."""
        return self._cancelled.wait(timeout)

    def __enter__(self) -> "Attempt":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        if error is not None and not isinstance(error, Exception):
            self._report(self, None)
            return False
        result: Json = {"ok": error is None, "outputs": self.outputs}
        if isinstance(error, SkillFailure):
            result |= {"code": error.code, "message": error.message, "suggest": error.suggest}
        elif error is not None:
            code = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(error).__name__).lower()
            result |= {"code": code, "message": str(error)}
        result["message"] = result.get("message") and shorten(result["message"], 4096)
        try:
            self._report(self, result)
            self.ok = error is None
        except Refusal as refusal:
            if refusal.code != "stale_attempt":
                raise
            self._cancelled.set()
        return isinstance(error, SkillFailure)
