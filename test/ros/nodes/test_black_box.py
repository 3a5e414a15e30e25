"""From real messages on real DDS to a case."""

import hashlib
import subprocess
import sys
import time

import pytest

from support import cli, cli_json, contents, events_in, manifest, read_mcap, shared, until
from support.live import LATCHED

# isort: split

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, WrenchStamped
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Bool, Int32, String

SHORT = "window: {before: 5s, after: 0.3s}\n"
ICUB = {
    "/joint_states": JointState,
    "/imu": Imu,
    "/left_foot/wrench": WrenchStamped,
    "/right_foot/wrench": WrenchStamped,
    "/base_pose": PoseStamped,
}


def awaits_a_message(nodes, topic):
    return (check := nodes.check(topic)) and check.message == "no message yet"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", "-C", folder, *identity, *arguments], capture_output=True, check=True
    )
    return done.stdout.decode().strip()


@pytest.mark.parametrize("pure_python", ["", "1"], ids=["as installed", "pure Python"])
def test_a_humanoids_walk_is_in_the_case_byte_for_byte_with_its_provenance(
    nodes, peer, tmp_path, monkeypatch, pure_python
):
    monkeypatch.setenv("MEMORY_LAYER_PURE_PYTHON", pure_python)
    walk = sorted(read_mcap(shared("icub/walking")), key=lambda message: message[1])
    (source := tmp_path / "controller").mkdir()
    git(source, "init")
    git(source, "commit", "--allow-empty", "-m", "first")
    (source / "gains.yaml").write_text("kp: 2")
    (model := tmp_path / "policy.onnx").write_bytes(b"weights")
    peer.node.declare_parameters("", [("kp", 1.0), ("api_key", "hunter2"), ("axes", [1, 2])])
    nodes.start(
        "window: {before: 60s, after: 1s}\ndiscover: true\ntopics: [/base_pose]\n"
        "provenance: {git: [controller], files: [policy.onnx]}"
    )
    announced = peer.listen("memory/cases")
    publishers = {name: peer.publisher(kind, name) for name, kind in ICUB.items()}
    until(lambda: all(awaits_a_message(nodes, name) for name in ICUB))
    began = time.monotonic()
    for name, stamp, content in walk:
        time.sleep(max(0, (stamp - walk[0][1]) / 2e9 - (time.monotonic() - began)))
        publishers[name].publish(content)
    peer.emit("change", "perception/detector", code="model", data={"sha256": "abc"})
    peer.node.set_parameters([Parameter("kp", value=2.0)])
    failure = peer.emit(code="stumble")
    peer.node.set_parameters([Parameter("kp", value=3.0)])

    (case,) = nodes.cases(1)
    assert not (pure_python and nodes.check("state_window").values["compiled_loop"])
    for name in ICUB:
        assert contents(case, name) == [content for topic, _, content in walk if topic == name]
    times = [stamp for _, stamp, _ in read_mcap(case)]
    assert times == sorted(times)
    assert failure in events_in(case)
    found = manifest(case)
    assert (found["format"], found["code"], found["trigger"]["id"]) == (1, "stumble", failure["id"])
    assert {t["name"]: t["messages"] for t in found["topics"]} == dict.fromkeys(ICUB, 1188)
    assert not any(topic["lost"] for topic in found["topics"])
    provenance = found["provenance"]
    assert provenance["git"][0]["commit"] == git(source, "rev-parse", "HEAD")
    assert provenance["git"][0]["dirty"]
    assert found["version"] == git(source, "rev-parse", "--short", "HEAD") + "-dirty"
    assert provenance["files"][0]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert all(
        (provenance["ros_distro"], provenance["middleware"], provenance["packages"]["rclpy"])
    )
    assert provenance["configuration"]["window"]["before"] == 60
    assert provenance["announced"][0]["data"] == {"sha256": "abc"}
    parameters = provenance["parameters"]["/peer"]
    assert {"kp": 2.0, "api_key": "***", "axes": [1, 2]}.items() <= parameters["values"].items()
    assert [(change["old"], change["new"]) for change in parameters["changes"]] == [(1.0, 2.0)]
    assert until(lambda: announced)[0]["path"] == str(case)
    assert [row["code"] for row in cli_json("cases", "--data-dir", nodes.data_dir.path)] == [
        "stumble"
    ]
    assert "kp: 1.0 -> 2.0" in cli("show", case).stdout


def test_with_no_configuration_it_finds_the_usual_topics_and_says_so(nodes, peer):
    nodes.start()
    peer.stream(JointState, "/arm/joint_states", JointState, qos=qos_profile_sensor_data)
    peer.stream(Twist, "/cmd_vel", Twist)
    peer.stream(Bool, "/left_foot/contact", Bool)
    peer.stream(String, "/chatter", String)
    diagnostics = []
    peer.node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda m: diagnostics.extend(m.status), 10
    )
    wanted = {"/arm/joint_states": "state", "/cmd_vel": "command", "/left_foot/contact": "state"}
    until(lambda: all(map(nodes.recorded, wanted)))

    status = cli_json("status", "--data-dir", nodes.data_dir.path)
    assert {topic["name"]: topic["role"] for topic in status["topics"]} == wanted
    assert "recording /cmd_vel (geometry_msgs/msg/Twist, command)" in nodes.output.read_text()
    names = {"state_window", "task_context", "event_timeline", "failure_trigger"}
    until(lambda: names <= set(peer.node.get_node_names()))
    until(
        lambda: (
            {f"memory_layer: {n}" for n in (*names, "disk", "/cmd_vel")}
            <= {s.name for s in diagnostics}
        )
    )


