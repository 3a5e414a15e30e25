"""Plans and lessons, with the real nodes."""

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from memory_layer import Client, SkillFailure
from support import cli, cli_json, until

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
        (lesson,) = memory.advice(memory.start("pick").task_id)
    assert '"retry" works' in lesson["text"]


def test_a_changed_model_file_is_logged_once(nodes, peer):
    def start_with(content):
        (nodes.folder / "policy.onnx").write_text(content)
        nodes.start("provenance: {files: [policy.onnx]}\nwindow: {before: 1s, after: 0s}")
        nodes.case(peer.dump())
        found = cli_json("events", "--code", "software", "--data-dir", nodes.data_dir.path)
        nodes.stop()
        return len(found)

    assert [start_with(content) for content in "aab"] == [1, 1, 2]
