"""The entry point of each process: `python -m memory_layer.ros.main NAME --ros-args ...`."""

import contextlib
import importlib
import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from memory_layer.base.data_dir import CANNOT_START
from memory_layer.base.dependencies import need_libraries, need_ros
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.health import Check
from memory_layer.base.ownership import explain
from memory_layer.base.stop_signals import on_stop
from memory_layer.ros.transport import profile

if TYPE_CHECKING:
    from memory_layer.service.supervisor import Parent


def main(name: str, arguments: list[str], parent: "Parent | None" = None) -> int:
    stop = threading.Event()
    # In a thread of its own: the handler may interrupt a wait that holds the event's lock.
    on_stop(lambda *_: threading.Thread(target=stop.set).start())
    os.umask(0o077)
    with contextlib.suppress(
        OSError
    ):  # for `top` and `pgrep`: a fork has its parent's command line
        Path("/proc/self/comm").write_text(name)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    process = None
    try:
        need_libraries()
        need_ros()
        warnings = profile.configure(os.environ)

        from memory_layer.ros.nodes.process import NodeProcess

        serve = importlib.import_module(f"memory_layer.ros.nodes.{name}").serve
        process = NodeProcess(name, [name, *arguments], stop, parent)
        try:
            if name == "state_window":
                for subject, text in warnings.items():
                    process.standing.append(Check(name=subject, level="warning", message=text))
                if hint := profile.router_hint(os.environ):
                    process.node.log("info", hint)
            serve(process)
        finally:
            process.close()
        if process.failure:
            raise process.failure
    except (MemoryLayerError, OSError) as error:
        print(f"{name}: {explain(error)}", file=sys.stderr)
        return 1 if process and process.has_started else CANNOT_START
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
