"""The plot that leads a report: the blamed joint or sensor, expected against measured."""

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.base.text import joined
from memory_layer.diagnosis.case_check import CaseCheck
from memory_layer.report import html

_POINTS = 3000
_SHOWN_BEFORE = 3.0  # seconds of healthy running before the onset


def evidence_panel(check: CaseCheck) -> Json | None:
    """It has a time range of its own, and the crash does not set its scale."""
    if check.blame is None:
        return None
    cause, times = check.blame.cause, check.times
    whole = check.whole(cause)
    expected, measured = whole.expected[:, cause.column], whole.measured[:, cause.column]
    start = max(float(times[0]), cause.onset - _SHOWN_BEFORE)
    judged = min(cause.rows.stop, len(cause.residuals.error))  # it ends where the fall begins
    is_scaled = (times >= start) & (np.arange(len(times)) < judged)
    scaled = np.concatenate((expected[is_scaled], measured[is_scaled]))
    scaled = scaled[np.isfinite(scaled)]
    return {
        "title": cause.name
        if cause.relation.of_joints
        else joined(cause.relation.id, cause.name, by=": "),
        "unit": cause.relation.unit,
        "note": f"While the robot is healthy, {cause.relation.holds}.",
        "onset": check.onset_of(cause),
        "lines": [
            html.line("measured", times, measured, _POINTS),
            html.line("expected", times, expected, _POINTS, dashed=True),
        ],
        "span": [start, max(check.until, 0) + 0.4],
        "scale": [float(scaled.min()), float(scaled.max())] if len(scaled) else None,
    }
