"""Taking secrets out of a case. Only what users have filled in is masked, and never a name.

Phases, signals and detectors are named by users too, but what is under those names is ours.
"""

from typing import Any, TypeVar

from pydantic import BaseModel

from memory_layer.base.data_dir import NODES
from memory_layer.base.payload import Json
from memory_layer.base.secrets import mask_secrets
from memory_layer.cases.manifest import Manifest
from memory_layer.cases.opening import Opening
from memory_layer.timeline.events import DETECTOR, Event

_OWN_SOURCES = (DETECTOR, *(f"memory/{node}" for node in NODES))
USERS_VALUES = ("slots", "inputs", "outputs", "before", "operations")
_FREE_TEXT = ("message", "note", "reason", "suggest", "ref")
_BY_NAME = ("table", "signals", "values", "thresholds", "phases", "condition")
_Model = TypeVar("_Model", bound=BaseModel)


def masked_record(value: Any) -> Any:
    """A copy of a task, a takeover, or the data of one of our own events."""
    if isinstance(value, list):
        return list(map(masked_record, value))
    if not isinstance(value, dict):
        return value
    found = {}
    for key, item in value.items():
        if key in USERS_VALUES or key in _FREE_TEXT:
            found[key] = mask_secrets(item)
        else:
            found[key] = item if key in _BY_NAME else masked_record(item)
    return found


def _masked_model(record: _Model) -> _Model:
    return type(record)(**masked_record(record.model_dump()))


def is_own_event(origin: object, source: object) -> bool:
    """Whether the keys of its `data` are ours, and not its sender's."""
    return origin != "emit" or source in _OWN_SOURCES


def masked_event(event: Event) -> Event:
    is_own = is_own_event(event.origin, event.source)
    data = masked_record(event.data) if is_own else mask_secrets(event.data)
    return event.model_copy(update={"data": data, "ref": mask_secrets(event.ref)})


def masked_manifest(case: Manifest) -> Manifest:
    """Its provenance and last success were masked when they were collected."""
    parts: Json = {"trigger": masked_event(case.trigger), "warnings": mask_secrets(case.warnings)}
    parts["task"] = case.task and _masked_model(case.task)
    parts["takeovers"] = list(map(_masked_model, case.takeovers))
    return case.model_copy(update=parts)


def masked_opening(opening: Opening) -> Opening:
    takeovers = list(map(_masked_model, opening.takeovers))
    return opening.model_copy(
        update={"tasks": masked_record(opening.tasks), "takeovers": takeovers}
    )
