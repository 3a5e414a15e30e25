"""The signals that ask a process to stop."""

import signal
from collections.abc import Callable
from types import FrameType


def on_stop(
    handler: Callable[[int, FrameType | None], object] = signal.default_int_handler,
) -> None:
    """By default each is like Ctrl-C. Under `nohup`, a logout still doesn't stop the process.

    A script's `&` leaves SIGINT ignored. Taking it back also lets our children be stopped by it.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)
