"""`memory-layer run`."""

import os
import signal
import subprocess
import sys

import pytest

from memory_layer.base.data_dir import PROCESSES, DataDir
from support import ROOT, cli, cli_json, until
from support.live import health


@pytest.fixture
def running(tmp_path):
    data_dir = DataDir(tmp_path / "dätä dir")
    options = ["--data-dir", str(data_dir.path), "--robot-id", "007", "--after", "10min"]
    process = subprocess.Popen([sys.executable, "-m", "memory_layer", "run", *options], cwd=ROOT)
    until(lambda: all(health.read(data_dir.ring, name) for name in PROCESSES))
    yield process, data_dir
    process.terminate()
    process.wait()


def test_run_restarts_a_node_and_a_stop_finishes_the_capture(running, peer):
    process, data_dir = running
    first = data_dir.holder("task_context")
    os.kill(first, signal.SIGKILL)
    until(lambda: data_dir.holder("task_context") not in (None, first))
    assert peer.emit(code="late")["robot_id"] == "007"
    ring = data_dir.ring.resolve()

    process.send_signal(signal.SIGINT)
    assert process.wait(80) == 0
    (row,) = cli_json("cases", "--data-dir", data_dir.path)
    assert (row["code"], row["cut_short"]) == ("late", "the memory nodes were stopped")
    assert not ring.exists()
    assert "not running" in cli("status", "--data-dir", data_dir.path, check=False).stderr


def test_a_second_instance_is_refused_by_name_and_nodes_never_outlive_run(running):
    process, data_dir = running
    refusal = cli("run", "--data-dir", data_dir.path, check=False).stderr
    assert f"already in use by state_window (process {data_dir.holder('state_window')})" in refusal

    process.kill()
    until(lambda: all(data_dir.holder(name) is None for name in PROCESSES))
