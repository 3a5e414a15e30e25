"""Writing a case, which appears whole or not at all. The nodes, `scan` and `rerun` all use this."""

import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from memory_layer.bags.writer import BagWriter, Message
from memory_layer.base import cdr, files
from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.cases import labels
from memory_layer.cases.edge_silences import with_edge_silences
from memory_layer.cases.manifest import Manifest
from memory_layer.cases.masking import masked_event, masked_manifest, masked_opening
from memory_layer.cases.opening import Opening
from memory_layer.ring.segment import TimedMessage
from memory_layer.ring.topic import Qos, Topic
from memory_layer.timeline.events import Event


@dataclass(frozen=True)
class CaseContent:
    """All that goes into a case. Times are nanoseconds on the window's clock."""

    manifest: Manifest  # its topics' reports, and so `complete`, may change as messages are read
    opening: Opening
    topics: Sequence[tuple[Topic, Iterable[TimedMessage]]]
    events: Sequence[tuple[int, Event]]
    span: tuple[int, int]  # of the bag: an event from outside it is put at its edge
    offset: int  # ROS time minus the window's
    baseline: bytes | None = None  # the content of its baseline.json


def write_case(
    content: CaseContent, folder: Path, writer: BagWriter, scratch: Path | None = None
) -> None:
    """It is drafted in `scratch`, or else beside `folder`."""
    # At one instant, latched messages play first.
    topics = [*sorted(content.topics, key=lambda each: not each[0].latched), _events(content)]
    streams = (_stamped(content, index, messages) for index, (_, messages) in enumerate(topics))
    with files.drafting_folder(folder, scratch) as draft:
        merged = heapq.merge(*streams, key=itemgetter(0))
        writer.write(draft, [topic for topic, _ in topics], _syncing(merged, draft))
        case = masked_manifest(_completed(content, writer.name))
        (draft / "case.json").write_text(case.model_dump_json(indent=1), encoding="utf-8")
        opening = masked_opening(content.opening)
        (draft / "opening.json").write_text(opening.model_dump_json(), encoding="utf-8")
        if content.baseline:
            (draft / BASELINE_FILE).write_bytes(content.baseline)
        files.write_json(draft / "labels.json", labels.empty(), durable=False)


def _events(content: CaseContent) -> tuple[Topic, list[TimedMessage]]:
    name, (first, last) = content.manifest.events_topic, content.span
    topic = Topic(name=name, type=cdr.STRING_TYPE, definition="string data\n", qos=[Qos()])
    messages = [
        (min(max(time, first), last), 0, cdr.pack_string(masked_event(event).model_dump_json()))
        for time, event in content.events
    ]
    return topic, sorted(messages, key=itemgetter(0))


def _stamped(
    content: CaseContent, index: int, messages: Iterable[TimedMessage]
) -> Iterator[Message]:
    offset, simulated = content.offset, content.manifest.simulated
    for time, sent, serialized in messages:
        # Send times are wall times, which would mislead beside simulated ones.
        logged = max(0, time + offset)
        yield logged, logged if simulated or sent <= 0 else sent, index, serialized


def _syncing(messages: Iterable[Message], folder: Path) -> Iterator[Message]:
    unsynced = 0
    for message in messages:
        yield message
        unsynced += len(message[3])
        if unsynced > files.FLUSH_SIZE:
            unsynced = 0
            for name in os.listdir(folder):
                if name.endswith(".mcap"):  # closing an SQLite file would drop its writer's locks
                    files.sync(folder / name)


def _completed(content: CaseContent, writer: str) -> Manifest:
    """With what is known only once every message has been written."""
    case = content.manifest if content.manifest.rerun else with_edge_silences(content.manifest)
    driven = [each.name for each in case.topics if each.role == "operator" and each.messages]
    lacks_messages = any(each.lost or each.gaps for each in case.topics)
    known = {
        "complete": case.complete and not (case.cut_short or case.gaps or lacks_messages),
        "takeovers": [t.model_copy(update={"operator_topics": driven}) for t in case.takeovers],
        "writer": writer,
        "definitions": case.definitions | {t.type: t.definition for t, _ in content.topics},
    }
    return case.model_copy(update=known)
