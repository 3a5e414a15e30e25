"""Topic names and namespaces."""

import re
from typing import Annotated

from pydantic import AfterValidator

from memory_layer.base.errors import MemoryLayerError

_TOPIC_NAME = re.compile(r"/?[A-Za-z_*?][\w*?]*(/[A-Za-z_*?][\w*?]*)*", re.ASCII)


def _check_topic_name(name: str) -> str:
    if not _TOPIC_NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} is not a topic name: use letters, digits, _ and /, and * or ? for a pattern"
        )
    return name


TopicName = Annotated[str, AfterValidator(_check_topic_name)]


def resolve(name: str, namespace: str) -> str:
    return name if name.startswith("/") else f"{namespace.rstrip('/')}/{name}"


def check_namespace(namespace: str) -> str:
    namespace = "/" + namespace.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise MemoryLayerError(
            f"{namespace!r} is not a ROS namespace: use letters, digits and _, and do not start "
            "with a digit"
        )
    return namespace
