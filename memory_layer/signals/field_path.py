"""Paths into a message: `wrench.force.z`, `motor_state[:29].q`, `buttons[4]`."""

import re
from dataclasses import dataclass

from memory_layer.bags.message_types import NUMBERS, MessageField
from memory_layer.base.errors import SignalError, choices

_STEP = re.compile(r"([A-Za-z_]\w*)(?:\[(?:(-?\d{1,9})|(-?\d{1,9})?(:)(-?\d{1,9})?)?\])?", re.ASCII)
_NAME_FIELDS = ("name", "names", "joint_names")

Steps = tuple[tuple[str, int | slice | None], ...]


def parse_path(text: str) -> Steps:
    steps: list[tuple[str, int | slice | None]] = []
    for part in text.replace(" ", "").split("."):
        if not (found := _STEP.fullmatch(part)):
            raise ValueError(f"{text!r} is not a field path such as force.z or motor_state[:29].q")
        name, index, start, colon, end = found.groups()
        sliced = slice(start and int(start), end and int(end)) if colon else None
        steps.append((name, int(index) if index else sliced))
    return tuple(steps)


@dataclass(frozen=True)
class FieldPath:
    """A path that has been checked against a type."""

    steps: Steps
    length: bool  # whether it gives the number of elements, and not their values
    names_at: Steps | None  # the array of strings that names its elements

    @classmethod
    def of(
        cls, fields: dict[str, MessageField], text: str | None, *, length: bool = False
    ) -> "FieldPath":
        usual = ("data", "position") if "name" in fields else ("data",)
        if (text := text or next((name for name in usual if name in fields), None)) is None:
            raise SignalError(f"give a `field`: {choices('', fields)}")
        steps = parse_path(text)
        kind: str | dict[str, MessageField] = fields
        names_at, spread = None, list[str]()
        for depth, (name, index) in enumerate(steps):
            if not isinstance(kind, dict):
                raise SignalError(f"{steps[depth - 1][0]} is a {kind}, and has no field {name!r}")
            if name not in kind:
                raise SignalError(f"there is no field {name!r}; {choices(name, kind)}")
            field = kind[name]
            if index is not None and not field.is_array:
                raise SignalError(f"{name} is not an array")
            if isinstance(index, int) and field.count and not -field.count <= index < field.count:
                raise SignalError(f"{name} has only {field.count} elements")
            labels = (key for key in _NAME_FIELDS if key in kind and _is_names(kind[key]))
            if not spread and (label := next(labels, None)):
                names_at = (*steps[:depth], (label, None))
            if field.is_array and not isinstance(index, int):
                spread.append(name)
            kind = field.kind
        if length and not (field.is_array and not isinstance(index, int)) and kind != "string":
            raise SignalError(f"{name} is not an array, so it has no length")
        if not length and isinstance(kind, str) and kind not in NUMBERS:
            raise SignalError(f"{name} is text, and a signal is numbers")
        return cls(steps, length, names_at if len(spread) == 1 and not length else None)


def _is_names(field: MessageField) -> bool:
    return field.is_array and field.kind == "string"
