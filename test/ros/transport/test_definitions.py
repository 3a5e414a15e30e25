"""The stored definitions of action and service types, as another project's reader takes them."""

import bisect
import importlib

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")
pytest.importorskip("test_msgs.action", reason="test_msgs is not installed")

from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader

from memory_layer.bags.message_types import structure
from memory_layer.bags.writer import PortableWriter
from memory_layer.base.errors import MemoryLayerError
from memory_layer.ring.topic import Topic
from memory_layer.ros.transport import definitions

PARTS = {
    "msg": [""],
    "srv": ["_Request", "_Response", "_Event"],
    "action": ["_FeedbackMessage", "_Goal", "_GetResult_Response", "_SendGoal_Event"],
}
FOLDERS = [
    *(f"test_msgs/{folder}" for folder in PARTS),
    *("std_srvs/srv", "rcl_interfaces/srv", "nav_msgs/srv", "action_msgs/msg"),
]


def installed_topics(folder):
    module = importlib.import_module(folder.replace("/", "."))
    for name in (name for name in dir(module) if "_" not in name):
        for kind in (f"{folder}/{name}{part}" for part in PARTS[folder.split("/")[1]]):
            try:
                encoding, text = definitions.stored_definition(kind)
            except MemoryLayerError:
                assert kind.endswith("_Event")  # Humble has none
                continue
            topic = Topic(name=f"/{kind}", type=kind, definition=text, definition_encoding=encoding)
            if definitions.hash_follows_from_definition(kind):
                topic.type_hash = definitions.installed_hash(kind) or ""
            yield topic


def serialized(kind):
    """A default message, without the stray bytes that rclpy leaves after some empty sequences."""
    whole = serialize_message(kind())

    def is_enough(size):
        try:
            return deserialize_message(whole[:size], kind) == kind()
        except RuntimeError:
            return False

    return whole[: bisect.bisect_left(range(len(whole)), True, lo=5, key=is_enough)]


@pytest.mark.parametrize("folder", FOLDERS)
def test_rosbags_opens_a_bag_of_each_type_and_decodes_it(folder, tmp_path):
    topics = list(installed_topics(folder))
    sent = [serialized(definitions.message_class(topic.type)) for topic in topics]
    messages = [(n, n, n, content) for n, content in enumerate(sent)]
    PortableWriter().write(tmp_path / "bag", topics, messages)

    with AnyReader([tmp_path / "bag"]) as reader:
        read = list(reader.messages())
        for topic, (connection, _, content) in zip(topics, read, strict=True):
            names = list(definitions.message_class(topic.type).get_fields_and_field_types())
            if "wstring" not in topic.definition:  # rosbags decodes none
                message = reader.deserialize(content, connection.msgtype)
                assert [name for name in names if not hasattr(message, name)] == []
            if names:
                own = structure(topic.type, topic.definition, topic.definition_encoding)
                assert list(own) == names
    if definitions.installed_hash("std_msgs/msg/String"):
        assert any(topic.type_hash for topic in topics)
