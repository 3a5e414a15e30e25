"""Paths into a message: `wrench.force.z`, `motor_state[:29].q`, `transforms[base_link]`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from memory_layer.bags.message_types import NUMBERS, MessageField
from memory_layer.base.errors import SignalError, choices

_INDEX = r"(-?\d{1,9})|(-?\d{1,9})?(:)(-?\d{1,9})?|([A-Za-z_/][\w/-]*)"
_STEP = re.compile(rf"([A-Za-z_]\w*)(?:\[(?:{_INDEX})?\])?", re.ASCII)
_NAME_ARRAYS = ("name", "names", "joint_names", "interface_names", "interface_groups", "dof_names")
_OWN_NAMES = ("child_frame_id", "joint_name", "name")

Steps = tuple[tuple[str, int | slice | str | None], ...]


def parse_path(text: str) -> Steps:
    steps: list[tuple[str, int | slice | str | None]] = []
    for part in text.replace(" ", "").split("."):
        if not (found := _STEP.fullmatch(part)):
            raise ValueError(f"{text!r} is not a field path such as force.z or motor_state[:29].q")
        name, index, start, colon, end, element = found.groups()
        sliced = slice(start and int(start), end and int(end)) if colon else None
        steps.append((name, int(index) if index else element or sliced))
    return tuple(steps)


@dataclass(frozen=True)
class ElementNames:
    """Where a message keeps the names of an array's elements."""

    field: str
    beside: int | None  # the step whose field stands beside that array; None if each has its own


@dataclass(frozen=True)
class FieldPath:
    """A path that has been checked against a type."""

    steps: Steps
    length: bool  # whether it gives the number of elements, and not their values
    names: Mapping[int, ElementNames]  # by the step that leads into the array

    @classmethod
    def of(
        cls, fields: dict[str, MessageField], text: str | None, *, length: bool = False
    ) -> "FieldPath":
        usual = ("data", "position") if "name" in fields else ("data",)
        if (text := text or next((name for name in usual if name in fields), None)) is None:
            raise SignalError(f"give a `field`: {choices('', fields)}")
        steps = parse_path(text)
        passed = _fields_along(fields, steps)
        (name, index), last = steps[-1], passed[-1]
        is_whole_array = last.is_array and not isinstance(index, int | str)
        if length and not is_whole_array and last.kind != "string":
            raise SignalError(f"{name} is not an array, so it has no length")
        if not length and isinstance(last.kind, str) and last.kind not in NUMBERS:
            raise SignalError(f"{name} is text, and a signal is numbers")
        names = _element_names(fields, steps, passed)
        for depth, (name, index) in enumerate(steps):
            if isinstance(index, str) and depth not in names:
                raise SignalError(f"the elements of {name} have no names: give a number")
        return cls(steps, length, names)

    @property
    def top_fields(self) -> set[str]:
        """The message's own fields that it reads."""
        return {self.steps[0][0], *(each.field for each in self.names.values() if each.beside == 0)}


def _fields_along(fields: dict[str, MessageField], steps: Steps) -> list[MessageField]:
    kind: str | dict[str, MessageField] = fields
    passed = []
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
        passed.append(field)
        kind = field.kind
    return passed


def _element_names(
    fields: dict[str, MessageField], steps: Steps, passed: list[MessageField]
) -> dict[int, ElementNames]:
    """An element's own name comes first. Otherwise an array of names serves the next array."""
    found: dict[int, ElementNames | None] = {}
    waiting = None
    parents = [fields, *(field.kind for field in passed[:-1])]
    for depth, ((_, index), parent, field) in enumerate(zip(steps, parents, passed, strict=True)):
        if name := _text_field(parent, _NAME_ARRAYS, is_array=True):
            waiting = ElementNames(name, depth)
        if field.is_array and not isinstance(index, int):
            own = _text_field(field.kind, _OWN_NAMES, is_array=False)
            found[depth] = ElementNames(own, None) if own else waiting
            waiting = None
    named = {depth: names for depth, names in found.items() if names}
    if len(named) == len(found):
        return named
    # With one array of names and two arrays, as in a trajectory, it may be of either.
    return {depth: names for depth, names in named.items() if names.beside is None}


def _text_field(
    kind: str | dict[str, MessageField], names: tuple[str, ...], *, is_array: bool
) -> str | None:
    fields = kind if isinstance(kind, dict) else {}
    texts = {n for n, f in fields.items() if f.kind == "string" and f.is_array == is_array}
    return next((name for name in names if name in texts), None)
