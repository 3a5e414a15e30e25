"""`init` goes by the data, and says what it chose, skipped and could not cover."""

import sqlite3

import numpy as np
import pytest

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.imu_choice import distance_from_body
from memory_layer.diagnosis.diagnosis import Diagnosis
from support import cli
from support.messages import IMU, JOINTS, blank, low_state, number, write_bag
from support.robots import BOOL, STOP, T0, Tried, define, joint_state, record, urdf, wanted

NAMES = ["hip", "knee", "ankle", "shoulder", "elbow", "wrist"]
ARRAY = "std_msgs/msg/Float64MultiArray"
POINT = "trajectory_msgs/msg/JointTrajectoryPoint"
CONTROLLER_STATE = define(  # as on Humble
    "control_msgs/msg/JointTrajectoryControllerState",
    f"std_msgs/Header header\nstring[] joint_names\n{POINT} reference\n{POINT} desired",
)


def blamed(robot):
    verdict = Diagnosis(robot.case).verdict
    return verdict.module, verdict.joint, verdict.thin


def pitch(t):
    return 0.05 * np.sin(3 * t) + np.clip(3 * (t - 8), 0, 1.5)


def imu(t, *, turn=None, unit=9.81, frame="", angle=pitch):
    message, noise = blank(IMU), 0.002 * np.sin(1000 * t)
    felt, quaternion = message.linear_acceleration, message.orientation
    felt.x, felt.z = -unit * np.sin(angle(t)) + noise, unit * np.cos(angle(t))
    quaternion.y, quaternion.w = turn or (np.sin(angle(t) / 2), np.cos(angle(t) / 2))
    message.header.frame_id = frame
    return message


@pytest.mark.parametrize("turn", [(0, 1), (0, 0), (0.6, 0.8), (np.nan, np.nan)])
@pytest.mark.parametrize("unit", [9.81, 1])
def test_a_dead_orientation_gives_way_to_gravity_in_any_unit(tmp_path, turn, unit):
    robot = Tried(record(tmp_path, [("/imu", 50, lambda t: imu(t, turn=turn, unit=unit))]))
    assert robot.detections == {"fall": 1}
    assert "the direction of gravity" in robot.said
    assert robot.case.frame.samples["acceleration"].values[0, 0] == pytest.approx(9.81, abs=0.05)
    assert Diagnosis(robot.case).verdict.module is None


def test_an_orientation_that_is_only_a_heading_gives_way_to_gravity(tmp_path):
    def heading(t):
        message = imu(t, turn=(0, np.cos(t / 9)))
        message.orientation.z = np.sin(t / 9)
        return message

    assert Tried(record(tmp_path, [("/imu", 50, heading)])).detections == {"fall": 1}


def test_an_imu_that_cannot_tell_a_fall_is_said_to_leave_falls_uncovered(tmp_path):
    robot = Tried(record(tmp_path, [("/imu", 50, lambda t: imu(t, turn=(0, 1), unit=0))]))
    assert "fall" not in robot.setup.detectors
    assert "not covered: falls" in robot.said


def test_the_frame_tells_imus_apart_and_one_that_begins_late_is_looked_at(tmp_path):
    streams = [
        ("/imu", 50, lambda t: imu(t, frame="camera_imu_optical_frame", angle=lambda t: t / 5)),
        ("/xsens/data", 50, lambda t: imu(t, turn=(0, 1)) if t > 5.5 else None),
    ]
    robot = Tried(record(tmp_path, streams, seconds=12))
    assert (robot.signals["tilt"].topic, robot.detections) == ("/xsens/data", {"fall": 1})
    assert "skipped: /imu: by its name or frame" in robot.said


@pytest.mark.parametrize(
    ("names", "distance"),
    [
        ("/imu/data robot/base_footprint/imu_sensor", -1),
        ("/imu/synchronized heading", 0),
        ("/utlidar/imu", 1),
        ("/zed2i/zed_node/imu/data", 1),
        ("/imu HeadIMU", 1),
        ("/imu_in_pelvis", -1),
    ],
)
def test_whole_words_say_where_an_imu_is(names, distance):
    assert distance_from_body(names) == distance


def test_a_topic_with_no_leading_slash_is_found(tmp_path):
    assert Tried(record(tmp_path, [("imu", 50, imu)])).detections == {"fall": 1}


@pytest.mark.parametrize("height", [0, 0.9])
def test_odometry_tells_a_fall_unless_it_is_flat(tmp_path, height):
    def odometry(t):
        message = blank("nav_msgs/msg/Odometry")
        pose, angle = message.pose.pose, 1.4 * (t > 8)
        pose.position.z, pose.orientation.y = height, np.sin(angle / 2)
        pose.orientation.w = np.cos(angle / 2)
        return message

    robot = Tried(record(tmp_path, [("/odom", 20, odometry)]))
    assert robot.detections == ({"fall": 1} if height else {})
    assert ("skipped: /odom: it is a 2D pose" in robot.said) == (not height)


