"""The `provenance` of a case: which software, models and parameters the robot had."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from memory_layer.base.payload import Json, Record
from memory_layer.base.secrets import MASK


def _unless_masked(empty: Callable[[], object]) -> WrapValidator:
    """For a part in which a privacy rule may have put a mask in the place of any value."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            if MASK not in repr(value):
                raise
            return empty()

    return WrapValidator(validate)


class Repository(Record):
    """A git checkout. With an `error`, the rest is unknown."""

    path: str
    commit: str | None = None
    dirty: bool = False
    changed_since_start: bool | None = None
    error: str | None = None


class HashedFile(Record):
    """A model or another file that the configuration lists."""

    path: str
    sha256: str | None = None
    changed_since_start: bool | None = None
    error: str | None = None


class ParameterChange(Record):
    """A parameter's change of value. None stands for a parameter that isn't set."""

    name: str
    old: Any
    new: Any
    wall_time: float


class NodeParameters(Record):
    """One node's parameters. What a privacy rule has masked is read as absent."""

    values: Annotated[Json, _unless_masked(dict)] = {}
    changes: Annotated[list[ParameterChange], _unless_masked(list)] = []
    note: str | None = None


class Announcement(Record):
    """The last `change` event that a source emitted under one code."""

    source: str
    code: str | None = None
    data: Json = {}


class Provenance(Record):
    """A robot's versions and parameters. A part that is None was not recorded."""

    version: str | None = None
    bag: str | None = Field(None, description="What a scanned case was cut from.")
    system: str | None = None
    ros_distro: str | None = None
    middleware: str | None = None
    packages: dict[str, str | None] = {}
    git: list[Repository] | None = None
    files: list[HashedFile] = []
    configuration: Json = {}
    parameters: dict[str, Annotated[NodeParameters, _unless_masked(NodeParameters)]] | None = None
    announced: list[Announcement] | None = None

    def updated(self, **parts: object) -> "Provenance":
        return Provenance.model_validate(dict(self.model_dump(), **parts))
