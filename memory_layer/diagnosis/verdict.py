"""The verdict on a case, as `show`, the report, rqt and MCP give it."""

from memory_layer.base.payload import Payload
from memory_layer.cases.differences import Difference
from memory_layer.diagnosis.baseline import LearntFrom, Unchecked
from memory_layer.diagnosis.evidence import Evidence
from memory_layer.diagnosis.regression import Regression
from memory_layer.diagnosis.relations.relation import Module


class FirstChange(Payload):
    """A signal or topic that left its usual range, in seconds after the trigger."""

    name: str
    time: float
    text: str


class BrokenRelation(Payload):
    """A relation that broke and is not blamed, in seconds after the trigger."""

    relation: str
    time: float
    text: str


class SuggestedLabels(Payload):
    """What `label --accept` would set."""

    cause: Module | None
    severity: str
    replay: str | None


class Verdict(Payload):
    """What failed, which module is to blame, and the evidence for that."""

    failed: str
    phase: str | None
    module: Module | None
    thin: bool  # whether the evidence is too weak to act on
    joint: str | None
    onset: float | None  # in seconds after the trigger
    relation: str | None
    finding: str | None  # the main evidence, as a sentence
    evidence: list[Evidence]
    consequences: list[BrokenRelation]
    other_breaks: list[BrokenRelation]  # those that are too small or too old to matter
    held: list[str]  # the relations that were checked, and did not break
    unchecked: list[Unchecked]
    baseline: LearntFrom
    regression: Regression | None
    changes: list[FirstChange]
    caveats: list[str]
    since_last_success: list[Difference] | None  # None if the phase has had no success
    suggested_labels: SuggestedLabels

    @property
    def further_evidence(self) -> list[str]:
        """In words, without the `finding`."""
        lines = []
        for item in self.evidence[bool(self.finding) :]:
            is_for_another = item.weight and item.module != self.module
            lines.append(f"for {item.module}: {item.text}" if is_for_another else item.text)
        return lines

    @property
    def sentence(self) -> str:
        if self.module is None:
            return "unknown: nothing in this case points to a module"
        blamed = f"{self.module} ({self.joint})" if self.joint else self.module
        return f"perhaps {blamed}, but the evidence is weak" if self.thin else blamed
