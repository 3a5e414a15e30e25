"""A case, opened: its manifest, its events, its messages and its signals."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.tracks import Tracks
from memory_layer.base import cdr
from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.units import NS, to_ns
from memory_layer.cases.channels import Channel, bulky_topics, channels_of
from memory_layer.cases.loading import CaseLoader, Detail, Loaded
from memory_layer.cases.manifest import GapReason, read_manifest
from memory_layer.cases.opening import Opening, read_opening
from memory_layer.ring.cursor import AFTER_STALL, AFTER_START
from memory_layer.signals.feed import Feed, SignalFrame
from memory_layer.signals.settings import Signal, broken_links, in_order
from memory_layer.tasks.attempts import AttemptRecord, attempts_in
from memory_layer.tasks.state import Takeover, TaskView
from memory_layer.timeline.events import Event, chain_of


class Recording:
    """An open case. Each part is read when first used. The bag is on the window's clock."""

    def __init__(self, folder: Path, detail: Detail = Detail.ALL) -> None:
        self._detail = detail
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.problems: list[str] = []  # with the bag, once it has been read
        self.unreadable: list[str] = []  # why signals are missing from `frame`, once that is made
        self.zero = to_ns(self.manifest.trigger.window_time)
        self.offset = to_ns(self.manifest.time) - self.zero  # ROS time minus the bag's

    def seconds(self, times: Any) -> Any:
        """From the bag's nanoseconds to seconds after the trigger."""
        return (times - self.zero) / NS

    def when(self, event: Event | Takeover) -> float:
        """Seconds after the trigger."""
        trigger = self.manifest.trigger
        if event.epoch == trigger.epoch:
            return event.window_time - trigger.window_time
        return event.wall_time - trigger.wall_time

    @property
    def first_time(self) -> int:
        """Of its first message, which is later than the window's start if the recording was."""
        firsts = (int(batch.times[0]) for _, batch in self.bag.tracks.values())
        return min(self.zero, max(self.bag.start, min(firsts, default=self.bag.start)))

    def span_of(self, takeover: Takeover) -> tuple[float, float]:
        """Its start and end, in seconds after the trigger."""
        start, length = self.when(takeover), takeover.duration
        return start, self.seconds(self.bag.end) if length is None else start + length

    def is_within(self, event: Event) -> bool:
        """Whether it is of the window, and not of its task's earlier life."""
        same = event.epoch == self.manifest.trigger.epoch
        return same and self.bag.start - 1000 <= to_ns(event.window_time) <= self.bag.end + 1000

    def moment(self, time: int) -> Moment:
        """An instant of the bag, in the trigger's epoch."""
        wall = to_ns(self.manifest.wall_time) + time - self.zero
        return Moment(self.manifest.trigger.epoch, time, time + self.offset, wall, time)

    @functools.cached_property
    def _loaded(self) -> Loaded:
        try:
            bag = Bag(self.folder, MsgFolders())
            loader = CaseLoader(self.manifest, self.configured, self.offset, self._detail)
            loaded = loader.load(bag.messages(any_order=True))
        except MemoryLayerError as error:
            self.problems.append(str(error))
            return Loaded()
        self.problems += bag.warnings
        return loaded

    @property
    def _tracks(self) -> Tracks:
        return self._loaded.tracks

    @property
    def is_cut_off(self) -> bool:
        """Whether messages that it once had are gone."""
        counts = self._loaded.counts
        return any(counts[topic.name] < topic.messages for topic in self.manifest.topics)

    @functools.cached_property
    def whole_bag(self) -> InMemoryBag:
        """The part that has every sample. That is all of it, except in a long case's overview."""
        bag, loaded = self.bag, self._loaded
        start, end = max(bag.start, loaded.whole[0]), min(bag.end, loaded.whole[1])
        tracks = {
            name: (topic, batch.between(start, end) if name in loaded.thinned else batch)
            for name, (topic, batch) in bag.tracks.items()
        }
        return InMemoryBag({n: t for n, t in tracks.items() if len(t[1])}, start, end, bag.blind)

    @functools.cached_property
    def opening(self) -> Opening:
        try:
            opening = read_opening(self.folder)
            start = to_ns(self.manifest.window.start) - self.offset
            if opening.time is not None and abs(opening.time - start) > 3600 * NS:
                raise MemoryLayerError("opening.json is damaged: its time is not the window's")
            return opening
        except MemoryLayerError as error:
            self.problems.append(str(error))
            return Opening()

    @functools.cached_property
    def bag(self) -> InMemoryBag:
        case = self.manifest
        tracks = {name: track for name, track in self._tracks.items() if name != case.events_topic}
        start, end = (to_ns(time) - self.offset for time in (case.window.start, case.window.end))
        if case.cut_short:
            end = min(end, max([self.zero, *(int(b.times[-1]) for _, b in self._tracks.values())]))
        blind = list(self.opening.blind)
        for gap in case.gaps:
            stopped, resumed = (to_ns(time) - self.offset for time in (gap.start, gap.end))
            wait = AFTER_STALL if gap.reason is GapReason.STALL else AFTER_START
            blind.append((stopped - 1000, resumed, resumed + wait))
        for _, gap in case.all_gaps():  # in a fast simulation, these outlast AFTER_START
            began, heard = (to_ns(time) - self.offset for time in (gap.start, gap.end))
            if gap.reason is GapReason.UNDISCOVERED and gap.start > case.window.start:
                blind.append((began - 1000, began, heard + 1000))
        return InMemoryBag(tracks, self.opening.time or start, end, blind)

    @functools.cached_property
    def events(self) -> list[Event]:
        """In the log's order. The trigger is always among them."""
        trigger, found = self.manifest.trigger, {}
        if track := self._tracks.get(self.manifest.events_topic):
            for content in track[1].messages():
                try:
                    event = Event.model_validate_json(cdr.unpack_string(content))
                except ValidationError:
                    self.problems.append("one of its events can't be read")
                else:
                    found[event.id] = event
        found[trigger.id] = trigger
        return sorted(found.values(), key=lambda event: event.seq or 2**62)

    @functools.cached_property
    def chain(self) -> list[Event]:
        """The trigger and its causes, the earliest first."""
        return chain_of(self.manifest.trigger, {event.id: event for event in self.events})

    @functools.cached_property
    def attempts(self) -> list[AttemptRecord]:
        """Those that began, in that order. Their times are seconds after the trigger."""
        begun = (each for each in attempts_in(self.events, self.when) if each.has_start)
        return sorted(begun, key=lambda each: each.start)

    def _start_of(self, task: Json) -> Event | None:
        """The event that began the attempt which a task was in when the window opened."""
        try:
            view = TaskView.model_validate(task)
        except ValidationError:  # a privacy rule may have masked it
            return None
        trigger = self.manifest.trigger
        began = task.get("began") if task.get("epoch") == trigger.epoch else None
        number = task.get("number")
        own = view.model_dump(include={"task_id", "phase", "attempt"})
        own["data"] = {"number": number if isinstance(number, int) else 1}
        own["window_time"] = (began if isinstance(began, int) else self.bag.start) / NS
        return trigger.model_copy(update={"type": "start", "origin": "task", **own})

    @functools.cached_property
    def every_attempt(self) -> list[AttemptRecord]:
        """`attempts`, and those of other tasks that were under way when the window opened."""
        known = {None, *(each.attempt for each in self.attempts)}
        starts = filter(None, map(self._start_of, self.opening.tasks))
        earlier = [event for event in starts if event.attempt not in known]
        tasks = {event.task_id for event in earlier}
        later = [e for e in self.events if e.task_id in tasks and self.is_within(e)]
        rebuilt = attempts_in([*earlier, *later], self.when)
        opened = [each for each in rebuilt if each.has_start and each.attempt not in known]
        return sorted([*opened, *self.attempts], key=lambda each: each.start)

    @property
    def takeovers(self) -> list[Takeover]:
        """With one that lasted through the whole window, and so has no event in it."""
        every = [*self.opening.takeovers, *self.manifest.takeovers]
        return sorted({each.takeover_id: each for each in every}.values(), key=self.when)

    @functools.cached_property
    def own_attempt(self) -> AttemptRecord | None:
        """The last attempt at the trigger's phase to begin before it."""
        trigger = self.manifest.trigger
        for each in reversed(self.attempts):
            same_phase = (each.task_id, each.phase) == (trigger.task_id, trigger.phase)
            if same_phase and each.start <= 0 and trigger.attempt in (None, each.attempt):
                return each
        return None

    @functools.cached_property
    def configured(self) -> dict[str, Signal]:
        signals = {}
        for name, given in self.manifest.provenance.configuration.get("signals", {}).items():
            try:
                if signal := TypeAdapter[Any](Signal | None).validate_python(given):
                    signals[name] = signal.resolved(self.manifest.namespace)
            except ValidationError:
                self.problems.append(f"the settings of the signal {name} can't be read")
        while broken := {at[0] for at, _ in broken_links(signals)}:
            signals = {name: signal for name, signal in signals.items() if name not in broken}
        return signals

    @functools.cached_property
    def channels(self) -> dict[str, Channel]:
        bulky = bulky_topics(self.bag) | self._loaded.emptied
        return channels_of(self.bag.topics, self.configured, self.manifest.namespace, bulky)

    def as_recorded(self, signals: Mapping[str, Signal]) -> set[str]:
        """Those that mean what they did on the robot, so that the opening's state is theirs."""
        same = {name for name, signal in signals.items() if signal == self.configured.get(name)}
        return {name for name in signals if same.issuperset(in_order(signals, [name]))}

    def read(self, signals: Mapping[str, Signal], bag: InMemoryBag | None = None) -> SignalFrame:
        """Any signals, over the whole case or over a bag made from it."""
        return self._read(Feed(bag or self.bag, signals, signals))

    def _read(self, feed: Feed) -> SignalFrame:
        feed.rewind(self.manifest.trigger.epoch, self.bag.start - 1)
        feed.restore(self.opening.feed_state(self.as_recorded(feed.signals)))
        return feed.advance(self.moment(self.bag.end + 1000))  # float seconds are a little off

    @functools.cached_property
    def frame(self) -> SignalFrame:
        signals = {name: channel.signal for name, channel in self.channels.items()}
        frame = self._read(feed := Feed(self.bag, signals, signals))
        self.unreadable = [*dict.fromkeys(feed.problems.values()), *feed.damage()]
        return frame

    def span(self, start: float | None = None, end: float | None = None) -> tuple[float, float]:
        """The part between two times that it has, in seconds after the trigger."""
        first, last = self.seconds(self.first_time), self.seconds(self.bag.end)
        span = (
            first if start is None else max(start, first),
            last if end is None else min(end, last),
        )
        if span[0] >= span[1]:
            raise MemoryLayerError(
                f"there is no data between that start and end: the case runs from {first:+.1f} s "
                f"to {last:+.1f} s"
            )
        return span
