"""The tools that look into a case or give statistics. A model reads their docstrings."""

import contextlib
import functools
import time
from pathlib import Path
from typing import Annotated, cast

import numpy as np
from mcp.server.mcpserver import Image
from pydantic import Field

from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json
from memory_layer.cases.cameras import CameraReader, camera_topics, jpeg_of
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, gaps_in, traces_fitting, traces_of
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.mcp.tools import Limit, Since, query_of
from memory_layer.query.archive import Archive, Searchable
from memory_layer.query.similar import similar_cases
from memory_layer.report.downsampling import thinned
from memory_layer.report.units import Units
from memory_layer.rerun.comparison import Comparison
from memory_layer.stats.comparison import compare_versions
from memory_layer.stats.summary import GroupBy, summarize
from memory_layer.timeline.filters import Query

CaseId = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
_SECONDS = Field(
    description="Seconds after the trigger, so negative before it.", allow_inf_nan=False
)
_MOST_COLUMNS, _MOST_POINTS = 8, 600  # in one reply
_FRAME_SIZE = (640, 480)
_OF_A_SIMILAR_CASE = {"case_id", "distance", "code", "task", "phase", "version", "labels"}


def _rounded(value: float) -> float | None:
    return float(f"{value:.5g}") if np.isfinite(value) else None


def _series(trace: SignalTrace, start: float, end: float, points: int) -> Json:
    inside = (trace.times >= start) & (trace.times <= end)
    times, values = trace.times[inside], trace.values[inside]
    found: Json = {"name": trace.name, "is_command": trace.channel.is_command}
    found |= {"samples": len(times), "gaps": np.round(gaps_in(trace.times, start, end), 3).tolist()}
    if (known := np.isfinite(values)).any():
        for name, pick in (("min", np.argmin), ("max", np.argmax)):
            row = pick(values[known])
            found[name] = [round(times[known][row], 4), _rounded(values[known][row])]
        found["mean"] = _rounded(values[known].mean())
    kept = zip(*thinned(times, values, points), strict=True)
    return found | {"points": [[round(at, 4), _rounded(value)] for at, value in kept]}


class AnalysisTools:
    """Each public method is a tool."""

    def __init__(self, archive: Searchable) -> None:
        self._archive = archive
        self._open = functools.lru_cache(1)(self._recording_in)  # an agent asks about one in turn

    @staticmethod
    def _recording_in(folder: Path) -> Recording:
        return Recording(folder, Detail.OVERVIEW)

    def _recording(self, case_id: str) -> Recording:
        return self._open(self._archive.folder(case_id))

    def explain_case(self, case_id: CaseId) -> Json:
        """The verdict: what failed, and the likely module, joint and onset with their evidence.

        `thin` means weak evidence. `span`, `signals` and `cameras` say what the case has.
        """
        diagnosis = Diagnosis(recording := self._recording(case_id))
        return diagnosis.verdict.model_dump(mode="json") | {
            "span": [round(each, 3) for each in recording.span()],
            "signals": list(dict.fromkeys(trace.signal for trace in diagnosis.traces)),
            "cameras": camera_topics(recording),
        }

    def get_signal(
        self,
        case_id: CaseId,
        signal: Annotated[str | None, Field(description="A name, a pattern or a topic.")] = None,
        joint: Annotated[str | None, Field(description="With no signal, all of its own.")] = None,
        start: Annotated[float | None, _SECONDS] = None,
        end: Annotated[float | None, _SECONDS] = None,
        points: Annotated[int, Field(ge=4, le=_MOST_POINTS, description="For each column.")] = 60,
    ) -> Json:
        """A signal's or a joint's numbers as [time, value], for up to 8 columns.

        Thinning keeps the least and the greatest sample of each stretch, so spikes stay. A null
        value is a gap. For more detail, ask for a shorter time.
        """
        every = traces_of(recording := self._recording(case_id))
        if not (signal or joint):
            raise MemoryLayerError("give a signal or a joint: explain_case lists the signals")
        traces = traces_fitting(every, [signal] if signal else [])
        if joint and joint not in (joints := {trace.joint for trace in traces} - {""}):
            raise MemoryLayerError(f"unknown joint {joint!r}; {choices(joint, joints)}")
        traces = [trace for trace in traces if not joint or joint == trace.joint]
        shown, span = traces[:_MOST_COLUMNS], recording.span(start, end)
        each_has, units = min(points, _MOST_POINTS // len(shown)), Units(recording, None)
        return {
            "span": [round(each, 3) for each in span],
            "columns": [
                {"unit": str(units.of([trace])) or None} | _series(trace, *span, each_has)
                for trace in shown
            ],
            "further_columns": [trace.name for trace in traces[_MOST_COLUMNS:]],
        }

    def get_camera_frame(
        self, case_id: CaseId, at: Annotated[float, _SECONDS] = 0, camera: str | None = None
    ) -> list[str | Image]:
        """The frame nearest to a time, as a JPEG of up to 640 by 480. Default: the first camera."""
        need_extra("mcp", "a camera's frame", "PIL")
        if not (cameras := camera_topics(recording := self._recording(case_id))):
            raise MemoryLayerError(f"{case_id} has no camera: no image topic was recorded")
        if (topic := camera or cameras[0]) not in cameras:
            raise MemoryLayerError(f"unknown camera {topic!r}; {choices(topic, cameras)}")
        reader = CameraReader(recording, topic)
        row = int(np.abs(reader.times - at).argmin())
        first, own, last = (f"{time:+.3f} s" for time in reader.times[[0, row, -1]])
        picture = Image(data=jpeg_of(reader.picture(row, _FRAME_SIZE), 70), format="jpeg")
        return [f"{topic} at {own}. Its frames run from {first} to {last}.", picture]

    def similar_cases(self, case_id: CaseId, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> Json:
        """The cases that failed most like this one, with their labels. Below 0.3 is near."""
        found, suggested = similar_cases(
            cast(Archive, self._archive),
            case_id,
            Query(),
            limit,
            lambda *_: contextlib.nullcontext(lambda _: True),
        )
        rows = [row.model_dump(include=_OF_A_SIMILAR_CASE) for row in found]
        return {"cases": rows, "suggested_labels": suggested}

    def compare_cases(self, a: CaseId, b: CaseId) -> Json:
        """Where two cases diverge, and what differed in their versions and settings."""
        one, other = (Recording(self._archive.folder(each), Detail.SIGNALS) for each in (a, b))
        return Comparison(one, other).summary()

    def statistics(
        self,
        by: GroupBy = "task",
        task: str | None = None,
        phase: str | None = None,
        version: str | None = None,
        robot: str | None = None,
        since: Since = None,
        until: Since = None,
        limit: Limit = 30,
    ) -> Json:
        """Success rates with 95% intervals, takeovers, failures and cycle times, from the log.

        Times are seconds. By phase, a run is an attempt. The newest day or version comes first.
        """
        query = query_of(since, until, task=task, phase=phase, version=version, robot=robot)
        with self._archive.counts(query) as counts:
            rows = summarize(counts, by, time.time())
        rows = rows[::-1] if by in ("day", "version") else rows
        return {"groups": rows[:limit], "count": len(rows), "warning": counts.warning}

    def compare_versions(
        self, a: str, b: str, task: str | None = None, robot: str | None = None, since: Since = None
    ) -> Json:
        """Which software version is better, in which phase, and whether that could be chance."""
        with self._archive.counts(query_of(since, task=task, robot=robot)) as counts:
            found = compare_versions(counts, a, b, summarize(counts, "version", time.time()))
        return dict(found) | {"warning": counts.warning}
