"""What is isolated reaches nothing else, whatever the middleware and the user's settings."""

import contextlib
import os
import socket
import subprocess

import pytest

from memory_layer.base.isolation import command_to_join, isolated
from support import until


def zenoh_session(environment, router):
    """A real session, set up as rmw_zenoh does it: its own defaults, and then each override."""
    zenoh = pytest.importorskip("zenoh", reason="the package eclipse-zenoh is not installed")
    defaults = (
        f'mode="peer";connect/endpoints=["{router}"];listen/endpoints=["tcp/127.0.0.1:0"];'
        "scouting/multicast/enabled=false;"
    )
    config = zenoh.Config()
    for pair in filter(None, (defaults + environment.get("ZENOH_CONFIG_OVERRIDE", "")).split(";")):
        config.insert_json5(*pair.split("=", 1))
    return zenoh.open(config)


def test_on_zenoh_isolated_nodes_find_each_other_and_not_the_robots_router():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp/127.0.0.1:{probe.getsockname()[1]}"
    as_router = f'mode="router";connect/endpoints=[];listen/endpoints=["{address}"]'
    users = {"ZENOH_CONFIG_OVERRIDE": f'mode="client";connect/endpoints=["{address}"]'}
    with contextlib.ExitStack() as sessions:

        def start(environment):
            return sessions.enter_context(zenoh_session(environment, address))

        def peers_of(session):
            return {str(peer) for peer in session.info.peers_zid()}

        start({"ZENOH_CONFIG_OVERRIDE": as_router})
        robot = start({})
        ours = isolated(users)
        first = start(ours)
        others = isolated(users, prefer=int(ours["ROS_DOMAIN_ID"]))
        stranger = start(others)
        second = start(ours)

        until(lambda: robot.info.routers_zid() and peers_of(first) and peers_of(second))
        assert others["ROS_DOMAIN_ID"] != ours["ROS_DOMAIN_ID"]
        assert peers_of(first) == {str(second.zid())}
        assert not any(session.info.routers_zid() for session in (first, second, stranger))


@pytest.mark.parametrize(
    "name",
    [
        "ROS_DISCOVERY_SERVER",
        "ROS2_EASY_MODE",
        "FASTDDS_ENVIRONMENT_FILE",
        "CYCLONEDDS_URI",
        "ZENOH_SESSION_CONFIG_URI",
        "ZENOH_CONFIG_OVERRIDE",
    ],
)
def test_no_setting_that_leads_to_a_robot_is_left(name):
    assert "robot" not in str(isolated({name: "robot"}))


@pytest.mark.parametrize(
    ("distro", "middleware", "needed"),
    [
        ("jazzy", "rmw_fastrtps_cpp", "ROS_AUTOMATIC_DISCOVERY_RANGE"),
        ("humble", "rmw_cyclonedds_cpp", "ROS_LOCALHOST_ONLY"),
        ("jazzy", "rmw_zenoh_cpp", "ZENOH_CONFIG_OVERRIDE"),
    ],
)
def test_the_command_to_join_gives_a_shell_what_its_middleware_needs(distro, middleware, needed):
    environment = isolated({"ROS_DISTRO": distro}, domain=7)
    script = f"{command_to_join(environment, middleware)}; printenv ROS_DOMAIN_ID {needed}"
    printed = subprocess.check_output(["sh", "-c", script], env={"PATH": os.defpath}, text=True)
    assert printed.splitlines() == ["7", environment[needed]]
