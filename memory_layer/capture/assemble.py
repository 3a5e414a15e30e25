"""Turning a closed capture into a case, which appears whole or not at all."""

import fcntl
import heapq
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from memory_layer.bags.writer import BagWriter, Message
from memory_layer.base import cdr, files
from memory_layer.base.clock import is_simulated
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import to_ns
from memory_layer.capture.log_excerpt import LogExcerpt, read_log_excerpt
from memory_layer.capture.pending import Capture
from memory_layer.capture.ring_excerpt import Record, RingExcerpt
from memory_layer.capture.spool import Spool
from memory_layer.cases import labels
from memory_layer.cases.manifest import STALL, Gap, Manifest, Stretch, code_of, signature
from memory_layer.ring.reader import Generation, TopicReader
from memory_layer.ring.topic import Qos, Topic

_NOT_RUNNING = "state_window was not running"
_SYNC_EVERY = 4_000_000  # bytes: one large flush would hold up the log's own


def assemble(capture: Capture, data_dir: DataDir, writer: BagWriter) -> Path:
    case, scratch = data_dir.cases / capture.case_id, data_dir.spool / "writing"
    with (data_dir.spool / "writing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a writer may outlive the node that started it
        if case.exists():
            return case
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            _write(capture, data_dir, writer, scratch / capture.case_id)
            files.make_folder(data_dir.cases)
            (scratch / capture.case_id).rename(case)
            files.sync(data_dir.cases)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return case


def events_topic(name: str) -> Topic:
    return Topic(name=name, type=cdr.STRING_TYPE, definition="string data\n", qos=[Qos()])


def _write(capture: Capture, data_dir: DataDir, writer: BagWriter, folder: Path) -> None:
    generations = Spool(data_dir.spool).generations()
    warnings = list(capture.warnings)
    excerpts = _excerpts(generations, capture, warnings)
    log_excerpt = read_log_excerpt(capture, data_dir.log, warnings)
    firsts = [first for excerpt in excerpts if (first := excerpt.first_time()) is not None]
    opening = min([capture.moment, *firsts])
    topics = [*(excerpt.topic for excerpt in excerpts), events_topic(capture.events_topic)]
    sources = [
        *(excerpt.records(opening) for excerpt in excerpts),
        _events(log_excerpt, capture, opening),
    ]
    writer.write(folder, topics, _syncing(_merge(sources, capture), folder))
    manifest = _manifest(
        capture, log_excerpt, excerpts, _gaps(generations, capture), warnings, writer.name
    )
    (folder / "case.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    state = capture.opening.model_copy(update=log_excerpt.opening).model_dump_json()
    (folder / "opening.json").write_text(state, encoding="utf-8")
    files.write_json(folder / "labels.json", labels.empty(), durable=False)
    for path in (*folder.iterdir(), folder):
        files.sync(path)


def _excerpts(
    generations: Sequence[Generation], capture: Capture, warnings: list[str]
) -> list[RingExcerpt]:
    by_name: dict[str, list[TopicReader]] = {}
    for generation in generations:
        spans = generation.spans()
        if any(
            e == capture.epoch and s <= capture.end and end >= capture.start for e, s, end in spans
        ):
            for track in generation.tracks():
                by_name.setdefault(track.topic.name, []).append(track)
    excerpts = []
    for name, tracks in sorted(by_name.items()):
        kinds = [
            [t for t in tracks if t.topic.type == kind]
            for kind in dict.fromkeys(t.topic.type for t in tracks)
        ]
        found = [RingExcerpt(same, capture) for same in kinds]
        if len(found) > 1:
            found = [excerpt for excerpt in found if excerpt.first_time() is not None] or found[-1:]
        for number, excerpt in enumerate(found[:-1], 1):  # a bag has one type for each name
            excerpt.topic.name = excerpt.report.name = f"{name}/earlier_{number}"
            warnings.append(
                f"{name} changed type; its {excerpt.topic.type} is in {excerpt.topic.name}"
            )
        excerpts += found
    for excerpt, generation in itertools.product(excerpts, generations):
        excerpt.note_start(generation)
    # At one instant, latched messages play first.
    return sorted(excerpts, key=lambda excerpt: not excerpt.report.latched)


def _events(log_excerpt: LogExcerpt, capture: Capture, opening: int) -> list[Record]:
    records = []
    for event in log_excerpt.events:
        time = to_ns(event.window_time) if event.epoch == capture.epoch else opening
        content = cdr.pack_string(event.model_dump_json())
        records.append((min(max(time, opening), capture.end), 0, content))
    return sorted(records, key=itemgetter(0))


def _merge(sources: Sequence[Iterable[Record]], capture: Capture) -> Iterator[Message]:
    offset, simulated = capture.ros_offset, is_simulated(capture.epoch)

    def stamped(index: int) -> Iterator[Message]:
        for time, sent, content in sources[index]:
            # Send times are wall times, which would mislead beside simulated ones.
            logged = max(0, time + offset)
            yield logged, logged if simulated or sent <= 0 else sent, index, content

    return heapq.merge(*map(stamped, range(len(sources))), key=itemgetter(0))


def _syncing(messages: Iterable[Message], folder: Path) -> Iterator[Message]:
    unsynced = 0
    for message in messages:
        yield message
        unsynced += len(message[3])
        if unsynced > _SYNC_EVERY:
            unsynced = 0
            for name in os.listdir(folder):
                if name.endswith(".mcap"):  # closing an SQLite file would drop its writer's locks
                    files.sync(folder / name)


def _gaps(generations: Sequence[Generation], capture: Capture) -> list[Gap]:
    spans = sorted(
        (start, end, generation.name)
        for generation in generations
        for epoch, start, end in generation.spans()
        if epoch == capture.epoch
    )
    gaps, covered, previous = [], capture.start, None
    for start, end, name in [*spans, (capture.end, capture.end, "")]:
        if covered < min(start, capture.end):
            reason = (
                "the recording has nothing here"
                if capture.epoch.startswith("scan")
                else _NOT_RUNNING
            )
            if name == previous:
                reason = STALL
            elif name and previous is None:
                reason = "the recording had not begun"
            until = capture.ros_seconds(min(start, capture.end))
            gaps.append(Gap(start=capture.ros_seconds(covered), end=until, reason=reason))
        covered, previous = max(covered, end), name
    return gaps


def _manifest(
    capture: Capture,
    log_excerpt: LogExcerpt,
    excerpts: Sequence[RingExcerpt],
    gaps: list[Gap],
    warnings: list[str],
    writer: str,
) -> Manifest:
    reports = [excerpt.report for excerpt in excerpts]
    window = Stretch(start=capture.ros_seconds(capture.start), end=capture.ros_seconds(capture.end))
    moment = capture.ros_seconds(capture.moment)
    cut_short = capture.cut_short
    stops = [gap for gap in gaps if gap.reason == _NOT_RUNNING and gap.end > moment + 1e-3]
    if not cut_short and stops and (capture.restarted or stops[-1].end == window.end):
        cut_short = "the recording stopped before the window ended"
    driven = [report.name for report in reports if report.role == "operator" and report.messages]
    provenance = {**capture.provenance, "announced": log_excerpt.announced}
    return Manifest(
        case_id=capture.case_id,
        robot_id=capture.trigger.robot_id,
        version=provenance.get("version"),
        code=code_of(capture.trigger),
        signature=signature(capture.trigger),
        time=moment,
        wall_time=capture.trigger.wall_time,
        simulated=is_simulated(capture.epoch),
        trigger=log_excerpt.trigger,
        triggers=capture.triggers,
        triggers_unlisted=capture.unlisted,
        window=window,
        complete=not (cut_short or gaps or any(report.lost or report.gaps for report in reports)),
        cut_short=cut_short,
        gaps=gaps,
        warnings=warnings,
        task=log_excerpt.task,
        outcome=log_excerpt.outcome,
        attempts=log_excerpt.attempts,
        last_success=capture.last_success,
        takeovers=[{**takeover, "operator_topics": driven} for takeover in log_excerpt.takeovers],
        topics=reports,
        events_topic=capture.events_topic,
        provenance=provenance,
        writer=writer,
        definitions={excerpt.topic.type: excerpt.topic.definition for excerpt in excerpts},
    )
