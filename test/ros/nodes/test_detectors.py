"""Signals and detectors on a live graph, in real and in simulated time."""

import itertools
import time

import numpy as np
import pytest

from memory_layer import Window
from support import cli, cli_json, manifest, read_mcap, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")


from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64

CONFIG = """
window: {before: 60s, after: 0.2s}
signals: {x: {topic: /x}}
detectors: {spike: x > 5, plateau: 1 < x < 5 for 1s}
"""


def detections(events):
    return [event for event in events if event["source"] == "memory/detector"]


def test_a_scan_of_a_live_runs_recording_gives_the_same_detections(nodes, peer, tmp_path):
    nodes.start(CONFIG)
    summaries = peer.listen("memory/state", 1)
    peer.emit("notice")
    lead = itertools.takewhile(lambda _: (nodes.recorded("/x") or 0) < 200, itertools.repeat(0))
    stream = itertools.chain(lead, [9, *[0] * 50, 8, 0, 7, *[2] * 20, 0], itertools.repeat(3))
    peer.stream(Float64, "/x", lambda: Float64(data=float(next(stream))), rate=200)
    until(lambda: len(detections(peer.events)) == 4)
    assert Window.open(nodes.data_dir.path).read("x", last=60).values[-1] == 3
    wanted = {"signals": {"x": 3}, "detectors": {"spike": False, "plateau": True}}
    until(lambda: summaries and wanted.items() <= summaries[-1].items())

    recording = nodes.case(peer.dump())
    scanned = ("--data-dir", tmp_path / "scanned")
    cli("scan", recording, "--config", tmp_path / "memory.yaml", *scanned)
    live = sorted(detections(peer.events), key=lambda event: event["stamp"])
    again = detections(cli_json("events", *scanned))
    assert [(e["code"], e["data"]["values"]["x"]) for e in live] == [
        ("spike", 9),
        ("spike", 8),
        ("spike", 7),
        ("plateau", 3),
    ]
    assert [(e["code"], e["data"]["values"]) for e in again] == [
        (e["code"], e["data"]["values"]) for e in live
    ]
    np.testing.assert_allclose(
        [e["stamp"] for e in again], [e["stamp"] for e in live], rtol=0, atol=1e-3
    )

    def listed():
        triggers = [trigger for case in nodes.cases() for trigger in manifest(case)["triggers"]]
        return [trigger["id"] for trigger in detections(triggers)]

    until(lambda: sorted(listed()) == sorted(event["id"] for event in live))


def test_windows_and_holds_follow_a_simulation_that_starts_late_runs_slowly_and_resets(nodes, peer):
    nodes.start(CONFIG.replace("60s", "1s"), use_sim_time=True)
    peer.emit("notice")
    clock = peer.publisher(Clock, "/clock")
    signal = peer.publisher(Float64, "/x")

    def simulate(start, end, value):
        for millisecond in range(start, end, 5):
            tick = Clock()
            tick.clock.sec, tick.clock.nanosec = divmod(millisecond * 10**6, 10**9)
            clock.publish(tick)
            signal.publish(Float64(data=value))
            time.sleep(0.01)

    simulate(50_000, 50_800, 3.0)  # over a second on the wall, and not enough for the plateau
    simulate(0, 300, 0.0)
    simulate(300, 1700, 3.0)

    (case,) = nodes.cases(1)
    (event,) = until(lambda: detections(peer.events))
    assert abs(event["stamp"] - event["data"]["since"] - 1) < 1e-6
    assert (manifest(case)["simulated"], case.name[:4] > "2020") == (True, True)
    times = [stamp / 1e9 for topic, stamp, _ in read_mcap(case) if topic == "/x"]
    assert 0 <= times[0] < times[-1] < 1.8
    assert len(times) > 150
    assert 0.003 < np.median(np.diff(times)) < 0.007


def test_init_writes_a_working_configuration_from_a_live_graph(nodes, peer, tmp_path):
    message, pitch = Imu(), [0.5]  # mounted at a slant

    def imu():
        message.orientation.w = np.cos(pitch[0] / 2)
        message.orientation.y = np.sin(pitch[0] / 2)
        return message

    peer.stream(Imu, "/body/imu", imu)
    peer.stream(JointState, "/joint_states", lambda: JointState(name=["knee"], position=[1.0]))
    nodes.start(cli("init", "--seconds", 4, "-o", "-").stdout)
    peer.emit("notice")
    until(lambda: nodes.recorded("/body/imu"))
    assert abs(Window.open(nodes.data_dir.path).read("tilt", last=30).values[-1]) < 0.01

    pitch[0] = 1.5
    assert until(lambda: detections(peer.events))[0]["code"] == "fall"
