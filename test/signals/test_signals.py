"""Signals and detectors over a real ring, with time moved by hand."""

import time
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer import MemoryLayerError, Window
from memory_layer.base.clock import Moment
from memory_layer.base.units import NS
from memory_layer.capture.detectors import Detectors
from memory_layer.config.robot_setup import load_setup
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.ring.writer import RingWriter
from memory_layer.signals.window import publish_signals
from support.bench import START, later
from support.messages import (
    FLOAT,
    IMU,
    JOINTS,
    LOW_STATE,
    imu,
    joints,
    low_state,
    number,
    pack,
    topic,
)


class Robot:
    speed = 1

    def __init__(self, folder, config, start=START):
        (folder / "memory.yaml").write_text(config)
        self.setup = load_setup(config=str(folder / "memory.yaml"), data_dir=str(folder))
        self.setup.data_dir.link_ring(folder)
        self.root, self.now, self.start, self.found = self.setup.data_dir.ring, start, start, []
        self.restart_ring()
        self.restart_detectors()
        publish_signals(self.root, self.setup.signals, simulated=start.simulated)

    def restart_ring(self):
        self.ring, self._writers = RingWriter(self.root, 10**8, 30 * NS), {}
        self.ring.advance(self.now)

    def restart_detectors(self):
        self.detectors = Detectors(Ring(self.root), self.setup.signals, self.setup.detectors)

    def run(self, seconds, streams=(), rate=100, step=0.04):
        """Each stream is a topic, a type, and a function from seconds since the start to bytes."""
        end, period = later(self.now, seconds), NS // rate
        while self.now.time < end.time:
            before = self.now
            self.now = later(self.now, min(step, (end.time - self.now.time) / NS))
            took = (self.now.steady - before.steady) // self.speed
            self.now = replace(self.now, steady=before.steady + took)
            times = range((before.time // period + 1) * period, self.now.time + 1, period)
            for name, kind, make in streams:
                made = [
                    (t, m) for t in times if (m := make((t - self.start.time) / NS)) is not None
                ]
                if name not in self._writers:
                    self._writers[name] = self.ring.add(topic(name, kind))
                if made:
                    self._writers[name].append(
                        self.now.epoch, Batch.of([m for _, m in made], [t for t, _ in made])
                    )
            self.ring.advance(self.now)
            self.found += self.detectors.poll(self.now) if self.detectors else []
        return self

    @property
    def seen(self):
        return [
            (draft.code, round((moment.time - self.start.time) / NS, 3))
            for draft, moment in self.found
        ]


def x(make):
    return [("/x", FLOAT, lambda t: None if (value := make(t)) is None else number(value))]


def config(when, **signal):
    return yaml.safe_dump({"signals": {"x": {"topic": "/x", **signal}}, "detectors": {"d": when}})


def simulated(tmp_path, text):
    """Its clock stands still while it is read."""
    return Robot(tmp_path, text, replace(START, epoch=START.epoch + "/sim", ros=START.time))


def test_a_two_millisecond_impact_is_caught_with_the_value_that_tripped_it(tmp_path):
    robot = Robot(tmp_path, config("x > 50"))
    robot.run(2, x(lambda t: 80 if 1.0105 < t < 1.0125 else 9.8), rate=1000)
    assert robot.seen == [("d", 1.011)]
    assert robot.found[0][0].data["values"] == {"x": 80}


def test_it_fires_once_after_its_hold_and_rearms_when_it_ends(tmp_path):
    robot = Robot(tmp_path, config({"when": "x", "for": "100ms", "rearm": "500ms"}))
    stretches = [(1, 1.05), (2, 3), (3.2, 4), (5, 6)]
    robot.run(7, x(lambda t: any(start <= t < end for start, end in stretches)))
    assert robot.seen == [("d", 2.1), ("d", 5.1)]


def test_nan_raises_one_alarm_and_neither_fires_nor_rearms(tmp_path):
    robot = Robot(tmp_path, config("not x < 1"))
    robot.run(10, x(lambda t: np.nan if int(t) in (6, 8) else t >= 7))
    assert [code for code, _ in robot.seen] == ["signal_unknown", "d"]


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        ({"field": "dta"}, "did you mean data?"),
        ({"topic": "/y"}, "nothing has been received on /y"),
    ],
)
def test_a_detector_that_cannot_tell_says_why(tmp_path, signal, cause):
    ((draft, _),) = Robot(tmp_path, config("x", **signal)).run(7, x(lambda t: 1)).found
    assert draft.code == "signal_unknown"
    assert cause in draft.data["message"]


