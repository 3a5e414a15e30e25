"""`memory-layer run`."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from memory_layer.base.data_dir import PROCESSES, DataDir
from support import ROOT, cli, cli_json, until
from support.live import health

CONFIG = """
tasks: [job.yaml]
signals: {button: {topic: /button}}
takeovers: {button: {when: button > 0}}
"""


@pytest.fixture
def running(tmp_path):
    data_dir = DataDir(tmp_path / "dätä dir")
    (tmp_path / "job.yaml").write_text("task: job\nphases: [first]")
    (tmp_path / "memory.yaml").write_text(CONFIG)
    options = ["--data-dir", str(data_dir.path), "--robot-id", "007", "--after", "10min"]
    options += ["--config", str(tmp_path / "memory.yaml")]
    process = subprocess.Popen([sys.executable, "-m", "memory_layer", "run", *options], cwd=ROOT)
    until(lambda: all(health.read(data_dir.ring, name) for name in PROCESSES))
    yield process, data_dir
    process.terminate()
    process.wait()


def test_run_restarts_a_node_as_it_began_and_a_stop_finishes_the_capture(running, peer, tmp_path):
    process, data_dir = running
    (tmp_path / "memory.yaml").write_text("tasks: [")
    (tmp_path / "job.yaml").unlink()
    first = data_dir.holder("task_context")
    os.kill(first, signal.SIGKILL)
    until(lambda: data_dir.holder("task_context") not in (None, first))
    assert peer.emit(code="late")["robot_id"] == "007"
    assert peer.do("start", task="job")["phase"] == "first"
    ring = data_dir.ring.resolve()

    process.send_signal(signal.SIGINT)
    assert process.wait(80) == 0
    (row,) = cli_json("cases", "--data-dir", data_dir.path)
    assert (row["code"], row["cut_short"]) == ("late", "the memory nodes were stopped")
    assert not ring.exists()
    assert "not running" in cli("status", "--data-dir", data_dir.path, check=False).stderr


def test_an_os_error_in_a_running_node_restarts_that_node_alone(running):
    process, data_dir = running
    first = {name: data_dir.holder(name) for name in PROCESSES}
    resource.prlimit(first["task_context"], resource.RLIMIT_NOFILE, (3, 3))  # it reads the ring
    until(lambda: data_dir.holder("task_context") not in (None, first["task_context"]))
    assert process.poll() is None
    assert data_dir.holder("state_window") == first["state_window"]


def test_a_second_instance_is_refused_by_name_and_nodes_never_outlive_run(running):
    process, data_dir = running
    refusal = cli("run", "--data-dir", data_dir.path, check=False).stderr
    assert f"already in use by state_window (process {data_dir.holder('state_window')})" in refusal

    process.kill()
    until(lambda: all(data_dir.holder(name) is None for name in PROCESSES))
