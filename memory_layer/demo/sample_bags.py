"""Plain bags of the humanoid, at work and falling. They are simulated at full speed."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from mcap.writer import Writer
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_typestore
from std_msgs.msg import String

from memory_layer.demo.body import STEP, URDF, Body
from memory_layer.demo.gait import Gait
from memory_layer.demo.messages import STEPS, TOPICS, messages_of
from memory_layer.demo.motions import Motions

_RECORDED = ("joint_states", "imu", "joint_commands", "cmd_vel", "target")
_WEAK_JOINT, _WEAK_FROM, _WEAKENING = "right_knee", 19.0, 8.0  # seconds


def _add_channel(writer: Writer, topic: str, kind: type) -> int:
    name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
    definition, _ = get_typestore(Stores.ROS2_HUMBLE).generate_msgdef(name, ros_version=2)
    schema = writer.register_schema(name, "ros2msg", definition.encode())
    return writer.register_channel(f"/{topic}", "cdr", schema)


def _work(motions: Motions) -> None:
    motions.approach()
    motions.reach_for_box()
    motions.grip()
    motions.lift()
    motions.turn_to_free_spot()
    motions.put_down()
    motions.stow_arm()
    motions.walk(3.0)
    motions.walk(1.0)


@contextlib.contextmanager
def _recording(path: Path, body: Body) -> Iterator[Callable[[float], None]]:
    """Gives a function that runs the simulation for some seconds, and records it."""
    began = int(time.time()) * 10**9
    with path.open("xb") as file:
        writer = Writer(file)
        writer.start(profile="ros2")
        channels = {topic: _add_channel(writer, topic, TOPICS[topic]) for topic in _RECORDED}
        description = _add_channel(writer, "robot_description", String)
        writer.add_message(description, began, serialize_message(String(data=URDF)), began)

        def run_for(seconds: float) -> None:
            for _ in range(round(seconds / (STEPS * STEP))):
                body.advance(STEPS)
                now = began + body.nanoseconds
                for topic, message in messages_of(body, now, _RECORDED).items():
                    writer.add_message(channels[topic], now, serialize_message(message), now)

        run_for(1.0)
        yield run_for
        writer.finish()  # type: ignore[no-untyped-call]


def record_healthy_run(path: Path) -> None:
    body = Body()
    body.grip_force = 12.0
    with _recording(path, body) as run_for:
        _work(Motions(body, run_for))


def record_fall(path: Path) -> None:
    """It walks while a knee's drive weakens. Only the physics knows of the fault."""
    body = Body()
    with _recording(path, body) as run_for:
        motions = Motions(body, run_for)
        motions.stow_arm()
        body.walk(Gait(12.0))
        while body.tilt < 1 and body.time < 60:
            lost = min(max(0, body.time - _WEAK_FROM) / _WEAKENING, 1)
            body.strength[body.joints.index(_WEAK_JOINT)] = 1 - lost
            run_for(0.05)
        body.strength[:] = 0  # an emergency stop
        run_for(6.5)
