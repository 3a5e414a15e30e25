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
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import row_of
from memory_layer.config.robot_setup import load_setup
from memory_layer.query import similar
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.ring.writer import RingWriter
from support import shared, walking

_DRAIN = NS // 20
MODULES = ("planning", "control", "actuator", "perception", "external")
_LESS = {
    "50 Hz": {"rate": 50},
    "25 Hz": {"rate": 25},
    "10 Hz": {"rate": 10},
    "messages up to 15 ms late": {"jitter": 0.015},
    "no goal": {"without": ["/cmd_vel"]},
    "no URDF": {"without": ["/robot_description"]},
    "no commands": {"without": ["/joint_commands"]},
}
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
    with_baseline, without, alike, live = [], [], [], []
    for folder in _folders():
        with tempfile.TemporaryDirectory() as scratch:
            with_baseline += (runs := _judged(folder, Path(scratch, "with"), True))
            live += _warned_ahead_live(folder, Path(scratch, "with"), runs)
            alike += _nearest_has_the_same_module(runs)
            without += _judged(folder, Path(scratch, "without"), False)
    figures = walking.figures(with_baseline)
    figures["warned 1 s ahead, by when the nodes would log it"] = (sum(live), len(live))
    _print_figures(
        figures | {"nearest case has the same module": (sum(alike), len(alike))}, "", TARGETS
    )
    report("healthy runs", sum(run.module is None for run in with_baseline))
    _print_confusion(with_baseline)
    figures = walking.figures(without)
    kept = {key: figures[key] for key in ("right module", "right when sure", "right joint")}
    _print_figures(kept, "with no baseline, ", {"right module": 0.7})


def with_less():
    """The H1's runs, as a robot with fewer samples or signals would have recorded them."""
    for name, less in _LESS.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = walking.copy_with_less(shared("walking/h1"), Path(scratch, "runs"), **less)
            figures = walking.figures(_judged(folder, Path(scratch), True))
        kept = ("right module", "right when sure", "runs with no false alarm")
        _print_figures({key: figures[key] for key in kept}, f"{name}, ", {})


def _tracks(bag, copies=1):
    """With each of the G1's states repeated, to make a higher rate."""
    tracks = {}
    for name, (topic, batch) in Bag(bag, MsgFolders()).tracks(0).items():
        count = copies if name == "/lowstate" else 1
        times = (batch.times[:, None] + np.arange(count) * NS // 1000).ravel()
        tracks[name] = (topic, times, [each for each in batch.messages() for _ in range(count)])
    return tracks


def _polls(scratch, tracks, sleep):
    """For each poll, at the times of a live one: its time, its CPU seconds, and what it found."""
    setup = load_setup(config=str(scratch / "memory.yaml"), data_dir=str(scratch / "learnt"))
    start, stop = (pick(t[at] for _, t, _ in tracks.values()) for pick, at in ((min, 0), (max, -1)))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        writer = RingWriter(Path(folder), 10**9, 60 * NS, live=False)
        watch, writers = setup.make_baseline_watch(Ring(Path(folder)), {}), {}
        for name, (topic, _, _) in tracks.items():
            role = setup.selection().choose(name, topic.type).role
            writers[name] = writer.add(topic.model_copy(update={"role": role}))
        due, pause = start, 0
        for end in range(int(start), int(stop), _DRAIN):
            for name, (_, times, contents) in tracks.items():
                first, last = times.searchsorted([end - _DRAIN, end], "right")
                if last > first:
                    writers[name].append("run", Batch.of(contents[first:last], times[first:last]))
            writer.advance(now := Moment("run", end, end, end, end))
            if end >= due:
                sleep(pause)
                began = time.thread_time()
                found = watch.poll(now)
                yield (end - start) / NS, time.thread_time() - began, found
                pause = watch.pause()
                due = end + round(pause * NS)
        writer.close()
    assert watch.baseline
    assert not watch.problem


def _percent_of_a_core(scratch, tracks):
    """It really sleeps between polls, since cold caches are much of the cost."""
    polls = list(_polls(scratch, tracks, time.sleep))[3:]
    return 100 * sum(spent for _, spent, _ in polls[1:]) / (polls[-1][0] - polls[0][0])


def _warned_ahead_live(folder, scratch, runs):
    """By the time of the poll that finds it, which is later than the warning's own stamp."""
    for run in runs:
        if run.module and run.fell and run.fell - run.onset > 1.5:
            polls = _polls(scratch, _tracks(folder / run.bag), lambda _: None)
            logged = [at for at, _, found in polls if found]
            yield any(run.onset <= at <= run.fell - 1 for at in logged)


def cost():
    folder = shared("walking/g1")
    with tempfile.TemporaryDirectory() as name:
        scratch, tracks = Path(name), _tracks(folder / "healthy_2", copies=4)
        began = time.monotonic()
        walking.prepare(folder, scratch)
        report("`init` and `baseline learn` on 60 s", f"{time.monotonic() - began:.1f} s")
        used = [_percent_of_a_core(scratch, tracks) for _ in range(3)]
    figure = f"{median(used):.2f} ({min(used):.2f} to {max(used):.2f})"
    report("checking the relations, % of a core", figure, "at most 2", median(used) <= 2)
