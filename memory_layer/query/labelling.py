"""Labelling a case, by hand or as its verdict suggests."""

import time

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.progress import Notify
from memory_layer.cases import labels
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.diagnosis.verdict import SuggestedLabels
from memory_layer.query.archive import Searchable


def label_case(
    archive: Searchable, case: str, given: Json, by: str | None, warn: Notify, *, accept: bool
) -> SuggestedLabels | None:
    """Gives the suggestions, if they are accepted or no label is given."""
    entry = labels.change(given, by, time.time())
    own, suggested = archive.labels(case)[1], None
    if accept or entry.keys().isdisjoint(labels.UNSET):
        try:
            suggested = Diagnosis(
                Recording(archive.folder(case), Detail.OVERVIEW)
            ).verdict.suggested_labels
        except MemoryLayerError as error:
            if accept:
                raise
            warn(f"there are no suggestions: {error}")
    if accept and suggested:
        entry = {key: value for key, value in suggested if value and not own[key]} | entry
    archive.label(case, entry)
    return suggested
