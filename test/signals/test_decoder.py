"""The decoder gives what `rosbags` and `rclpy` give, and survives any bytes."""

import contextlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from memory_layer.bags.message_types import NUMBERS, structure
from memory_layer.base.errors import SignalError
from memory_layer.ring.segment import Batch
from memory_layer.signals.decoder import Decoder
from memory_layer.signals.field_path import FieldPath
from support.messages import IMU, JOINTS, imu, joints, topic

PRIMITIVES = [*sorted(set(NUMBERS) - {"octet", "byte", "char"}), "string"]
ROS_TYPES = [
    *(
        f"sensor_msgs/msg/{name}"
        for name in (
            "Imu",
            "JointState",
            "Joy",
            "BatteryState",
            "PointCloud2",
            "MultiDOFJointState",
        )
    ),
    *(
        f"test_msgs/msg/{name}"
        for name in ("Arrays", "BoundedSequences", "UnboundedSequences", "MultiNested", "Defaults")
    ),
    "nav_msgs/msg/Odometry",
    "nav_msgs/msg/Path",
    "trajectory_msgs/msg/JointTrajectory",
    "std_msgs/msg/Float32MultiArray",
    "diagnostic_msgs/msg/DiagnosticArray",
    "rcl_interfaces/msg/ParameterEvent",
]


def invent(store, name, rng):
    def one(description):
        node, detail = description
        if node.name == "NAME":
            return invent(store, detail, rng)
        if node.name == "BASE":
            if detail[0] == "string":
                return rng.choice(["", "a", "é", "knee", "shoulder"])
            if detail[0].startswith("float"):
                return rng.choice([rng.randint(-999, 999) / 8, float("nan"), float("inf")])
            return (
                rng.random() < 0.5
                if detail[0] == "bool"
                else rng.randint(-99 * detail[0].startswith("int"), 99)
            )
        items = [
            one(detail[0]) for _ in range(detail[1] if node.name == "ARRAY" else rng.randint(0, 3))
        ]
        inner, kind = detail[0]
        if inner.name == "BASE" and kind[0] != "string":
            return np.array(items, "bool" if kind[0] == "bool" else NUMBERS[kind[0]])
        return items

    return store.types[name](**{key: one(kind) for key, kind in store.fielddefs[name][1]})


def some_path(fields, rng):
    """To one number, so that the expected value needs no rule for ordering columns."""
    steps = []
    while isinstance(fields, dict) and fields:
        name = rng.choice(list(fields))
        field = fields[name]
        steps.append((name, rng.randrange(-1, field.count or 3) if field.is_array else None))
        fields = field.kind
    return steps if isinstance(fields, str) and fields in NUMBERS else None


def look_up(message, steps):
    with contextlib.suppress(IndexError):
        for name, index in steps:
            message = getattr(message, name) if index is None else getattr(message, name)[index]
        return float(ord(message) if isinstance(message, bytes) else message)
    return np.nan


def agree(fields, contents, deserialize, rng):
    chosen = list(filter(None, (some_path(fields, rng) for _ in range(12))))
    texts = [".".join(n if i is None else f"{n}[{i}]" for n, i in steps) for steps in chosen]
    paths = [FieldPath.of(fields, text) for text in texts]
    decoder = Decoder(fields, paths)
    for batch in (
        *[contents[:1] * 3] * 3,
        *([content] * 2 for content in contents),
        contents,
        contents[::-1],
    ):
        messages = list(map(deserialize, batch))
        for steps, table in zip(
            chosen, decoder.decode(Batch.of(batch, [0] * len(batch))), strict=True
        ):
            found = table.values[:, 0] if table.labels else np.full(len(batch), np.nan)
            np.testing.assert_array_equal(found, [look_up(message, steps) for message in messages])


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.booleans())
def test_it_agrees_with_rosbags_on_invented_types(seed, little_endian):
    rng = random.Random(seed)
    store = get_typestore(Stores.EMPTY)
    kinds = list(PRIMITIVES)
    for name in ("Inner", "Middle", "Outer"):
        shapes = ("", "", "[]", "[2]", "[<=3]")
        text = "".join(
            f"{rng.choice(kinds)}{rng.choice(shapes)} f{n}\n" for n in range(rng.randint(1, 6))
        )
        store.register(get_types_from_msg(text, f"made/msg/{name}"))
        kinds += [name] * 4
    name = "made/msg/Outer"
    contents = [
        bytes(store.serialize_cdr(invent(store, name, rng), name, little_endian=little_endian))
        for _ in range(15)
    ]
    fields = structure(name, store.generate_msgdef(name, ros_version=2)[0])
    agree(fields, contents, lambda content: store.deserialize_cdr(content, name), rng)


