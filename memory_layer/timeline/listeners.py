"""Turning what a robot already says into events: action goals, diagnostics and logged errors."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from memory_layer.base.data_dir import NODES
from memory_layer.base.ros_names import resolve
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.settings import Names, Settings, as_list
from memory_layer.base.text import shorten
from memory_layer.base.units import Duration
from memory_layer.timeline.events import Draft, alarm
from memory_layer.timeline.goals import GoalChange

_MOST_A_PERIOD = 200  # from all listeners together
_GOALS_A_PERIOD = 20  # for each action and outcome
_ROUTINE_A_PERIOD = 4  # for an action that no setting names: Nav2 plans once a second
_MOST_KNOWN = 10_000
_OWN_LOGGER = "memory_layer/ros/nodes/process.py:"
_LEVELS = ("ok", "warning", "error", "stale")


def _names_or_off(value: Any) -> Any:
    if value is False or (isinstance(value, str) and value.lower() in ("off", "false", "no")):
        return []
    return None if value is None else as_list(value)


class ListenerSettings(Settings):
    """The `listeners` section."""

    actions: Annotated[list[str] | None, BeforeValidator(_names_or_off)] = None  # None is all
    diagnostics: Names = []
    rosout: Names = []
    debounce: Duration = Field(5.0, gt=0)


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _draft(kind: str, source: str, code: str | None, **fields: Any) -> Draft:
    source = shorten(" ".join(source.split()), 200)
    return Draft.model_validate(
        {"type": kind, "source": source, "code": code and code[:200], **fields}
    )


@dataclass
class _Period:
    ends: float
    allowed: int  # how many more are logged at once
    repeats: int = 0
    last: Draft | None = None


class Listeners:
    """Makes events of what is heard. The first of a kind is logged at once, and repeats as one."""

    def __init__(self, settings: ListenerSettings, namespace: str) -> None:
        self._settings = settings
        self._loggers = [resolve(pattern, namespace) for pattern in settings.rosout]
        actions = ["*"] if settings.actions is None else settings.actions
        self.action_patterns = [resolve(pattern, namespace) for pattern in actions]
        self._periods: dict[Hashable, _Period] = {}
        self._ready: list[Draft] = []
        self._levels: dict[tuple[str, str], int] = {}

    def _offer(self, key: Hashable, draft: Draft, now: float, allowed: int = 1) -> None:
        if key not in self._periods and len(self._periods) >= _MOST_A_PERIOD:
            message = (
                f"more than {_MOST_A_PERIOD} kinds of message came at once; the rest are counted"
            )
            key, draft = None, alarm("listener_flood", message, "failure_trigger")
        period = self._periods.setdefault(key, _Period(now + self._settings.debounce, allowed))
        if period.allowed:
            period.allowed -= 1
            self._ready.append(draft)
        else:
            period.repeats, period.last = period.repeats + 1, draft

    def take(self, now: float) -> Iterator[Draft]:
        ready, self._ready = self._ready, []
        yield from ready
        for key, period in list(self._periods.items()):
            if now >= period.ends:
                del self._periods[key]
                if period.last:
                    period.last.data["repeats"] = period.repeats
                    self._periods[key] = _Period(now + self._settings.debounce, allowed=0)
                    yield period.last

    def goal(self, action: str, goal_id: str, change: GoalChange, now: float) -> None:
        kind, code = change.value
        ids = {"id": f"goal-{goal_id}"}
        if change is not GoalChange.STARTED:
            ids = {"id": f"goal-{goal_id}-end", "parent": f"goal-{goal_id}"}
        data = {"action": action, "goal_id": goal_id}
        draft = _draft(kind, f"skill/{action.lstrip('/')}", code, data=data, **ids)
        is_routine = self._settings.actions is None and change is not GoalChange.FAILED
        allowed = _ROUTINE_A_PERIOD if is_routine else _GOALS_A_PERIOD
        self._offer((action, change), draft, now, allowed)

    def diagnostic(self, name: str, hardware: str, level: int, message: str, now: float) -> None:
        key = (name, hardware)
        if "memory_layer" in name or self._levels.get(key, 0) == level:
            return
        if not matches(name, self._settings.diagnostics):
            return
        if key not in self._levels and len(self._levels) >= _MOST_KNOWN:
            text = (
                f"more than {_MOST_KNOWN} diagnostics have reported problems; the rest are counted"
            )
            self._offer(_MOST_KNOWN, alarm("listener_flood", text, "failure_trigger"), now)
        else:
            self._levels[key] = level
            word = _LEVELS[min(level, 3)]
            data = {"message": f"{word}: {message[:1000]}", "level": word}
            data["hardware_id"] = hardware[:200]
            kind = "alarm" if level else "notice"
            self._offer(key, _draft(kind, "controller/diagnostics", name, data=data), now)

    def logged(self, logger: str, place: str, text: str, now: float, *, fatal: bool) -> None:
        """An error on /rosout. The memory's own nodes mirror events there, so they are left out."""
        node = "/" + logger.replace(".", "/")
        is_own = node.rpartition("/")[2] in NODES or _OWN_LOGGER in place  # it may be renamed
        if not is_own and matches(node, self._loggers):
            data = {"message": mask_secrets(text[:2000]), "place": place[-300:]}
            code = "log_fatal" if fatal else "log_error"
            self._offer((node, place), _draft("alarm", f"controller{node}", code, data=data), now)
