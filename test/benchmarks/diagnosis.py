"""The verdict and the early warning on simulated runs, and what checking the relations costs.

The runs are those of `../shared/data/walking`, or the folders in $MEMORY_LAYER_RUNS, which are
separated by colons. `further_faults.py` makes such folders.
"""

import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.rig import report
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import row_of
from memory_layer.config.robot_setup import load_setup
from memory_layer.query import similar
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.ring.writer import RingWriter
from memory_layer.service.baseline_thread import PERIOD
from support import shared, walking

MODULES = ("planning", "control", "actuator", "perception", "external")
TARGETS = {
    "falls that make a case": 1,
    "falls that make exactly one case": 0.9,
    "right module": 0.95,
    "right when sure": 0.95,
    "right joint": 0.9,
    "warned 1 s ahead": 0.8,
    "survived faults noticed": 0.7,
    "runs with no false alarm": 1,
    "nearest case has the same module": 0.85,
}


def _folders():
    if given := os.environ.get("MEMORY_LAYER_RUNS"):
        return [Path(each).resolve() for each in given.split(":")]
    return [shared("walking/g1"), shared("walking/h1")]


def _judged(folder, scratch, baseline):
    walking.prepare(folder, scratch, baseline=baseline)
    runs = [run for run in walking.runs_in(folder) if baseline or run.fell]
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(walking.judge, folder=folder, scratch=scratch), runs))


def _nearest_has_the_same_module(runs):
    """For each fall of one robot, among its other falls."""
    falls = {run.cases[-1]: run.module for run in runs if run.fell and run.module and run.cases}
    rows = [row_of(case) for case in falls]
    prints = {row.case_id: similar.fingerprint(Recording(row.folder)) for row in rows}
    for row in rows:
        nearest = similar.nearest(prints[row.case_id], [o for o in rows if o != row], prints)[0]
        yield falls[nearest.folder] == falls[row.folder]


def _print_figures(figures, prefix, targets):
    for measure, (met, among) in figures.items():
        if among:
            target = targets.get(measure)
            goal = (f"{target:.0%}", met >= target * among) if target else ()
            report(prefix + measure, f"{met} of {among} ({met / among:.0%})", *goal)


def _print_confusion(runs):
    counts = Counter((run.module, run.named) for run in runs if run.fell and run.module)
    print("| Fault | " + " | ".join(MODULES) + " | none |")
    for module in MODULES:
        cells = (str(counts[module, named] or "") for named in (*MODULES, None))
        print(f"| {module} | " + " | ".join(cells) + " |")


def scores():
    with_baseline, without, alike = [], [], []
    for folder in _folders():
        with tempfile.TemporaryDirectory() as scratch:
            with_baseline += (runs := _judged(folder, Path(scratch, "with"), True))
            alike += _nearest_has_the_same_module(runs)
            without += _judged(folder, Path(scratch, "without"), False)
    figures = walking.figures(with_baseline)
    _print_figures(
        figures | {"nearest case has the same module": (sum(alike), len(alike))}, "", TARGETS
    )
    report("healthy runs", sum(run.module is None for run in with_baseline))
    _print_confusion(with_baseline)
    figures = walking.figures(without)
    kept = {key: figures[key] for key in ("right module", "right when sure", "right joint")}
    _print_figures(kept, "with no baseline, ", {"right module": 0.7})


def _at_humanoid_load(bag):
    """The G1's 29 joints and its IMU, with each state repeated to make 1 kHz."""
    tracks = {}
    for name, (topic, batch) in Bag(bag, MsgFolders()).tracks(0).items():
        copies = 4 if name == "/lowstate" else 1
        times = (batch.times[:, None] + np.arange(copies) * NS // 1000).ravel()
        tracks[name] = (topic, times, [each for each in batch.messages() for _ in range(copies)])
    return tracks


def _watching(setup, tracks, folder):
    """The % of a core that the watch takes. It sleeps between its looks, as it does live."""
    writer = RingWriter(folder, 10**9, 30 * NS, live=False)
    watch = setup.make_baseline_watch(Ring(folder), {})
    selection = setup.selection()
    writers = {
        name: writer.add(topic.model_copy(update={"role": selection.choose(name, topic.type).role}))
        for name, (topic, _, _) in tracks.items()
    }
    times, period, spent = tracks["/lowstate"][1], NS // 20, []
    for count, end in enumerate(range(int(times[0]), int(times[-1]), period)):
        for name, (_, own, contents) in tracks.items():
            first, last = own.searchsorted([end - period, end], "right")
            if last > first:
                writers[name].append("run", Batch.of(contents[first:last], own[first:last]))
        writer.advance(now := Moment("run", end, end, end, end))
        if count % round(PERIOD * NS / period) == 0:
            time.sleep(PERIOD)
            began = time.thread_time()
            watch.poll(now)
            spent.append(time.thread_time() - began)
    writer.close()
    assert watch.baseline
    assert not watch.problem
    return 100 * float(np.mean(spent[4:])) / PERIOD


def cost():
    folder = shared("walking/g1")
    with tempfile.TemporaryDirectory() as name:
        scratch, tracks = Path(name), _at_humanoid_load(folder / "healthy_2")
        began = time.monotonic()
        walking.prepare(folder, scratch)
        report("`init` and `baseline learn` on 60 s", f"{time.monotonic() - began:.1f} s")
        data_dir = DataDir(scratch / "learnt")
        setup = load_setup(config=str(scratch / "memory.yaml"), data_dir=str(data_dir.path))
        used = [_watching(setup, tracks, Path(tempfile.mkdtemp(dir=name))) for _ in range(3)]
    figure = f"{median(used):.2f} ({min(used):.2f} to {max(used):.2f})"
    report("checking the relations, % of a core", figure, "at most 2", median(used) <= 2)
