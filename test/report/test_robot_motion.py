"""How the robot in a report is posed, from whatever a case has. No browser is needed."""

import numpy as np
import pytest

from memory_layer.cases.base_motion import BaseSource
from memory_layer.cases.foot_contact import foot_contacts
from memory_layer.cases.recording import Recording
from memory_layer.cases.trajectory import Trajectory
from memory_layer.report.robot_view import RobotView
from memory_layer.robot_model.urdf import RobotModel
from support import shared
from support.biped import LEGS, URDF, part, robot, short_case
from support.messages import IMU, STORE, blank, imu, joints, pack
from support.scenes import g1_case, icub_case, vector

pytest.importorskip("trimesh", reason="the review extra is not installed")
ODOMETRY, TF = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"


def lean(t):
    """Upright for a second, and then forward by 1.2 rad."""
    return 1.2 * np.clip((t - 1) / 0.8, 0, 1)


def pitched(angle):
    return np.cos(angle / 2), 0, np.sin(angle / 2), 0


def in_frame(frame, content):
    message = STORE.deserialize_cdr(content, IMU)
    message.header.frame_id = frame
    return pack(message)


def without_orientation(t, w=0):
    message = blank(IMU)
    message.orientation.w = w
    vector(message.angular_velocity, (0, 1.5 * (1 < t <= 1.8), 0))
    vector(message.linear_acceleration, (-9.8 * np.sin(lean(t)), 0, 9.8 * np.cos(lean(t))))
    return pack(message)


def odometry(t, pitch):
    message = blank(ODOMETRY, child_frame_id="pelvis")
    vector(message.pose.pose.position, (t, 0, 0))
    vector(message.pose.pose.orientation, pitched(pitch), "wxyz")
    return pack(message)


def tf(t):
    def transform(parent, child, position, pitch):
        one = blank("geometry_msgs/msg/TransformStamped", child_frame_id=child)
        one.header.frame_id = parent
        vector(one.transform.translation, position)
        vector(one.transform.rotation, pitched(pitch), "wxyz")
        return one

    frames = [
        transform("pelvis", "head", (0, 0, 0.5), 2),
        transform("odom", "base_footprint", (t, 0, 0), 0),
        transform("base_footprint", "pelvis", (0, 0, 0.75 - lean(t) / 4), lean(t)),
    ]
    return pack(blank(TF, transforms=frames))


SLANT = "signals: {tilt: {topic: /imu, field: orientation, as: tilt, reference: [-0.56, 0, 0.83]}}"
LEVEL_IMU = ("/imu", IMU, lambda t: imu(lean(t)))
SLANTED_IMU = ("/imu", IMU, lambda t: imu(lean(t) + 0.6))
SOURCES = {
    "an IMU": ([LEVEL_IMU], "", BaseSource.IMU),
    "a slant in the model": (
        [("/imu", IMU, lambda t: in_frame("sensor", imu(lean(t) + 0.6)))],
        "",
        BaseSource.IMU,
    ),
    "a slant in the configuration": ([SLANTED_IMU], SLANT, BaseSource.IMU),
    "a slant that nothing gives": ([SLANTED_IMU], "", BaseSource.IMU),
    "no orientation": ([("/imu", IMU, without_orientation)], "", BaseSource.IMU_ESTIMATE),
    "always the identity": (
        [("/imu", IMU, lambda t: without_orientation(t, w=1))],
        "",
        BaseSource.IMU_ESTIMATE,
    ),
    "odometry": ([("/odom", ODOMETRY, lambda t: odometry(t, lean(t)))], "", BaseSource.POSE),
    "2D odometry": ([("/odom", ODOMETRY, lambda t: odometry(t, 0)), LEVEL_IMU], "", BaseSource.IMU),
    "tf": ([("/tf", TF, tf)], "", BaseSource.POSE),
}


def moved(recording, urdf=URDF, base=None):
    return Trajectory(recording, RobotModel(urdf), -100, 100, base)


@pytest.mark.parametrize("name", SOURCES)
def test_it_is_upright_and_then_fallen_whatever_tells_of_its_base(name, tmp_path):
    streams, config, source = SOURCES[name]
    found = moved(short_case(tmp_path, *streams, config=config))
    assert found.base_motion.source is source
    assert found.base[0] == pytest.approx([0, 0, 0.75, 0, 0, 0], abs=0.02)
    assert found.base[-1, 3:] == pytest.approx([0, 1.2, 0], abs=0.05)
    if source is BaseSource.POSE:
        assert found.base[-1, 0] == pytest.approx(2, abs=0.05)


def test_mimics_follow_in_a_chain_and_missing_joints_gaps_and_contact_are_told(tmp_path):
    def state(t):
        return not 1 < t < 1.5 and joints([*LEGS[1:], "grip", "tail"], [0, 0, 0, t / 100, t])

    view = RobotView(short_case(tmp_path, state=state, urdf=URDF))
    last = {name: values[-1] for name, values in view.trajectory.angles.items()}
    assert [last[n] for n in ("grip", "grip_2", "grip_3")] == pytest.approx(
        [0.02, -0.02, 0.08], 0.02
    )
    (gap,) = view.data(None)["gaps"]
    assert gap["span"] == pytest.approx((-1, -0.5))
    notes = " ".join(map(str, view.notes()))
    assert "drawn at zero: left_hip." in notes
    assert "not drawn: tail." in notes
    assert "no fall is shown" in notes
    assert "contact, it is unknown" in notes


def test_an_arm_stays_on_its_base_though_its_wrist_has_an_imu(tmp_path):
    arm = robot("base", part("upper", "base", "a", xyz="0 0 0.2"), part("tool", "upper", "b"))
    wrist = ("/wrist/imu", IMU, lambda t: imu(t))
    found = moved(short_case(tmp_path, wrist, state=lambda t: joints("ab", [t, t])), arm)
    assert found.base_motion.source is BaseSource.FIXED
    assert not found.base.any()
    assert foot_contacts(None, RobotModel(arm), found) == []


def test_the_real_icubs_slanted_imu_and_its_feet_agree_with_motion_capture_and_force(tmp_path):
    recording, urdf = Recording(icub_case(tmp_path)), shared("icub/model.urdf").read_text()
    captured, estimated = (moved(recording, urdf, base) for base in (None, "imu"))
    assert estimated.base_motion.source is BaseSource.IMU_ESTIMATE
    assert np.abs(captured.base[:, 3:5] - estimated.base[:, 3:5]).max() < 0.08
    contacts = {
        each.foot.side: each for each in foot_contacts(recording, RobotModel(urdf), captured)
    }
    assert "right_foot" in contacts["r"].signal
    for each in contacts.values():
        height = np.min(
            [captured.clearances.get(n, 9 + captured.times * 0) for n in each.foot.links], 0
        )
        assert height[each.touching == 0].mean() > height[each.touching == 1].mean() + 0.005


def test_the_g1_stands_on_its_soles_and_then_lies_down(tmp_path):
    view = RobotView(Recording(g1_case(tmp_path)), shared("unitree/g1_29dof.urdf"))
    heights = view.trajectory.base[:, 2]
    assert heights[0] == pytest.approx(0.79, abs=0.02)
    assert view.trajectory.clearances["left_shoulder_pitch_link"][0] > 1
    assert view.trajectory.clearances["left_shoulder_pitch_link"][-1] < 0.5
    assert "inferred from its height" in " ".join(map(str, view.notes()))
