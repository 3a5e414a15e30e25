"""The signals that ask a process to stop."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_interrupted: list[int] = []


def _interrupt(number: int, _: FrameType | None) -> None:
    _interrupted.append(number)
    raise KeyboardInterrupt


def raise_if_interrupted() -> None:
    """For a loop that outlasts errors: a library's clean-up may turn Ctrl-C into one of them."""
    if _interrupted:
        raise KeyboardInterrupt


def repeat_ignored_interrupts() -> None:
    """Python ignores a Ctrl-C that arrives while a finalizer runs. This sends it again."""

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        if not issubclass(unraisable.exc_type, KeyboardInterrupt):
            sys.__unraisablehook__(unraisable)
            return
        main = threading.main_thread().ident
        timer = threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT))
        timer.daemon = True
        timer.start()

    sys.unraisablehook = on_unraisable


def on_stop(handler: Callable[[int, FrameType | None], object] = _interrupt) -> None:
    """By default each is like Ctrl-C. Under `nohup`, a logout still doesn't stop the process.

    A script's `&` leaves SIGINT ignored. Taking it back also lets our children be stopped by it.
    """
    repeat_ignored_interrupts()
    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


@contextlib.contextmanager
def stop_signals_held() -> Iterator[None]:
    """In a process that is forked meanwhile, they wait until it calls `on_stop`."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
