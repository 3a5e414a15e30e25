"""The verdict on a case, as `show`, the report, rqt and MCP give it."""

from memory_layer.base.payload import Payload
from memory_layer.cases.differences import Difference
from memory_layer.diagnosis.evidence import Evidence, Module


class FirstChange(Payload):
    """A signal or topic that left its usual range, in seconds after the trigger."""

    name: str
    time: float
    text: str


class SuggestedLabels(Payload):
    """What `label --accept` would set."""

    cause: Module | None
    severity: str
    replay: str | None


class Verdict(Payload):
    """What failed, what changed first, and which module is likely to blame."""

    failed: str
    phase: str | None
    changes: list[FirstChange]
    module: Module | None
    thin: bool  # whether the evidence is too weak to act on
    evidence: list[Evidence]
    caveats: list[str]
    since_last_success: list[Difference] | None  # None if the phase has had no success
    suggested_labels: SuggestedLabels

    @property
    def sentence(self) -> str:
        if self.module is None:
            return "unknown: nothing in this case points to a module"
        return f"perhaps {self.module}, but the evidence is thin" if self.thin else self.module
