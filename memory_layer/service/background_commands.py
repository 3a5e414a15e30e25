"""Commands that read or write cases. They may have to wait, and no other command waits for them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from memory_layer.service.replies import Reply
from memory_layer.tasks.commands import Refusal

MAX_WAITING = 100


class NotYet(Exception):
    """A command's work has not ended. The command will come again when it has."""


class BackgroundCommands:
    """One thread that does their work in order."""

    def __init__(self, again: Callable[[bytes], object]) -> None:
        """`again` is given a command's text when its reply is ready."""
        self._again = again
        self._thread = ThreadPoolExecutor(1, "case_commands")
        self._replies: dict[bytes, Future[Reply]] = {}

    def reply(self, text: bytes, work: Callable[[], Reply]) -> Reply:
        if (future := self._replies.get(text)) and future.done():
            return self._replies.pop(text).result()
        if future is None:
            if len(self._replies) >= MAX_WAITING:
                self._replies = {
                    key: each for key, each in self._replies.items() if not each.done()
                }
            if len(self._replies) >= MAX_WAITING:
                raise Refusal("storage", f"{MAX_WAITING} commands about cases are already waiting")
            future = self._replies[text] = self._thread.submit(work)
            future.add_done_callback(lambda _: self._again(text))
        raise NotYet

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
