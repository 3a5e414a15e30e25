"""The nodes' CPU when idle, overloaded or on a disk; and what a frozen node costs a publisher."""

import os
import signal
import time
from pathlib import Path

from benchmarks import rig
from benchmarks.rig import Memory, cpu_percent, publish_time, report
from memory_layer.base.data_dir import PROCESSES
from support import until
from support.load import Load

SETTLE = 3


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
