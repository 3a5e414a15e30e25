"""A task's table: its phases, and what happens when one fails."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from memory_layer.base.errors import choices
from memory_layer.base.payload import Name
from memory_layer.base.settings import Location, Names, Settings, as_list, problems_at
from memory_layer.base.units import Duration
from memory_layer.signals.conditions import Condition, TimedCondition, When

Mode = Literal["lead", "follow"]
_Problems = Iterator[tuple[Location, str]]


class Guard(TimedCondition):
    """A condition that fails the attempt, with the code `fail`."""

    fail: Name


class Phase(Settings):
    """The settings of one phase."""

    requires: When | None = None
    until: When | None = None
    guards: Annotated[list[Guard], BeforeValidator(as_list)] = []
    timeout: Duration | None = Field(None, gt=0)
    on_restart: str | None = None

    def conditions(self) -> Iterator[tuple[Location, Condition]]:
        for key, condition in (("requires", self.requires), ("until", self.until)):
            if condition:
                yield (key,), condition
        for index, guard in enumerate(self.guards):
            yield ("guards", index, "when"), guard.condition


class Recovery(Phase):
    """A phase that is reached only by a rollback."""

    next: str | None = None


class TableRow(Settings):
    """The failures that a retry or rollback row applies to."""

    phase: Names = []
    code: Names = []
    limit: int = Field(1, ge=0, le=1000)

    def matches(self, phase: str, code: str) -> bool:
        return phase in (self.phase or [phase]) and code in (self.code or [code])


class RetryRow(TableRow):
    """A row of the retry table."""

    backoff: Duration = 0.0
    backoff_factor: float = Field(1.0, ge=1, le=10)

    def delay(self, used: int) -> float:
        """Seconds before the retry that follows `used` earlier ones; growth stops at an hour."""
        return max(self.backoff, min(self.backoff * self.backoff_factor ** min(used, 100), 3600))


class RollbackRow(TableRow):
    """A row of the rollback table."""

    to: str
    undo: Names = []


class Table(Settings):
    """The content of a task table's file."""

    task: Name
    mode: Mode = "lead"
    slots: Names = []
    phases: dict[Name, Phase] = {}
    recovery: dict[Name, Recovery] = {}
    retry: Annotated[list[RetryRow], BeforeValidator(as_list)] = []
    rollback: Annotated[list[RollbackRow], BeforeValidator(as_list)] = []
    otherwise: Literal["needs_operator", "fail"] = "needs_operator"

    @classmethod
    def expand(cls, value: Any) -> Any:
        phases = value.get("phases") if isinstance(value, dict) else None
        names = isinstance(phases, list) and all(isinstance(name, str) for name in phases)
        if names and phases and len(set(phases)) == len(phases):
            return {**value, "phases": dict.fromkeys(phases)}
        return value

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> "Table":
        return self  # frozen, and copied along with its task at every step

    @property
    def all_phases(self) -> dict[str, Phase]:
        return {**self.phases, **self.recovery}

    def phase(self, name: str | None) -> Phase:
        return self.all_phases.get(name or "") or Phase()

    def following(self, name: str) -> str | None:
        """Where success in a phase leads. None ends the task."""
        if name in self.recovery:
            return self.recovery[name].next
        later = list(self.phases)[list(self.phases).index(name) + 1 :]
        return later[0] if later else None

    def conditions(self) -> Iterator[tuple[Location, Condition]]:
        for section, name, phase in self._sections():
            for location, condition in phase.conditions():
                yield (section, name, *location), condition

    def _sections(self) -> Iterator[tuple[str, str, Phase]]:
        yield from (("phases", name, phase) for name, phase in self.phases.items())
        yield from (("recovery", name, phase) for name, phase in self.recovery.items())

    @model_validator(mode="after")
    def _check(self) -> "Table":
        found = list(self._wrong_for_mode()) or list(self._unknown_phases())
        if not found:
            found = [
                *self._dead_rows("retry", self.retry),
                *self._dead_rows("rollback", self.rollback),
            ]
            found += self._dead_ends()
        if found:
            raise problems_at(found)
        return self

    def _wrong_for_mode(self) -> _Problems:
        if self.mode == "lead" and not self.phases:
            yield ("phases",), "a task needs `phases`, or else `mode: follow`"
        if self.mode == "follow":
            reason = "has no effect with `mode: follow`, where your own executive decides"
            for key in ("recovery", "retry", "rollback"):
                if getattr(self, key):
                    yield (key,), f"`{key}` {reason}"
            for name, phase in self.phases.items():
                for key in ("requires", "until", "guards", "timeout"):
                    if getattr(phase, key):
                        yield ("phases", name, key), f"`{key}` {reason}"

    def _unknown_phases(self) -> _Problems:
        used: list[tuple[Location, str | None]] = []
        for section, name, phase in self._sections():
            used.append(((section, name, "on_restart"), phase.on_restart))
        for name, recovery in self.recovery.items():
            used.append((("recovery", name, "next"), recovery.next))
            if name in self.phases:
                yield ("recovery", name), f"{name!r} is already one of the `phases`"
        for index, retry in enumerate(self.retry):
            used += [(("retry", index, "phase"), name) for name in retry.phase]
        for index, row in enumerate(self.rollback):
            for key, names in (("phase", row.phase), ("to", [row.to]), ("undo", row.undo)):
                used += [(("rollback", index, key), name) for name in names]
        for location, wanted in used:
            if wanted is not None and wanted not in self.all_phases:
                yield location, f"unknown phase {wanted!r}; {choices(wanted, self.all_phases)}"

    def _dead_rows(self, key: str, rows: Sequence[TableRow]) -> _Problems:
        for index, row in enumerate(rows):
            failures = [(p, c) for p in row.phase or self.all_phases for c in row.code or ["\0any"]]
            if all(any(above.matches(*failure) for above in rows[:index]) for failure in failures):
                yield (key, index), "this row can never match: the rows above it always match first"

    def _dead_ends(self) -> _Problems:
        entered, undone = set(self.phases), set[str]()
        for _ in range(len(self.recovery) + 1):
            reached = entered | undone
            for row in self.rollback:
                if row.limit and reached.intersection(row.phase or reached):
                    entered.add(row.to)
                    undone.update(row.undo)
            entered.update(filter(None, (self.phase(name).on_restart for name in reached)))
            entered.update(filter(None, [self.following(name) for name in entered]))
        for name, phase in self.recovery.items():
            if name not in entered | undone:
                yield ("recovery", name), f"{name!r} is unreachable: no rollback leads to it"
            elif name in entered and not phase.next:
                yield ("recovery", name), f"{name!r} needs `next`: the phase to continue with"
            path = [name]
            while path[-1] in self.recovery and (after := self.following(path[-1])):
                if after == name:
                    loop = " -> ".join([*path, name])
                    yield ("recovery", name, "next"), f"this would loop for ever: {loop}"
                if after in path:
                    break
                path.append(after)
