"""One topic's share of a capture: its messages from the spool, and what is missing from them."""

from collections.abc import Iterator, Sequence

import numpy as np

from memory_layer.base.clock import is_simulated
from memory_layer.base.units import NS
from memory_layer.capture import rate_gaps
from memory_layer.capture.pending import Capture
from memory_layer.capture.spool_files import SpooledGeneration, SpooledTrack
from memory_layer.cases.manifest import Gap, GapReason, TopicReport
from memory_layer.ring.latched import may_be_a_stream
from memory_layer.ring.segment import NEVER, Batch, TimedMessage, Times
from memory_layer.ring.streams import is_sensor_stream, is_steady
from memory_layer.ring.writer import STALL

_QUALITIES = ["exact", "estimated", "unknown"]
_MOST_ESTIMATED_GAPS = 20
_LONGER_THAN_THINNING = 2 * NS  # of recent messages
_COMMANDS_PAUSE = NS  # a longer silence of commands is their publisher's own choice


class RingExcerpt:
    """One topic's `tracks`, oldest generation first. `report` is whole once `records` ends."""

    def __init__(self, tracks: Sequence[SpooledTrack], capture: Capture) -> None:
        self._tracks = tracks
        self._capture = capture
        self.topic = tracks[-1].topic.model_copy()
        self.topic.qos = next((t.topic.qos for t in reversed(tracks) if t.topic.qos), [])
        self._opening = self._latched_before()
        self.report = TopicReport.of(
            self.topic, lost_is=max((track.topic.lost_is for track in tracks), key=_QUALITIES.index)
        )
        self._shed_since = capture.shed.get(self.topic.name)
        self._lost = 0
        self._intervals: list[tuple[Times, Times]] = []  # when each ended, and its length
        if self.report.latched and self._is_a_stream():
            self.report.latched, self._opening = False, {}

    def _latched_before(self) -> dict[bytes, int]:
        found: dict[bytes, int] = {}
        for stored in filter(None, (track.latched for track in self._tracks)):
            for time, sent, content in stored.read().timed():
                if stored.chunk.epoch != self._capture.epoch or time < self._capture.start:
                    found.pop(content, None)
                    found[content] = sent
        return found

    def _is_a_stream(self) -> bool:
        """Fast DDS offers the system's default QoS as transient local, so the messages decide."""
        topic, times = self.topic, [np.empty(0, np.int64)]
        if not may_be_a_stream(topic.name):
            return False
        for batch in self._batches(note=False):
            times.append(batch.times.copy())
            if is_sensor_stream(topic.kind, len(self._opening) + sum(map(len, times))):
                return True
        if is_sensor_stream(topic.kind, len(self._opening)):
            return True
        # With several publishers, one may have spoken only once, before the window.
        could_lose = self._opening and topic.qos[1:]
        since = self._capture.start if self._opening else None
        return not could_lose and is_steady(np.concatenate(times), since)

    def first_time(self) -> int | None:
        return next((int(batch.times[0]) for batch in self._batches(note=False)), None)

    @property
    def is_empty(self) -> bool:
        return not self._opening and self.first_time() is None

    @property
    def is_idle(self) -> bool:
        """Whether it has spoken before, and is of a kind that may be quiet for a whole window."""
        return self.topic.role != "state" and any(track.was_heard for track in self._tracks)

    def _batches(self, *, note: bool) -> Iterator[Batch]:
        capture = self._capture
        for track in self._tracks:
            last, before, following = NEVER, None, None
            for stored in track.chunks:
                chunk = stored.chunk
                if chunk.epoch != capture.epoch or last > capture.end:
                    continue
                if chunk.end < capture.start and stored.entries == chunk.length:
                    last, before, following = chunk.end, None, chunk.first + chunk.length
                    continue
                intact = stored.read()
                batch = intact.between(capture.start, capture.end)
                if note:
                    self._lost += chunk.length - len(intact) + int(batch.entries["lost"].sum())
                    is_hole = chunk.first != following and chunk.previous >= capture.start
                    if is_hole and last < min(chunk.previous, capture.end):
                        self._note_hole(track, last, chunk.previous)
                    self._note_intervals(intact, None if is_hole else before, chunk.previous)
                following = chunk.first + chunk.length
                if len(intact):
                    last, before = int(intact.times[-1]), intact[-1:]
                if len(batch):
                    yield batch
            is_shed = self._shed_since is not None and track is self._tracks[-1]
            if note and is_shed and last < capture.end:
                self._note_gap(last, capture.end, GapReason.SHED)

    def _note_hole(self, track: SpooledTrack, start: int, end: int) -> None:
        """Thinning leaves many holes, and they are said as one gap."""
        reason = GapReason.THINNED if track.topic.thinned else GapReason.OVERWRITTEN
        is_long = not track.topic.thinned or end - start > _LONGER_THAN_THINNING
        if self._shed_since is not None and end >= self._shed_since and is_long:
            reason = GapReason.SHED
        self._note_gap(start, end, reason)
        gaps = self.report.gaps
        if [gap.reason for gap in gaps[-2:]] == [GapReason.THINNED] * 2:
            last = gaps.pop()
            gaps[-1].end = last.end

    def _note_intervals(self, batch: Batch, before: Batch | None, previous: int) -> None:
        """`before` is the message just before the batch. Without it, only its time is known."""
        if self.report.lost_is != "unknown" or not len(batch):
            return
        capture = self._capture
        times, sent = batch.times, batch.entries["sent"]
        if before is not None:
            times, sent = np.append(before.times, times), np.append(before.entries["sent"], sent)
        elif NEVER < previous < capture.start:
            times, sent = np.append(previous, times), np.append(0, sent)
        lengths = rate_gaps.intervals(times, sent * (not is_simulated(capture.epoch)))
        starts, ends = times[:-1], times[1:]
        outside = np.maximum(capture.start - starts, 0) + np.maximum(ends - capture.end, 0)
        counts = (ends > capture.start) & (starts < capture.end)
        if self.topic.role == "command":
            counts &= lengths < _COMMANDS_PAUSE
        lengths = np.maximum(lengths - outside, 0)
        self._intervals.append((np.minimum(ends, capture.end)[counts], lengths[counts]))

    def note_start(self, generation: SpooledGeneration) -> None:
        """What is published before DDS has matched a new subscriber leaves no hole to count."""
        capture = self._capture
        if self.report.latched or not (spans := generation.spans(capture.epoch)):
            return
        began, until = spans[0][0], min(spans[-1][1], capture.end)
        own = (track for track in self._tracks if track.generation == generation.name)
        if stored := next((each for track in own for each in track.chunks), None):
            if stored.chunk.first or stored.chunk.epoch != capture.epoch:
                return
            until = min([until, *stored.read().times[:1].tolist()])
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
        self._count_losses()

    def _count_losses(self) -> None:
        report, found = self.report, None
        if self._intervals and self.topic.role != "operator":
            ends, lengths = map(np.concatenate, zip(*self._intervals, strict=True))
            found = rate_gaps.estimate(ends, lengths, is_limited=bool(self.topic.max_rate))
        if found and found.lost:
            report.lost_is, self._lost = "estimated", max(self._lost, found.lost)
            longest_first = sorted(found.gaps, key=lambda gap: gap[0] - gap[1])
            for start, end in sorted(longest_first[:_MOST_ESTIMATED_GAPS]):
                self._note_gap(start, end, GapReason.ESTIMATED)
        report.lost = None if report.lost_is == "unknown" and not self._lost else self._lost
