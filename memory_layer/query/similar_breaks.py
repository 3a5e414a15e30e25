"""How alike two cases are in which relations broke, and how."""

import math
import re

from memory_layer.base.payload import Payload
from memory_layer.diagnosis.case_check import CaseCheck

NEAR = 0.3  # two cases in which different relations broke first are further apart than this
_UNLIKE = 0.6  # the least distance, if a relation broke in only one of them


class BreakSummary(Payload):
    """The break that a case's verdict blames."""

    module: str
    relation: str
    joint: str | None
    peak: float  # in tolerances
    lead: float  # seconds from its onset to the end of the evidence
    followed: list[str]  # the relations that broke after it

    @classmethod
    def of(cls, check: CaseCheck) -> "BreakSummary | None":
        if (blame := check.blame) is None:
            return None
        return cls(
            module=blame.cause.relation.module,
            relation=blame.cause.relation.id,
            joint=blame.cause.joint,
            peak=blame.cause.peak,
            lead=max(0.1, check.until - blame.cause.onset),
            followed=[each.relation.id for each in blame.consequences],
        )


def _ratio(one: float, other: float) -> float:
    """From 0 for the same size, to 1 for a tenth of it or less."""
    return min(1, abs(math.log10(one / other)))


def _without_side(joint: str | None) -> str:
    return re.sub("left|right", "", (joint or "").lower())


def distance(one: BreakSummary | None, other: BreakSummary | None, by_signals: float) -> float:
    """From 0 to 1. The signals' own distance decides only among cases that are otherwise alike."""
    if one is None and other is None:
        return by_signals
    if one is None or other is None:
        return _UNLIKE + (1 - _UNLIKE) * by_signals
    either = {*one.followed, *other.followed}
    unshared = set(one.followed) ^ set(other.followed)
    parts = (
        0.4 * (one.module != other.module),
        NEAR * (one.relation != other.relation),
        0.03 * (one.joint != other.joint),
        0.03 * (_without_side(one.joint) != _without_side(other.joint)),
        0.06 * _ratio(one.peak, other.peak),
        0.03 * _ratio(one.lead, other.lead),
        0.06 * len(unshared) / max(1, len(either)),
        0.08 * by_signals,
    )
    return sum(parts)
