"""Serialized messages and bags, made by `rosbags` and so with no ROS."""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from memory_layer.ring.topic import Topic
from support import shared

STORE = get_typestore(Stores.ROS2_JAZZY)
IMU, JOINTS, FLOAT = "sensor_msgs/msg/Imu", "sensor_msgs/msg/JointState", "std_msgs/msg/Float64"
LOW_STATE = "unitree_hg/msg/LowState"


def blank(name, store=STORE, /, **given):
    def default(description):
        node, detail = description
        if node.name == "BASE":
            return "" if detail[0] == "string" else 0
        if node.name == "NAME":
            return blank(detail, store)
        (inner, kind), count = detail[0], detail[1] if node.name == "ARRAY" else 0
        if inner.name == "BASE" and kind[0] != "string":
            return np.zeros(count, kind[0])
        return [default(detail[0]) for _ in range(count)]

    return store.types[name](
        **{key: default(kind) for key, kind in store.fielddefs[name][1]} | given
    )


def pack(message):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def topic(name, kind):
    return Topic(name=name, type=kind, definition=STORE.generate_msgdef(kind, ros_version=2)[0])


def number(value):
    return pack(blank(FLOAT, data=value))


def joints(names, position):
    return pack(blank(JOINTS, name=list(names), position=np.array(position, float)))


def imu(pitch=0.0, acceleration=(0, 0, 9.8), yaw=0.0):
    message = blank(IMU)
    (c, s), (cy, sy) = ((np.cos(angle / 2), np.sin(angle / 2)) for angle in (pitch, yaw))
    turn, felt = message.orientation, message.linear_acceleration
    turn.w, turn.x, turn.y, turn.z = c * cy, -s * sy, s * cy, c * sy
    felt.x, felt.y, felt.z = acceleration
    return pack(message)


def low_state():
    for path in shared("unitree/unitree_hg/msg").glob("*.msg"):
        STORE.register(get_types_from_msg(path.read_text(), f"unitree_hg/msg/{path.stem}"))
    return blank(LOW_STATE)


def write_bag(folder, messages, storage="MCAP", compression=None):
    """From (topic, type, time, content)."""
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(*compression)
    with writer:
        connections = {}
        for name, kind, time, content in messages:
            if name not in connections:
                connections[name] = writer.add_connection(name, kind, typestore=STORE)
            writer.write(connections[name], time, content)
    return folder
