"""A message type's structure, read from its definition."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from memory_layer.base.errors import SignalError
from memory_layer.base.text import shorten

SEPARATOR = "=" * 80
NUMBERS = {
    "bool": "u1", "byte": "u1", "octet": "u1", "char": "u1", "float32": "f4", "float64": "f8",
    **{f"int{8 * size}": f"i{size}" for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": f"u{size}" for size in (1, 2, 4, 8)},
}  # fmt: skip
_MAX_DEPTH = 32
_PREPROCESSOR_LINE = re.compile(r"(?m)^[ \t]*#.*$")


@dataclass(frozen=True)
class MessageField:
    """A field of a message. `kind` is a primitive type's name, or a nested message's fields."""

    kind: "str | dict[str, MessageField]"
    count: int | None = None  # of a fixed array
    sequence: bool = False

    @property
    def is_array(self) -> bool:
        return self.sequence or self.count is not None


def join_definitions(texts: dict[str, str]) -> str:
    """A bag's form of a definition, from `.msg` texts by `package/Name`, the type's own first."""
    (_, own), *others = texts.items()
    return "\n".join([own, *(f"{SEPARATOR}\nMSG: {name}\n{text}" for name, text in others)])


def without_includes(idl: str) -> str:
    """What a bag's IDL includes follows in the same text, and `rosbags` refuses those lines."""
    return _PREPROCESSOR_LINE.sub("", idl)


def parse_types(type_name: str, definition: str, encoding: str = "ros2msg") -> dict[str, Any]:
    """The types in a definition, in the form that `rosbags` gives them."""
    from rosbags.typesys import get_types_from_idl, get_types_from_msg

    try:
        if encoding != "ros2idl":
            return dict(get_types_from_msg(definition, type_name))
        types: dict[str, Any] = {}
        for part in filter(str.strip, re.split(r"(?m)^=+\r?\nIDL: .*$", definition)):
            types.update(get_types_from_idl(without_includes(part)))
        return types
    except Exception as error:  # its parser raises several kinds
        cause = shorten(" ".join(str(error).split()), 120)
        raise SignalError(f"the definition of {type_name} can't be read: {cause}") from None


@functools.lru_cache(maxsize=256)
def structure(
    type_name: str, definition: str, encoding: str = "ros2msg"
) -> dict[str, MessageField]:
    if not definition.strip() and not type_name.endswith("/Empty"):
        raise SignalError(f"there is no definition of {type_name}")
    own = re.sub(r"/(srv|action)/", "/msg/", type_name) if encoding != "ros2idl" else type_name
    types = parse_types(own, definition, encoding)
    built: dict[str, dict[str, MessageField]] = {}

    def message(name: str, depth: int) -> dict[str, MessageField]:
        if name not in types or depth > _MAX_DEPTH:
            problem = (
                "contains itself" if name in types else f"needs the missing definition of {name}"
            )
            raise SignalError(f"the definition of {type_name} {problem}")
        if name not in built:
            built[name] = {key: field(description, depth) for key, description in types[name][1]}
        return built[name]

    def field(description: Any, depth: int) -> MessageField:
        node, detail = description
        if node.name == "BASE":
            return MessageField(detail[0])
        if node.name == "NAME":
            return MessageField(
                "wstring" if detail.endswith("/wstring") else message(detail, depth + 1)
            )
        kind = field(detail[0], depth).kind
        is_sequence = node.name == "SEQUENCE"
        return MessageField(kind, None if is_sequence else detail[1], is_sequence)

    return message(own, 0)
