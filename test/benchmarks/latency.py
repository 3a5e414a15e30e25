"""How long things take under the humanoid load, with and without a case being written."""

import time
from statistics import median, quantiles

from benchmarks.rig import CONFIG, Memory, detection_delays, percentiles, report
from memory_layer import Client, Window
from support import manifest, until
from support.load import Load


def p99(seconds):
    return quantiles(seconds, n=100, method="inclusive")[98]


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def main():
    config = CONFIG.replace("triggers:", "detectors: {impact: acceleration > 60}\ntriggers:")
    with (
        Load("--probe-every", 97),
        Memory(config=config) as memory,
        Client() as client,
        detection_delays() as delays,
    ):
        client.start("job")

        def commands(done):
            delays.clear()
            taken = []
            while not done():
                time.sleep(0.013)
                taken.append(timed(lambda: client.command("set", slots={"n": len(taken)})))
            return taken, list(delays)

        time.sleep(5)
        end = time.monotonic() + 22
        quiet, detected = commands(lambda: time.monotonic() > end)
        window = Window.open(memory.data_dir.path)
        for name in ("tilt", "joint_position"):
            reads = [timed(lambda name=name: window.read(name, last=2)) for _ in range(300)]
            report(
                f"reading 2 s of {name}", percentiles(reads), "at most 1 ms", median(reads) <= 0.001
            )

        busy, busy_detected, safe, whole = [], [], [], []
        for _ in range(4):
            began = time.monotonic()
            case = memory.data_dir.cases / client.dump()
            safe.append(time.monotonic() - began)
            time.sleep(max(0, began + 5 - time.monotonic()))
            taken, heard = commands(case.exists)
            whole.append(time.time() - manifest(case)["window"]["end"])
            busy, busy_detected = busy + taken, busy_detected + heard
            until(lambda: not memory.is_capturing)
        writer = manifest(case)["writer"]
    report(
        "command to durable reply",
        percentiles(quiet),
        "10 ms and 30 ms",
        median(quiet) <= 0.01 and p99(quiet) <= 0.03,
    )
    report("  while a case is written", percentiles(busy))
    report("impact to its event", percentiles(detected), "100 ms at p99", p99(detected) <= 0.1)
    report("  while a case is written", percentiles(busy_detected))
    report(
        "trigger to 25 s on disk",
        f"{median(safe):.2f} s, at worst {max(safe):.2f}",
        "1 s",
        max(safe) <= 1,
    )
    report(
        f"window's end to a 30 s case ({writer})",
        f"{median(whole):.2f} s, at worst {max(whole):.2f}",
        "3 s",
        max(whole) <= 3,
    )
