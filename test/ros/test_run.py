"""`memory-layer run`, and the executables that `ros2 run` starts."""

import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from memory_layer.base.data_dir import CANNOT_START, PROCESSES, DataDir
from support import ROOT, children, cli, cli_json, until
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
    given = {"config": str(tmp_path / "memory.yaml"), "robot_id": "overridden"}
    (tmp_path / "params.yaml").write_text(json.dumps({"/**": {"ros__parameters": given}}))
    options = ["--data-dir", str(data_dir.path), "--robot-id", "007", "--after", "10min"]
    options += ["--params-file", str(tmp_path / "params.yaml")]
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


def executable(name, *arguments):
    return [sys.executable, ROOT / "resource/libexec" / name, "--ros-args", *map(str, arguments)]


def test_a_renamed_node_leaves_the_other_its_name_and_takes_its_parameters(nodes, peers, tmp_path):
    (params := tmp_path / "params.yaml").write_text(
        f"event_timeline: {{ros__parameters: {{robot_id: r2, data_dir: {nodes.data_dir.path}}}}}\n"
        "/**: {ros__parameters: {wheel_radius: 0.1}}"
    )
    names = ("-r", "__node:=tasks", "-r", "__ns:=/g1")
    command = executable("task_context", *names, "--params-file", params)
    nodes.processes["task_context"] = subprocess.Popen(command)
    peer = peers("peer", "/g1")

    assert peer.emit("notice")["robot_id"] == "r2"
    wanted = ["event_timeline", "peer", "tasks"]
    until(lambda: sorted(peer.node.get_node_names()) == wanted, f"the nodes {wanted}")
    assert "do not use wheel_radius" in until(lambda: nodes.check("parameters")).message


def test_the_launched_parent_gives_its_arguments_to_each_node_and_stops_them(nodes, peers):
    names = ("-r", "__ns:=/g1", "-r", "state_window:__node:=window")
    command = executable("all_nodes", *names, "-p", f"data_dir:={nodes.data_dir.path}")
    parent = nodes.processes["all_nodes"] = subprocess.Popen(command)
    peer = peers("peer", "/g1")
    wanted = ["event_timeline", "failure_trigger", "peer", "task_context", "window"]
    until(lambda: sorted(peer.node.get_node_names()) == wanted, f"the nodes {wanted}")
    in_top = [Path(f"/proc/{pid}/comm").read_text().strip() for pid in children(parent.pid)]
    assert sorted(in_top) == sorted(PROCESSES)

    nodes.stop()
    assert all(nodes.data_dir.holder(name) is None for name in PROCESSES)
    refused = subprocess.run([*command[:3], "-r", "__node:=a"], capture_output=True, text=True)
    assert (refused.returncode, "one name" in refused.stderr) == (CANNOT_START, True)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-p", "window.before:=9"], "put `window` in the configuration file"),
        (["--no-such-flag"], "ROS cannot start with these arguments"),
        (["-r", "__node:=a/b"], "ROS cannot start with these arguments"),
    ],
)
def test_an_executable_refuses_with_the_reason(arguments, reason):
    command = executable("state_window", *arguments)
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, reason in done.stderr) == (CANNOT_START, True), done.stderr
    assert "Traceback" not in done.stderr


def test_run_refuses_ros_arguments_and_says_what_to_give():
    assert "use --params-file" in cli("run", "--ros-args", "-r", "__node:=a", check=False).stderr