def test_a_nan_can_itself_be_detected(tmp_path):
    robot = Robot(tmp_path, config("x", **{"as": "invalid"}))
    assert robot.run(2, x(lambda t: np.nan if t == 1 else 0)).seen == [("d", 1)]


@pytest.mark.parametrize(("joint", "code"), [("knee", "d"), ("kne", "signal_unknown")])
def test_a_joints_age_fires_only_if_there_is_such_a_joint(tmp_path, joint, code):
    robot = Robot(tmp_path, config("x > 1", joint=joint, **{"as": "age"}))
    robot.run(6, [("/x", JOINTS, lambda t: joints(["knee" if t < 4 else "hip"], [0]))])
    assert [found for found, _ in robot.seen] == [code]


@pytest.mark.parametrize("clock", ["host", "simulated"])
def test_the_recorders_own_absence_is_not_a_silent_topic(tmp_path, clock):
    """It is back at 14 s, and finds the publisher only at that one's next announcement."""
    make = simulated if clock == "simulated" else Robot
    robot = make(tmp_path, config("x > 0.5", **{"as": "age"})).run(4, x(lambda t: 1))
    if clock == "simulated":  # which stands still until /clock is heard, and then leaps
        robot.restart_ring()
    robot.now = replace(later(robot.now, 10), steady=robot.now.steady + NS // 10)
    if clock == "host":
        robot.restart_ring()
    robot.run(8, x(lambda t: 1 if 17.5 < t <= 20 else None))
    assert robot.seen == [("d", 20.51)]


def test_a_fast_simulation_does_not_shorten_the_time_to_find_a_publisher(tmp_path):
    """At five times real time, the 3 s until it is found are 15 s."""
    robot = simulated(tmp_path, config("x > 0.5", **{"as": "age"})).run(4, x(lambda t: 1))
    robot.restart_ring()
    robot.speed = 5
    robot.run(30, x(lambda t: 1 if 19 < t <= 32 else None), step=0.2)
    assert robot.seen == [("d", 32.51)]


def test_a_driver_that_repeats_its_samples_is_not_frozen(tmp_path):
    robot = Robot(
        tmp_path,
        "profile: ros2_control\nremap: {imu_sensor_broadcaster/imu: /i}\n"
        "detectors: {joints_silent: off}",
    )
    robot.run(9, [("/i", IMU, lambda t: imu(acceleration=(0, 0, 9 + int(min(t, 5) * 10) / 100)))])
    assert robot.seen == [("imu_frozen", 7.01)]


def test_a_restarted_detector_misses_nothing_and_repeats_nothing(tmp_path):
    stream = x(lambda t: 1 <= t < 3 or 4 <= t < 4.1)
    robot = Robot(tmp_path, config("x")).run(2, stream)
    position, robot.detectors = robot.detectors.position(), None
    robot.run(3, stream).restart_detectors()
    robot.detectors.resume(position, robot.now)
    assert robot.run(1, stream).seen == [("d", 1), ("d", 4)]


def test_a_simulation_reset_starts_afresh(tmp_path):
    robot = simulated(tmp_path, config("x for 1s")).run(0.8, x(lambda t: 1))
    robot.now = robot.start = replace(robot.now, epoch=START.epoch + "/again", time=0, ros=0)
    robot.ring.advance(robot.now)
    assert robot.run(2, x(lambda t: 1)).seen == [("d", 1.01)]


@settings(max_examples=15)
@given(seed=st.integers(0, 999), step=st.sampled_from([0.013, 0.1, 0.24]))
def test_detections_do_not_depend_on_how_samples_are_batched(tmp_path_factory, seed, step):
    text = """
      signals:
        age: {topic: /x, as: age}
        mean: {topic: /x, smooth: 70ms}
        slope: {of: mean, as: rate}
        still: {topic: /x, as: unchanged}
        down: {topic: /x, as: contact, above: 2.5, below: 0.5, max_age: 25ms, when_silent: 0}
      detectors:
        {a: age > 0.015, b: slope > 31.3 and mean > 1.51, c: still > 0.015, d: down for 30ms}
    """
    values = np.random.default_rng(seed).integers(-1, 4, 500).tolist()
    stream = x(lambda t: None if (value := values[round(t * 100)]) < 0 else value)
    first, second = (
        Robot(tmp_path_factory.mktemp("r"), text).run(4, stream, step=s).seen for s in (0.04, step)
    )
    assert (
        sorted(s for s in first if s[0] in "abcd")
        == sorted(s for s in second if s[0] in "abcd")
        != []
    )


def test_any_process_reads_signals_as_arrays(tmp_path):
    robot = simulated(tmp_path, "signals: {tilt: {topic: /imu, field: orientation, as: tilt}}")
    robot.run(5, [("/imu", IMU, lambda t: imu(pitch=t / 10, yaw=t))])
    mine = {
        "turning": {"of": "tilt", "as": "rate"},
        "felt": {"topic": "imu", "field": "linear_acceleration"},
    }
    window = Window.open(tmp_path, signals=mine)

    times, values = window.read("tilt", last=2.0)
    np.testing.assert_allclose(times, 1000 + np.arange(301, 501) / 100)
    np.testing.assert_allclose(values, (times - 1000) / 10)
    np.testing.assert_allclose(window.read("turning", last="500ms").values, [0.1] * 50)
    felt = window.read("felt", last=0.01)
    assert (felt.names, felt.values.tolist()) == (("x", "y", "z"), [[0, 0, 9.8]])
    robot.ring.advance(replace(robot.now, steady=time.monotonic_ns() - 60 * NS))
    assert not window.live
    with pytest.raises(MemoryLayerError, match="did you mean tilt"):
        window.read("tlt")


def test_two_publishers_with_different_joints_share_a_topic(tmp_path):
    text = """
      signals:
        knee: {topic: /j, field: position, joint: knee}
        all: {topic: /j, field: position}
    """
    legs, arm = joints(["hip", "knee"], [1, 2]), joints(["elbow"], [3])
    simulated(tmp_path, text).run(
        4, [("/j", JOINTS, lambda t: arm if round(t * 100) % 2 and t < 2 else legs)]
    )
    window = Window.open(tmp_path)

    assert window.read("knee", last=4).values.tolist() == [2] * 300
    found = window.read("all", last=4)
    by_name = dict(zip(found.names, found.values.T, strict=True))
    np.testing.assert_equal([by_name[name][150] for name in ("hip", "knee", "elbow")], [1, 2, 3])
    np.testing.assert_equal(
        [by_name[name][-1] for name in ("hip", "knee", "elbow")], [1, 2, np.nan]
    )


def test_support_from_a_force_with_hysteresis_and_a_contact_that_is_silent_in_the_air(tmp_path):
    text = """
      signals:
        l: {topic: /x, as: contact, above: 50, below: 20}
        r: {topic: /r, max_age: 50ms, when_silent: 0}
        support: {of: [l, r], as: support}
    """
    force, touching = [0, 30, 60, 30, 10], [False, True, True, False, False]
    right = ("/r", FLOAT, lambda t: number(1) if touching[int(t - 5.001)] else None)
    simulated(tmp_path, text).run(5).run(5, [*x(lambda t: force[int(t - 5.001)]), right])
    times, values = Window.open(tmp_path).read("support", last=5)
    assert values[times.searchsorted(1005.5 + np.arange(5))].tolist() == [0, 2, 3, 1, 0]


def test_the_g1_profile_reads_low_state(tmp_path):
    message = low_state()

    def state(t):
        message.imu_state.quaternion[:] = [0.7, 0, 0.7, 0] if t >= 3 else [1, 0, 0, 0]
        message.imu_state.accelerometer[:] = [0, 0, 9 + t / 10]
        message.motor_state[3].q, message.motor_state[3].tau_est = 0.5, -138 if 1 <= t < 2 else 100
        message.motor_state[30].temperature[:] = 127
        message.motor_state[9].temperature[:] = 110 * (t >= 4)
        return pack(message)

    robot = simulated(tmp_path, "profile: unitree_g1").run(6, [("/lowstate", LOW_STATE, state)])
    assert robot.seen == [("effort_limit", 1.5), ("fall", 3.05), ("overheating", 5)]
    assert "joint_load[left_knee_joint] is -0.99" in robot.found[0][0].data["message"]
    found = Window.open(tmp_path).read("joint_position")
    assert (found.values.shape, found.names[3], found.values[0, 3]) == (
        (100, 29),
        "left_knee_joint",
        0.5,
    )


def test_latest_gives_every_signal_now(tmp_path):
    robot = Robot(tmp_path, config("x > 9"), later(Moment.now(), 600)).run(1, x(lambda t: 7))
    assert Window.open(tmp_path).latest() == {"x": 7}
    robot.ring.advance(replace(robot.now, steady=0))
    assert Window.open(tmp_path).latest() == {"x": None}
