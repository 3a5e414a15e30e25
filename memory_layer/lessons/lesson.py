"""A lesson: what it is about, its evidence, and how it reads."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from memory_layer.base.fisher import chance
from memory_layer.base.ids import digest
from memory_layer.base.payload import Json, Payload
from memory_layer.base.text import shorten

LessonKind = Literal["recovery", "operator", "condition", "approach"]
Tier = Literal["short_term", "long_term", "archived", "forgotten"]
SOURCES_KEPT = 50
_ALPHA, _CLEAR_LEAD = 0.05, 0.5  # a chance, and a difference in rates that needs no test


class InputCondition(Payload):
    """A comparison of one input with a value, such as `mass > 2`."""

    input: str
    op: Literal[">", "<", "="]
    value: bool | float | str

    def __str__(self) -> str:
        value = f"{self.value:g}" if isinstance(self.value, float) else self.value
        return f"{self.input} {self.op} {value}"

    def holds(self, inputs: Mapping[str, Any]) -> bool | None:
        if (given := inputs.get(self.input)) is None:
            return None
        if self.op == "=":
            return bool(given == self.value)
        if not isinstance(given, int | float):
            return None
        return given > float(self.value) if self.op == ">" else given < float(self.value)


class LessonUse(NamedTuple):
    """An episode in which a lesson's action was taken, and whether things then went well."""

    episode_id: str
    began: float
    ok: bool | None


class Lesson(Payload):
    """A lesson. `hits` of `count` went well; for a condition, so many failed where it held."""

    kind: LessonKind
    task: str
    phase: str = ""
    code: str = ""
    action: str = ""
    when: InputCondition | None = None
    about: str = ""  # an operator's reason, or an agent's goal
    hits: int = 0
    count: int = 0
    otherwise: tuple[int, int] = (0, 0)  # hits and count without the remedy, or the condition
    of_next_attempt: bool = False  # for an operator's: release 0.1.0 counted the tasks' outcomes
    sums_fixes: bool = False  # a resume that only came with takeovers: their own lessons say more
    wordings: list[str] = []  # others, that mean the same
    episodes: list[str] = []  # the latest
    origin: str = "robot"
    era: str = ""
    version: str | None = None
    uses: int = 0
    tier: Tier = "short_term"
    confidence: float = 0.5
    created: float = 0
    touched: float = 0  # when it was last used, or decayed

    @property
    def id(self) -> str:
        """Its key: the same on every robot. A threshold may move without making a new lesson."""
        own = self.when
        when = own and (own.input, own.op, own.op == "=" and own.value)
        reason = self.about.casefold() if self.kind == "operator" else ""
        return digest(
            self.kind, self.task, self.phase, self.code, self.action.casefold(), when, reason
        )[:12]

    @property
    def works(self) -> bool:
        """Where it is known how things go without it, it must do clearly better than that."""
        hits, count = self.otherwise
        if not (count and self.count):
            return 0 < self.count <= 2 * self.hits
        if self.hits / self.count - hits / count >= _CLEAR_LEAD:
            return True
        return chance(self.hits, self.count, self.hits + hits, self.count + count) <= _ALPHA

    def _result(self, subject: str) -> str:
        hits, count = self.otherwise
        verdict = "works" if self.works else "does not help"
        if not self.works and count and self.hits:
            is_lower = self.hits / self.count <= hits / count
            verdict = "is no better than doing without" if is_lower else "is not yet shown to help"
        against = f", against {hits} of {count} without it" if count else ""
        return f"{verdict}: {subject} succeeded in {self.hits} of {self.count}{against}."

    @property
    def topic(self) -> str:
        """Its own words, without counts, for searching."""
        own = self.when
        when = f"{own.input} {own.value if own.op == '=' else ''}" if own else ""
        words = (self.task, self.phase, self.code, self.action, self.about, when, *self.wordings)
        return " ".join(filter(None, words))

    def sentence(self) -> str:
        where = "/".join(filter(None, (self.task, self.phase)))
        score = f"{self.hits} of {self.count}"
        action, about = shorten(self.action, 200), shorten(self.about, 120)
        if self.kind == "condition":
            return (
                f"{where} fails with {self.code} when {self.when}: {score}, against "
                f"{self.otherwise[0]} of {self.otherwise[1]}."
            )
        if self.kind == "operator":
            why = ", ".join(
                filter(None, (self.code and f"after {self.code}", about and f'because "{about}"'))
            )
            start = f"In {where} an operator took over{f' {why}' if why else ''}: {action}."
            if not self.of_next_attempt:
                return f"{start} The task then succeeded in {score}."
            if not self.count:
                return f"{start} No attempt followed."
            if self.works and not self.otherwise[1]:
                result = f"the next attempt succeeded in {score}. It has not been tried without."
                return f"{start} That may work: {result}"
            return f"{start} That {self._result('the next attempt')}"
        start = f"After {self.code} in {where}" if self.kind == "recovery" else f'For "{about}"'
        return f'{start}, "{action}" {self._result("it")}'

    def view(self, eras: Mapping[str, str | None]) -> Json:
        """`eras` has the present one for each origin, where that is known."""
        outdated = eras.get(self.origin) not in (None, self.era)
        return {
            "lesson_id": self.id,
            "text": self.sentence()
            + (" (From before a software or model change.)" if outdated else ""),
            "trigger": {
                "task": self.task,
                "phase": self.phase or None,
                "code": self.code or None,
                "when": self.when and self.when.model_dump(),
            },
            "action": self.action or None,
            "works": self.works if self.count and not self.when else None,
            "otherwise": dict(zip(("hits", "count"), self.otherwise, strict=True)),
            "wordings": self.wordings,
            **self.model_dump(include={"kind", "hits", "count", "tier", "version"}),
            "confidence": round(self.confidence, 4),
            "outdated": outdated,
        }