def controller(chosen, field="reference"):
    def make(t):
        point = blank(POINT, positions=wanted(t, len(NAMES))[chosen])
        return blank(CONTROLLER_STATE, joint_names=NAMES[chosen], **{field: point})

    return make


THREE_CONTROLLERS = [
    ("/joint_states", 50, lambda t: joint_state(t, NAMES, limp=5)),
    ("/a/controller_state", 50, controller(slice(2))),
    ("/b/controller_state", 25, controller(slice(2, 4))),
    ("/hand/controller_state", 40, controller(slice(4, 6))),
    STOP,
]


@pytest.mark.parametrize(
    "config", [None, "signals: {s: {topic: protective_stop}}\ndetectors: {s: s}"]
)
def test_every_controller_is_watched_with_or_without_signals_for_it(tmp_path, config):
    robot = Tried(record(tmp_path, THREE_CONTROLLERS), config)
    assert blamed(robot) == ("actuator", "wrist", False)


@pytest.mark.parametrize("topics", [["state", "controller_state"], ["state"]])
def test_the_deprecated_state_topic_is_taken_only_where_there_is_no_other(tmp_path, topics):
    fields = {"state": "desired", "controller_state": "reference"}
    streams = [(f"/arm/{name}", 50, controller(slice(None), fields[name])) for name in topics]
    robot = Tried(record(tmp_path, [THREE_CONTROLLERS[0], *streams, STOP]))
    assert robot.signals["joint_position_command"].topic == f"/arm/{topics[-1]}"
    assert ("/arm/state" in robot.case.bag.tracks) == (len(topics) == 1)
    assert blamed(robot) == ("actuator", "wrist", False)


def test_joints_on_several_topics_are_all_read_and_a_copy_is_passed_over(tmp_path):
    def copy(t):
        return blank(JOINTS, name=NAMES, position=joint_state(t, NAMES).position)

    streams = [
        ("/joint_states", 10, copy),
        ("/legs/joint_states", 50, lambda t: joint_state(t, NAMES, chosen=slice(3))),
        ("/arm/joint_states", 50, lambda t: joint_state(t, NAMES, 4, slice(3, 6))),
        ("/desired_joint_states", 50, lambda t: blank(JOINTS, name=NAMES, position=wanted(t, 6))),
        STOP,
    ]
    robot = Tried(record(tmp_path, streams))
    assert "skipped: /joint_states: its joints are already on" in robot.said
    assert blamed(robot) == ("actuator", "elbow", False)


def test_each_of_three_publishers_on_a_topic_is_watched_at_its_own_rate(tmp_path):
    def publisher(chosen, until=99):
        return lambda t: joint_state(t, NAMES, chosen=chosen) if t < until else None

    streams = [
        ("/joint_states", 100, publisher(slice(3))),
        ("/joint_states", 0.8, publisher(slice(3, 4))),
        ("/joint_states", 20, publisher(slice(4, 6), until=7)),
    ]
    assert Tried(record(tmp_path, streams)).detections == {"elbow_silent": 1}


@pytest.mark.parametrize("order", [[4, 0, 5, 2, 1, 3], [5, 4]])
def test_unnamed_commands_are_matched_by_their_values(tmp_path, order):
    commands = ("/policy/commands", 50, lambda t: blank(ARRAY, data=wanted(t, 6)[order]))
    robot = Tried(record(tmp_path, [THREE_CONTROLLERS[0], commands, STOP]))
    assert robot.signals["joint_position_command"].names == [NAMES[place] for place in order]
    assert blamed(robot) == ("actuator", "wrist", False)


@pytest.mark.parametrize("command", [[0, 0, 0], [0.5], [0.5, 3, 4]])
def test_unnamed_commands_in_doubt_are_left_to_the_user(tmp_path, command):
    streams = [
        (
            "/joint_states",
            50,
            lambda t: blank(JOINTS, name=NAMES[:3], position=np.array([0.5, 0, 0])),
        ),
        ("/policy/commands", 50, lambda t: blank(ARRAY, data=np.array(command, float))),
        STOP,
    ]
    robot = Tried(record(tmp_path, streams))
    assert "joint_position_command" not in robot.signals
    assert "give joint_position_command its `names`" in robot.said
    assert any(
        "can't be matched to joints" in text for text in Diagnosis(robot.case).verdict.caveats
    )


