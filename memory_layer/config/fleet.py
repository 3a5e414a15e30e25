"""The configuration of `sync`. It holds no credential, and no case gets a copy of it."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from memory_layer.base.ros_names import TopicName
from memory_layer.base.settings import LocalPath, Names, Settings, as_list
from memory_layer.base.units import Duration, parse_size

_LEAST_BANDWIDTH = 1000  # bytes a second


def _without_password(url: str) -> str:
    if re.search(r"://[^/@]*:.*@|password\s*=", url):
        raise ValueError("keep the password out of this file: use PGPASSWORD or ~/.pgpass")
    return url


def _public_key(key: str) -> str:
    if not re.fullmatch("age1[a-z0-9]{58}", key):
        raise ValueError("this must be an age public key, which is age1 and 58 more characters")
    return key


def parse_bandwidth(value: object) -> int:
    text = str(value).strip().removesuffix("/s")
    if re.search("(b|bits?|bps)$", text):
        raise ValueError(f"{value} looks like bits: give bytes, such as 2MB, which is 16 Mbit")
    if (size := parse_size(text)) < _LEAST_BANDWIDTH:
        raise ValueError(f"that is only {size} bytes a second: give 1kB or more, such as 2MB")
    return size


class Rule(NamedTuple):
    """One setting without which an upload would give something away."""

    key: str
    name: str = ""  # of a topic or a key, or a pattern
    field: str = ""

    def __str__(self) -> str:
        return " in ".join(filter(None, (self.field, self.name, f"fleet.{self.key}")))


class FleetSettings(Settings):
    """The `fleet` section."""

    url: Annotated[str, AfterValidator(_without_password)] | None = None
    bandwidth: Annotated[int, BeforeValidator(parse_bandwidth)] = 2_000_000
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
    def rules(self) -> set[Rule]:
        masked = self.mask_fields
        return {
            *(Rule("leave_out", topic) for topic in self.leave_out),
            *(Rule("mask_fields", topic, field) for topic in masked for field in masked[topic]),
            *(Rule("mask_keys", name) for name in self.mask_keys),
            *(Rule(key) for key in ("pseudonymise", "encrypt_to") if getattr(self, key)),
        }
