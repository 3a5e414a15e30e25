"""Turning a function into a skill, whose every call is an attempt."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.ros.client.attempt import Attempt, SkillFailure

_T = TypeVar("_T")


def as_skill(
    begin: Callable[[Json], Attempt], function: Callable[..., _T]
) -> Callable[..., _T | None]:
    """`begin` claims an attempt, given its inputs."""
    if inspect.iscoroutinefunction(function):
        raise TypeError("`skill` can't wrap a coroutine: use `with client.attempt(...)` inside it")
    signature = inspect.signature(function)
    others = [item for name, item in signature.parameters.items() if name != "attempt"]
    visible = signature.replace(parameters=others)

    @functools.wraps(function)
    def perform(*args: Any, **kwargs: Any) -> _T | None:
        given, value = visible.bind(*args, **kwargs).arguments, None
        with begin({name: item for name, item in given.items() if name != "self"}) as attempt:
            if "attempt" in signature.parameters:
                given["attempt"] = attempt
            call = inspect.BoundArguments(signature, given)
            value = function(*call.args, **call.kwargs)
            if value is False or value is np.False_:
                raise SkillFailure("failed")
            if value is not None:
                attempt.outputs |= value if isinstance(value, dict) else {"value": value}
        return value

    return perform
