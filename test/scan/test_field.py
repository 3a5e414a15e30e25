"""Recordings of problems that robots have in the field, each tried as a new user would."""

import csv
import io
from pathlib import Path

import pytest
from rosbags.highlevel import AnyReader

from memory_layer.base.units import NS
from support import cli, cli_json, manifest, read_mcap, shared


class Field:
    """One recording, scanned with its own configuration, or else with what `init` writes."""

    def __init__(self, name, folder):
        self.bag, self.folder = shared(f"field/{name}"), folder
        self.data = ["--data-dir", folder / "data"]

    def scan(self, *init_options):
        config = self.bag / "memory.yaml"
        if not config.exists():
            config = self.folder / "memory.yaml"
            self.said = cli("init", self.bag, "-o", config, *init_options).stdout
        return self.scan_with("--config", config)

    def scan_with(self, *options):
        (self.found,) = cli_json("scan", self.bag, *options, *self.data)
        self.cases = [self.folder / "data/cases" / name for name in self.found["cases"]]
        return self

    def seconds(self, time):
        return time - min(time for _, time, _ in read_mcap(self.bag)) / NS

    @property
    def detections(self):
        events = cli_json("events", "--source", "memory/detector", *self.data)
        return [(event["code"], self.seconds(event["time"])) for event in events]

    @property
    def blamed(self):
        (case,) = self.cases
        verdict = cli_json("show", case)["verdict"]
        return verdict["module"], verdict["joint"], verdict["thin"]

    @property
    def columns(self):
        done = cli("export", self.cases[0], "-o", "-")
        assert not done.stderr
        header, *rows = csv.reader(io.StringIO(done.stdout))
        cells = dict(zip(header, zip(*rows, strict=True), strict=True))
        return {name: [float(cell) for cell in column if cell] for name, column in cells.items()}

    @property
    def report(self):
        cli("report", self.cases[0], "-o", self.folder / "report.html")
        return (self.folder / "report.html").read_text()


@pytest.fixture
def field(tmp_path):
    return lambda name: Field(name, tmp_path)


@pytest.mark.parametrize(
    ("name", "code", "earliest", "latest"),
    [
        ("identity-orientation", "fall", 8, 10),
        ("not-cdr", "fall", 8, 10),
        ("go2-lowstate", "fall", 8, 10),
        ("two-joint-publishers", "left_finger_silent", 7, 11),
        ("ros2idl-include", "overload", 6.99, 7.01),
        ("xcdr2", "overload", 6.99, 7.01),
    ],
)
def test_the_right_detector_fires_at_the_right_time_and_no_other(
    field, name, code, earliest, latest
):
    robot = field(name).scan()
    ((fired, when),) = robot.detections
    assert (fired, earliest <= when <= latest) == (code, True)


@pytest.mark.parametrize(
    ("name", "joint"),
    [
        ("two-controllers", "right_elbow"),
        ("unnamed-commands", "elbow"),
        ("quiet-log-blamed", "elbow"),
        ("two-joint-publishers", "left_finger"),
    ],
)
def test_the_verdict_names_the_joint(field, name, joint):
    assert field(name).scan().blamed == ("actuator", joint, False)


def test_init_takes_the_bodys_imu_and_names_the_others(field):
    robot = field("wrong-imu").scan()
    assert robot.found["detections"] == {}
    assert "chose: the IMU on /body/imu/data" in robot.said
    assert "skipped: /lidar/imu" in robot.said
    assert "skipped: /head_camera/imu" in robot.said


def test_init_says_what_is_not_cdr(field):
    said = field("not-cdr").scan().said
    assert "skipped: /web/imu: it is in json" in said
    assert "skipped: /battery: it is in protobuf" in said


def test_a_signal_on_a_topic_that_is_not_cdr_fails_the_scan(tmp_path):
    (config := tmp_path / "memory.yaml").write_text(
        "signals: {x: {topic: /web/imu, field: orientation.x}}\ndetectors: {high: x > 1}"
    )
    done = cli(
        "scan", shared("field/not-cdr"), "--config", config, "--data-dir", tmp_path, check=False
    )
    assert "cannot read the signals on /web/imu: it is not in CDR" in done.stderr


def test_a_quadruped_has_its_twelve_joints(field):
    positions = [name for name in field("go2-lowstate").scan().columns if "joint_position" in name]
    assert (len(positions), positions[0]) == (12, "joint_position[FR_hip_joint]")


def test_a_given_urdf_gives_each_joint_its_own_limit(field):
    robot = field("no-robot-description")
    ((code, when),) = robot.scan("--urdf", robot.bag / "arm.urdf").detections
    assert (code, 7 <= when <= 9) == ("effort_limit", True)


def test_dynamic_joint_states_give_columns_by_joint_and_interface(field):
    columns = field("dynamic-joint-state").scan().columns
    for name in (
        "joint_temperature[elbow]",
        "/dynamic_joint_states.interface_values.values[elbow.temperature]",
    ):
        assert (min(columns[name]), max(columns[name])) == (43, 88)
    assert set(columns["joint_temperature[shoulder]"]) == {41}


def test_each_frame_of_tf_has_columns_of_its_own(field):
    columns = field("tf-frames").scan().columns
    for name in ("base_height", "/tf.transforms.transform.translation[base_link.z]"):
        heights = columns[name]
        assert (heights[0], heights[-1]) == pytest.approx((0.8, 0.15))
        assert heights == sorted(heights, reverse=True)
    assert set(columns["/tf.transforms.transform.translation[head.z]"]) == {0.4}


def test_all_of_eighty_joints_are_exported_and_judged(field):
    robot = field("columns-past-64").scan()
    assert sum(name.startswith("/joint_states.position[") for name in robot.columns) == 80
    assert robot.blamed == ("actuator", "joint_71", False)
    assert "/joint_states.position[joint_79]" in robot.report


def test_integers_are_exported_and_plotted(field):
    robot = field("integers-dropped").scan()
    columns, report = robot.columns, robot.report
    for name, values in {"mode": (3, 0), "error_code": (0, 4217), "status_bits": (6, 520)}.items():
        column = columns[f"/drive/status.{name}"]
        assert (column[0], column[-1]) == values
        assert f"/drive/status.{name} changed from {values[0]} to {values[1]}" in report


def test_a_case_is_cut_at_a_time_with_no_configuration(field):
    robot = field("cut-at-a-time").scan_with("--at", 7.8)
    assert robot.blamed == ("actuator", "elbow", False)
    assert robot.seconds(manifest(robot.cases[0])["time"]) == pytest.approx(7.8, abs=1e-5)
    assert "scan BAG --at SECONDS" in cli("show", robot.bag, *robot.data, check=False).stderr


def test_a_case_with_an_idl_definition_opens_elsewhere(field):
    with AnyReader([Path(field("ros2idl-include").scan().cases[0])]) as reader:
        winch = [each for each in reader.connections if each.topic == "/winch"]
        *_, (connection, _, content) = reader.messages(winch)
        assert reader.deserialize(content, connection.msgtype).tension == 950


def test_streams_that_are_offered_as_transient_local_are_not_latched(field):
    (case,) = field("system-default-qos").scan().cases
    topics = {each["name"]: each for each in manifest(case)["topics"]}
    for name, count in (("/joint_states", 401), ("/imu_sensor_broadcaster/imu", 41)):
        assert (topics[name]["latched"], topics[name]["messages"]) == (False, count)
        assert topics[name]["last"] - topics[name]["first"] == pytest.approx(4, abs=0.01)
    description = topics["/robot_description"]
    assert (description["latched"], description["messages"]) == (True, 1)
