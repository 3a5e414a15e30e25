"""Plans and lessons, with the real nodes."""

import hashlib

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from memory_layer import Client, SkillFailure
from support import children, cli, cli_json, manifest, until

TABLE = "{task: pick, phases: [grasp], retry: {code: slip}}"


def test_a_planned_task_moves_its_step_and_teaches_the_next_once_the_robot_is_quiet(nodes):
    nodes.start("tasks: [pick.yaml]\nlessons: {quiet: 0.5s}", pick=TABLE, only=["task_context"])
    place = ("--data-dir", nodes.data_dir.path)
    cli("plan", "add", "cup", "-w", "order", "--task", "pick", "--slot", "item=cup", *place)
    with Client() as memory:
        task = memory.start("pick", step="cup")
        assert (task.slots, memory.advice(task.task_id)) == ({"item": "cup"}, [])
        with memory.attempt("grasp"):
            raise SkillFailure("slip")
        with memory.attempt("grasp"):
            assert not nodes.data_dir.lessons.exists()
        assert memory.command("plan")["plan"]["steps"][0]["status"] == "done"
        until(lambda: cli_json("lessons", *place), "the reflection")
        until(lambda: not children(nodes.processes["task_context"].pid), "it to let go of the file")
        (lesson,) = memory.advice(memory.start("pick").task_id)
    assert '"retry" works' in lesson["text"]


def test_a_changed_model_file_is_logged_once(nodes, peer):
    def events(code):
        return cli_json("events", "--code", code, "--data-dir", nodes.data_dir.path)

    def logged():
        return [digest for event in events("software") for digest in event["data"]["file"].values()]

    def run_with(content):
        digest = hashlib.sha256(content).hexdigest()[:16]
        (nodes.folder / "policy.onnx").write_bytes(content)
        nodes.start("provenance: {files: [policy.onnx]}\nwindow: {before: 1s, after: 0s}")
        until(lambda: digest in logged(), "the file's hash in the log")
        dump = manifest(nodes.case(peer.dump()))["trigger"]["id"]
        until(lambda: dump in [event["id"] for event in events("dump")], "that node's next event")
        nodes.stop()
        return digest

    first, _, second = map(run_with, (b"a", b"a", b"b"))
    assert logged() == [first, second]
