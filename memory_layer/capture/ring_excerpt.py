"""One topic's share of a capture: its messages from the spool, and what is missing from them."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.base.units import NS
from memory_layer.capture.pending import Capture
from memory_layer.cases.manifest import Gap, GapReason, TopicReport
from memory_layer.ring.reader import Generation, TopicReader
from memory_layer.ring.segment import NEVER, Batch, TimedMessage
from memory_layer.ring.writer import STALL

_QUALITIES = ["exact", "estimated", "unknown"]


class RingExcerpt:
    """One topic's `tracks`, oldest generation first. `report` is whole once `records` ends."""

    def __init__(self, tracks: Sequence[TopicReader], capture: Capture) -> None:
        self._tracks = tracks
        self._capture = capture
        self.topic = tracks[-1].topic.model_copy()
        self.topic.qos = next((t.topic.qos for t in reversed(tracks) if t.topic.qos), [])
        self._opening = self._latched_before()
        self.report = TopicReport.of(
            self.topic, lost_is=max((track.topic.lost_is for track in tracks), key=_QUALITIES.index)
        )
        self._lost = 0

    def _latched_before(self) -> dict[bytes, int]:
        found: dict[bytes, int] = {}
        for track in self._tracks:
            if latched := track.latched():
                epoch, batch = latched
                for time, sent, content in batch.timed():
                    if epoch != self._capture.epoch or time < self._capture.start:
                        found.pop(content, None)
                        found[content] = sent
        return found

    def first_time(self) -> int | None:
        return next((int(batch.times[0]) for batch in self._batches(note=False)), None)

    def _batches(self, *, note: bool) -> Iterator[Batch]:
        capture = self._capture
        for track in self._tracks:
            last = NEVER
            for segment in track.segments():
                if segment.epoch != capture.epoch:
                    continue
                stored = segment.read()
                intact = stored.intact()
                batch = intact.between(capture.start, capture.end)
                if note:
                    self._lost += len(stored) - len(intact) + int(batch.entries["lost"].sum())
                    if segment.previous >= capture.start and last < min(
                        segment.previous, capture.end
                    ):
                        self._note_gap(last, segment.previous, GapReason.OVERWRITTEN)
                last = int(intact.times[-1]) if len(intact) else last
                if len(batch):
                    yield batch

    def note_start(self, generation: Generation) -> None:
        """What is published before DDS has matched a new subscriber leaves no hole to count."""
        capture = self._capture
        spans = [(start, end) for epoch, start, end in generation.spans() if epoch == capture.epoch]
        if self.report.latched or not spans:
            return
        began, until = spans[0][0], min(spans[-1][1], capture.end)
        own = (track for track in self._tracks if track.folder.parent == generation.folder)
        if segment := next((each for track in own for each in track.segments()), None):
            if segment.first or segment.epoch != capture.epoch:
                return
            until = min([until, *segment.read().times[:1].tolist()])
        if max(began + STALL, capture.start) < until < generation.settled(capture.epoch):
            self._note_gap(began, until, GapReason.UNDISCOVERED)

    def _note_gap(self, start: int, end: int, reason: GapReason) -> None:
        capture, seconds = self._capture, self._capture.ros_seconds
        start, end = max(start, capture.start), min(end, capture.end)
        self.report.gaps.append(Gap(start=seconds(start), end=seconds(end), reason=reason))

    def records(self, opening_time: int) -> Iterator[TimedMessage]:
        """Latched messages from before the window come first, at `opening_time`."""
        report, last = self.report, None
        yield from ((opening_time, sent, content) for content, sent in self._opening.items())
        report.messages = len(self._opening)
        opened = {(sent, content) for content, sent in self._opening.items()}
        for batch in self._batches(note=True):
            if opened:
                keys = ((sent, content) for _, sent, content in batch.timed())
                batch = Batch(batch.entries[[key not in opened for key in keys]], batch.buffer)
                if not len(batch):
                    continue
            times = np.maximum.accumulate(np.maximum(batch.times, last or opening_time))
            if last is None:
                report.first = self._capture.ros_seconds(int(times[0]))
                last = int(times[0])
            silence = int(np.diff(times, prepend=last).max()) / NS
            report.longest_silence = max(report.longest_silence, silence)
            report.messages += len(batch)
            last = int(times[-1])
            report.last = self._capture.ros_seconds(last)
            yield from zip(
                times.tolist(), batch.entries["sent"].tolist(), batch.messages(), strict=True
            )
        report.lost = None if report.lost_is == "unknown" and not self._lost else self._lost
