"""From a closed capture to the content of its case: the spool's messages, and the log's events."""

import contextlib
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from memory_layer.bags.writer import BagWriter
from memory_layer.base.clock import is_scanned, is_simulated
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import new_id
from memory_layer.base.units import to_ns
from memory_layer.capture.log_excerpt import LogExcerpt, read_log_excerpt
from memory_layer.capture.pending import Capture
from memory_layer.capture.ring_excerpt import RingExcerpt
from memory_layer.capture.spool import Spool
from memory_layer.capture.spool_files import SpooledGeneration, SpooledTrack
from memory_layer.cases.manifest import (
    CaseTakeover,
    Gap,
    GapReason,
    Manifest,
    Stretch,
    TopicReport,
    code_of,
    signature,
)
from memory_layer.cases.writer import CaseContent, write_case
from memory_layer.diagnosis.store import baseline_in_use, software_of


def assemble(capture: Capture, data_dir: DataDir, writer: BagWriter) -> Path:
    case, scratch = data_dir.cases / capture.case_id, data_dir.spool / "writing"
    if not case.exists():
        _discard(scratch)
        scratch.mkdir(mode=0o700)
        write_case(_content(capture, data_dir), case, writer, scratch)
    return case


def _discard(scratch: Path) -> None:
    """What another writer has left. If that one is only frozen, it can then publish nothing."""
    with contextlib.suppress(FileNotFoundError):
        scratch.rename(scratch.with_name(f"discarded-{new_id()}"))
    for folder in scratch.parent.glob("discarded-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _content(capture: Capture, data_dir: DataDir) -> CaseContent:
    generations = Spool(data_dir.spool).generations()
    warnings = list(capture.warnings)
    excerpts = _excerpts(generations, capture, warnings)
    logged = read_log_excerpt(capture, data_dir.log, warnings)
    firsts = [first for excerpt in excerpts if (first := excerpt.first_time()) is not None]
    first = min([capture.moment, *firsts])
    reports = [excerpt.report for excerpt in excerpts]
    baseline = _baseline(capture, data_dir, warnings)
    lacks = [*_silent_topics(capture, excerpts), *_deleted_files(capture, generations, data_dir)]
    manifest = _manifest(capture, logged, reports, _gaps(generations, capture), warnings + lacks)
    return CaseContent(
        manifest=manifest.model_copy(update={"complete": not lacks}),
        opening=capture.opening.model_copy(update=logged.opening),
        topics=[(excerpt.topic, excerpt.records(first)) for excerpt in excerpts],
        events=[
            (to_ns(event.window_time) if event.epoch == capture.epoch else first, event)
            for event in logged.events
        ],
        span=(first, capture.end),
        offset=capture.ros_offset,
        baseline=baseline,
    )


def _silent_topics(capture: Capture, excerpts: Sequence[RingExcerpt]) -> list[str]:
    """Warnings. A topic that is expected and absent leaves no gap of its own to show."""
    spoke = {each.topic.name for each in excerpts if not each.is_empty}
    idle = {each.topic.name for each in excerpts if each.is_idle}
    warnings = [
        f"{name} is configured, and the case has no message on it"
        for name in capture.expected
        if name not in spoke | idle
    ]
    return warnings if spoke else [*warnings, "the case has no message from the robot"]


def _deleted_files(
    capture: Capture, generations: Sequence[SpooledGeneration], data_dir: DataDir
) -> list[str]:
    read = {path for generation in generations for path in generation.files}
    if all(data_dir.spool / name in read for name in capture.files):
        return []
    return ["messages may be missing: files in the spool were deleted or damaged"]


def _baseline(capture: Capture, data_dir: DataDir, warnings: list[str]) -> bytes | None:
    try:
        found = baseline_in_use(data_dir, software_of(capture.provenance))
        return found[0].read_bytes() if found else None
    except (MemoryLayerError, OSError) as error:
        warnings.append(f"the case has no baseline: {error}")
        return None


def _excerpts(
    generations: Sequence[SpooledGeneration], capture: Capture, warnings: list[str]
) -> list[RingExcerpt]:
    by_name: dict[str, list[SpooledTrack]] = {}
    for generation in generations:
        spans = generation.spans(capture.epoch)
        if any(start <= capture.end and end >= capture.start for start, end in spans):
            for track in generation.tracks:
                by_name.setdefault(track.topic.name, []).append(track)
    excerpts = []
    for name, tracks in sorted(by_name.items()):
        warnings += [text for track in tracks for text in track.topic.warnings]
        kinds = dict.fromkeys(track.topic.type for track in tracks)
        found = [RingExcerpt([t for t in tracks if t.topic.type == k], capture) for k in kinds]
        if len(found) > 1:
            found = [excerpt for excerpt in found if excerpt.first_time() is not None] or found[-1:]
        for number, excerpt in enumerate(found[:-1], 1):  # a bag has one type for each name
            excerpt.topic.name = excerpt.report.name = f"{name}/earlier_{number}"
            warnings.append(
                f"{name} had several types; its {excerpt.topic.type} is in {excerpt.topic.name}"
            )
        excerpts += found
    for excerpt, generation in itertools.product(excerpts, generations):
        excerpt.note_start(generation)
    return sorted(excerpts, key=lambda excerpt: not excerpt.report.latched)


def _gaps(generations: Sequence[SpooledGeneration], capture: Capture) -> list[Gap]:
    spans = sorted(
        (start, end, generation.name)
        for generation in generations
        for start, end in generation.spans(capture.epoch)
    )
    gaps, covered, previous = [], capture.start, None
    for start, end, name in [*spans, (capture.end, capture.end, "")]:
        if covered < min(start, capture.end):
            reason = GapReason.NOT_IN_BAG if is_scanned(capture.epoch) else GapReason.NOT_RUNNING
            if name == previous:
                reason = GapReason.STALL
            elif name and previous is None:
                reason = GapReason.NOT_BEGUN
            until = capture.ros_seconds(min(start, capture.end))
            gaps.append(Gap(start=capture.ros_seconds(covered), end=until, reason=reason))
        covered, previous = max(covered, end), name
    return gaps


def _manifest(
    capture: Capture,
    logged: LogExcerpt,
    reports: list[TopicReport],
    gaps: list[Gap],
    warnings: list[str],
) -> Manifest:
    window = Stretch(start=capture.ros_seconds(capture.start), end=capture.ros_seconds(capture.end))
    moment = capture.ros_seconds(capture.moment)
    cut_short = capture.cut_short
    stops = [gap for gap in gaps if gap.reason is GapReason.NOT_RUNNING and gap.end > moment + 1e-3]
    if not cut_short and stops and (capture.restarted or stops[-1].end == window.end):
        cut_short = "the recording stopped before the window ended"
    return Manifest(
        case_id=capture.case_id,
        robot_id=capture.trigger.robot_id,
        version=capture.provenance.version,
        code=code_of(capture.trigger),
        signature=signature(capture.trigger),
        time=moment,
        wall_time=capture.trigger.wall_time,
        simulated=is_simulated(capture.epoch),
        trigger=logged.trigger,
        triggers=capture.triggers,
        triggers_unlisted=capture.unlisted,
        window=window,
        complete=True,
        cut_short=cut_short,
        gaps=gaps,
        warnings=list(dict.fromkeys(warnings)),
        task=logged.task,
        outcome=logged.outcome,
        attempts=logged.attempts,
        last_success=capture.last_success,
        software_periods=capture.software_periods,
        takeovers=[CaseTakeover(**dict(each)) for each in logged.takeovers],
        topics=reports,
        events_topic=capture.events_topic,
        provenance=capture.provenance.updated(announced=logged.announced),
        writer="",
        definitions={},
    )
