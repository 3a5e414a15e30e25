"""Reading a failure out of a text that is not a valid event or command. It still gets its case."""

import contextlib
import re

from pydantic import ValidationError
from pydantic_core import from_json

from memory_layer.base import loose_json
from memory_layer.base.ids import digest
from memory_layer.base.payload import MAX_BYTES, BadPayload, Json, parse_object
from memory_layer.base.secrets import mask_quoted
from memory_layer.base.text import shorten
from memory_layer.timeline.events import SOURCES, Draft, Event, parse_draft

_TEXT_KEPT = 8000  # bytes
_TYPES = {
    **dict.fromkeys(("fail", "failed", "failure", "fault", "error", "fatal"), "fail"),
    **dict.fromkeys(("abort", "aborted"), "abort"),
    "takeover": "takeover",
}
_GRAVE_SCOPES = ("degraded", "stop")
_FIRST_WORD = re.compile(r"\W{0,10}([A-Za-z]+)(?![\w-])")


def _loose_fields(text: bytes) -> Json:
    """With keys in lower case. If it is no JSON object, what looks like keys with values."""
    with contextlib.suppress(BadPayload):
        return {key.lower(): value for key, value in parse_object(text).items()}
    with contextlib.suppress(ValueError):
        if len(text) <= 64 * MAX_BYTES and isinstance(whole := from_json(text), dict):
            scalars = (pair for pair in whole.items() if isinstance(pair[1], str | int))
            return {key.lower(): value for key, value in scalars}
    start = loose_json.unwrapped(text[:MAX_BYTES].decode(errors="replace"))
    found = {key.lower(): value for key, value in loose_json.read_object(start).items()}
    if "type" not in found and "{" not in start and (word := _FIRST_WORD.match(start)):
        return {"type": word[1], "message": shorten(start, 2000)} | found
    return found


def _word(fields: Json, key: str) -> str:
    return str(fields.get(key, "")).strip().lower()


def _source(given: object) -> str:
    """An unknown one stays as it was given, so that it is taken for no module."""
    source = " ".join(str(given or "unknown").split())[:200]
    root, slash, name = source.partition("/")
    return root.lower() + slash + name if root.lower() in SOURCES else source


def _draft(kind: str, fields: Json, text: bytes, bad: BadPayload) -> Draft:
    """It keeps each field that is valid by itself."""
    given = {key: fields[key] for key in fields.keys() & Draft.model_fields.keys()}
    given |= {"type": kind, "source": "skill", "scope": _word(fields, "scope")}
    if isinstance(given.get("code"), str):
        given["code"] = given["code"][:200]
    try:
        draft = Draft.model_validate(given)
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        draft = Draft.model_validate({key: given[key] for key in given.keys() - wrong})
    draft.source = _source(fields.get("source"))
    if isinstance(fields.get("message"), str):
        draft.data.setdefault("message", shorten(fields["message"], 2000))
    original = mask_quoted(text[: _TEXT_KEPT + 1].decode(errors="replace"))
    draft.data["malformed"] = {
        "problem": str(bad),
        "text": shorten(original, _TEXT_KEPT),
    }
    return draft


def failure_in_event(text: bytes, bad: BadPayload) -> Draft | None:
    """None unless it plainly reports a failure."""
    fields = _loose_fields(text)
    kind = _TYPES.get(_word(fields, "type"))
    if kind is None and _word(fields, "scope") in _GRAVE_SCOPES:
        kind = "alarm"
    return _draft(kind, fields, text, bad) if kind else None


def draft_in(text: bytes) -> Draft | None:
    """The event that the log would get for a text, without any alarm about it."""
    try:
        return parse_draft(text)
    except BadPayload as bad:
        return failure_in_event(text, bad)


def failure_in_command(text: bytes, bad: BadPayload) -> Draft | None:
    """For a failed `result` or `finish`. The same text gives the same id, since it is resent."""
    fields = _loose_fields(text)
    if _word(fields, "op") not in ("result", "finish") or _word(fields, "ok") not in ("false", "0"):
        return None
    return _draft("fail", fields | {"id": digest(text)}, text, bad)


def malformed_warning(event: Event) -> str | None:
    """For the case of an event that was read in this way."""
    if not isinstance(found := event.data.get("malformed"), dict) or "problem" not in found:
        return None
    text = shorten(str(found.get("text")), 300)
    return f"a trigger was malformed, and was read as well as possible: {found['problem']}: {text}"
