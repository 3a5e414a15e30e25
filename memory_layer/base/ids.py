"""Ids: random ones, those made from content, and names with their ids taken out."""

import hashlib
import re
import uuid


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def new_id() -> str:
    return uuid.uuid4().hex


_IDS_AND_NUMBERS = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|0x[0-9a-f]+"
    r"|(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])|\d+(\.\d+)?",
    re.IGNORECASE,
)


def without_ids(name: str | None) -> str:
    return _IDS_AND_NUMBERS.sub("#", name or "")
