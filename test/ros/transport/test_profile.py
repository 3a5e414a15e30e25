"""The middleware's settings never override the user's own, and hold on the real sockets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from memory_layer.base.isolation import isolated
from memory_layer.ros.transport import cyclone_dds, profile
from memory_layer.ros.transport.profile import RECEIVE_BUFFER, configure, router_hint

FAST = {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"}
CYCLONE = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
ZENOH = {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}
LIMIT = int(Path("/proc/sys/net/core/rmem_max").read_text())

# Over several lines, as Unitree's setup.sh has it.
LOOPBACK = """<CycloneDDS><Domain><General><Interfaces>
    <NetworkInterface name="lo"/>
</Interfaces></General></Domain></CycloneDDS>"""
SMALL_BUFFER = LOOPBACK.replace(
    "</General>", '</General><Internal><SocketReceiveBufferSize max="150 kB"/></Internal>'
)
CYCLONE_PARTICIPANT = """
import os
from cyclonedds.domain import DomainParticipant
participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
"""
PRINT_SOCKETS = """
import json, os, socket
found = []
for number in map(int, os.listdir("/proc/self/fd")):
    try:
        each = socket.fromfd(number, socket.AF_INET, socket.SOCK_DGRAM)
        size = each.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2  # Linux doubles it
        found.append([each.getsockname(), size])
    except OSError:
        pass
print(json.dumps(found))
"""


def receive_buffers(program, environment):
    """The sizes on the sockets at which the program's participant listens."""
    command = [sys.executable, "-c", program + PRINT_SOCKETS]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert not done.returncode, done.stderr
    first = 7400 + 250 * int(environment["ROS_DOMAIN_ID"])
    sockets = json.loads(done.stdout)
    return {size for address, size in sockets if address[1:] and 0 <= address[1] - first < 250}


@pytest.mark.parametrize(
    "own",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "/etc/robot.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "robot"},
        {"ROS_LOCALHOST_ONLY": "1", "ROS_DISCOVERY_SERVER": "robot", "ROS_SUPER_CLIENT": "TRUE"},
    ],
)
def test_the_users_own_transport_settings_are_kept_with_a_warning(own):
    environment = FAST | own
    assert configure(environment)["transport"].startswith("keeping your")
    assert environment == FAST | own


def test_a_profile_in_the_current_folder_is_kept_except_in_isolation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert "DEFAULT_FASTRTPS_PROFILES.xml" in configure(dict(FAST))["transport"]
    assert "transport" not in configure(isolated(FAST))


@pytest.mark.parametrize("middleware", [CYCLONE, ZENOH])
def test_another_middleware_stays_confined_to_this_host(middleware):
    own = middleware | {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    environment = dict(own)
    assert "transport" not in configure(environment)
    environment.pop("CYCLONEDDS_URI", None)
    assert environment == own


@pytest.mark.parametrize(
    ("protocol", "is_blind"),
    [
        ("<discoveryProtocol> CLIENT </discoveryProtocol>", True),
        ("<discoveryProtocol>SUPER_CLIENT</discoveryProtocol>", False),
        ("<!-- <discoveryProtocol>CLIENT</discoveryProtocol> -->", False),
    ],
)
def test_a_profile_that_makes_a_plain_client_is_named_in_a_warning(tmp_path, protocol, is_blind):
    (path := tmp_path / "robot.xml").write_text(protocol)
    warnings = configure(FAST | {"FASTRTPS_DEFAULT_PROFILES_FILE": str(path)})
    assert (str(path) in warnings.get("discovery", "")) == is_blind


def test_the_default_middleware_gets_the_receive_buffer():
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    if "zenoh" in profile.middleware(os.environ):
        pytest.skip("this is for another middleware")
    program = "from memory_layer.ros.client.connect import connect\nclient = connect('/')\n"
    assert receive_buffers(program, dict(os.environ)) == {min(RECEIVE_BUFFER, LIMIT)}


@pytest.mark.parametrize("form", ["{text}", "{path}", "file://{path}", "{empty},{text},{empty}"])
@pytest.mark.parametrize(
    ("text", "size"), [(LOOPBACK, RECEIVE_BUFFER), (SMALL_BUFFER, 153_600)], ids=["ours", "theirs"]
)
def test_cyclone_gets_the_buffer_unless_the_user_has_set_one(tmp_path, form, text, size):
    pytest.importorskip("cyclonedds", reason="the package cyclonedds is not installed")
    (path := tmp_path / "robot.xml").write_text(text)
    (empty := tmp_path / "empty.xml").write_text("<CycloneDDS><Domain/></CycloneDDS>")
    own = form.format(text=text, path=path, empty=empty)
    environment = {**os.environ, **CYCLONE, "CYCLONEDDS_URI": own}
    configure(environment)
    assert environment["CYCLONEDDS_URI"].endswith(own)
    assert receive_buffers(CYCLONE_PARTICIPANT, environment) == {min(size, LIMIT)}


def test_cyclone_starts_on_a_host_that_allows_less_than_is_asked_for():
    pytest.importorskip("cyclonedds", reason="the package cyclonedds is not installed")
    environment = {**os.environ, "CYCLONEDDS_URI": LOOPBACK}
    cyclone_dds.ask_for_buffer(environment, min(3 * LIMIT, 2**31 - 1))
    assert receive_buffers(CYCLONE_PARTICIPANT, environment) == {LIMIT}


def test_a_low_limit_gives_a_warning_wherever_udp_is_used(tmp_path, monkeypatch):
    (limit := tmp_path / "rmem_max").write_text("212992\n")
    monkeypatch.setattr(profile, "_BUFFER_LIMIT", limit)
    assert "is 212992" in configure(dict(FAST))["buffer"]
    assert "is 212992" in configure(dict(CYCLONE))["buffer"]
    assert configure(dict(ZENOH)) == {}


def test_the_router_is_mentioned_only_where_one_is_needed():
    assert "rmw_zenohd" in router_hint(ZENOH)
    assert router_hint(isolated(ZENOH)) is None
    assert router_hint(FAST) is None
