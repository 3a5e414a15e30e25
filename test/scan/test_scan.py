"""Reading existing bags, and cutting cases from them."""

import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
import yaml
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from rosbags.typesys import Stores, get_typestore

from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from memory_layer.base.units import NS
from memory_layer.config.robot_setup import load_setup
from memory_layer.scan.scanner import Scanner, scanning
from support import cli, cli_json, contents, manifest, read_mcap, shared
from support.messages import FLOAT, IMU, STORE, blank, number, pack, write_bag

T0 = 1_700_000_000 * NS
CONFIG = "signals: {x: {topic: /x}}\ndetectors: {high: x > 5}\nwindow: {before: 1s, after: 1s}"


def pulses(count=20_000, start=T0):
    """100 Hz, high at 5 s and then every 100 s."""
    return (
        ("/x", FLOAT, start + n * NS // 100, number(9 if n % 10_000 == 500 else n / 1e6))
        for n in range(count)
    )


def scan(folder, bag, config=CONFIG, msgs=()):
    (folder / "memory.yaml").write_text(config)
    setup = load_setup(config=str(folder / "memory.yaml"), data_dir=str(folder / "data"))
    with scanning(setup.data_dir) as scratch:
        return Scanner(setup, Bag(bag, MsgFolders(msgs), scratch)).run(lambda _: None)


def test_every_sample_bag_reads_with_its_declared_count():
    found = sorted(shared("bags").rglob("metadata.yaml"))
    assert len(found) >= 16
    for path in found:
        declared = yaml.safe_load(path.read_text())["rosbag2_bagfile_information"]["message_count"]
        assert sum(1 for _ in Bag(path.parent, MsgFolders()).messages()) == declared, path


def test_a_real_shift_gives_each_of_its_failures_once_inside_a_case(tmp_path):
    shift = shared("ur3/shift")
    config = tmp_path / "memory.yaml"
    data = ["--data-dir", tmp_path]
    cli("init", shift, "-o", config)
    (first,) = cli_json("scan", shift, "--config", config, *data)
    cases = cli_json("cases", "--limit", 0, *data)
    (second,) = cli_json("scan", shift / "shift.mcap", "--config", config, *data)

    assert (second["new_detections"], second["cases"]) == (0, first["cases"])
    assert cli_json("cases", "--limit", 0, *data) == cases
    homes = {t["id"]: case["path"] for case in cases for t in manifest(case["path"])["triggers"]}
    for code, count in (("protective_stop", 108), ("grip_lost", 77)):
        events = cli_json("events", "--code", code, "--limit", 0, *data)
        assert len(events) == count
        for event in events:
            true = [
                t
                for name, t, content in read_mcap(homes[event["id"]])
                if name == f"/{code}" and content[4]
            ]
            assert min(abs(t / NS - event["time"]) for t in true) < 1e-3


@pytest.mark.parametrize("name", ["walking", "swaying"])
def test_inits_detectors_are_silent_on_a_real_humanoid_until_it_falls(tmp_path, name):
    bag = shared(f"icub/{name}")
    config = cli("init", bag, "-o", "-").stdout
    for other in ("walking", "swaying"):
        found = scan(tmp_path, shared(f"icub/{other}"), config)
        assert (found["detections"], found["warnings"]) == ({}, [])

    real = [
        ("/imu", IMU, time, content) for topic, time, content in read_mcap(bag) if topic == "/imu"
    ]
    last = STORE.deserialize_cdr(real[-1][3], IMU)
    felt = last.linear_acceleration
    up = np.array([felt.x, felt.y, felt.z])
    ahead = np.cross(up, [1, 0, 0])
    for step in range(1, 150):  # it topples in 0.7 s, and lies there
        angle = np.pi / 2 * min(1, step / 70) ** 2
        felt.x, felt.y, felt.z = up * np.cos(angle) + ahead * np.sin(angle) + step / 1e4
        real.append(("/imu", IMU, real[-1][2] + NS // 100, pack(last)))
    assert scan(tmp_path, write_bag(tmp_path / "fall", real), config)["detections"] == {"fall": 1}


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_compressed_bags_read_even_without_their_metadata(tmp_path, storage, mode):
    bag = write_bag(tmp_path / "bag", pulses(700), storage, mode and (mode, CompressionFormat.ZSTD))
    (bag / "metadata.yaml").unlink()
    found = scan(tmp_path, bag)
    assert (found["messages"], found["detections"]) == (700, {"high": 1})
    assert "metadata.yaml is missing" in found["warnings"][0]
    case = tmp_path / "data/cases" / found["cases"][0]
    assert contents(case, "/x") == [content for *_, content in pulses(601)][400:]


def write_ros1(path, compression):
    store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    writer.chunk_threshold = 20_000
    kind = "geometry_msgs/msg/Vector3Stamped"
    with writer:
        connection = writer.add_connection("/x", kind, typestore=store)
        for _, _, time, content in pulses(3000):
            message = blank(kind, store)
            message.vector.z = STORE.deserialize_cdr(content, FLOAT).data
            writer.write(connection, time, store.serialize_ros1(message, kind))
    return path


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_ros_1_bag_gives_ros_2_cases(tmp_path, compression, whole):
    path = write_ros1(tmp_path / "old.bag", compression)
    if not whole:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found = scan(tmp_path, path, CONFIG.replace("/x", "/x, field: vector.z"))
    assert (found["detections"], found["messages"] == 3000, not found["warnings"]) == (
        {"high": 1},
        whole,
        whole,
    )
    middle = contents(tmp_path / "data/cases" / found["cases"][0], "/x")[100]
    assert STORE.deserialize_cdr(middle, "geometry_msgs/msg/Vector3Stamped").vector.z == 9


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_that_was_cut_off_gives_what_survived_and_says_so(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", pulses(), storage)
    (part,) = (path for path in bag.iterdir() if path.suffix != ".yaml")
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 4 + 7])
    found = scan(tmp_path, bag)
    assert 1000 < found["messages"] < 20_000
    assert found["detections"] == {"high": 1}
    assert f"it declares 20000 messages, and {found['messages']} were read" in found["warnings"]


def test_a_missing_part_of_a_split_bag_is_named(tmp_path):
    copy = shutil.copytree(
        shared("bags/rosbag2/mcap/wbag"), tmp_path / "wbag", copy_function=shutil.copyfile
    )
    copy.chmod(0o700)
    (copy / "wbag_2.mcap").unlink()
    assert "wbag_2.mcap is missing" in scan(tmp_path, copy)["warnings"]


def test_definitions_that_the_bag_lacks_can_be_given(tmp_path):
    bag = write_bag(tmp_path / "bag", pulses(700), "SQLITE3")
    with sqlite3.connect(bag / "bag.db3") as db:
        db.executescript(
            "DROP TABLE message_definitions; UPDATE topics SET type = 'vendor/msg/Level'"
        )
    db.close()
    (config := tmp_path / "memory.yaml").write_text(CONFIG.replace("/x", "/x, field: inner.level"))
    command = ("scan", bag, "--config", config, "--data-dir", tmp_path)
    assert "no definition of vendor/msg/Level" in cli(*command, check=False).stderr

    (folder := tmp_path / "src/vendor/msg").mkdir(parents=True)
    (folder / "Level.msg").write_text("Inner inner  # nested")
    (folder / "Inner.msg").write_text("float64 level")
    assert cli_json(*command, "--msgs", tmp_path / "src")[0]["detections"] == {"high": 1}


def test_a_bag_in_simulated_time_gives_no_case_dated_1970(tmp_path):
    found = scan(tmp_path, write_bag(tmp_path / "bag", pulses(700, start=0)))
    case = manifest(tmp_path / "data/cases" / found["cases"][0])
    assert (case["simulated"], case["time"], case["wall_time"] > T0 / NS) == (True, 5, True)


def test_memory_does_not_grow_with_the_bags_length(tmp_path):
    def peak(count, run=0):
        bag = write_bag(tmp_path / f"{count}-{run}", pulses(count), "SQLITE3")
        tracemalloc.start()
        scan(tmp_path, bag)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(700)
    # Python's own tables grow now and then, by megabytes. Growth with the bag shows in both runs.
    assert any(peak(60_000, run) < peak(12_000, run) + 500_000 for run in range(2))
