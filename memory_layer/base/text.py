"""Keeping outside text harmless: no control codes in a terminal, no secrets in a case."""

import json
import re
from collections.abc import Mapping
from typing import Any

MASK = "***"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|credential|(api|access|private|license|ssh|signing|encryption)_?key"
    r"|(^|_)(pwd|psk|auth|authorization|bearer|cookie)($|_)|token($|_)|(^|_)(db|wifi|user|mqtt)_pass$"
)
_SECRET_VALUE = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-)[\w-]{16,}"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?i:(?<=password=)|(?<=token=)|(?<=secret=)|(?<=key=))[^&;\s]+"
)


def printable(value: object) -> str:
    """One line, with control characters spelt out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def count_tokens(text: str) -> int:
    """An estimate on the high side of what usual tokenizers give."""
    return sum(1 if piece.isascii() else 2 for piece in re.findall(r"[A-Za-z]{1,4}|\d\d?|\S", text))


def in_brief(values: Mapping[str, Any]) -> str:
    def brief(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3g}"
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return shorten(
        " ".join(f"{k}={brief(v)}" for k, v in values.items() if v not in (None, {}, [])), 100
    )


def mask_secrets(value: Any, name: str = "") -> Any:
    """A copy of JSON-like data without the values whose name or shape suggests a secret."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]", "_", name).lower()
    if _SECRET_NAME.search(words) and not isinstance(value, bool) and value not in (None, ""):
        return MASK
    if isinstance(value, dict):
        return {key: mask_secrets(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_secrets(item) for item in value]
    return _SECRET_VALUE.sub(MASK, value) if isinstance(value, str) else value


def joined(*parts: object, by: str = "/") -> str:
    return by.join(str(part) for part in parts if part)
