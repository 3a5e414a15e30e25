"""The one exception that users are meant to see, and how its messages are worded."""

import difflib
from collections.abc import Iterable


class MemoryLayerError(Exception):
    """A failure whose message names its cause. Front ends print it without a traceback."""


def choices(wrong: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest names, or else all of them."""
    names = sorted(valid)
    if close := difflib.get_close_matches(wrong, names):
        return f"did you mean {' or '.join(close)}?"
    if not names:
        return "there are none"
    return f"choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"


class SignalError(MemoryLayerError):
    """A signal that can't be read from its topic's type."""
