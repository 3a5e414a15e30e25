"""Decoding a batch with NumPy, against `deserialize_message`, turn about in one run."""

import statistics
import time
from importlib.util import find_spec

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from memory_layer.bags.message_types import structure
from memory_layer.ring.segment import Batch
from memory_layer.ros.transport.definitions import definition
from memory_layer.signals.decoder import Decoder
from memory_layer.signals.field_path import FieldPath


def compare(name, message, paths):
    content = serialize_message(message)
    fields = structure(name, definition(name))
    decoder = Decoder(fields, [FieldPath.of(fields, path) for path in paths])
    for count in (70, 2000):  # one drain at 1 kHz, and a read of two seconds
        batch, ours, theirs = Batch.of([content] * count, range(count)), [], []
        for _ in range(15):
            began = time.perf_counter()
            for _ in range(10):
                decoder.decode(batch)
            ours.append((time.perf_counter() - began) / 10 / count)
            began = time.perf_counter()
            for _ in range(100):
                deserialize_message(content, type(message))
            theirs.append((time.perf_counter() - began) / 100)
        own, peer = statistics.median(ours), statistics.median(theirs)
        print(
            f"{name}, batches of {count}: {own * 1e6:.2f} us against {peer * 1e6:.0f} us, "
            f"{peer / own:.0f} times faster"
        )


def main():
    values = [0.1] * 29
    state = JointState(
        name=[f"humanoid_joint_{n}" for n in range(29)],
        position=values,
        velocity=values,
        effort=values,
    )
    compare("sensor_msgs/msg/JointState", state, ["position", "velocity", "effort"])
    if find_spec("unitree_hg"):
        from unitree_hg.msg import LowState

        paths = [f"motor_state[:29].{field}" for field in ("q", "dq", "tau_est")]
        compare("unitree_hg/msg/LowState", LowState(), [*paths, "imu_state.quaternion"])
    else:
        print("unitree_hg/msg/LowState: not measured, since unitree_hg is not sourced")