def test_a_urdf_names_joints_that_have_no_names_and_one_of_another_robot_is_refused(tmp_path):
    def unnamed(t):
        return blank(JOINTS, position=np.zeros(2), effort=np.array([30, 12.0 * (t > 7)]))

    robot = Tried(record(tmp_path, [("/joint_states", 20, unnamed)]), limits={"on": 80, "b": 12})
    assert robot.detections == {"effort_limit": 1}
    assert "joint_load[b]" in robot.case.manifest.trigger.data["message"]
    (other := tmp_path / "other").mkdir()
    with pytest.raises(MemoryLayerError, match=r"robot\.urdf is for another robot: it has wheel"):
        Tried(record(other, THREE_CONTROLLERS[:1]), limits={"wheel": 3})


def test_joints_that_a_urdf_gives_no_limit_are_named(tmp_path):
    robot = Tried(
        record(tmp_path, THREE_CONTROLLERS[:1]), limits={"hip": 50, "knee": 0, "ankle": 4}
    )
    assert "the effort limit of knee, shoulder, elbow, wrist: robot.urdf has none" in robot.said
    assert robot.detections == {"effort_limit": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        ("<sdf><model/></sdf>", "a URDF begins with <robot>"),
        (urdf({"knee": "${most}"}), "expand it with `xacro`"),
        ("not XML", "cannot read the URDF"),
        ('<robot xmlns:xacro="http://x/xacro"><xacro:include/></robot>', "expand it with `xacro`"),
    ],
)
def test_a_urdf_that_cannot_be_read_writes_nothing(tmp_path, content, cause):
    if content:
        (tmp_path / "robot.urdf").write_text(content)
    bag, config = record(tmp_path, [STOP]), tmp_path / "memory.yaml"
    done = cli("init", bag, "--urdf", tmp_path / "robot.urdf", "-o", config, check=False)
    assert (cause in done.stderr, config.exists()) == (True, False)


def test_a_published_urdf_gives_the_limits(tmp_path):
    description = blank("std_msgs/msg/String", data=urdf(dict.fromkeys(NAMES, 4)))
    streams = [THREE_CONTROLLERS[0], ("/robot_description", 0.1, lambda t: description)]
    assert Tried(record(tmp_path, streams)).detections == {"effort_limit": 1}


def test_a_type_with_no_definition_fails_init_after_the_rest_is_written(tmp_path):
    bag = write_bag(tmp_path / "bag", [("/x", "std_msgs/msg/Float64", T0, number(1))], "SQLITE3")
    with sqlite3.connect(bag / "bag.db3") as db:
        db.executescript("DROP TABLE message_definitions; UPDATE topics SET type = 'acme/msg/Legs'")
    db.close()
    done = cli("init", bag, "-o", tmp_path / "memory.yaml", check=False)
    assert "leaves out /x (acme/msg/Legs)" in done.stderr
    assert "give --msgs a folder that has acme" in done.stderr
    cli("check", tmp_path / "memory.yaml")


def unitree(folder, slots, mode=0, efforts=None, limits=None):
    message = low_state()
    message.mode_machine, message.imu_state.quaternion[0] = mode, 1
    for slot in slots:
        message.motor_state[slot].mode = 1

    def state(t):
        message.imu_state.accelerometer[2] = 9.8 + t / 100
        for slot, effort in (efforts or {}).items():
            message.motor_state[slot].tau_est = effort
        return message

    streams = [("/lowstate", 20, state), ("/lf/lowstate", 5, state)]
    return Tried(record(folder, streams, seconds=2), limits=limits)


G1_23 = sorted(set(range(29)) - {13, 14, 20, 21, 27, 28})


@pytest.mark.parametrize(
    ("slots", "model", "slot", "joint"),
    [
        (range(29), "G1", 13, "waist_roll_joint"),
        (G1_23, "G1", 22, "right_shoulder_pitch_joint"),
        (range(27), "H1-2", 13, "left_shoulder_pitch_joint"),
        (range(1, 27), "H1-2", 0, "left_hip_yaw_joint"),
        (range(31), "H2", 4, "left_ankle_roll_joint"),
        ([*G1_23, 13, 29, 30], "R1", 29, "head_pitch_joint"),
    ],
)
def test_unitrees_humanoids_are_told_apart_by_their_motors(tmp_path, slots, model, slot, joint):
    robot = unitree(tmp_path, slots, mode=6)
    assert f"chose: a Unitree {model}, from" in robot.said
    assert (robot.setup.config.profile == "unitree_g1") == (model == "G1")
    position = robot.signals["joint_position"]
    assert (position.topic, position.names[slot]) == ("/lowstate", joint)


def test_an_h1_2s_knee_has_its_own_limit(tmp_path):
    assert unitree(tmp_path, range(27), mode=6, efforts={3: 200}).detections == {}


def test_an_unknown_unitree_robot_gets_no_names_of_another(tmp_path):
    robot = unitree(tmp_path, range(33))
    assert robot.signals["joint_position"].names == list(map(str, range(33)))
    assert "not covered: the joints' names" in robot.said


