"""Real processes that are killed or frozen, on disks that are full, read-only or damaged."""

import itertools
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from support import cli_json, contents, manifest, until
from support.load import Load

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from std_msgs.msg import String, UInt32

from memory_layer.base.data_dir import PROCESSES
from memory_layer.ring.reader import Ring
from memory_layer.ros.transport.profile import middleware
from support.faults import fill
from support.live import has_sequence_numbers

CONFIG = "topics: [/count]\nwindow: {before: 20s, after: 0.3s}\n"
FOLLOW = {"task": "t", "mode": "follow"}


def count_up(nodes, peer):
    numbers = itertools.count()
    peer.stream(UInt32, "/count", lambda: UInt32(data=next(numbers)))
    until(lambda: (nodes.recorded("/count") or 0) > 50)


def numbers_in(case):
    return [int.from_bytes(content[4:8], "little") for content in contents(case, "/count")]


def level(nodes, name):
    return (check := nodes.check(name)) and check.level


def test_when_the_power_is_cut_after_a_fall_the_lead_up_becomes_a_case_marked_as_cut_short(
    nodes, peer
):
    nodes.start(CONFIG.replace("0.3s", "8s"))
    count_up(nodes, peer)
    peer.emit(code="fall")
    until(lambda: list(nodes.data_dir.spool.glob("messages/*/*.part")))
    nodes.kill(*PROCESSES)
    shutil.rmtree(nodes.data_dir.ring)

    nodes.restart(*PROCESSES)
    (case,) = nodes.cases(1)
    assert len(numbers_in(case)) > 50
    assert (manifest(case)["code"], bool(manifest(case)["cut_short"])) == ("fall", True)


def test_an_unclean_death_makes_a_case_and_a_clean_stop_makes_none(nodes, peer):
    nodes.start(CONFIG)
    count_up(nodes, peer)
    nodes.stop()
    nodes.restart(*PROCESSES)
    until(lambda: (nodes.recorded("/count") or 0) > 50)
    nodes.kill(*PROCESSES)
    nodes.restart(*PROCESSES)
    until(
        lambda: cli_json("events", "--code", "unclean_shutdown", "--data-dir", nodes.data_dir.path)
    )
    nodes.stop()

    (case,) = nodes.cases()
    found = numbers_in(case)
    assert manifest(case)["code"] == "unclean_shutdown"
    assert len(found) > 50
    assert found == list(range(found[0], found[-1] + 1))
    modes = {path: path.stat().st_mode for path in nodes.data_dir.path.rglob("*")}
    assert not [path for path, mode in modes.items() if mode & (stat.S_IRWXG | stat.S_IRWXO)]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_case_made_while_the_log_was_down_gets_its_event_at_the_next_start(nodes, peer, end):
    nodes.start(CONFIG, only=["state_window", "failure_trigger"])
    case = nodes.case(peer.dump())
    until(lambda: not list(nodes.data_dir.captures.iterdir()), "the spool to let go of it")
    if end == "kill":
        nodes.kill("failure_trigger")
    nodes.stop()

    logged = nodes.logged_at_the_next_start(case)
    assert logged["stamp"] < logged["time"]


