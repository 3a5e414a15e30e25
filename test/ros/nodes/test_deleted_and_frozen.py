"""Real nodes whose files are deleted, whose case writer freezes, or whose log is down at a stop."""

import os
import shutil
import signal

import pytest

from support import case_writers, cli, cli_json, contents, manifest, until

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from std_msgs.msg import String, UInt32

from memory_layer import Client, MemoryLayerError, Window
from memory_layer.base.data_dir import PROCESSES

CONFIG = """
topics: [/count]
window: {before: 1s, after: 0s}
signals: {count: {topic: /count}}
listeners: {rosout: [/peer]}
"""


def codes(nodes):
    return [event["code"] for event in cli_json("events", "--data-dir", nodes.data_dir.path)]


@pytest.mark.parametrize("ring", ["", "ring: {path: shm}"])
def test_the_data_directory_and_the_ring_come_back_and_later_cases_have_data(nodes, peer, ring):
    nodes.start(CONFIG + ring)
    peer.stream(UInt32, "/count", lambda: UInt32(data=1))
    until(lambda: nodes.recorded("/count"))
    peer.emit("notice", code="before")
    for folder in (nodes.data_dir.ring.resolve(), nodes.data_dir.path):
        shutil.rmtree(folder, ignore_errors=True)
    peer.emit("notice", code="after")
    assert {"before", "log_deleted", "after"} <= set(codes(nodes))
    until(lambda: "ring_deleted" in [event["code"] for event in peer.events])
    until(lambda: all(map(nodes.data_dir.holder, PROCESSES)))
    count = until(lambda: nodes.recorded("/count"))
    until(lambda: (nodes.recorded("/count") or 0) > count + 100)
    assert len(Window.open(nodes.data_dir.path).read("count", 30).times) > 100

    peer.emitter.publish(String(data='{"type": "fail", "source": "gripper", "code": "comma",}'))
    (case,) = nodes.cases(1)
    assert (manifest(case)["code"], len(contents(case, "/count")) > 10) == ("comma", True)
    with Client() as client:
        with pytest.raises(MemoryLayerError, match="so it is still sent"):
            client.emit("fail", "gripper", code="of_a_client")
        client.flush()
    assert [manifest(case)["code"] for case in nodes.cases(2)] == ["comma", "of_a_client"]
    assert cli("run", "--data-dir", nodes.data_dir.path, check=False).stderr.count("already in use")


def test_a_frozen_case_writer_is_replaced(nodes, peer):
    nodes.start(CONFIG, only=["failure_trigger"])
    case_id = peer.dump()
    (writer,) = until(lambda: case_writers(nodes.processes["failure_trigger"].pid))
    os.kill(writer, signal.SIGSTOP)
    assert nodes.case(case_id).exists()
    assert writer not in case_writers(nodes.processes["failure_trigger"].pid)


def test_with_the_log_down_events_outlast_a_stop_and_a_deletion_is_reported(nodes, peer):
    nodes.start(CONFIG, only=["failure_trigger"])

    def is_waiting():
        peer.node.get_logger().error("the motor is hot")
        return nodes.check("failure_trigger").values["unlogged"]

    until(is_waiting)
    nodes.stop()
    nodes.restart("task_context", "failure_trigger")
    until(lambda: "log_error" in codes(nodes))

    until(lambda: (nodes.data_dir.spool / "cursor.json").exists())
    nodes.kill("task_context")
    shutil.rmtree(nodes.data_dir.path, ignore_errors=True)
    nodes.restart("task_context")
    until(lambda: "log_replaced" in codes(nodes))
