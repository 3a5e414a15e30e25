"""Writing a rosbag2 bag with no ROS: one MCAP file, and metadata that every distro can read."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import yaml
from mcap.writer import Writer

from memory_layer.ring.topic import Qos, Topic

METADATA_VERSION = 8  # the newest that Humble's rosbag2 reads
_INFINITE = {"sec": 9223372036, "nsec": 854775807}

Message = tuple[int, int, int, bytes]
"""Its time and send time in ns, its topic's place in the list of topics, and its bytes."""


class BagWriter(Protocol):
    """Anything that can write a rosbag2 bag into a folder."""

    name: str

    def write(self, folder: Path, topics: Sequence[Topic], messages: Iterable[Message]) -> None:
        """Create a bag in a folder that doesn't exist yet, from messages in time order."""


def qos_text(offered: Sequence[Qos]) -> str:
    """QoS profiles as bags up to version 8 spell them."""

    def period(nanoseconds: int) -> dict[str, int]:
        seconds, rest = divmod(nanoseconds, 10**9)
        return {"sec": seconds, "nsec": rest} if nanoseconds else dict(_INFINITE)

    timed = ("deadline", "lifespan", "liveliness_lease_duration")
    profiles = [
        {key: period(value) if key in timed else value for key, value in qos.model_dump().items()}
        | {"avoid_ros_namespace_conventions": False}
        for qos in offered
    ]
    return yaml.safe_dump(profiles, sort_keys=False).strip() if profiles else ""


class PortableWriter:
    """The BagWriter that needs no ROS."""

    name = "portable"

    def write(self, folder: Path, topics: Sequence[Topic], messages: Iterable[Message]) -> None:
        folder.mkdir()
        file_name = f"{folder.name}_0.mcap"
        counts: Counter[int] = Counter()
        first = last = 0
        with (folder / file_name).open("wb") as file:
            writer = Writer(file)
            writer.start(profile="ros2", library="memory_layer")
            channels = _register(writer, topics)
            for last, sent, index, content in messages:
                first = first if counts else last
                counts[index] += 1
                writer.add_message(channels[index], last, content, sent)
            metadata = _metadata(file_name, topics, counts, first, last)
            writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(metadata)})
            writer.finish()  # type: ignore[no-untyped-call]
        text = yaml.safe_dump({"rosbag2_bagfile_information": metadata}, sort_keys=False)
        (folder / "metadata.yaml").write_text(text, encoding="utf-8")


def _register(writer: Writer, topics: Sequence[Topic]) -> list[int]:
    schemas = {
        name: writer.register_schema(name, topic.definition_encoding, topic.definition.encode())
        for name, topic in {topic.type: topic for topic in topics}.items()
    }
    return [
        writer.register_channel(
            topic.name,
            "cdr",
            schemas[topic.type],
            {"offered_qos_profiles": qos_text(topic.qos), "topic_type_hash": topic.type_hash},
        )
        for topic in topics
    ]


def _metadata(
    file_name: str, topics: Sequence[Topic], counts: Counter[int], first: int, last: int
) -> dict[str, Any]:
    def extent() -> dict[str, Any]:  # made twice, so that the YAML needs no alias
        return {
            "duration": {"nanoseconds": last - first},
            "starting_time": {"nanoseconds_since_epoch": first},
            "message_count": counts.total(),
        }

    return {
        "version": METADATA_VERSION,
        "storage_identifier": "mcap",
        **extent(),
        "topics_with_message_count": [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": qos_text(topic.qos),
                    "type_description_hash": topic.type_hash,
                },
                "message_count": counts[index],
            }
            for index, topic in enumerate(topics)
        ],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file_name],
        "files": [{"path": file_name, **extent()}],
        "custom_data": None,
        "ros_distro": os.environ.get("ROS_DISTRO", ""),
    }
