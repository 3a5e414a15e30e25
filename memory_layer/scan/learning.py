"""Learning a baseline from healthy recordings."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.storage import Recorded
from memory_layer.bags.tracks import tracks_of
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.progress import Notify
from memory_layer.base.units import NS
from memory_layer.capture.software_versions import survey
from memory_layer.cases.motion import description_of
from memory_layer.cases.provenance import Provenance
from memory_layer.config.robot_setup import Setup
from memory_layer.diagnosis.baseline import Baseline, LearntFrom
from memory_layer.diagnosis.grid import choose_layout
from memory_layer.diagnosis.healthy_fit import fit_healthy
from memory_layer.diagnosis.inputs import Input, may_give_an_input
from memory_layer.diagnosis.recorded_inputs import RecordedInputs, describe_robot
from memory_layer.diagnosis.store import software_of
from memory_layer.ring.topic import Topic

MOST_SECONDS = 600  # of all the bags together
_MOST_SAMPLES = 12_000  # a slow robot may have longer, up to this many of one topic
_LEAST_SECONDS = 20


def _wanted_messages(bag: Bag, setup: Setup, seconds: float, warn: Notify) -> Iterator[Recorded]:
    """With the topic as the nodes would record it."""
    selection, chosen = setup.selection(), dict[int, Topic | None]()
    began, count = None, 0
    for message in bag.messages():
        topic, stamp = message[:2]
        if id(topic) not in chosen:
            choice = selection.choose(topic.name, topic.type)
            is_read = may_give_an_input(topic) or topic.name in selection.needed
            chosen[id(topic)] = topic if topic.is_description else None
            if choice and is_read and topic.serialization == "cdr":
                chosen[id(topic)] = topic.model_copy(update={"role": choice.role})
        if (own := chosen[id(topic)]) is None:
            continue
        if not topic.is_description:
            began, count = began or stamp, count + 1
            if stamp - began > seconds * NS and count > _MOST_SAMPLES:
                warn(f"{bag.path}: only its first {(stamp - began) / NS:.0f} s were read")
                return
        yield own, *message[1:]


def _read(bag: Bag, setup: Setup, seconds: float, warn: Notify) -> InMemoryBag:
    tracks = tracks_of(_wanted_messages(bag, setup, seconds, warn))
    for warning in bag.warnings:
        warn(f"{bag.path}: {warning}")
    for name, (topic, _) in tracks.items():
        if not topic.definition:
            warn(f"{bag.path}: {name} has no definition: give --msgs")
    ends = [int(batch.times[at]) for _, batch in tracks.values() for at in (0, -1)]
    return InMemoryBag(tracks, min(ends, default=0), max(ends, default=0))


def _inputs(bag: Bag, read: InMemoryBag, setup: Setup, warn: Notify) -> RecordedInputs:
    for name in sorted(set(setup.selection().needed) - read.topics.keys()):
        warn(f"{bag.path}: it has no message on {name}, which the configuration reads")
    found = RecordedInputs.of(read, setup.signals)
    layout = found.own_layout()
    if not layout.joints and {Input.GYRO, Input.ACCELERATION}.isdisjoint(layout.inputs):
        raise MemoryLayerError(
            f"{bag.path} has no joint states and no IMU that this configuration reads: "
            "`memory-layer init BAG` writes a configuration that fits a bag"
        )
    return dataclasses.replace(found, bag=dataclasses.replace(read, tracks={}))  # frees them


def learn_baseline(
    setup: Setup, paths: Sequence[Path], definitions: MsgFolders, urdf: str | None, warn: Notify
) -> Baseline:
    """`urdf` stands in for the bags' own `robot_description`."""
    bags = [Bag(path, definitions) for path in dict.fromkeys(p.resolve() for p in paths)]
    recordings = []
    for bag in bags:
        read = _read(bag, setup, MOST_SECONDS / len(bags), warn)
        urdf = urdf or description_of(read)
        recordings.append(_inputs(bag, read, setup, warn))
    inputs = recordings[0].inputs
    first = recordings[0].own_layout()
    layout = choose_layout([each.readings for each in recordings], inputs.imu_order)
    for bag, each in zip(bags, recordings, strict=True):
        if not first.fits(each.readings):
            raise MemoryLayerError(f"{bag.path} has other joints than {bags[0].path}")
    heard = {key for each in recordings for key, samples in each.readings.items() if len(samples)}
    for bag, each in zip(bags, recordings, strict=True):
        for key in (key for key in Input if key in heard and not len(each.readings.get(key, ()))):
            warn(
                f"{bag.path} lacks {key.described}, so no relation can use that signal: to use "
                "it, learn without this bag"
            )
    grids = [each.grid(layout) for each in recordings]
    baseline, left_out = fit_healthy(grids, describe_robot(urdf, inputs), LearntFrom.BAGS)
    for part in left_out:
        start, end = ((t - recordings[part.grid].bag.start) / NS for t in (part.start, part.end))
        warn(f"{bags[part.grid].path}: {start:.1f} s to {end:.1f} s is left out: {part.reason}")
    if baseline.seconds < _LEAST_SECONDS:
        warn(f"{baseline.seconds:.1f} s is too short for a good baseline: give a minute or more")
    if not baseline.relations:
        warn("no relation can be checked with these recordings")
    software = Provenance(version=setup.version(), **survey(setup.config.provenance, None))
    baseline.software, baseline.wall_time = software_of(software), time.time()
    baseline.bags, baseline.topics = [str(bag.path) for bag in bags], inputs.topics
    return baseline
