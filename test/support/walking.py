"""Scoring the diagnosis on simulated runs whose fault is known: a folder with a `truth.json`.

Each run goes the way of a user's bag: `init`, `baseline learn`, `scan`, and then the verdict.
"""

import contextlib
import dataclasses
import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.bags.writer import PortableWriter
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.config.robot_setup import load_setup
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.diagnosis.recorded_inputs import RecordedInputs
from memory_layer.diagnosis.verdict import Verdict
from memory_layer.scan.learning import learn_baseline
from memory_layer.scan.scanner import scan_bags
from memory_layer.timeline.log import LogReader
from support import cli

LEARNT_FROM = ("healthy_0", "healthy_1")


@dataclass
class Run:
    """A run's truth, and what came of it. Times are seconds from the bag's start."""

    bag: str
    kind: str
    module: str | None
    joint: str | None
    onset: float | None
    fell: float | None
    cases: list[Path] = dataclasses.field(default_factory=list)
    alarms: list[tuple[float, str]] = dataclasses.field(default_factory=list)
    verdict: Verdict | None = None
    trigger: float | None = None

    @property
    def warnings(self):
        return [time for time, code in self.alarms if code == "off_baseline"]

    @property
    def named(self):
        return self.verdict and self.verdict.module


def runs_in(folder):
    """Without those that the baseline is learnt from."""
    keys = ("bag", "kind", "module", "joint", "onset", "fell")
    truths = json.loads((folder / "truth.json").read_text())
    return [Run(*map(each.get, keys)) for each in truths if each["bag"] not in LEARNT_FROM]


def prepare(folder, scratch, *, baseline=True):
    """Writes `memory.yaml` and `learnt/baseline.json` into `scratch`."""
    scratch.mkdir(parents=True, exist_ok=True)
    config = scratch / "memory.yaml"
    cli("init", folder / LEARNT_FROM[0], "-o", config, "--force")
    if baseline:
        bags = (folder / name for name in LEARNT_FROM)
        cli("baseline", "learn", *bags, "--config", config, "--data-dir", scratch / "learnt")


def judge(run, folder, scratch):
    """Scans it into a data directory of its own. The verdict is that on the fall's case."""
    data_dir, learnt = DataDir(scratch / run.bag), DataDir(scratch / "learnt").baseline
    data_dir.create()
    if learnt.exists():
        shutil.copy(learnt, data_dir.baseline)
    setup = load_setup(config=str(scratch / "memory.yaml"), data_dir=str(data_dir.path))
    silent = lambda *_: contextlib.nullcontext(lambda _: None)  # noqa: E731
    ((_, summary),) = scan_bags(setup, [folder / run.bag], MsgFolders(), silent)
    start = next(iter(Bag(folder / run.bag, MsgFolders()).messages()))[1] / NS
    with LogReader(data_dir.log) as log:
        events = log.latest(None, source="memory/detector")
    run.alarms = sorted((event.window_time - start, event.code) for event in events)
    run.cases = [data_dir.cases / name for name in summary["cases"]]
    if run.cases:
        recording = Recording(run.cases[-1 if run.fell else 0])
        run.verdict = Diagnosis(recording).verdict
        run.trigger = recording.manifest.trigger.window_time - start
    return run


def figures(runs):
    """For each measure, how many runs met it, and of how many."""

    def count(among, is_met):
        return sum(bool(is_met(run)) for run in among), len(among)

    falls = [run for run in runs if run.module and run.fell]
    survived = [run for run in runs if run.module and not run.fell]
    sure = [run for run in falls if run.verdict and not run.verdict.thin]
    return {
        "falls that make a case": count(falls, lambda run: run.cases),
        "falls that make exactly one case": count(falls, lambda run: len(run.cases) == 1),
        "right module": count(falls, lambda run: run.named == run.module),
        "right when sure": count(sure, lambda run: run.named == run.module),
        "right joint": count(
            [run for run in falls if run.joint],
            lambda run: run.verdict and run.verdict.joint == run.joint,
        ),
        "onset within 0.5 s": count(falls, _has_its_onset),
        "warned 1 s ahead": count(
            [run for run in falls if run.fell - run.onset > 1.5],
            lambda run: any(run.onset <= time <= run.fell - 1 for time in run.warnings),
        ),
        "survived faults noticed": count(
            survived, lambda run: any(time >= run.onset for time, _ in run.alarms)
        ),
        "right module, of survived faults that make a case": count(
            [run for run in survived if run.cases], lambda run: run.named == run.module
        ),
        "runs with no false alarm": count(
            runs, lambda run: all(run.module and time >= run.onset for time, _ in run.alarms)
        ),
    }


def _has_its_onset(run):
    onset = run.verdict and run.verdict.onset
    return onset is not None and abs(run.trigger + onset - run.onset) <= 0.5


def copy_with_less(folder, target, bags=None, *, rate=None, without=(), jitter=0.0):
    """The same runs with fewer messages a second, without some topics, or heard up to so late."""
    target.mkdir(parents=True)
    truths = json.loads((folder / "truth.json").read_text())
    truths = [each for each in truths if bags is None or each["bag"] in (*LEARNT_FROM, *bags)]
    (target / "truth.json").write_text(json.dumps(truths))
    rng = random.Random(0)
    for name in (each["bag"] for each in truths):
        topics, kept, last = {}, [], {}
        for topic, time, sent, content in Bag(folder / name, MsgFolders()).messages():
            slot = time * rate // NS if rate else time
            if topic.name not in without and last.get(topic.name, (None,))[0] != slot:
                index = topics.setdefault(topic.name, (len(topics), topic))[0]
                heard = time + int(rng.random() ** 4 * jitter * NS)
                heard = max(heard, last.get(topic.name, (0, 0))[1] + 1000)
                last[topic.name] = (slot, heard)
                kept.append((heard, sent, index, content))
        PortableWriter().write(target / name, [each for _, each in topics.values()], sorted(kept))
    return target


def copy_with_a_hole(bag, target, start, end):
    """Without any message between those seconds from its start."""
    topics, kept, first = {}, [], None
    for topic, time, sent, content in Bag(bag, MsgFolders()).messages():
        first = first or time
        if not start <= (time - first) / NS < end:
            kept.append(
                (time, sent, topics.setdefault(topic.name, (len(topics), topic))[0], content)
            )
    target.parent.mkdir(exist_ok=True)
    PortableWriter().write(target, [each for _, each in topics.values()], kept)


def baseline_and_grid(folder, bag):
    """With no configuration, and so from the signals that the topics' types make plain."""
    healthy = [folder / name for name in LEARNT_FROM]
    baseline = learn_baseline(load_setup(), healthy, MsgFolders(), None, print)
    tracks = Bag(folder / bag, MsgFolders()).tracks(0)
    for topic, _ in tracks.values():
        topic.role = load_setup().selection().choose(topic.name, topic.type).role
    times = tracks["/joint_states"][1].times
    recorded = InMemoryBag(tracks, int(times[0]), int(times[-1]))
    return baseline, RecordedInputs.of(recorded, {}).grid(baseline.layout)
