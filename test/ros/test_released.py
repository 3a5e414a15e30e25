"""The two promises, where it takes ROS to check them."""

import pytest

from support import cli_json, manifest, surface, until
from support.golden import GOLDEN


def test_every_released_topic_and_service_is_there(nodes, peer):
    nodes.start()
    for item in sorted(surface.released("graph")):
        until(lambda item=item: item in surface.graph(peer.node), item)


@pytest.mark.parametrize("case", sorted(GOLDEN.glob("*/pool/*")), ids=lambda case: case.parts[-3])
def test_a_released_case_replays_whole(case):
    recorded = sum(topic["messages"] for topic in manifest(case)["topics"])
    assert cli_json("replay", case, "--speed", 10)["messages"] == recorded
