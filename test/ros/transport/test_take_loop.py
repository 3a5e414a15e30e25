"""The compiled loop against rclpy's own `take_message`, on real DDS."""

import os
import subprocess
import sys

import pytest

from support import ROOT, until
from support.live import has_sequence_numbers

# isort: split

from std_msgs.msg import String

from memory_layer.base import cdr
from memory_layer.ros.transport import pubsub
from memory_layer.ros.transport.take_loop import PURE_PYTHON, TakenMessages, compiled_loop


@pytest.fixture
def subscribe(peer):
    if not os.environ.get("MEMORY_LAYER_CI") and not compiled_loop():
        pytest.skip("the compiled loop is not built, or not for this ROS")
    assert compiled_loop()
    return lambda: pubsub.PolledSubscription(peer.node, String, "/texts", pubsub.reliable())


def gathered(take, count):
    whole = TakenMessages()

    def is_whole():
        part = take()
        for name in whole.__slots__:
            getattr(whole, name).extend(getattr(part, name))
        return len(whole.contents) >= count

    until(is_whole, f"{count} messages")
    return whole


def test_it_takes_what_rclpy_takes_as_messages_grow_and_shrink(peer, subscribe):
    compiled, plain = subscribe(), subscribe()
    publisher = peer.publisher(String, "/texts")
    until(lambda: publisher.get_subscription_count() == 2)
    assert compiled.take_lists() == TakenMessages()
    texts = ["", "a", "b" * 1000, "c", "d" * 1_000_000, "", "é" * 7, *map(str, range(200))]
    for text in texts:
        publisher.publish(String(data=text))

    found = gathered(compiled.take_lists, len(texts))
    expected = gathered(lambda: TakenMessages.of(plain.take()), len(texts))
    assert [cdr.unpack_string(content).decode() for content in found.contents] == texts
    assert (found.contents, found.sent) == (expected.contents, expected.sent)
    assert found.sequence_numbers == expected.sequence_numbers
    if has_sequence_numbers():
        assert found.sequence_numbers == list(range(1, len(texts) + 1))
        assert all(got >= sent for got, sent in zip(found.received, found.sent, strict=True))
    assert list(map(bool, found.received)) == list(map(bool, expected.received))


def test_a_flood_is_taken_in_parts_with_nothing_skipped(peer, subscribe, monkeypatch):
    monkeypatch.setattr(pubsub, "DEPTH", 3)
    subscription = subscribe()
    publisher = peer.publisher(String, "/texts")
    for number in range(10):
        publisher.publish(String(data=str(number)))
    parts = []
    found = gathered(lambda: parts.append(subscription.take_lists()) or parts[-1], 10)
    assert [int(cdr.unpack_string(content)) for content in found.contents] == list(range(10))
    assert max(len(part.contents) for part in parts) <= 3


@pytest.mark.parametrize(
    "obstacle",
    [
        f"os.environ['{PURE_PYTHON}'] = '1'",
        "sys.modules['memory_layer.ros.transport._take_loop'] = None",
        "take_loop._CHECKED_RCLPY = ()",
    ],
    ids=["turned off", "not built", "an unchecked rclpy"],
)
def test_without_it_rclpy_is_used(obstacle):
    program = (
        "import os, sys; from memory_layer.ros.transport import take_loop\n"
        f"{obstacle}\nprint(take_loop.compiled_loop())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT) == b"None\n"
