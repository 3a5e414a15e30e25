"""Signals, frozen children, and files of another user."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from memory_layer.base.watchdog import Watchdog
from support import ROOT, cli, until

INTERRUPTED_IN_A_FINALIZER = """
import signal, time, weakref
from memory_layer.base.stop_signals import on_stop
on_stop()
def finalize():
    signal.raise_signal(signal.SIGTERM)
    time.sleep(30)
try:
    weakref.finalize({0}, finalize)
    time.sleep(30)
except KeyboardInterrupt:
    print("stopped")
"""
AS_NOBODY = """
import os, sys
from memory_layer.base.data_dir import DataDir
os.setgid(65534), os.setuid(65534)
try:
    DataDir.find(sys.argv[1]).create()
except Exception as error:
    sys.exit(str(error))
"""


def test_a_stop_that_arrives_inside_a_finalizer_still_stops_the_program():
    command = [sys.executable, "-c", INTERRUPTED_IN_A_FINALIZER]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_a_stopped_process_is_frozen_and_a_busy_one_is_not():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            watchdog = Watchdog(process.pid, 0.2)
            ticks = Path(f"/proc/{process.pid}/stat")
            until(lambda: watchdog.is_frozen() or int(ticks.read_text().split()[13]) > 40)
            assert not watchdog.is_frozen()
            process.send_signal(signal.SIGSTOP)
            until(watchdog.is_frozen)
        finally:
            process.kill()


@pytest.fixture
def home():
    """Another user's."""
    if os.geteuid():
        pytest.skip("acting as another user needs root")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, 65534, 65534)
        yield Path(folder)


def start_as_nobody(folder):
    command = [sys.executable, "-c", AS_NOBODY, folder]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr


def test_what_root_makes_in_another_users_folder_becomes_that_users(home):
    (outside := home / "outside").touch()
    cli("import", ROOT / "test/golden/0.1.0/data", "--data-dir", home / ".ros/data")
    (home / ".ros/data/link").symlink_to(outside)
    os.link(outside, home / ".ros/data/second_name")
    cli("reflect", "--data-dir", home / ".ros/data")
    of_root = {path.name for path in home.rglob("*") if path.lstat().st_uid == 0}
    assert of_root == {"outside", "second_name"}
    assert start_as_nobody(home / ".ros/data") == ""


@pytest.mark.parametrize("name", [".", "log.db", "spool", "locks/task_context"])
def test_a_file_that_root_has_left_is_named_with_the_command_that_fixes_it(home, name):
    data = home / "data"
    assert start_as_nobody(data) == ""
    (data / name).touch()
    os.chown(data / name, 0, 0)
    (data / name).chmod(0o700)
    said = start_as_nobody(data)
    assert f"{(data / name).resolve()} belongs to root" in said
    assert f"sudo chown -R nobody {data}" in said
