"""Writing a case's bag through `rosbag2_py`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import rosbag2_py
from rosbag2_py import _storage

from memory_layer.bags.writer import Message, PortableWriter, qos_text
from memory_layer.base.units import NS
from memory_layer.ring.topic import Qos, Topic

_HAS_QOS_TYPE = hasattr(_storage, "QoS")  # from Jazzy on, as is a message's send time


class Rosbag2Writer:
    """The BagWriter that uses `rosbag2_py`."""

    name = "rosbag2_py"

    @staticmethod
    def has_mcap() -> bool:
        """On Humble it is a package of its own."""
        return "mcap" in rosbag2_py.get_registered_writers()

    def write(self, folder: Path, topics: Sequence[Topic], messages: Iterable[Message]) -> None:
        # rosbag2 looks up definitions itself. It finds none for an action's messages, and for a
        # service's it stores the .srv file. With either, rosbags refuses the whole bag.
        if any("/msg/" not in topic.type for topic in topics):
            self.name = PortableWriter.name
            PortableWriter().write(folder, topics, messages)
            return
        self.name = Rosbag2Writer.name
        options = rosbag2_py.StorageOptions(uri=str(folder), storage_id="sqlite3")
        if self.has_mcap():
            options.storage_id, options.storage_preset_profile = "mcap", "zstd_fast"
        writer = rosbag2_py.SequentialWriter()
        writer.open(options, rosbag2_py.ConverterOptions("cdr", "cdr"))
        for number, topic in enumerate(topics):
            writer.create_topic(_metadata(number, topic))
        for time, sent, index, content in messages:
            if _HAS_QOS_TYPE:
                writer.write(topics[index].name, content, time, sent)
            else:
                writer.write(topics[index].name, content, time)
        if hasattr(writer, "close"):
            writer.close()
        del writer  # where there is no `close`, this writes the metadata


def _metadata(number: int, topic: Topic) -> Any:
    common = {"name": topic.name, "type": topic.type, "serialization_format": "cdr"}
    if not _HAS_QOS_TYPE:
        return rosbag2_py.TopicMetadata(**common, offered_qos_profiles=qos_text(topic.qos))
    profiles = list(map(_profile, topic.qos))
    return rosbag2_py.TopicMetadata(
        id=number, **common, offered_qos_profiles=profiles, type_description_hash=topic.type_hash
    )


def _profile(qos: Qos) -> Any:
    profile = _storage.QoS(qos.depth)
    profile.reliability(_storage.rmw_qos_reliability_policy_t(qos.reliability))
    profile.durability(_storage.rmw_qos_durability_policy_t(qos.durability))
    profile.liveliness(_storage.rmw_qos_liveliness_policy_t(qos.liveliness))
    for name in ("deadline", "lifespan", "liveliness_lease_duration"):
        if period := getattr(qos, name):
            getattr(profile, name)(_storage.Duration(*divmod(period, NS)))
    return profile