def test_latched_messages_of_several_publishers_open_the_case_however_old(nodes, peer):
    for text in ("early", "also early"):
        peer.node.create_publisher(String, "/robot_description", LATCHED).publish(String(data=text))
    nodes.start("window: {before: 0.5s, after: 0s}")
    peer.stream(Imu, "/imu", Imu)
    until(lambda: nodes.recorded("/robot_description") == 2)
    peer.node.create_publisher(String, "/robot_description", LATCHED).publish(String(data="late"))
    until(lambda: nodes.recorded("/robot_description") == 3)
    count = nodes.recorded("/imu") or 0
    until(lambda: (nodes.recorded("/imu") or 0) > count + 100)

    case = nodes.case(peer.dump())
    opening = [content[8:].split(b"\0")[0] for _, _, content in read_mcap(case)[:3]]
    assert sorted(opening) == [b"also early", b"early", b"late"]
    assert len(contents(case, "/robot_description")) == 3


def test_patterns_rate_limits_and_restarting_publishers(nodes, peers):
    nodes.start(SHORT + "topics: [{name: /cam/*, max_rate: 2}, {name: /count, role: operator}]")
    peer = peers()
    peer.stream(Int32, "/cam/left", Int32)
    until(lambda: (nodes.recorded("/cam/left") or 0) >= 2, "two frames")
    total = 0
    for run in range(2):
        source = peers(f"source_{run}")
        publisher = source.publisher(Int32, "/count")
        while (nodes.recorded("/count") or 0) <= total:
            publisher.publish(Int32(data=run))
            time.sleep(0.05)
        source.close()
        until(lambda: nodes.check("/count").message == "no publisher")
        total = nodes.recorded("/count")

    case = nodes.case(peer.dump())
    assert contents(case, "/count")[-1][4] == 1
    topics = {topic["name"]: topic for topic in manifest(case)["topics"]}
    assert topics["/count"]["role"] == "operator"
    assert 2 <= topics["/cam/left"]["messages"] <= 12


def test_a_publisher_that_has_not_spoken_shows_in_status_and_in_the_listing(nodes, peer):
    nodes.start(SHORT + "topics: [/count]")
    publisher = peer.publisher(Int32, "/count")
    until(lambda: awaits_a_message(nodes, "/count"))
    nodes.case(peer.dump())
    assert "incomplete" in cli("cases", "--data-dir", nodes.data_dir.path).stdout

    peer.background(lambda: publisher.publish(Int32()), 0.05)
    until(lambda: nodes.check("/count").message == "ok")


def test_a_type_that_is_not_installed_is_named_and_the_rest_goes_on(nodes, peer, tmp_path):
    hide = "import sys, runpy; sys.modules['geometry_msgs.msg'] = None; sys.argv = sys.argv[3:]; "
    nodes.start(SHORT + "topics: [/cmd_vel, /count]", only=["task_context", "failure_trigger"])
    nodes.prefix = [
        sys.executable,
        "-c",
        hide + "runpy.run_module(sys.argv[0], run_name='__main__')",
    ]
    nodes.restart("state_window")
    peer.stream(Twist, "/cmd_vel", Twist)
    peer.stream(Int32, "/count", Int32)
    until(lambda: nodes.recorded("/count") and nodes.check("/cmd_vel"))

    case = nodes.case(peer.dump())
    assert contents(case, "/count")
    assert any("geometry_msgs/msg/Twist is not installed" in w for w in manifest(case)["warnings"])


def test_two_dumps_give_two_cases_and_a_silent_node_delays_neither(nodes, peers):
    nodes.start(SHORT)
    peer = peers()
    peer.silent_node = Node("never_spun", context=peer.context)
    peer.stream(Imu, "/imu", Imu)
    until(lambda: nodes.recorded("/imu"))

    def noted():
        found = manifest(nodes.case(peer.dump()))["provenance"]["parameters"]
        return found.get("/never_spun", {}).get("note")

    assert until(noted) == "did not answer"
    first, second = peer.dump(), cli("dump").stdout.strip()
    assert first != second
    assert all(contents(nodes.case(case_id), "/imu") for case_id in (first, second))


def test_a_namespace_keeps_robots_apart(nodes, peers):
    nodes.start(SHORT, namespace="/g1")
    peer = peers("peer", "/g1")
    peer.stream(Imu, "/h1/imu", Imu)
    peer.stream(Imu, "imu", Imu)
    until(lambda: nodes.recorded("/g1/imu"))

    event = peer.emit()
    (case,) = nodes.cases(1)
    assert event["robot_id"].endswith("-g1")
    assert {topic for topic, _, _ in read_mcap(case)} == {"/g1/imu", "/g1/memory/events"}
    assert "did not answer" in cli("dump", "--timeout", 0.5, check=False).stderr
