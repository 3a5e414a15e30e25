"""Under a Fast DDS Discovery Server, on the loopback."""

import os
import socket
import subprocess
import sys

import pytest

from support import cli, contents, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from sensor_msgs.msg import JointState

from memory_layer.ros.transport.profile import middleware

SERVER = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="server" is_default_profile="true">
    <rtps>
      <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
      <builtin>
        <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
        </metatrafficUnicastLocatorList>
      </builtin>
    </rtps>
  </participant>
</profiles>
"""
SERVE = "import rclpy; rclpy.init(); node = rclpy.create_node('server'); print(); input()"


@pytest.fixture
def _discovery_server(tmp_path, monkeypatch):
    if "fast" not in middleware(os.environ):
        pytest.skip("this is for another middleware")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (path := tmp_path / "server.xml").write_text(SERVER.format(port=port))
    # As on a robot. The server and its clients send no multicast, so they still stay on this host.
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.delenv("ROS_LOCALHOST_ONLY", raising=False)
    monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"127.0.0.1:{port}")
    monkeypatch.setenv("ROS_SUPER_CLIENT", "False")
    with subprocess.Popen(
        [sys.executable, "-u", "-c", SERVE],
        env={**os.environ, "FASTRTPS_DEFAULT_PROFILES_FILE": str(path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as server:
        try:
            assert server.stdout.readline()
            yield
        finally:
            server.kill()


@pytest.mark.usefixtures("_discovery_server")
def test_the_nodes_and_init_find_a_plain_clients_topics_and_parameters(nodes, peer):
    peer.node.declare_parameter("gain", 7)
    peer.stream(JointState, "/joint_states", lambda: JointState(name=["knee"], position=[0.1]))
    nodes.start("window: {after: 0s}")
    until(lambda: nodes.recorded("/joint_states"), "the topic to be recorded")
    assert nodes.check("transport") is None
    assert "joint_states" in cli("init", "--output", "-").stdout

    case = nodes.case(peer.dump())
    assert contents(case, "/joint_states")
    assert '"gain"' in (case / "case.json").read_text()
