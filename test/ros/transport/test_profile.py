"""The choice of a DDS profile never overrides the user's own."""

import pytest

from memory_layer.ros.transport.profile import prefer_udp


@pytest.mark.parametrize(
    "own",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "/etc/robot.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "robot"},
    ],
)
def test_the_users_own_transport_settings_are_kept_with_a_warning(own):
    environment = dict(own)
    assert prefer_udp(environment).startswith("keeping your")
    assert environment == own


def test_another_middleware_stays_confined_to_this_host():
    own = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "ROS_LOCALHOST_ONLY": "1"}
    environment = dict(own)
    assert (prefer_udp(environment), environment) == (None, own)
