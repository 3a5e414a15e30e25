"""Cases with real message types, made by the recorder itself with no ROS."""

import numpy as np
import pytest

from memory_layer.base import cdr
from memory_layer.base.units import NS
from memory_layer.capture.recorder import CaptureRecorder
from memory_layer.cases.provenance import Provenance
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from memory_layer.tasks.signal_source import RingSignalSource
from memory_layer.timeline.events import stamp
from support import cli, messages, shared
from support.bench import START, Bench
from support.messages import IMU, JOINTS, blank, pack

WRENCH = "geometry_msgs/msg/WrenchStamped"
TABLE = """
task: pick
phases: [reach, grasp]
retry: {code: slip, limit: 1}
otherwise: fail
"""


class Scene(Bench):
    """A test may change `provenance`, which every case then gets."""

    def __init__(self, folder, config="{}", *tables, robot_id="robot"):
        self.provenance, self.streams, self.before_sample = {}, [], lambda: None
        super().__init__(folder, config, *tables, robot_id=robot_id)

    def restart_ring(self):
        super().restart_ring()
        self.ring.topics.clear()

    def restart_recorder(self, **options):
        config, ring = self.config, Ring(self.data_dir.ring)
        setup = Setup(config, self.data_dir, self.robot_id, self._tables, self.namespace)
        self.detectors = setup.make_detectors(ring)

        def provenance(_):
            known = {"version": self.signal_source.version, "configuration": setup.effective()}
            return Provenance(**known | self.provenance)

        self.recorder = CaptureRecorder(
            self.data_dir,
            ring,
            config.window,
            config.triggers,
            lambda event: (provenance(event), []),
            provenance_at=provenance,
            opening=setup.openings(ring, self.detectors),
            **options,
        )

    @property
    def seconds(self):
        return (self.now.time - START.time) / NS

    def stream(self, name, kind, make, rate=100, role="state"):
        """`make` gets the seconds since the start, and gives a message or None."""
        writer = self.ring.add(messages.topic(name, kind).model_copy(update={"role": role}))
        self.streams.append((writer, make, NS // rate))

    def use_real_signals(self):
        """Time here is not the host's, so the test must patch `is_fresh`."""
        self.signal_source = Setup(self.config, self.data_dir, "", self._tables).signal_source()
        self.restart()

    def tick(self):
        if isinstance(self.signal_source, RingSignalSource):
            self.signal_source.look(self.now)
        self.log_writer.serve(self.now)
        found = {writer: [] for writer, _, _ in self.streams}
        finest = min((period for _, _, period in self.streams), default=NS // 10)
        for time in range(self.now.time - NS // 10 + finest, self.now.time + 1, finest):
            self.before_sample()
            for writer, make, period in self.streams:
                if time % period == 0 and (content := make((time - START.time) / NS)):
                    found[writer].append((content, time))
        for writer, own in found.items():
            if own:
                writer.append(self.now.epoch, Batch.of(*zip(*own, strict=True)))
        self.ring.advance(self.now)
        self.ring.tidy()
        for draft, moment in self.detectors.poll(self.now):
            self.log_writer.serve(self.now, events=[stamp(draft, moment, self.robot_id, "emit")])
        self.recorder.poll(self.now)

    def last_case(self):
        self.wait(self.config.window.after + 0.2)
        return self.cases()[-1]


def vector(target, values, fields="xyz"):
    for field, value in zip(fields, values, strict=True):
        setattr(target, field, float(value))


def wrench(force, torque=(0, 0, 0)):
    message = blank(WRENCH)
    vector(message.wrench.force, force)
    vector(message.wrench.torque, torque)
    return pack(message)


def humanoid(folder, *, commands=True, description=False):
    """The demo's physics, standing, with a fall detector."""
    pytest.importorskip("mujoco", reason="the demo extra is not installed")
    from memory_layer.demo.body import URDF, Body

    scene = Scene(
        folder,
        """
        window: {before: 4s, after: 0.5s}
        signals: {tilt: {topic: /imu, field: orientation, as: tilt}}
        detectors: {fall: {when: tilt > 0.5, for: 50ms, scope: stop}}
        """,
    )
    body = scene.body = Body()
    body.advance(1500)
    scene.before_sample = lambda: body.advance(10)

    def joints(_):
        state = dict(zip(("position", "velocity", "effort"), body.joint_state(), strict=True))
        return pack(blank(JOINTS, name=body.joints, **state))

    def imu(_):
        message, (spin, felt) = blank(IMU), body.inertial()
        vector(message.orientation, body.pose("pelvis")[1], "wxyz")
        vector(message.angular_velocity, spin)
        vector(message.linear_acceleration, felt)
        return pack(message)

    scene.stream("/joint_states", JOINTS, joints)
    scene.stream("/imu", IMU, imu)
    scene.stream("/left_foot", WRENCH, lambda _: wrench(body.foot_force("left")))
    if description:
        text = cdr.pack_string(URDF)
        scene.stream("/robot_description", cdr.STRING_TYPE, lambda t: t == 2 and text, rate=10)
    if commands:
        scene.stream(
            "/joint_commands",
            JOINTS,
            lambda _: messages.joints(body.joints, body.commanded),
            role="command",
        )
    return scene


def uci_cases(folder, name):
    """A case for each of a set's windows, and its authors' label."""
    blocks = [
        block.split()
        for block in shared(f"uci_failures/{name}.data.txt")
        .read_text()
        .strip()
        .replace("\n\n\n", "\n\n")
        .split("\n\n")
    ]
    windows = [np.array(block[1:], float).reshape(15, 6) for block in blocks]
    scene = Scene(folder, "window: {before: 1.45s, after: 0s}")
    rows = iter(np.concatenate(windows))
    scene.stream(
        "/wrench",
        WRENCH,
        lambda _: (row := next(rows, None)) is not None and wrench(row[:3], row[3:]),
        rate=10,
    )
    for number, _ in enumerate(windows):
        scene.wait(1.5)
        scene.emit(id=str(number), code=f"window_{number}")
    scene.wait(0.1)
    return scene, dict(zip(scene.cases(), (block[0] for block in blocks), strict=True))


def icub_case(folder):
    """The real walk, whole, as a case."""
    (config := folder / "icub.yaml").write_text(
        """
        topics: ["/*"]
        window: {before: 30s, after: 30s}
        signals: {foot: {topic: /left_foot/wrench, field: wrench.force.z}}
        detectors: {step: {when: foot < 20, rearm: 60s}}
        """
    )
    cli("scan", shared("icub/walking"), "--config", config, "--data-dir", folder / "icub")
    (case,) = (folder / "icub" / "cases").iterdir()
    return case


def g1_case(folder, config="profile: unitree_g1"):
    """A squat with an arm raised, and then a fall, in the vendor's own message."""
    state = messages.low_state()

    def at(seconds):
        depth, lean = min(seconds, 1.5) / 1.5, max(0, seconds - 2) * 1.5
        for motor, angle in {0: -1, 3: 1.8, 4: -0.8, 6: -1, 9: 1.8, 10: -0.8, 22: -2}.items():
            state.motor_state[motor].q = angle * depth
        state.imu_state.quaternion[:] = np.cos(lean / 2), 0, np.sin(lean / 2), 0
        state.imu_state.accelerometer[2] = 9.8 + seconds / 100
        return pack(state)

    times = range(10**18, 10**18 + 3 * NS, NS // 100)
    bag = messages.write_bag(
        folder / "g1_bag",
        (("/lowstate", messages.LOW_STATE, t, at((t - times[0]) / NS)) for t in times),
    )
    (folder / "g1.yaml").write_text(config)
    cli("scan", bag, "--config", folder / "g1.yaml", "--data-dir", folder / "g1")
    return next((folder / "g1" / "cases").iterdir())
