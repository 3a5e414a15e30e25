"""Versions, parameters and inputs as flat names and values, so that two sets can be compared."""

from typing import Any

from memory_layer.base.payload import Json, Payload, flatten
from memory_layer.base.secrets import mask_secrets
from memory_layer.cases.provenance import Provenance
from memory_layer.tasks.attempts import AttemptRecord

FlatProvenance = dict[str, Json]
"""Values by name, for each kind that is known. A kind that is absent is not compared."""


class Difference(Payload):
    """One value that is not the same in two sets. None stands for one that isn't set."""

    kind: str
    name: str
    before: Any
    after: Any

    def __str__(self) -> str:
        values = (self.before, self.after)
        change = " -> ".join("(not set)" if value is None else f"{value!r:.80}" for value in values)
        return f"{self.kind} {self.name}: {change}"


def flat_inputs(attempt: AttemptRecord) -> FlatProvenance:
    given = {"input": mask_secrets(attempt.inputs), "slot": mask_secrets(attempt.slots)}
    given["threshold"] = attempt.thresholds
    return {kind: dict(flatten(values)) for kind, values in given.items()}


def flat_provenance(provenance: Provenance, attempt: AttemptRecord | None = None) -> FlatProvenance:
    flat = flat_inputs(attempt) if attempt and attempt.has_start else {}
    if provenance.parameters is not None:
        flat["parameter"] = {
            f"{node} {name}": value
            for node, known in provenance.parameters.items()
            for name, value in known.values.items()
        }
    flat["version"] = {"robot software": provenance.version}
    if provenance.git is not None:
        flat["package"] = dict(provenance.packages)
        flat["commit"] = {
            each.path: (each.commit or "unknown")[:12] + "-dirty" * each.dirty
            for each in provenance.git
        }
        flat["file"] = {each.path: (each.sha256 or "unknown")[:16] for each in provenance.files}
    if provenance.announced is not None:
        flat["announcement"] = {
            name: value
            for event in provenance.announced
            for name, value in flatten(event.data, f"{event.source} {event.code}")
        }
    return flat


def differences(before: FlatProvenance, after: FlatProvenance) -> list[Difference]:
    return [
        Difference(kind=kind, name=name, before=before[kind].get(name), after=values.get(name))
        for kind, values in after.items()
        if kind in before
        for name in sorted({*before[kind], *values})
        if before[kind].get(name) != values.get(name)
    ]