def test_a_ring_on_disk_is_recovered_after_a_reboot_without_its_torn_record(nodes, peer, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("giving a process another boot id needs root")
    (other := tmp_path / "boot_id").write_text("00000000-0000-0000-0000-000000000000")
    nodes.start(CONFIG + "ring: {path: on_disk}", only=[])
    script = 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'
    nodes.prefix = ["unshare", "--mount", "sh", "-c", script, other]
    nodes.spawn("state_window")
    numbers = itertools.count()
    peer.stream(UInt32, "/count", lambda: UInt32(data=next(numbers)))

    def filled():
        tracks = [t for g in Ring(nodes.data_dir.ring).generations() for t in g.tracks()]
        return [s for track in tracks for s in track.segments() if len(s.read()) > 100]

    segment = until(filled)[0]
    nodes.kill("state_window")
    torn = segment.read()[20:21]
    number = int.from_bytes(torn.messages()[0][4:8], "little")
    with segment.path.open("r+b") as file:
        file.seek(torn.extent[0])
        file.write(bytes(8))
    nodes.prefix = []
    nodes.restart(*PROCESSES)

    (case,) = nodes.cases(1, "unclean_shutdown")
    assert numbers_in(case)[19:21] == [number - 1, number + 1]
    (topic,) = manifest(case)["topics"]
    if topic["lost_is"] == "estimated":  # from the rate, so a pause of the publisher counts too
        assert (topic["lost"] >= 1, has_sequence_numbers()) == (True, False)
    else:
        assert topic["lost"] == 1


def test_a_frozen_node_cannot_hold_up_a_publisher_and_its_stall_shows(nodes, peer):
    """By how much `publish` slows is for the benchmark. Here, a keep-all publisher never blocks."""
    nodes.start("window: {before: 20s, after: 0s}")
    with Load("--keep-all") as load:
        until(lambda: nodes.recorded("/imu"))
        if "fast" in middleware(os.environ):
            for process in nodes.processes.values():
                assert "/dev/shm/fast" not in Path(f"/proc/{process.pid}/maps").read_text()
        nodes.signal(signal.SIGSTOP, *PROCESSES)
        sent = load.ask()["sent"][1]
        until(lambda: load.ask()["sent"][1] > sent + 6000)  # more than any queue holds
        nodes.signal(signal.SIGCONT, *PROCESSES)
        until(lambda: level(nodes, "state_window") == "warning")
        assert "was blocked" in nodes.check("state_window").message
        if has_sequence_numbers():
            until(lambda: level(nodes, "/imu") == "warning")
        else:
            assert nodes.check("/imu").values["lost"] is None
            resumed = nodes.recorded("/imu")
            until(lambda: nodes.recorded("/imu") > resumed)
        found = manifest(nodes.case(peer.dump()))
    assert any(
        "held up" in gap["reason"] and gap["end"] - gap["start"] > 5 for gap in found["gaps"]
    )
    assert all(topic["lost"] != 0 for topic in found["topics"])
    (imu,) = (topic for topic in found["topics"] if topic["name"] == "/imu")
    assert imu["lost"] > 1000
    assert imu["lost_is"] == ("exact" if has_sequence_numbers() else "estimated")


@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_on_a_disk_in_trouble_it_says_so_refuses_commands_and_recovers(nodes, peer, mount, trouble):
    folder = nodes.data_dir.path
    mount(folder, "8m")
    nodes.start(CONFIG)
    if trouble == "full":
        fill(folder)
    else:
        nodes.stop()
        subprocess.run(["mount", "-o", "remount,ro", folder], check=True)
        nodes.restart(*PROCESSES)
    count_up(nodes, peer)

    error = peer.send("start", id="resent", **FOLLOW)["error"]
    assert (error["code"], error["retryable"]) == ("storage", True)
    assert not peer.call("dump").success
    until(lambda: level(nodes, "task_context") == level(nodes, "failure_trigger") == "error")
    assert str(folder) in nodes.check("failure_trigger").message
    assert not peer.events

    if trouble == "full":
        (folder / "filler").unlink()
    else:
        subprocess.run(["mount", "-o", "remount,rw", folder], check=True)
    until(lambda: level(nodes, "task_context") == level(nodes, "failure_trigger") == "ok")
    assert peer.do("start", id="resent", **FOLLOW)["status"] == "running"
    assert len(numbers_in(nodes.cases(1)[0])) > 50


def test_in_a_small_shared_memory_the_window_shrinks_and_grows_back(nodes, peer, mount, tmp_path):
    mount(small := tmp_path / "shm", "3m")
    nodes.start("ring: {path: shm}\nwindow: {after: 0s}")
    with Load():
        until(lambda: level(nodes, "state_window") == "error")
        assert "too small" in nodes.check("state_window").message
        assert shutil.disk_usage(small).free > 100_000
        found = manifest(nodes.case(peer.dump()))
        joints = next(topic for topic in found["topics"] if topic["name"] == "/joint_states")
        assert (joints["messages"] > 100, bool(joints["gaps"])) == (True, True)

        subprocess.run(["mount", "-o", "remount,size=200m", small], check=True)
        until(lambda: nodes.check("/joint_states").values["seconds_held"] > 4)
        assert level(nodes, "state_window") != "error"


def test_damaged_databases_are_set_aside_and_the_index_is_rebuilt(nodes, peer):
    nodes.start(CONFIG)
    peer.emit(code="before")
    nodes.cases(1)
    nodes.stop()
    data_dir = nodes.data_dir
    journal = Path(f"{data_dir.log}-wal")
    assert not journal.exists() or not journal.stat().st_size
    journal.write_bytes(b"the newest events")
    for path in (data_dir.log, data_dir.index):
        path.write_bytes(b"ruined" * 1000)

    nodes.restart(*PROCESSES)
    peer.emit(code="after")
    nodes.cases(2)
    assert [row["code"] for row in cli_json("cases", "--data-dir", data_dir.path)] == [
        "before",
        "after",
    ]
    assert cli_json("events", "--data-dir", data_dir.path)[0]["code"] == "log_damaged"
    assert [path.read_bytes() for path in data_dir.path.glob("log.db.damaged-*-wal")] == [
        b"the newest events"
    ]
    for name in ("log", "cases"):
        kept = [
            path for path in data_dir.path.glob(f"{name}.db.damaged-*") if path.name[-1].isdigit()
        ]
        assert [path.read_bytes() for path in kept] == [b"ruined" * 1000]


def test_retention_runs_in_the_node_and_logs_each_deletion(nodes, peer):
    nodes.start(CONFIG + "retention: {cases: {size: 1kB}}")
    peer.emit("notice")
    first = nodes.case(peer.dump())
    both = {first.name, peer.dump()}  # a bucket's first case stays only while it is news

    def deleted():
        return {e["data"]["case_id"] for e in peer.events if e["code"] == "case_deleted"}

    until(lambda: deleted() == both, "an event for each deletion")
    assert not first.exists()


def test_a_takeover_is_served_ahead_of_a_flood_of_events(nodes, peer):
    nodes.start(only=["task_context"])
    peer.emit("notice")
    peer.do("start", **FOLLOW)
    nodes.signal(signal.SIGSTOP, "task_context")
    for _ in range(3000):
        peer.emitter.publish(String(data='{"type": "notice", "source": "skill"}'))
    peer.commander.publish(String(data='{"id": "now", "op": "takeover"}'))
    nodes.signal(signal.SIGCONT, "task_context")
    until(lambda: len(peer.events) > 3000)
    assert next(event["seq"] for event in peer.events if event["type"] == "takeover") < 2500
