"""Running the detectors over a recording, and cutting its cases."""

import contextlib
import functools
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.writer import PortableWriter
from memory_layer.base import files
from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.progress import ProgressBar
from memory_layer.base.units import to_ns
from memory_layer.capture.assemble import assemble
from memory_layer.capture.recorder import CaptureRecorder
from memory_layer.cases import index
from memory_layer.cases.provenance import Provenance
from memory_layer.config.robot_setup import Setup
from memory_layer.diagnosis.store import software_of
from memory_layer.ring.reader import Ring
from memory_layer.ring.selection import is_of_the_robot
from memory_layer.ring.writer import RingWriter
from memory_layer.scan.bag_setup import setup_for_bag
from memory_layer.scan.cut_times import CutTimes
from memory_layer.scan.playback import Playback
from memory_layer.timeline.events import DETECTOR, stamp
from memory_layer.timeline.log import Log


@dataclass(frozen=True)
class _ScanDir(DataDir):
    """The same log and cases, with a spool and a ring that the nodes never look at."""

    @property
    def spool(self) -> Path:
        return self.path / "scanning"

    @property
    def ring(self) -> Path:
        return self.spool / "ring"


@contextlib.contextmanager
def scanning(data_dir: DataDir) -> Iterator[Path]:
    """Become the writer of the log and the index. Gives a folder for temporary files."""
    data_dir.create()
    data_dir.require_idle()
    scratch = _ScanDir(data_dir.path).spool
    with data_dir.lock("task_context"), data_dir.lock("failure_trigger"):
        try:
            files.make_folder(scratch)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            index.update(data_dir)


class Scanner:
    """The scan of one bag, inside `scanning`."""

    def __init__(self, setup: Setup, bag: Bag, at: Sequence[float] = ()) -> None:
        config, self._data_dir = setup.config, _ScanDir(setup.data_dir.path)
        shutil.rmtree(self._data_dir.spool, ignore_errors=True)
        files.make_folder(self._data_dir.ring)
        self._setup = setup
        self._bag = bag
        self._cuts = CutTimes(at)
        self._log = Log(self._data_dir.log, config.version)
        keep = to_ns(setup.ring_seconds)
        self._writer = RingWriter(
            self._data_dir.ring, max(config.ring.size, 10**9), keep, live=False
        )
        ring = Ring(self._data_dir.ring)
        self._detectors = setup.make_detectors(ring)
        provenance = Provenance(
            version=config.version, bag=str(bag.path), configuration=setup.effective()
        )
        self._watch = setup.make_baseline_watch(ring, software_of(provenance), may_learn=False)
        self._recorder = CaptureRecorder(
            self._data_dir,
            ring,
            config.window,
            config.triggers,
            lambda _: (provenance, list(bag.warnings)),
            setup.resolve("memory/events"),
            follow_log=False,
            opening=setup.openings(ring, self._detectors),
            expected=setup.selection().named(),
        )
        self._detections: Counter[str] = Counter()
        self._unknown: dict[str, str] = {}
        self._new = 0
        self._cases: list[str] = []

    @functools.cached_property
    def _case_by_trigger(self) -> dict[str, str]:
        """Read only for a bag that has a case."""
        rows, _ = index.list_cases(self._data_dir, 0, keep=lambda row: not row.rerun_of)
        return {row.event_id: row.case_id for row in rows}

    def run(self, advance: Callable[[int], object]) -> Json:
        playback = Playback(self._writer, self._setup.selection(), self._bag.files[0])
        now, counted = None, 0
        with self._log, self._recorder.log, contextlib.closing(self._writer):
            for now in playback.steps(self._bag.messages()):
                self._step(now)
                advance(self._bag.count - counted)
                counted = self._bag.count
            if now:
                self._recorder.stop(now, "the recording ended")
                self._write_cases()
        return self._summary(playback)

    def _step(self, now: Moment) -> None:
        cuts = self._cuts.poll(now)
        found = [*self._watch.poll(now), *self._detectors.poll(now), *cuts]
        if found := sorted(found, key=lambda each: each[1].time):
            events = [stamp(draft, moment, self._setup.robot_id, "scan") for draft, moment in found]
            for event in reversed(events):
                if event.code == "signal_unknown" and event.source != DETECTOR:
                    self._unknown[event.data["detector"]] = event.data["message"]
            with self._log.transaction():
                stored = self._log.append(events)
            for event, is_new in stored:
                if event.source == DETECTOR:
                    self._detections[event.code or ""] += 1
                    self._new += is_new
                if any(draft.id == event.id for draft, _ in cuts):
                    self._recorder.dump(event)
                else:
                    self._recorder.consider(event)
        self._recorder.poll(now)
        self._write_cases()
        self._writer.tidy()

    def _write_cases(self) -> None:
        for capture in self._recorder.ready:
            # With another baseline, an incident has another first trigger, and so another id.
            known = self._case_by_trigger.get(capture.trigger.id)
            self._cases.append(known or assemble(capture, self._data_dir, PortableWriter()).name)
            self._recorder.written(capture.case_id)

    def _summary(self, playback: Playback) -> Json:
        bag, feed = self._bag, self._detectors.condition_set.feed
        recorded = {writer.topic.name: writer for writer in self._writer.topics}
        needed = {signal.topic for signal in feed.signals.values() if signal.topic}
        undefined = [name for name, writer in recorded.items() if not writer.topic.definition]
        errors = [f"cannot read the signal {name}: {why}" for name, why in feed.mistakes().items()]
        errors += [
            f"cannot read the signals on {name}: it is not in CDR"
            for name in sorted((needed & playback.skipped) - set(recorded))
        ]
        errors += [
            f"no case was cut at {seconds:g} s: the bag is {max(0, self._cuts.length):.2f} s long"
            for seconds in self._cuts.waiting
        ]
        warnings = [
            *bag.warnings,
            *(f"{name} was left out: it is not in CDR" for name in sorted(playback.skipped)),
            *(
                f"it has no message on {name}"
                for name in sorted(needed - set(recorded) - playback.skipped)
            ),
            *feed.damage(),
            *(f"{name} has no definition: give --msgs" for name in undefined),
            *filter(None, [self._writer.problem, self._watch.problem]),
            *self._unknown.values(),
        ]
        return {
            "bag": str(bag.path),
            "messages": bag.count,
            "declared": bag.declared,
            "detections": self._detections,
            "new_detections": self._new,
            "cases": self._cases,
            "not_recorded": sorted(filter(is_of_the_robot, playback.not_chosen)),
            "has_baseline": self._watch.baseline is not None,
            "warnings": warnings,
            "errors": errors,
        }


def scan_bags(
    setup: Setup,
    paths: Iterable[Path],
    definitions: MsgFolders,
    progress: ProgressBar,
    at: Sequence[float] = (),
) -> Iterator[tuple[Path, Json | MemoryLayerError]]:
    """Each bag's summary, or why it could not be scanned. The others go on."""
    with scanning(setup.data_dir) as scratch:
        for path in paths:
            try:
                opened = functools.partial(Bag, path.expanduser().absolute(), definitions, scratch)
                own = setup if setup.path else setup_for_bag(setup, opened())
                bag = opened()  # anew, since a bag counts the messages that it has given
                with progress(bag.path.name, bag.declared or 0) as advance:
                    found = Scanner(own, bag, at).run(advance)
            except MemoryLayerError as error:
                yield path, error
            else:
                yield path, found
