"""One contract for both writers, read back by libraries that are not this project's."""

import re
import shutil
import subprocess

import pytest
import yaml
from rosbags.rosbag2 import Reader

from memory_layer.bags.writer import PortableWriter
from memory_layer.ring.topic import Qos, Topic
from support import until
from support.bench import COUNTER, counted

LATCHED = COUNTER.model_copy(update={"name": "/latched", "qos": [Qos(durability=1)]})
SENSOR = COUNTER.model_copy(update={"qos": [Qos(reliability=2, deadline=1_500_000_000)]})
SILENT = Topic(name="/silent", type="std_msgs/msg/String", definition="string data\n")
T0 = 1_800_000_000 * 10**9
MESSAGES = [(T0, T0, 0, counted(7))] + [(T0 + n * 10**7, T0, 1, counted(n)) for n in range(1, 100)]


def rosbag2():
    return pytest.importorskip("rosbag2_py", reason="rosbag2 comes only with a ROS install")


@pytest.fixture(params=["portable", "rosbag2_py"])
def bag(request, tmp_path):
    writer = PortableWriter()
    if request.param == "rosbag2_py":
        rosbag2()
        from memory_layer.ros.nodes.rosbag2_writer import Rosbag2Writer

        writer = Rosbag2Writer()
    writer.write(tmp_path / "bag", [LATCHED, SENSOR, SILENT], iter(MESSAGES))
    return tmp_path / "bag"


def test_messages_come_back_unchanged_with_their_definitions_and_qos(bag):
    with Reader(bag) as reader:
        found = [(c.topic, time, bytes(content)) for c, time, content in reader.messages()]
        connections = {connection.topic: connection for connection in reader.connections}
    assert found == [
        (["/latched", "/counter"][i], time, content) for time, _, i, content in MESSAGES
    ]
    assert "uint32 data" in connections["/counter"].msgdef.data
    assert connections["/silent"].msgcount == 0
    (latched,), (sensor,) = (
        connections[n].ext.offered_qos_profiles for n in ("/latched", "/counter")
    )
    assert (latched.durability.name, latched.reliability.name) == ("TRANSIENT_LOCAL", "RELIABLE")
    assert (sensor.durability.name, sensor.reliability.name) == ("VOLATILE", "BEST_EFFORT")
    assert (sensor.deadline.sec, sensor.deadline.nsec) == (1, 500_000_000)
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["message_count"], metadata["duration"]["nanoseconds"]) == (100, 99 * 10**7)


def test_ros2_bag_info_and_play_take_it(bag):
    rosbag2()
    from std_msgs.msg import UInt32

    from support.live import LATCHED, Peer

    ros2 = shutil.which("ros2")
    info = subprocess.run([ros2, "bag", "info", bag], capture_output=True, text=True, check=True)
    assert re.search(r"Messages:\s+100", info.stdout)
    peer, heard = Peer(), []
    peer.node.create_subscription(UInt32, "/latched", lambda m: heard.append(m.data), LATCHED)
    player = subprocess.Popen([ros2, "bag", "play", "--loop", bag], stdin=subprocess.DEVNULL)
    try:
        assert until(lambda: heard)[0] == 7
    finally:
        player.kill()
        player.wait()
        peer.close()
