"""Replaying to live nodes, and the sandbox around the user's own."""

import os
import shlex
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64, String

from memory_layer.base.cdr import STRING_TYPE, pack_string
from memory_layer.base.errors import MemoryLayerError
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Qos
from memory_layer.ros.replay import sandbox
from support import ROOT, cli, cli_json, contents, events_in, messages, until
from support.live import LATCHED
from support.messages import FLOAT, number
from support.scenes import Scene

VENDOR = """
import json, os, socket, rclpy
from std_msgs.msg import Float64, String
for name in [name for name in os.environ if name.startswith("ROS_")]:
    del os.environ[name]
rclpy.init(domain_id={domain})
node = rclpy.create_node("vendor")
motor = node.create_publisher(Float64, "/cmd", 100)
events = node.create_publisher(String, "/memory/emit", 9)
def react(message):
    motor.publish(Float64(data=-message.data))
    data = dict(interfaces=[name for _, name in socket.if_nameindex()])
    event = dict(id="one", type="alarm", source="controller", code="new", data=data)
    events.publish(String(data=json.dumps(event)))
node.create_subscription(Float64, "/x", react, 100)
rclpy.spin(node)
"""


@pytest.fixture
def case(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0s}")
    model = messages.topic("/model", STRING_TYPE).model_copy(update={"qos": [Qos(durability=1)]})
    scene.ring.add(model).latch(scene.now.epoch, Batch.of([pack_string("urdf")], [scene.now.time]))
    for name, role in (("/x", "state"), ("/cmd", "command"), ("/stick", "operator")):
        scene.stream(name, FLOAT, number, role=role)
    scene.wait(2)
    scene.emit(source="controller", code="old")
    return scene.last_case()


def hear(peer, kind, topic, qos=1000):
    heard = []
    peer.node.create_subscription(kind, topic, heard.append, qos, raw=kind is Float64)
    return heard


def test_a_replay_gives_the_same_bytes_and_the_clock_and_leaves_out_commands(case, peer):
    x, commands, stick = (hear(peer, Float64, name) for name in ("/x", "/cmd", "/stick"))
    ticks = hear(peer, Clock, "/clock")
    model = hear(peer, String, "/model", LATCHED)
    options = ("--domain", os.environ["ROS_DOMAIN_ID"], "--wait")
    assert cli_json("replay", case, *options)["left_out"] == ["/cmd", "/stick"]
    until(lambda: x and x[-1] == number(2))
    assert x == contents(case, "/x")[-len(x) :]
    assert (model[0].data, commands, stick) == ("urdf", [], [])
    until(lambda: ticks[-1].clock.sec == 1_800_000_002)
    cli("replay", case, *options, "--include", "operator")
    until(lambda: stick)
    assert commands == []


def test_the_launch_file_passes_its_arguments_to_the_replay(case):
    pytest.importorskip("launch_ros", reason="launch comes only with a ROS install")

    def launch(*arguments):
        command = ["ros2", "launch", ROOT / "launch/replay.launch.py", f"case:={case}", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return done.stdout + done.stderr

    domain = os.environ["ROS_DOMAIN_ID"]
    said = launch("gazebo:=false", "speed:=10", f"domain:={domain}")
    assert f"ROS_DOMAIN_ID={domain}" in said
    assert "finished cleanly" in said
    assert "must be true or false" in launch("gazebo:=maybe")


def test_a_replay_stays_out_of_the_robots_domain(case):
    assert cli_json("replay", case, "--speed", 10)["domain"] != int(os.environ["ROS_DOMAIN_ID"])


def test_a_node_that_hard_codes_the_robots_domain_still_cannot_reach_it(case, peer, tmp_path):
    probes = (["unshare", "--net", "--mount", *user, "true"] for user in ([], ["--map-root-user"]))
    if all(subprocess.run(probe, capture_output=True).returncode for probe in probes):
        pytest.skip("this test's network namespace needs root, or user namespaces")
    motor, domain = hear(peer, Float64, "/cmd"), os.environ["ROS_DOMAIN_ID"]
    (tmp_path / "vendor.py").write_text(VENDOR.format(domain=domain))
    found = cli_json(
        "rerun",
        case,
        "--with",
        shlex.join([sys.executable, f"{tmp_path}/vendor.py"]),
        "--domain",
        domain,
    )
    assert found["produced"] == ["/cmd"]
    assert number(-1.5) in contents(found["path"], "/cmd")
    assert number(1.5) not in contents(found["path"], "/cmd")
    said = {event["code"]: event["data"] for event in events_in(found["path"])}
    assert (said["new"], "old" in said) == ({"interfaces": ["lo"]}, False)
    assert motor == []


def test_without_a_namespace_it_refuses_and_a_program_that_dies_is_named(
    case, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    rerun = ("rerun", case, "--with", f"echo no model >{tmp_path}/ran; echo no model; exit 3")
    assert "give --no-sandbox" in cli(*rerun, check=False).stderr
    assert not (tmp_path / "ran").exists()
    said = cli(*rerun, "--no-sandbox", check=False).stderr
    assert "can reach any robot" in said
    assert "status 3" in said
    assert "it said: no model" in said


def test_a_refusal_names_the_kernel_setting_that_forbids_the_namespace(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sandbox, "_KERNEL_SETTINGS", tmp_path)
    (setting := tmp_path / "kernel/apparmor_restrict_unprivileged_userns").parent.mkdir()
    for value, advice in (("1", f"sysctl -w kernel.{setting.name}=0"), ("0", "--privileged")):
        setting.write_text(f"{value}\n")
        with pytest.raises(MemoryLayerError, match=f"{advice}.* give --no-sandbox"):
            sandbox._confinement()
