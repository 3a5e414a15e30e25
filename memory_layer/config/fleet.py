"""The configuration of `sync`. It holds no credential, and no case gets a copy of it."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from memory_layer.base.settings import LocalPath, Names, Settings, as_list
from memory_layer.base.units import Duration, parse_size
from memory_layer.window.settings import TopicName

LEAST_BANDWIDTH = 1000  # bytes a second


def _without_password(url: str) -> str:
    if re.search(r"://[^/@]*:.*@|password\s*=", url):
        raise ValueError("keep the password out of this file: use PGPASSWORD or ~/.pgpass")
    return url


def _public_key(key: str) -> str:
    if not re.fullmatch("age1[a-z0-9]{58}", key):
        raise ValueError("this must be an age public key, which is age1 and 58 more characters")
    return key


def parse_bandwidth(value: object) -> int:
    return parse_size(str(value).removesuffix("/s"))


class FleetSettings(Settings):
    url: Annotated[str, AfterValidator(_without_password)] | None = None
    bandwidth: Annotated[int, BeforeValidator(parse_bandwidth)] = Field(
        2_000_000, ge=LEAST_BANDWIDTH
    )
    every: Duration = Field(60.0, ge=0.1)
    leave_out: Annotated[list[TopicName], BeforeValidator(as_list)] = []
    mask_fields: dict[TopicName, Names] = {}
    mask_keys: Names = []
    pseudonymise: bool = False
    pseudonym_key: LocalPath | None = None
    encrypt_to: Annotated[
        list[Annotated[str, AfterValidator(_public_key)]], BeforeValidator(as_list)
    ] = []

    @property
    def private(self) -> dict[str, Any]:
        """What is set, and without which an upload would give something away."""
        keys = ("leave_out", "mask_fields", "mask_keys", "pseudonymise", "encrypt_to")
        return {key: value for key in keys if (value := getattr(self, key))}
