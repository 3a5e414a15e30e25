"""Twenty minutes of the humanoid load, with a 30 s case every half minute."""

import time
from statistics import median

from benchmarks.rig import Memory, report
from memory_layer import Client
from support import until
from support.load import Load


def main(minutes=20):
    with Load("--paused") as load, Memory() as memory, Client() as client:
        until(lambda: load.ask()["matched"])
        time.sleep(2)
        began, sizes = load.ask("go")["time"], []
        client.start("job")
        time.sleep(15)
        while time.monotonic() - began < 60 * minutes:
            time.sleep(30 - (time.monotonic() - began - 15) % 30)
            until(lambda: not memory.is_capturing)
            sizes.append(memory.megabytes())
            client.dump()
        sent = sum(load.ask("pause")["sent"])
        time.sleep(2.5)
        kept = sum(topic["messages"] for topic in memory.topics().values())
    report(
        f"lost in {minutes} minutes, with {len(sizes)} cases",
        f"{sent - kept} of {sent}",
        "0",
        sent == kept,
    )
    quarters = [median(sizes[len(sizes) * n // 4 : len(sizes) * (n + 1) // 4]) for n in range(4)]
    figure = (
        f"at most {max(sizes):.0f} MB; by quarter {', '.join(f'{size:.0f}' for size in quarters)}"
    )
    report(
        "memory between cases",
        figure,
        "300 MB, and flat",
        max(sizes) <= 300 and quarters[3] <= 1.02 * quarters[1],
    )
