"""CPU against the other recorders, turn about under one load; and what the publisher pays."""

import os
import signal
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks import rig
from benchmarks.rig import Memory, cpu_percent, report
from memory_layer.base.data_dir import PROCESSES
from support import until
from support.load import Load

ROUNDS, SETTLE, SECONDS = 3, 3, 6


def publish_time(load, during):
    before = load.ask()
    result = during()
    after = load.ask()
    return result, 1e6 * (after["publishing"] - before["publishing"]) / (
        sum(after["sent"]) - sum(before["sent"])
    )


def measure(load, pids):
    until(lambda: load.ask()["matched"])
    time.sleep(SETTLE)
    used, publishing = publish_time(load, lambda: cpu_percent(pids, SECONDS))
    return {**used, "all": sum(used.values()), "publish": publishing}


def one_round(load, simulated):
    found = {}
    with Memory(*["--use-sim-time"] * simulated) as memory:
        memory.start_task()
        found["ours"] = measure(load, memory.pids)
    peers = {
        "rosbag2": find_spec("rosbag2_py") and rig.rosbag2(simulated),
        "plain": not simulated and rig.plain(),
    }
    for name, peer in peers.items():
        if peer:
            until(lambda: not load.ask()["matched"])
            with peer as process:
                found[name] = measure(load, {name: process.pid})
    return found


def compare(simulated=False):
    with Load(*["--clock"] * simulated) as load:
        rounds = [one_round(load, simulated) for _ in range(ROUNDS)]
    mode = " with /clock" * simulated
    for name, parts in rounds[0].items():
        figures = ", ".join(f"{part} {median(r[name][part] for r in rounds):.1f}" for part in parts)
        report(f"{name}{mode}, % of a core (publish in us)", figures)
    targets = [("all", "rosbag2", 0.7)] + [
        ("state_window", "rosbag2", 0.45),
        ("all", "plain", 0.14),
    ] * (not simulated)
    for part, peer, target in targets:
        if peer in rounds[0]:
            ratios = sorted(r["ours"][part] / r[peer]["all"] for r in rounds)
            spread = f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            report(f"{part} / {peer}{mode}", spread, f"at most {target}", median(ratios) <= target)
        else:
            report(f"{part} / {peer}{mode}", "not measured, since rosbag2 is not installed")


def idle():
    with Load("--paused"), Memory() as memory:
        time.sleep(6)
        used = cpu_percent(memory.pids, 10)
    parts = ", ".join(f"{name} {percent:.2f}" for name, percent in used.items())
    report(
        "idle, % of a core",
        f"{sum(used.values()):.2f} ({parts})",
        "at most 2",
        sum(used.values()) <= 2,
    )


def publisher():
    with Load() as load, Memory() as memory:
        ratios = {}
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for name in PROCESSES:
                pid = until(lambda name=name: memory.data_dir.holder(name))
                time.sleep(SETTLE)
                usual = publish_time(load, lambda: time.sleep(2))[1]
                os.kill(pid, number)
                ratios[f"{name} {number.name}"] = (
                    publish_time(load, lambda: time.sleep(2))[1] / usual
                )
                if number == signal.SIGSTOP:
                    os.kill(pid, signal.SIGCONT)
    figures = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    report("publish time against usual", figures, "at most 1.5", max(ratios.values()) <= 1.5)


def overload():
    costs = {}
    for times in (1, 3, 10):
        with Load("--times", times, "--paused") as load, Memory() as memory:
            until(lambda: load.ask()["matched"])
            time.sleep(2)
            began = load.ask("go")["time"]
            used = cpu_percent(memory.pids, 12)
            ended = load.ask("pause")
            time.sleep(2.5)
            topics = memory.topics().values()
        sent = sum(ended["sent"])
        kept = sum(topic["messages"] for topic in topics)
        counted = sum(topic["lost"] or 0 for topic in topics)
        rate = sent / (ended["time"] - began)
        costs[times] = 1e4 * used["state_window"] / rate
        figure = f"{rate:.0f} a second, {costs[times]:.1f} us each, "
        figure += f"{sent - kept} lost, {counted} counted"
        if times < 10:
            report(f"{times} times the load", figure, "0 lost", sent == kept)
        else:
            met = sent - kept == counted and costs[10] <= 1.1 * costs[1]
            report("10 times the load", figure, "linear, and every loss counted", met)


def ring_on_disk():
    def written(pid):
        return int(Path(f"/proc/{pid}/io").read_text().split("\nwrite_bytes:")[1].split()[0])

    with Load() as load, Memory(config=rig.CONFIG + "ring: {path: on_disk}") as memory:
        until(lambda: load.ask()["matched"])
        time.sleep(SETTLE)
        pid = memory.pids["state_window"]
        before = written(memory.pids["state_window"])
        used = cpu_percent({"": pid}, 15)[""]
        rate = (written(pid) - before) / 15
        lost = sum(t["lost"] or 0 for t in memory.topics().values())
    figure = f"{rate / 1e6:.1f} MB a second, {rate * 86400 / 1e9:.0f} GB a day"
    report("a ring on disk", f"{figure}; state_window {used:.1f}% of a core, {lost} lost")