@pytest.mark.parametrize(
    ("mode", "limits"),
    [
        (2, (88, 88, 5)),
        (5, (88, 139, 5)),
        (11, (139, 139, 5)),
        (13, (88, 139, 13.4)),
        (15, (139, 139, 13.4)),
        (99, (88, 139, 5)),
    ],
)
def test_the_g1s_hips_and_wrists_have_the_limits_of_its_mode_machine(tmp_path, mode, limits):
    slots = (6, 7, 28)  # the right hip's pitch and roll, and the right wrist's yaw
    robot = unitree(tmp_path, range(29), mode, dict(zip(slots, limits, strict=True)))
    loads = robot.case.frame.samples["joint_load"].values[:, slots]
    np.testing.assert_allclose(loads, 1, rtol=1e-6)
    assert ("which is no known G1's" in robot.said) == (mode == 99)


def test_a_given_urdf_replaces_the_g1s_limits(tmp_path):
    (first := tmp_path / "first").mkdir()
    names = unitree(first, range(29)).signals["joint_position"].names
    robot = unitree(tmp_path, range(29), 5, {3: 60}, dict.fromkeys(names, 60))
    assert (robot.setup.config.profile, robot.detections) == ("unitree_g1", {"effort_limit": 1})


def test_the_urdf_of_another_unitree_robot_is_refused(tmp_path):
    (first := tmp_path / "first").mkdir()
    names = unitree(first, range(29)).signals["joint_position"].names
    with pytest.raises(MemoryLayerError, match=r"it is a Unitree G1's, .* are a Unitree H1-2's"):
        unitree(tmp_path, range(27), limits=dict.fromkeys(names, 60))


def test_a_first_pose_that_is_far_from_level_is_said(tmp_path):
    lying = ("/imu", 50, lambda t: imu(t, angle=lambda t: 1.5 + t / 1000))
    assert "as upright, though it is 86° from level" in Tried(record(tmp_path, [lying])).said


def test_an_orientation_that_freezes_is_detected(tmp_path):
    freezing = ("/imu", 50, lambda t: imu(t, turn=(0, 1) if t > 6 else None))
    assert Tried(record(tmp_path, [freezing])).detections == {"orientation_frozen": 1}


def test_a_base_that_never_tilts_is_not_said_to_cover_falls(tmp_path):
    def odometry(t):
        message = blank("nav_msgs/msg/Odometry")
        message.pose.pose.position.z, message.pose.pose.orientation.w = 0.1, 1
        return message

    assert "not covered: perhaps falls" in Tried(record(tmp_path, [("/odom", 9, odometry)])).said


def test_a_second_arm_with_the_same_joint_names_is_not_taken_for_a_copy(tmp_path):
    streams = [
        ("/left/joint_states", 50, lambda t: joint_state(t, NAMES)),
        ("/right/joint_states", 50, lambda t: joint_state(t + 2, NAMES) if t < 7 else None),
    ]
    robot = Tried(record(tmp_path, streams))
    assert robot.detections == {"joints_silent_2": 1}
    assert "not covered: the joints on /right/joint_states" in robot.said


@pytest.mark.parametrize(
    ("name", "value", "fires"),
    [
        ("/emergency_button", lambda t: t > 7, True),
        ("/estop_released", lambda t: t < 7, True),
        ("/motors/no_fault", lambda t: t < 7, True),
        ("/emergency_stop", lambda t: t == 7 or None, True),
        ("/emergency_stop", lambda t: True, False),
        ("/estop_ok", lambda t: False, False),
        ("/fault_reset", lambda t: t > 7, False),
    ],
)
def test_a_bool_fires_when_it_turns_to_trouble_and_is_otherwise_named(tmp_path, name, value, fires):
    flag = (name, 10, lambda t: None if value(t) is None else blank(BOOL, data=value(t)))
    robot = Tried(record(tmp_path, [THREE_CONTROLLERS[0], flag]))
    assert (len(robot.detections), f"skipped: {name}" in robot.said) == (fires, not fires)


def test_names_from_a_bag_stay_text_in_the_configuration(tmp_path):
    names = ["a: b\n#", "null", "膝", "3 }"]
    streams = [
        ("/joint_states", 20, lambda t: joint_state(t, names, chosen=slice(2))),
        ("/joint_states", 20, lambda t: joint_state(t, names, chosen=slice(2, 3))),
        (
            "/joint_states",
            20,
            lambda t: joint_state(t, names, chosen=slice(3, 4)) if t < 7 else None,
        ),
        ("/policy/commands", 20, lambda t: blank(ARRAY, data=wanted(t, 4)[:3])),
    ]
    robot = Tried(record(tmp_path, streams))
    assert robot.signals["joint_position_command"].names == names[:3]
    assert (robot.found["errors"], len(robot.detections)) == ([], 1)
