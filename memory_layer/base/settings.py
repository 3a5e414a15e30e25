"""What every section of the configuration is built from."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from memory_layer.base.errors import choices

Location = tuple[str | int, ...]


def problems_at(found: list[tuple[Location, str]]) -> PydanticCustomError:
    """An error for keys below the model being checked, so that each is reported at its own line."""
    return PydanticCustomError("located", "{text}", {"text": found[0][1], "found": found})


class Settings(BaseModel):
    """A section of a file that people write. A key with no value counts as left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn a short form, such as a bare name, into the mapping that it stands for."""
        return value

    @classmethod
    def unknown_key(cls, key: str) -> str:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        return f"unknown key {key!r}; {choices(key, known)}"

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, value: Any) -> Any:
        value = cls.expand({} if value is None else value)
        if not isinstance(value, dict):
            return value
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {
            key: item if key in known else cls.unknown_key(key)  # the error then carries the hint
            for key, item in value.items()
            if item is not None or key not in known
        }


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    return Path(os.path.abspath(folder / os.path.expanduser(path)))


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _off(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in ("off", "false", "no") else value


OrOff = BeforeValidator(_off)
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Paths = Annotated[list[LocalPath], BeforeValidator(as_list)]
Names = Annotated[list[str], BeforeValidator(as_list)]
