"""JSON from outside: its limits, and how a bad payload is described."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    StringConstraints,
    ValidationError,
    model_serializer,
)
from pydantic_core import from_json

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.text import shorten

MAX_BYTES = 64 * 1024
MAX_DEPTH = 32
_MAX_STORED_DEPTH = 64
_Model = TypeVar("_Model", bound=BaseModel)

Json = dict[str, Any]
"""An object whose keys are the user's own, or one on its way to or from a wire or a file."""
Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(max_length=4096)]


class Payload(BaseModel):
    """A JSON object. Unknown fields are ignored, and a numeric id is taken as text."""

    model_config = ConfigDict(
        extra="ignore", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )


class Record(Payload):
    """A payload that is passed on as it came: unknown fields stay, and absent ones stay absent."""

    model_config = ConfigDict(extra="allow")

    @model_serializer(mode="wrap")
    def _given_fields(self, serialize: SerializerFunctionWrapHandler) -> Json:
        given = self.model_fields_set
        return {name: value for name, value in serialize(self).items() if name in given}


class BadPayload(ValueError):
    """An `oversized` or `malformed` payload. `id` is its own, where that could be read."""

    def __init__(self, code: str, message: str, fields: object = None) -> None:
        super().__init__(message)
        self.code = code
        found = fields.get("id") if isinstance(fields, dict) else None
        self.id = shorten(str(found), 200) if isinstance(found, str | int) else None


def parse_object(text: bytes) -> dict[str, Any]:
    too_big = (
        f"it has {len(text)} bytes, and the limit is {MAX_BYTES}: put large data in a file, and "
        "name it in `ref`"
    )
    if len(text) > 64 * MAX_BYTES:
        raise BadPayload("oversized", too_big)
    try:
        fields = from_json(text)
    except ValueError as error:
        if len(text) > MAX_BYTES:
            raise BadPayload("oversized", too_big) from None
        raise BadPayload("malformed", f"it is not JSON: {error}") from None
    if len(text) > MAX_BYTES:
        raise BadPayload("oversized", too_big, fields)
    if not isinstance(fields, dict):
        raise BadPayload("malformed", "it is not a JSON object")
    if text.count(b"{") + text.count(b"[") > MAX_DEPTH and _depth(fields) > MAX_DEPTH:
        raise BadPayload("oversized", f"it is nested deeper than the limit of {MAX_DEPTH}", fields)
    return {key: value for key, value in fields.items() if value is not None}


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, _items_of(value)), default=0)


def describe(error: ValidationError) -> str:
    parts = []
    for problem in error.errors()[:5]:
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            parts.append(f"`{field}` is missing")
        else:
            message = problem["msg"].removeprefix("Value error, ")
            parts.append(
                f"`{field}` is {shorten(repr(mask_secrets(problem['input'])), 60)}: {message}"
            )
    return "; ".join(parts)


def flatten(value: Any, name: str = "", *, lists: bool = False) -> Iterator[tuple[str, Any]]:
    if lists and isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flatten(item, f"{name}.{key}" if name else str(key), lists=lists)
    else:
        yield name, value


def check_depth(found: Json, path: Path) -> None:
    """Of a stored file. Whatever walks it may then recurse."""
    level: list[Any] = [found]
    for _ in range(_MAX_STORED_DEPTH):
        items = (item for each in level for item in _items_of(each))
        if not (level := [item for item in items if isinstance(item, dict | list)]):
            return
    raise MemoryLayerError(f"{path} is damaged: it is nested deeper than {_MAX_STORED_DEPTH}")


def _items_of(container: Json | list[Any]) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container


def parse_stored(model: type[_Model], found: Json, path: Path) -> _Model:
    check_depth(found, path)
    try:
        return model.model_validate(found)
    except ValidationError as error:
        raise MemoryLayerError(f"{path} is damaged: {describe(error)}") from None


def json_text(value: object, indent: int | None = None) -> str:
    """JSON of anything with models or dataclasses in it. Unlike pydantic's, it takes any text."""

    def plain(item: Any) -> Any:
        return item.model_dump(mode="json") if isinstance(item, BaseModel) else vars(item)

    return json.dumps(value, indent=indent, default=plain)


def numbers_in(model: BaseModel) -> Iterator[tuple[str, float]]:
    """Each number that is a field of a model, or of those in it, with that field's name."""
    for name, value in vars(model).items():
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, BaseModel):
                yield from numbers_in(item)
            elif isinstance(item, int | float) and type(model).model_fields[name].annotation != Any:
                yield name, item
