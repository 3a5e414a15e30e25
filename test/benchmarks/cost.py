"""CPU and memory against rosbag2 and a bare subscriber, in turn under one load."""

import os
import time
from importlib.util import find_spec
from statistics import median

from benchmarks import rig
from benchmarks.rig import Memory, cpu_percent, megabytes, publish_time, report
from memory_layer.ros.transport.profile import middleware
from support import until
from support.load import CAMERAS, TOPICS, Load

ROUNDS, SETTLE, SECONDS = 3, 3, 6


def measure(load, pids):
    """The publisher is measured too: a recorder's transport decides what each `publish` costs."""
    until(lambda: load.ask()["matched"])
    time.sleep(SETTLE)
    everyone = {**pids, "publisher": load.process.pid}
    used, publishing = publish_time(load, lambda: cpu_percent(everyone, SECONDS))
    figures = {"all": sum(used[name] for name in pids), **used, "publish in us": publishing}
    return figures | {"MB": sum(map(megabytes, pids.values()))}


def one_round(load, *, simulated, cameras):
    topics = TOPICS + CAMERAS * cameras
    config = rig.WITH_CAMERAS if cameras else rig.CONFIG
    with Memory(*["--use-sim-time"] * simulated, config=config) as memory:
        memory.start_task()
        ours = measure(load, memory.pids)
        ours["ring MB"] = memory.ring_megabytes()
        ours["lost"] = sum(topic["lost"] or 0 for topic in memory.topics().values())
    found = {"ours": ours}
    peers = {
        "floor": not simulated and rig.floor(topics),
        "rosbag2": find_spec("rosbag2_py") and rig.rosbag2(topics, simulated),
        "plain": not (simulated or cameras) and rig.plain(),
    }
    for name, peer in peers.items():
        if peer:
            until(lambda: not load.ask()["matched"])
            with peer as process:
                found[name] = measure(load, {"process": process.pid})
                del found[name]["process"]
    return found


def rosbag2_target(*, simulated, cameras):
    if cameras:
        return 1.0
    if "cyclone" in middleware(os.environ):
        return 0.85
    return 0.7 if simulated else 0.6


def compare(*, simulated=False, cameras=False):
    """It uses the shell's middleware, so run it once for each."""
    options = ["--clock"] * simulated + ["--cameras"] * cameras
    print(middleware(os.environ), *options)
    with Load(*options) as load:
        rounds = [one_round(load, simulated=simulated, cameras=cameras) for _ in range(ROUNDS)]
    for name, parts in rounds[0].items():
        figures = ", ".join(f"{part} {median(r[name][part] for r in rounds):.1f}" for part in parts)
        report(f"{name}, % of a core", figures)
    targets = {"rosbag2": rosbag2_target(simulated=simulated, cameras=cameras), "floor": 1.25}
    for peer, target in (targets | {"plain": 0.14}).items():
        if peer in rounds[0]:
            ratios = sorted(r["ours"]["all"] / r[peer]["all"] for r in rounds)
            spread = f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            report(f"ours / {peer}", spread, f"at most {target}", median(ratios) <= target)
    if "rosbag2" not in rounds[0]:
        report("ours / rosbag2", "not measured, since rosbag2 is not installed")
    if not options:
        total = median(r["ours"]["MB"] + r["ours"]["ring MB"] for r in rounds)
        report("memory, with the ring so far", f"{total:.0f} MB", "at most 160", total <= 160)
