"""Thirty minutes of the humanoid load, with a 30 s case every half minute."""

import time
from statistics import median

from benchmarks.rig import Memory, report
from memory_layer import Client
from support import until
from support.load import Load


def main(minutes=30):
    with Load("--paused") as load, Memory() as memory, Client() as client:
        until(lambda: load.ask()["matched"])
        time.sleep(2)
        began, sizes, descriptors = load.ask("go")["time"], [], []
        client.start("job")
        time.sleep(15)
        while time.monotonic() - began < 60 * minutes:
            time.sleep(30 - (time.monotonic() - began - 15) % 30)
            until(lambda: not memory.is_capturing)
            sizes.append(memory.megabytes())
            descriptors.append(memory.descriptors())
            client.dump()
        sent = sum(load.ask("pause")["sent"])
        time.sleep(2.5)
        ring = memory.ring_megabytes()
        kept = sum(topic["messages"] for topic in memory.topics().values())
    report(
        f"lost in {minutes} minutes, with {len(sizes)} cases",
        f"{sent - kept} of {sent}",
        "0",
        sent == kept,
    )
    report_if_flat(f"memory between cases, in MB, with a ring of {ring:.0f}", sizes, slack=0.02)
    report_if_flat("open descriptors", descriptors, slack=0)


def report_if_flat(measure, values, slack):
    """The first quarter is left out of the check: the ring and the caches fill in it."""
    quarters = [median(values[len(values) * n // 4 : len(values) * (n + 1) // 4]) for n in range(4)]
    figure = f"at most {max(values):.0f}; by quarter {', '.join(f'{q:.0f}' for q in quarters)}"
    report(measure, figure, "flat", quarters[3] <= (1 + slack) * quarters[1])
