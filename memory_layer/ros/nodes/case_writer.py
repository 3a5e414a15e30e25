"""The process that writes `failure_trigger`'s cases, through rosbag2 where that is installed."""

import contextlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from memory_layer.bags.writer import BagWriter, PortableWriter
from memory_layer.base.data_dir import DataDir
from memory_layer.capture.assemble import assemble
from memory_layer.capture.spool import Spool


def main(folder: str, wanted: str, *case_ids: str) -> int:

    with contextlib.suppress(OSError):
        os.nice(10)
    writer: BagWriter = PortableWriter()
    if wanted != "portable" and find_spec("rosbag2_py"):
        from memory_layer.ros.nodes.rosbag2_writer import Rosbag2Writer

        writer = Rosbag2Writer()
    data_dir, status, parent = DataDir(Path(folder)), 0, os.getppid()
    for case_id in case_ids:
        if os.getppid() != parent:  # the node has died, and the next one starts its own writer
            break
        try:
            if (capture := Spool(data_dir.spool).load(case_id)) is None:
                raise FileNotFoundError("its capture is no longer in the spool")
            assemble(capture, data_dir, writer)
        except Exception as error:  # one bad capture must not hold up the others
            print(f"{case_id}: {str(error) or repr(error)}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
