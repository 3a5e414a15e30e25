"""The MCP server, through the official client."""

from support.mcp_client import talk
from support.messages import FLOAT, number
from support.scenes import TABLE, Scene


def test_it_answers_about_the_past_and_by_default_changes_nothing(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0s}", TABLE)
    scene.stream("/x", FLOAT, lambda _: number(1))
    scene.send("plan", work_order="w", operations=[{"op": "add", "step": "cup", "task": "pick"}])
    for codes in (("slip", None, None), ("dropped",)):
        scene.do("start", task="pick")
        scene.wait(1)
        for code in codes:
            scene.result(code, message="掉了")
    case = scene.last_case()

    async def conversation(call, tools):
        assert tools.isdisjoint({"change_plan", "record_episode"})
        assert "Unknown tool" in await call(
            "change_plan", work_order="w", operations=[{"op": "undo"}]
        )
        assert (await call("reflect"))["episodes"] == 2
        assert '"retry" works' in (await call("recall", text="slipping"))["lessons"][0]["text"]
        assert (await call("task_context", task="pick"))["tasks"][0]["status"] == "failed"
        assert "cup: pick [ready]" in (await call("query_plan"))["text"]
        assert "did you mean cup" in await call("query_plan", question="replaced", step="cap")
        assert (await call("search_events", code="slip", type="fail"))["events"][0][
            "detail"
        ] == "掉了"
        (failed,) = (await call("search_episodes", outcome="failed"))["episodes"]
        assert (await call("get_episode", episode_id=failed["episode_id"]))["events"][-1][
            "code"
        ] == "dropped"
        assert (await call("search_cases", code="dropped"))["cases"][0]["case_id"] == case.name
        assert (await call("explain_case", case_id=case.name))["phase"] == "reach"
        assert "not a time" in await call("search_cases", since="lunch")

    talk(scene.data_dir.path, conversation)


def test_with_leave_it_changes_a_plan_and_records_an_episode(tmp_path):
    async def conversation(call, tools):
        assert len(tools) == 18
        steps = [
            {"op": "add", "step": "a", "task": "t"},
            {"op": "add", "step": "b", "task": "t", "after": ["a"]},
        ]
        assert (
            "b: t [blocked by a]"
            in (await call("change_plan", work_order="w", operations=steps))["text"]
        )
        assert "cycle" in await call(
            "change_plan", work_order="w", operations=[{"op": "depend", "step": "a", "on": "b"}]
        )
        done = [{"action": "push", "code": "stuck"}, {"action": "pull", "ok": True}]
        assert (await call("record_episode", goal="open the door", ok=True, steps=done))[
            "verdict"
        ] == "recovered"
        huge = [*done, {"action": "x" * 100_000}]
        assert "limited" in await call("record_episode", goal="g", ok=True, steps=huge)
        assert "acton" in await call("record_episode", goal="g", ok=True, steps=[{"acton": "a"}])
        assert len((await call("search_episodes"))["episodes"]) == 1
        assert "did you mean task" in await call("search_episodes", taks="t")
        undo = {"work_order": "w", "operations": [{"op": "undo"}]}
        assert "has changed" in await call("change_plan", **undo, revision=0)
        assert (await call("change_plan", **undo, revision=1))["revision"] == 2
        assert (await call("task_context"))["tasks"] == []

    talk(tmp_path / "new", conversation, "--allow-write")
