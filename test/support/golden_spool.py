"""Makes the golden files of a spool's format: `python -m support.golden_spool`, in `test`."""

import shutil
import tempfile
from pathlib import Path

from memory_layer.capture.spool_files import FORMAT
from memory_layer.service.outbox import Outbox
from memory_layer.timeline.events import alarm
from support.bench import Bench
from support.golden import GOLDEN


def make(scratch, target):
    """It ends as if by a power cut, with a capture open and an alarm waiting for the log."""
    bench = Bench(scratch, "window: {before: 1s, after: 5s}")
    bench.wait(1)
    bench.emit(code="fall")
    bench.wait(1.2)
    outbox = Outbox(lambda _: None, bench.data_dir, lambda: bench.now)
    outbox.send(alarm("signal_unknown", "state_window has stopped", "failure_trigger"))
    outbox.close()
    shutil.copytree(bench.data_dir.spool, target / "spool")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), GOLDEN / f"spool-{FORMAT}")
