"""Which of a data directory's baselines is in use: the user's, or the one the nodes learnt."""

import contextlib
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.differences import Difference, FlatProvenance, differences, flat_provenance
from memory_layer.cases.provenance import Provenance
from memory_layer.diagnosis.baseline import Baseline, read_baseline
from memory_layer.timeline.log import LenientReader


def software_of(provenance: Provenance) -> FlatProvenance:
    """What may change how the controller behaves, as far as it is known."""
    flat = flat_provenance(provenance)
    kinds = (kind for kind in ("version", "commit", "file") if kind in flat)
    return {kind: flat[kind] for kind in kinds if any(flat[kind].values())}


def running_software(data_dir: DataDir) -> FlatProvenance:
    """Of the nodes that run there, or last did."""
    kept = files.read_json(data_dir.survey)
    with LenientReader(data_dir.log) as log:
        running = log.running()
    provenance = Provenance(**kept["survey"]) if kept else Provenance()
    return software_of(provenance.updated(version=running and running.version))


def software_changes(baseline: Baseline, software: FlatProvenance) -> list[Difference]:
    """A file or a checkout that has only moved, as between two computers, is no change."""
    found = differences(baseline.software, software)
    return [
        each
        for each in found
        if set(baseline.software[each.kind].values()) != set(software[each.kind].values())
    ]


def file_versions(data_dir: DataDir) -> list[int]:
    """What changes whenever one of its baselines does."""
    versions = []
    for path in (data_dir.baseline, data_dir.self_learnt_baseline):
        with contextlib.suppress(OSError):
            status = path.stat()
            versions += [status.st_ino, status.st_mtime_ns]
    return versions


def baseline_in_use(data_dir: DataDir, software: FlatProvenance) -> tuple[Path, Baseline] | None:
    """The user's, except when only the nodes' own was learnt under this software."""
    found = []
    if given := read_baseline(data_dir.baseline):
        found.append((data_dir.baseline, given))
    with contextlib.suppress(MemoryLayerError):  # the nodes learn a damaged one again
        if own := read_baseline(data_dir.self_learnt_baseline):
            found.append((data_dir.self_learnt_baseline, own))

    def drawbacks(each: tuple[Path, Baseline]) -> tuple[bool, bool]:
        return not each[1].relations, bool(software_changes(each[1], software))

    return min(found, key=drawbacks, default=None)
