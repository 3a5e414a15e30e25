"""`Bool` topics whose names say that they are about trouble."""

import re

from memory_layer.base.units import NS
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.suggestion import Note, Suggestion, identifier
from memory_layer.signals.conditions import RESERVED

_TROUBLE = re.compile(r"e?stop(ped)?|emergency|faults?|errors?|fail(ed|ure)?|lost|collision|alarm")
_OPPOSITE = {"ok", "no", "not", "free", "released"}
_REQUEST = {"clear", "release", "reset"}
_AT_THE_START = 2 * NS


def add_faults(suggestion: Suggestion) -> None:
    start = min((each.times[0] for each in suggestion.samples if each.times), default=0)
    for sample in suggestion.samples:
        words = set(identifier(sample.name).split("_"))
        if sample.topic.kind != "Bool" or not any(map(_TROUBLE.fullmatch, words)):
            continue
        if words & _REQUEST:
            suggestion.pass_over(sample, "by its name, it is a request and not a fault")
        else:
            _add_detector(suggestion, sample, start, trouble=words.isdisjoint(_OPPOSITE))


def _add_detector(
    suggestion: Suggestion, sample: TopicSample, start: int, *, trouble: bool
) -> None:
    """`trouble` is the value that means it."""
    name = identifier(sample.name)
    is_usable = name.isidentifier() and name not in RESERVED
    name = suggestion.signal(name if is_usable else f"is_{name}", sample, "field: data")
    detector = f"{name}: {{when: {name}}}" if trouble else f"not_{name}: {{when: not {name}}}"
    seen, value = sample.read("data"), str(trouble).lower()
    # One that first speaks later may speak only when there is trouble.
    if len(seen) and seen.times[0] - start < _AT_THE_START and (seen.values == trouble).all():
        suggestion.detectors.append(f"# {detector}")
        suggestion.pass_over(sample, f"it was {value} at first, so its detector is only a comment")
    else:
        suggestion.detectors.append(detector)
        suggestion.say(
            Note.CHOSE, f"a detector for {sample.name}, assuming that {value} means a fault"
        )
