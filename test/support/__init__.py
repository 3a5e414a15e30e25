"""What the tests share. Nothing in this module needs ROS."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcap.reader import make_reader

ROOT = Path(__file__).resolve().parents[2]
# Before a command: the signals that a script's `nohup COMMAND &` leaves ignored.
IN_BACKGROUND = ("sh", "-c", "trap '' INT HUP; exec \"$@\"", "sh")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the outside data {name} is not in ../shared/data")
    return path


def until(condition, what="the condition", timeout=40):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def children(pid):
    lists = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(child) for text in lists for child in text.split()]


def case_writers(node):
    """A node's children, once they run their own program: until then, the node waits for them."""
    with contextlib.suppress(OSError):
        commands = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children(node)}
        return [pid for pid, command in commands.items() if "nodes.case_writer" in command]
    return []


def cli(*arguments, check=True, input=None):
    command = [sys.executable, "-m", "memory_layer", *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=200, cwd=ROOT, input=input
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == check, done.stdout + done.stderr
    return done


def cli_json(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def manifest(case):
    return json.loads((Path(case) / "case.json").read_text())


def read_mcap(folder):
    """(topic, time, content) in the file's own order, by a reader that isn't this project's."""
    (path,) = Path(folder).glob("*.mcap")
    with path.open("rb") as file:
        found = make_reader(file, validate_crcs=True).iter_messages(log_time_order=False)
        return [(channel.topic, message.log_time, message.data) for _, channel, message in found]


def contents(folder, topic):
    return [content for name, _, content in read_mcap(folder) if name == topic]


def events_in(folder, topic="/memory/events"):
    return [json.loads(content[8:].rstrip(b"\0")) for content in contents(folder, topic)]
