"""How long work tells a front end about its progress and its doubts."""

from collections.abc import Callable
from contextlib import AbstractContextManager

ProgressBar = Callable[[str, float], AbstractContextManager[Callable[[float], bool]]]
"""Takes a title and a total. Gives the function that advances it, which is always true."""

Notify = Callable[[str], object]
"""Takes a line for a person to read."""
