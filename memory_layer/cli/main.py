"""`memory-layer VERB`: one message and a non-zero status for every failure, never a traceback."""

import os
import sqlite3
import sys

from memory_layer.base.dependencies import need_libraries
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ownership import explain
from memory_layer.base.stop_signals import repeat_ignored_interrupts
from memory_layer.base.text import printable


def main(arguments: list[str] | None = None, name: str = "memory-layer") -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    repeat_ignored_interrupts()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        need_libraries(versions=False)
        from memory_layer.cli.verbs import run_verb

        status = run_verb(sys.argv[1:] if arguments is None else arguments, name)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except sqlite3.Error as error:
        print(f"error: cannot use the data directory's databases: {error}", file=sys.stderr)
        return 1
    except (MemoryLayerError, OSError) as error:
        for line in explain(error).split("\n"):
            print(f"error: {printable(line)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
