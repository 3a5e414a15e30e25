"""Every number of a recording reaches the verdict and the export, or a warning says why."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from memory_layer.bags.message_types import SEPARATOR, structure
from memory_layer.base.errors import SignalError
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import left_out, traces_of
from memory_layer.diagnosis.diagnosis import Diagnosis
from memory_layer.query.similar import fingerprint
from memory_layer.ring.segment import Batch
from memory_layer.signals.decoder import Decoder
from memory_layer.signals.field_path import FieldPath
from support import cli, cli_json, manifest
from support.messages import FLOAT, JOINTS, STORE, blank, joints, number, pack, topic, write_bag
from support.robots import STOP, T0, Tried, define, joint_state, record, wanted

CONFIG = "topics: ['*']\nsignals: {s: {topic: /protective_stop}}\ndetectors: {stop: s}\n"
MOTOR = define("acme/msg/Motor", "string name\nuint16 fault\nfloat32 temperature")
MOTORS = define("acme/msg/Motors", "Motor[] motors\nint8[] modes\nuint8[] data\nint64 odometer")
WIDE = define("acme/msg/Wide", "".join(f"int32 f{number}\n" for number in range(40)))
TF = "tf2_msgs/msg/TFMessage"


def limp_robot(count, limp):
    names = [f"j{number}" for number in range(count)]
    return [
        ("/joint_states", 25, lambda t: joint_state(t, names, limp)),
        ("/joint_commands", 25, lambda t: blank(JOINTS, name=names, position=wanted(t, count))),
        STOP,
    ]


def test_a_robot_with_hundreds_of_joints_is_exported_whole_and_the_unjudged_are_named(tmp_path):
    case = Tried(record(tmp_path, limp_robot(300, 200)), CONFIG).case
    diagnosis = Diagnosis(case)
    assert sum(trace.signal == "/joint_states.position" for trace in diagnosis.traces) == 300
    assert diagnosis.verdict.joint == "j200"
    caveat = (
        "no relation was checked for j256, j257, j258, j259 and 40 more: the limit is 256 joints"
    )
    assert caveat in diagnosis.verdict.caveats


def test_a_detection_names_the_joint_however_far_down_it_is(tmp_path):
    config = "signals: {q: {topic: joint_states}}\ndetectors: {low: min(q) < -1}"
    trigger = Tried(record(tmp_path, limp_robot(100, 90)[:1]), config).case.manifest.trigger
    assert min(trigger.data["values"]["q"].items(), key=lambda item: item[1])[0] == "j90"


def test_lists_of_motors_integers_and_late_fields_all_become_columns(tmp_path):
    def motors(t):
        both = [blank(MOTOR, name="hip", fault=0), blank(MOTOR, name="knee", fault=8 * (t > 7))]
        ordered = both[:: 1 if round(t * 10) % 2 else -1]
        return blank(MOTORS, motors=ordered, modes=np.array([1, 2], "i1"), data=np.ones(9, "u1"))

    streams = [("/motors", 10, motors), ("/wide", 10, lambda t: blank(WIDE, f39=7)), STOP]
    case = Tried(record(tmp_path, streams), CONFIG).case
    columns = {trace.name: set(trace.values) for trace in traces_of(case)}
    assert columns["/motors.motors.fault[knee]"] == {0, 8}
    assert columns["/motors.motors.fault[hip]"] == {0}
    assert (columns["/motors.modes[1]"], columns["/wide.f39"]) == ({2}, {7})
    assert not [name for name in columns if name.startswith("/motors[")]
    assert list(left_out(case)) == []


def test_a_counter_is_exported_and_makes_no_two_cases_alike(tmp_path):
    streams = [("/wide", 10, lambda t: blank(WIDE, f0=round(10 * t), f1=7 * (t > 7))), STOP]
    case = Tried(record(tmp_path, streams), CONFIG).case
    assert "/wide.f0" in {trace.name for trace in traces_of(case)}
    assert fingerprint(case).signals.keys() & {"/wide.f0", "/wide.f1"} == {"/wide.f1"}


def test_an_array_that_is_cut_short_says_so_and_a_signal_gets_all_of_it(tmp_path):
    array = blank("std_msgs/msg/Float32MultiArray", data=np.ones(300, "f4"))
    bag = record(tmp_path, [("/skin", 10, lambda t: array), STOP])
    done = cli("export", Tried(bag, CONFIG).case.folder, "-o", "-")
    assert "/skin: only the first 256 columns are shown" in done.stderr
    (other := tmp_path / "other").mkdir()
    config = CONFIG.replace("signals: {", "signals: {skin: {topic: /skin}, ")
    case = Tried(bag.rename(other / "bag"), config).case
    assert (sum(t.signal == "skin" for t in traces_of(case)), list(left_out(case))) == (300, [])


def test_a_scan_names_the_topics_that_its_cases_leave_out(tmp_path):
    bag = record(tmp_path, [("/wide", 10, lambda t: blank(WIDE)), STOP])
    assert Tried(bag, CONFIG.replace("['*']", "[]")).found["not_recorded"] == ["/wide"]


def transforms(**heights):
    made = [blank("geometry_msgs/msg/TransformStamped", child_frame_id=name) for name in heights]
    for each, height in zip(made, heights.values(), strict=True):
        each.transform.translation.z = height
    return blank(TF, transforms=made)


@pytest.mark.parametrize(
    "settings",
    [
        'field: "transforms[base].transform.translation.z"',
        "field: transforms.transform.translation.z, joint: base",
    ],
)
def test_a_frame_is_picked_by_name_wherever_it_stands_in_a_message(tmp_path, settings):
    streams = [
        ("/tf", 10, lambda t: transforms(head=0.1)),
        (
            "/tf",
            10,
            lambda t: transforms(hand=0.1, base=0.8) if t < 5 else transforms(base=0.8 * (t < 7)),
        ),
    ]
    config = f"signals: {{z: {{topic: /tf, {settings}}}}}\ndetectors: {{low: z < 0.5}}"
    robot = Tried(record(tmp_path, streams), config)
    assert (robot.detections, robot.found["errors"]) == ({"low": 1}, [])
    assert robot.case.manifest.time == pytest.approx(T0 / NS + 7)
    assert set(robot.case.frame.samples["z"].values[:, 0]) == {0.8, 0}


def test_a_name_that_no_message_has_is_an_error(tmp_path):
    config = (
        'signals: {z: {topic: /tf, field: "transforms[bse].transform"}}\ndetectors: {low: z < 1}'
    )
    robot = Tried(record(tmp_path, [("/tf", 10, lambda t: transforms(base=1))]), config)
    assert robot.found["errors"] == [
        "cannot read the signal z: no message has an element called bse"
    ]
    with pytest.raises(SignalError, match="have no names"):
        FieldPath.of(structure(MOTORS, topic("", MOTORS).definition), "modes[knee]")


def test_a_named_element_can_still_be_picked_by_its_number(tmp_path):
    field = "field: transforms.transform.translation.z"
    config = f"signals: {{z: {{topic: /tf, {field}, joint: '1'}}}}\ndetectors: {{high: z == 2}}"
    robot = Tried(record(tmp_path, [("/tf", 10, lambda t: transforms(a=1, b=2))]), config)
    assert robot.detections == {"high": 1}


def xcdr2_motors(order):
    """By the rules of DDS-XTypes: sizes before lists of messages, and alignment to 4 at most."""
    motor = struct.pack(f"{order}I5sxHf", 5, b"knee\0", 8, 41.5)
    body = struct.pack(f"{order}II", 4 + len(motor), 1) + motor
    body += struct.pack(f"{order}IbxxxIq", 1, 3, 0, 12345)
    return (b"\0\7\0\0" if order == "<" else b"\0\6\0\0") + body


@pytest.mark.parametrize("order", "<>")
def test_xcdr2_is_read_in_both_byte_orders(order):
    fields = structure(MOTORS, topic("", MOTORS).definition)
    paths = [FieldPath.of(fields, path) for path in ("motors", "modes", "odometer")]
    tables = Decoder(fields, paths).decode(Batch.of([xcdr2_motors(order)], [0]))
    assert [table.values.tolist() for table in tables] == [[[8, 41.5]], [[3]], [[12345]]]
    assert tables[0].labels == ("knee.fault", "knee.temperature")


@pytest.mark.parametrize(
    ("header", "cause"),
    [(b"\0\x09", "XCDR2 for an appendable type"), (b"\0\x03", "PL_CDR"), (b"{}", "not CDR")],
)
def test_messages_that_cannot_be_decoded_fail_the_scan_with_the_cause(tmp_path, header, cause):
    content = header + joints(["a", "b"], [1, 2])[2:] + bytes(99)
    bag = write_bag(tmp_path / "bag", [("/q", JOINTS, T0 + n * NS, content) for n in range(9)])
    (error,) = Tried(bag, "signals: {q: {topic: /q}}\ndetectors: {high: q > 5}").found["errors"]
    assert "no message can be decoded" in error
    assert cause in error


def test_a_few_damaged_messages_are_counted_in_a_warning(tmp_path):
    contents = [number(1)[: 6 if n in (0, 40) else None] for n in range(60)]
    bag = write_bag(
        tmp_path / "bag", [("/x", FLOAT, T0 + n * NS, c) for n, c in enumerate(contents)]
    )
    found = Tried(bag, "signals: {x: {topic: /x}}\ndetectors: {high: x > 5}").found
    assert found["errors"] == []
    assert any("/x: 2 of its messages can't be decoded" in text for text in found["warnings"])


@pytest.mark.parametrize(
    "name", ["sensor_msgs/msg/Imu", "sensor_msgs/msg/JointState", "nav_msgs/msg/Odometry"]
)
def test_the_idl_that_ros_generates_gives_the_same_fields_as_the_msg(name):
    def text(kind):
        places = (path for entry in sys.path for path in Path(entry).glob(f"*/share/{kind}.idl"))
        return next(places, None) or pytest.skip("the ROS wheels are not installed")

    kinds, parts = [name], []
    for kind in kinds:
        parts.append(f"{SEPARATOR}\nIDL: {kind}\n{(idl := text(kind).read_text())}")
        included = (line.split('"')[1][:-4] for line in idl.splitlines() if "#include" in line)
        kinds += [each for each in included if each not in kinds]
    assert structure(name, "".join(parts), "ros2idl") == structure(name, topic("", name).definition)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("/rosout", blank("rcl_interfaces/msg/Log")),
        ("/speech", blank("std_msgs/msg/String")),
        ("/battery", blank("sensor_msgs/msg/BatteryState")),
        ("/diagnostics", blank("diagnostic_msgs/msg/DiagnosticArray")),
    ],
)
def test_a_quiet_topic_that_is_no_sensor_is_not_blamed(tmp_path, name, message):
    chatter = (name, 4, lambda t: message if t < 4.5 else None)
    streams = [("/joint_states", 25, lambda t: joint_state(t, ["a", "b"])), chatter, STOP]
    assert Diagnosis(Tried(record(tmp_path, streams), CONFIG).case).verdict.module is None


def test_a_quiet_sensor_is_still_blamed(tmp_path):
    scan = ("/front", 10, lambda t: blank("sensor_msgs/msg/Range") if t < 6.5 else None)
    verdict = Diagnosis(Tried(record(tmp_path, [scan, STOP]), CONFIG).case).verdict
    assert (verdict.module, verdict.thin) == ("perception", False)


def test_a_list_that_empties_is_no_nan_fault(tmp_path):
    motors = ("/feet", 10, lambda t: blank(MOTORS, motors=[blank(MOTOR)] * (t < 7)))
    case = Tried(record(tmp_path, [motors, STOP]), CONFIG).case
    assert [change.kind for change in Diagnosis(case).changes] == []


@pytest.mark.parametrize(
    ("times", "is_latched", "messages"),
    [
        (np.arange(0, 14, 1.0), False, 5),
        (np.arange(0, 14, 0.2), False, 21),
        ([0], True, 1),
        ([0, 3, 10.5], True, 3),
        ([0, 12, 12.2, 12.4, 12.6, 12.8], True, 6),
    ],
)
def test_a_transient_local_topic_is_latched_unless_it_keeps_publishing(
    tmp_path, times, is_latched, messages
):
    never = QosTime(0, 0)
    offered = Qos(
        QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
        never, never, QosLiveliness.AUTOMATIC, never, avoid_ros_namespace_conventions=False,
    )  # fmt: skip
    with Writer(tmp_path / "bag", version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        x = writer.add_connection("/x", FLOAT, typestore=STORE, offered_qos_profiles=[offered])
        stop = writer.add_connection("/protective_stop", "std_msgs/msg/Bool", typestore=STORE)
        for time in times:
            writer.write(x, T0 + round(time * NS), number(time))
        for step in range(15):
            writer.write(stop, T0 + step * NS, pack(blank("std_msgs/msg/Bool", data=step >= 12)))
    case = Tried(tmp_path / "bag", CONFIG + "window: {before: 3s, after: 1s}").case.manifest
    (report,) = (each for each in case.topics if each.name == "/x")
    assert (report.latched, report.messages) == (is_latched, messages)


def test_each_time_gives_one_case_with_every_topic_however_often_it_is_scanned(tmp_path):
    bag = record(tmp_path, [("/wide", 10, lambda t: blank(WIDE)), STOP])
    command = ("scan", bag, "--at", 9.9, "--at", 0, "--at", 8, "--data-dir", tmp_path)
    (first,), (second,) = cli_json(*command), cli_json(*command)
    cases = [manifest(tmp_path / "cases" / name) for name in first["cases"]]
    assert sorted(case["time"] - T0 / NS for case in cases) == pytest.approx([0, 8, 9.9], abs=1e-5)
    assert {"/wide", "/protective_stop"} <= {each["name"] for each in cases[0]["topics"]}
    assert (second["cases"], len(list((tmp_path / "cases").iterdir()))) == (first["cases"], 3)


def test_a_time_past_the_bags_end_is_an_error_and_the_others_are_cut(tmp_path):
    bag = record(tmp_path, [STOP])
    (config := tmp_path / "memory.yaml").write_text(CONFIG)
    times = ("--at", 2, "--at", 60)
    done = cli(
        "scan", bag, *times, "--config", config, "--data-dir", tmp_path, "--json", check=False
    )
    assert "no case was cut at 60 s: the bag is 9.90 s long" in done.stderr
    assert len(json.loads(done.stdout)[0]["cases"]) == 2
    assert "give --config" in cli("scan", bag, "--data-dir", tmp_path, check=False).stderr


def test_a_cut_with_no_configuration_counts_what_the_detectors_saw(tmp_path):
    names = ["hip", "knee", "elbow"]
    streams = [
        ("/joint_states", 20, lambda t: joint_state(t, names, chosen=slice(2))),
        (
            "/joint_states",
            20,
            lambda t: joint_state(t, names, chosen=slice(2, 3)) if t < 6 else None,
        ),
    ]
    (found,) = cli_json("scan", record(tmp_path, streams), "--at", "0:09", "--data-dir", tmp_path)
    (case,) = (Recording(tmp_path / "cases" / name) for name in found["cases"])
    assert (found["detections"], case.manifest.time) == ({"elbow_silent": 1}, T0 / NS + 9)
    assert Diagnosis(case).verdict.sentence == "actuator (elbow)"


@pytest.mark.parametrize(
    ("text", "cause"), [("-1", "is not a time"), ("1760000010", "bag's start")]
)
def test_a_time_that_cannot_be_in_a_bag_is_refused(tmp_path, text, cause):
    assert cause in cli("scan", tmp_path, "--at", text, check=False).stderr


def test_export_warns_of_an_integer_that_it_rounds(tmp_path):
    streams = [("/motors", 10, lambda t: blank(MOTORS, odometer=2**60 + 1)), STOP]
    done = cli("export", Tried(record(tmp_path, streams), CONFIG).case.folder, "-o", "-")
    assert "/motors.odometer has values over 2^53" in done.stderr
