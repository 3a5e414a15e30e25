"""The trigger table: which events make a case."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BeforeValidator, Field

from memory_layer.base.ids import digest
from memory_layer.base.settings import Names, Settings, as_list
from memory_layer.base.units import Duration
from memory_layer.tasks.timeouts import LEASE_LAPSED
from memory_layer.timeline.events import DETECTOR, Event, EventType, Scope, Source


class TriggerRow(Settings):
    """An entry under `triggers`. An omitted key matches all, and lengths default to `window`."""

    type: Annotated[list[EventType], BeforeValidator(as_list)] = []
    source: Annotated[list[Source], BeforeValidator(as_list)] = []
    code: Names = []
    scope: Annotated[list[Scope], BeforeValidator(as_list)] = []
    retried: bool | None = None
    before: Duration | None = Field(None, le=3600)
    after: Duration | None = Field(None, le=3600)
    cooldown: Duration = 0.0
    sample: float = Field(1.0, gt=0, le=1)
    log_only: bool = False

    def matches(self, event: Event) -> bool:
        return (
            (not self.type or event.type in self.type)
            and (not self.scope or event.scope in self.scope)
            and (not self.source or any(_is_from(event, source) for source in self.source))
            and (not self.code or any(fnmatchcase(event.code or "", code) for code in self.code))
            and self.retried in (None, _about_to_be_retried(event))
        )


def _is_from(event: Event, source: str) -> bool:
    return f"{event.source}/".startswith(f"{source}/")


def _about_to_be_retried(event: Event) -> bool:
    return event.type == "fail" and event.origin != "emit" and event.data.get("next") == "retry"


def _draw(event: Event) -> float:
    """From 0 to 1, at random, and the same each time that an event is looked at."""
    return int(digest(event.id)[:8], 16) / 16**8


def with_defaults(rows: Sequence[TriggerRow]) -> list[TriggerRow]:
    return [
        *rows,
        TriggerRow(retried=True, log_only=True),
        TriggerRow(type=["fail", "abort", "takeover"]),
        TriggerRow(type=["interrupt"], code=[LEASE_LAPSED]),
        TriggerRow(scope=["degraded", "stop"]),
        TriggerRow(source=[DETECTOR], type=["alarm"]),
    ]


def row_for(event: Event, rows: Sequence[TriggerRow]) -> TriggerRow | None:
    """The first matching row decides. None means that the event is only logged."""
    row = next((row for row in rows if row.matches(event)), None)
    return row if row and not row.log_only and _draw(event) < row.sample else None
