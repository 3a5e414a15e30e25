"""The relations' inputs from a ring, as rows that are given once they are final."""

from collections.abc import Mapping

from memory_layer.base import cdr
from memory_layer.base.clock import Moment
from memory_layer.base.units import NS, to_ns
from memory_layer.diagnosis.grid import Grid, GridLayout, resample
from memory_layer.diagnosis.inputs import Input, Inputs, find_inputs
from memory_layer.ring.cursor import BlindInterval
from memory_layer.ring.reader import Ring, TopicReader
from memory_layer.ring.topic import Topic
from memory_layer.signals.derive import NOTHING, Samples
from memory_layer.signals.feed import Feed
from memory_layer.signals.settings import Signal

_OVERLAP = NS // 20  # a row needs the samples just before it
_LONGEST = 60 * NS  # of rows at a time: after a longer pause, only the end of it is given


class InputStream:
    """Follows the inputs through one epoch, and finds them anew when a topic appears."""

    def __init__(self, ring: Ring, configured: Mapping[str, Signal], start: Moment) -> None:
        self._ring = ring
        self._configured = configured
        self.epoch = start.epoch
        self.inputs = Inputs({}, {})
        self.readings: dict[Input, Samples] = {}  # since the last row that was given
        self._topics: dict[str, Topic] = {}
        self._feed: Feed | None = None
        self._blind: list[BlindInterval] = []
        self.read_until = self.given_until = start.time

    def _tracks(self) -> list[TopicReader]:
        return [track for generation in self._ring.generations() for track in generation.tracks()]

    def description(self) -> str | None:
        """The robot's URDF, if the ring has it."""
        for track in reversed(self._tracks()):
            if track.topic.is_description and (latched := track.latched()) and len(latched[1]):
                return cdr.unpack_string(latched[1].messages()[-1]).decode(errors="replace")
        return None

    def _find_inputs(self) -> None:
        topics = {track.topic.name: track.topic for track in self._tracks()}
        if topics.keys() != self._topics.keys():
            self._topics = topics
            if (inputs := find_inputs(topics, self._configured)) != self.inputs:
                self.inputs, self.readings = inputs, {}
                self._feed = Feed(self._ring, inputs.by_name, inputs.by_name)
                self._feed.rewind(self.epoch, max(self.given_until, self.read_until - _LONGEST))

    def read(self, until: Moment) -> None:
        self._find_inputs()
        self.read_until = until.time
        if self._feed is None:
            return
        frame = self._feed.advance(until)
        blind = {each[:2]: each for each in (*self._blind, *frame.blind)}
        self._blind = [each for each in blind.values() if each[2] > self.given_until]
        for key, samples in self.inputs.readings(frame).items():
            known = self.readings.get(key, NOTHING)
            if len(known):  # each frame begins with the last sample of the one before
                samples = samples[int(samples.times.searchsorted(known.times[-1], "right")) :]
            self.readings[key] = known.then(samples)

    def rows(self, layout: GridLayout) -> Grid:
        """Those that have become final since the last call."""
        step = to_ns(layout.step)
        end = max(self.given_until, (self.read_until - layout.delay) // step * step)
        span = (max(self.given_until, end - _LONGEST), end)
        grid = resample(layout, self.readings, span, self._blind)
        self.skip_to(end)
        return grid

    def skip_to(self, time: int) -> None:
        self.given_until = time
        for key, samples in self.readings.items():
            self.readings[key] = samples[
                max(0, int(samples.times.searchsorted(time - _OVERLAP)) - 2) :
            ]
