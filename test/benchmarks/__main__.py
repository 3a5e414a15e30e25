"""`python -m benchmarks [PART ...]`, in the folder `test`. `fleet` and `soak` run only if named."""

import functools
import os
import platform
import sys
from pathlib import Path

from memory_layer.base.isolation import isolate_this_process

isolate_this_process()

from benchmarks import (  # noqa: E402
    console,
    cost,
    cpu,
    decoding,
    diagnosis,
    events,
    fleet,
    grasping,
    large_cases,
    latency,
    lessons,
    review,
    soak,
    stats,
)
from memory_layer.capture.software_versions import ProvenanceSettings, survey  # noqa: E402

PARTS = {
    "cpu": cost.compare,
    "cameras": functools.partial(cost.compare, cameras=True),
    "clock": functools.partial(cost.compare, simulated=True),
    "idle": cpu.idle,
    "overload": cpu.overload,
    "publisher": cpu.publisher,
    "disk": cpu.ring_on_disk,
    "latency": latency.main,
    "events": events.storing,
    "queries": events.querying,
    "decoding": decoding.main,
    "diagnosis": diagnosis.scores,
    "less": diagnosis.with_less,
    "warning": diagnosis.cost,
    "report": review.report,
    "compare": review.comparison,
    "large": large_cases.main,
    "flushes": large_cases.flushes,
    "rerun": review.rerun,
    "plugin": review.plugin,
    "lists": console.lists,
    "console": console.live,
    "stats": stats.speed,
    "chance": stats.honesty,
    "causes": lessons.causes,
    "agent": grasping.main,
    "questions": lessons.questions,
    "recall": lessons.speed,
    "fleet": lambda: (fleet.queries(), fleet.cap()),
    "soak": soak.main,
}
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"unknown part {unknown.pop()!r}: choose from {', '.join(PARTS)}")
limit = Path("/proc/sys/net/core/rmem_max").read_text().strip()
print(f"{os.cpu_count()} cores, Python {platform.python_version()}, rmem_max {limit}", end=", ")
print(survey(ProvenanceSettings(), None)["packages"], flush=True)
for name in sys.argv[1:] or [name for name in PARTS if name not in ("fleet", "soak")]:
    PARTS[name]()
