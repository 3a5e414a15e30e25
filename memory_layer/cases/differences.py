"""What was in force at an attempt, as flat names and values, so that two can be compared."""

from collections.abc import Mapping
from typing import Any

from memory_layer.base.payload import flatten

FlatProvenance = dict[str, dict[str, Any]]
"""Values by name, for each kind that is known. A kind that is absent is not compared."""


def flat_provenance(
    provenance: Mapping[str, Any], snapshot: Mapping[str, Any] | None = None
) -> FlatProvenance:
    flat: FlatProvenance = {}
    for kind, key in (("input", "inputs"), ("slot", "slots"), ("threshold", "thresholds")):
        if snapshot is not None:
            flat[kind] = dict(flatten(snapshot.get(key, {})))
    if "parameters" in provenance:
        flat["parameter"] = {
            f"{node} {name}": value
            for node, known in provenance["parameters"].items()
            for name, value in known["values"].items()
        }
    flat["version"] = {"robot software": provenance.get("version")}
    if "git" in provenance:
        flat["package"] = dict(provenance.get("packages", {}))
        flat["commit"] = {
            entry["path"]: entry.get("commit", "unknown")[:12]
            + ("-dirty" if entry.get("dirty", False) else "")
            for entry in provenance["git"]
        }
        flat["file"] = {e["path"]: e.get("sha256", "unknown")[:16] for e in provenance["files"]}
    if "announced" in provenance:
        flat["announcement"] = {
            name: value
            for event in provenance["announced"]
            for name, value in flatten(event["data"], f"{event['source']} {event['code']}")
        }
    return flat


def differences(before: FlatProvenance, after: FlatProvenance) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "name": name, "before": before[kind].get(name), "after": values.get(name)}
        for kind, values in after.items()
        if kind in before
        for name in sorted({*before[kind], *values})
        if before[kind].get(name) != values.get(name)
    ]


def in_words(difference: Mapping[str, Any]) -> str:
    values = (difference["before"], difference["after"])
    change = " -> ".join("(not set)" if value is None else f"{value!r:.80}" for value in values)
    return f"{difference['kind']} {difference['name']}: {change}"
