"""Topics with several types, and with the types of an action."""

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")
pytest.importorskip("test_msgs.action", reason="test_msgs is not installed")

from geometry_msgs.msg import Twist, TwistStamped
from rosbags.highlevel import AnyReader
from std_msgs.msg import Char, Float32, Float64
from test_msgs.action import Fibonacci

from support import manifest, until

CONFIG = """
discover: true
topics: [/go/_action/feedback, /letter]
window: {after: 0.3s}
"""


def test_a_case_has_each_type_that_is_sent_says_so_and_opens_in_rosbags(nodes, peers):
    first, second = peers("first"), peers("second")
    nodes.start(CONFIG)
    feedback = Fibonacci.Impl.FeedbackMessage()
    feedback.feedback.sequence = [1, 1, 2]
    first.stream(type(feedback), "/go/_action/feedback", lambda: feedback, rate=20)
    first.stream(Char, "/letter", lambda: Char(data=65), rate=20)
    first.stream(Float64, "/cmd_grip", lambda: Float64(data=64.0), rate=20)
    first.publisher(Twist, "/cmd_vel")
    until(lambda: nodes.recorded("/cmd_grip"))
    second.stream(TwistStamped, "/cmd_vel", TwistStamped, rate=20)
    second.stream(Float32, "/cmd_grip", lambda: Float32(data=32.0), rate=60)
    until(lambda: all(map(nodes.recorded, ("/cmd_vel", "/letter", "/go/_action/feedback"))))
    until(lambda: nodes.check("/cmd_grip").values["type"] == "std_msgs/msg/Float32")

    warning = (
        "its publishers have different types: "
        "geometry_msgs/msg/Twist, geometry_msgs/msg/TwistStamped"
    )
    assert (nodes.check("/cmd_vel").level, nodes.check("/cmd_vel").message) == ("warning", warning)
    case = nodes.case(first.dump())
    assert f"/cmd_vel: {warning}" in manifest(case)["warnings"]
    with AnyReader([case]) as reader:
        last = {c.topic: reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages()}
    assert last["/cmd_vel"].__msgtype__ == "geometry_msgs/msg/TwistStamped"
    assert (last["/cmd_grip"].data, last["/cmd_grip/earlier_1"].data) == (32, 64)
    assert list(last["/go/_action/feedback"].feedback.sequence) == [1, 1, 2]
    assert last["/letter"].data == 65

    second.close()
    until(lambda: nodes.check("/cmd_vel").level == "ok")
    assert nodes.check("/cmd_vel").values["type"] == "geometry_msgs/msg/Twist"
    assert f"/cmd_vel: {warning}" in manifest(nodes.case(first.dump()))["warnings"]
    nodes.stop()