@pytest.mark.parametrize("name", ROS_TYPES)
def test_it_agrees_with_rclpy_on_what_rclpy_serializes(name):
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    pytest.importorskip(f"{name.partition('/')[0]}.msg", reason="its package is not installed")
    from rclpy.serialization import deserialize_message, serialize_message

    from memory_layer.ros.transport.definitions import definition, message_class

    rng = random.Random(name)
    store = get_typestore(Stores.EMPTY)
    kind = message_class(name)
    store.register(get_types_from_msg(definition(name), name))
    made = (bytes(store.serialize_cdr(invent(store, name, rng), name)) for _ in range(20))
    contents = [serialize_message(deserialize_message(content, kind)) for content in made]
    for _ in range(3):
        agree(
            structure(name, definition(name)), contents, lambda c: deserialize_message(c, kind), rng
        )


def decode(kind, path, contents, **options):
    fields = structure(kind, topic("", kind).definition)
    decoder = Decoder(fields, [FieldPath.of(fields, path, **options)])
    return decoder.decode(Batch.of(contents, [0] * len(contents)))[0]


def test_joints_go_by_name_even_when_two_orders_have_the_same_size():
    contents = [joints("ab", [1, 2]), joints("ba", [4, 3]), joints("ab", [5]), joints("c", [])]
    table = decode(JOINTS, "position", contents)
    by_name = dict(zip(table.labels, table.values.T.tolist(), strict=True))
    np.testing.assert_equal(
        by_name, {"a": [1, 3, 5, np.nan], "b": [2, 4, np.nan, np.nan], "c": [np.nan] * 4}
    )
    assert decode(JOINTS, "position", contents, length=True).values[:, 0].tolist() == [2, 2, 1, 0]


@pytest.mark.parametrize(
    ("kind", "path", "cause"),
    [
        (IMU, "orientaton.x", "did you mean orientation"),
        (IMU, "orientation[0]", "not an array"),
        (IMU, "orientation_covariance[9]", "only 9 elements"),
        (IMU, "header.frame_id", "text"),
        (IMU, None, "give a `field`"),
    ],
)
def test_a_path_that_does_not_fit_says_why(kind, path, cause):
    with pytest.raises(SignalError, match=cause):
        decode(kind, path, [])


@settings(max_examples=300)
@given(st.data())
def test_damaged_messages_read_as_missing_and_spare_their_neighbours(data):
    kind, path, good = data.draw(
        st.sampled_from(
            [(JOINTS, "position", joints("ab", [1, 2])), (IMU, "linear_acceleration", imu())]
        )
    )
    bad = bytearray(good[: data.draw(st.integers(0, len(good)))] + data.draw(st.binary(max_size=8)))
    for place, value in data.draw(
        st.lists(st.tuples(st.integers(0, 60), st.integers(0, 255)), max_size=4)
    ):
        bad[place : place + 1] = [value]
    table = decode(kind, path, [good, bytes(bad), good])
    alone = decode(kind, path, [good])
    columns = [table.labels.index(label) for label in alone.labels]
    assert table.values[::2, columns].tolist() == alone.values.tolist() * 2
