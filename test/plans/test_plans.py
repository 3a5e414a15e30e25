"""Plans, through the log's own writer."""

import contextlib
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer.base.text import count_tokens
from memory_layer.plans import operations, store, views
from memory_layer.plans.model import GONE, Progress
from memory_layer.tasks.commands import Refusal
from support import cli, cli_json
from support.bench import Tasks

networkx = pytest.importorskip("networkx", reason="the test extra is not installed")
TABLES = ("{task: pick, slots: [item], phases: [a], otherwise: fail}", "{task: pack, phases: [a]}")
NAMES = st.sampled_from("abcdefg")
OPERATION = st.one_of(
    *[
        st.fixed_dictionaries(
            {"op": st.just("add"), "step": NAMES, "task": st.sampled_from([None, "t"])},
            optional={"parent": NAMES, "after": st.lists(NAMES, max_size=2)},
        )
    ]
    * 2,
    *(
        st.fixed_dictionaries({"op": st.just(op), "step": NAMES, key: NAMES})
        for op, key in (("depend", "on"), ("merge", "into"), ("replace", "by"))
    ),
    st.fixed_dictionaries(
        {"op": st.just("set"), "step": NAMES, "slot": st.just("s"), "value": st.integers(0, 2)}
    ),
    st.fixed_dictionaries({"op": st.just("rollback"), "step": NAMES}),
    st.just({"op": "undo"}),
)


def shape(plan):
    return {
        name: step.model_dump() for name, step in plan.steps.items() if step.state != "withdrawn"
    }


def leaves_wait_in_a_circle(plan):
    """Said another way than the plan's own check: between the steps that have none under them."""
    live = {name: step for name, step in plan.steps.items() if step.state not in GONE}
    leaves = [name for name in live if all(step.parent != name for step in live.values())]
    waits = [
        (leaf, other)
        for leaf in leaves
        for above in plan.lineage(leaf)
        for needed in live[above].after
        for other in leaves
        if needed in plan.lineage(other)
    ]
    return not networkx.is_directed_acyclic_graph(networkx.DiGraph(waits))


@settings(max_examples=120)
@given(st.lists(OPERATION, min_size=25, max_size=50))
def test_any_operations_keep_the_plan_acyclic_and_every_undo_exact(wanted):
    start = [
        {"op": "add", "step": "a"},
        {"op": "add", "step": "b", "task": "t", "parent": "a"},
        {"op": "add", "step": "c", "task": "t"},
    ]
    plan, earlier = operations.new_plan("w"), []
    for each in [*start, *wanted, *[{"op": "undo"}] * 53]:
        before = plan.model_copy(deep=True)
        try:
            plan = operations.apply(plan, operations.parse_operations([each]), 0)
        except Refusal:
            assert plan == before
            continue
        if each["op"] == "undo":
            assert shape(plan) == earlier.pop()
        else:
            earlier.append(shape(before))
        assert set(before.steps) <= set(plan.steps)
        assert not leaves_wait_in_a_circle(plan)
        assert all(
            plan.steps[o].state not in GONE
            for s in plan.steps.values()
            if s.state not in GONE
            for o in s.after
        )
        assert len(list(views.tree(Progress(plan)))) == len(plan.steps)
    assert list(shape(plan)) == ["w"]


class Planner(Tasks):
    def change(self, op, **arguments):
        return self.send("plan", work_order="w", operations=[{"op": op, **arguments}])

    def ask(self, question, **arguments):
        return self.send("plan", question=question, **arguments)["answer"]

    def perform(self, task, code=None, **arguments):
        started = self.do("start", task=task, work_order="w", **arguments)
        self.result(code)
        return started

    @property
    def progress(self):
        return Progress(store.find(self.log_writer.log, "w"))


@pytest.fixture
def planner(tmp_path):
    made = Planner(tmp_path / "log.db", *TABLES)
    made.change("add", step="gather")
    for item in ("cup", "lid"):
        made.change("add", step=item, task="pick", parent="gather", slots={"item": item})
    made.change("add", step="box", task="pack", after=["gather"])
    return made


def test_real_outcomes_move_the_plan_and_survive_a_restart(planner):
    assert planner.refused("start", task="pack", step="box") == "wrong_status"
    assert planner.perform("pick", "dropped", step="lid")["slots"] == {"item": "lid"}
    assert planner.ask("ready")["text"] == "ready: cup; could be run again: lid (failed)"
    assert [planner.perform("pick")["step"] for _ in range(2)] == ["cup", "lid"]
    planner.restart()
    assert [each["step"] for each in planner.ask("ready")["ready"]] == ["box"]
    planner.perform("pack")
    assert planner.progress.status["w"] == "done"


def test_a_step_is_done_only_by_a_task_that_did_what_it_says(planner):
    start = {"task": "pick", "work_order": "w", "step": "cup"}
    assert planner.refused("start", **start, slots={"item": "banana"}) == "bad_operation"
    assert planner.refused("start", task="pack", work_order="w") == "wrong_status"
    planner.do("start", **start)
    planner.do("set", slots={"item": "pear", "seen_at": 3})
    planner.result()
    assert planner.progress.status["cup"] == "stale"
    assert "cup (stale" in planner.ask("blocked", step="box")["text"]
    planner.change("set", step="cup", slot="item", value="pear")
    assert planner.progress.status["cup"] == "done"


def test_undoing_a_mistyped_work_order_leaves_the_other_as_the_default(planner):
    for operation in ({"op": "add", "step": "x"}, {"op": "undo"}):
        assert planner.send("plan", work_order="ww", operations=[operation])["ok"]
    assert len(planner.ask("ready")["ready"]) == 2


def test_writers_take_turns_while_the_nodes_are_stopped():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: cli("plan", "add", f"s{n}", "-w", "w", "--task", "t"), range(6)))
    cli("plan", "set", "height", "-0.5")
    assert [step["slots"] for step in cli_json("plan", "ready")["ready"]] == [{"height": -0.5}] * 6


def test_a_cycle_is_refused_with_its_path(planner):
    error = planner.change("depend", step="cup", on="box")["error"]
    assert error["code"] == "cycle"
    path = error["message"].partition(": ")[2].split(" -> ")
    assert set(itertools.pairwise(path)) == {("cup", "box"), ("box", "gather"), ("gather", "cup")}


def test_a_rollback_names_what_is_stale_and_the_deed_stays_done(planner):
    for task in ("pick", "pick", "pack"):
        planner.perform(task)
    assert planner.change("rollback", step="gather")["now_stale"] == ["cup", "lid", "box"]
    assert planner.progress.describe("cup") == "rolled back, but was done"
    planner.change("undo")
    assert planner.progress.stale() == []
    planner.change("undo")
    assert planner.progress.describe("box") == "withdrawn, but was done"
    assert "already a step" in planner.change("add", step="box")["error"]["message"]


def test_a_replacement_takes_over_the_dependents_and_what_followed_is_stale(planner):
    planner.change("depend", step="lid", on="cup")
    planner.perform("pick")
    planner.perform("pick")
    assert planner.change("replace", step="cup", by="mug", slots={"item": "mug"})["now_stale"] == [
        "cup",
        "lid",
    ]
    assert planner.ask("blocked", step="lid")["blocked"] == {"lid": ["mug"]}
    assert planner.ask("replaced", step="cup")["replaced_by"] == ["mug"]
    assert planner.ask("before", step="mug", slot="item")["values"] == ["cup", "mug"]
    planner.perform("pick", step="mug")
    assert planner.ask("ready")["again"] == ["lid"]


def test_a_merged_step_brings_its_dependents_and_its_deed(planner):
    planner.perform("pick")
    planner.change("add", step="twin", task="pick")
    planner.change("depend", step="lid", on="cup")
    assert (
        "differ in the slot item"
        in planner.change("merge", step="cup", into="lid")["error"]["message"]
    )
    planner.change("merge", step="cup", into="twin")
    assert (planner.progress.status["twin"], planner.progress.plan.steps["lid"].after) == (
        "done",
        ["twin"],
    )


def test_a_false_premise_is_corrected(planner):
    for value in ("A", "B"):
        planner.change("set", slot="shelf", value=value)
    answers = [
        planner.ask("blocked", step="cup"),
        planner.ask("replaced", step="box"),
        planner.ask("before", step="cup", slot="item"),
        planner.ask("before", step="cup", slot="itme"),
    ]
    assert [answer["text"] for answer in answers] == [
        "cup is not blocked: it is ready",
        "box has not been replaced: it is blocked by gather",
        'item has never changed: it is "cup"',
        "cup has never had a slot 'itme'; did you mean item?",
    ]
    assert not any(answer["premise_holds"] for answer in answers)
    assert (
        planner.ask("before", step="cup", slot="shelf")["text"] == 'shelf was "A", and is now "B"'
    )


def test_the_digest_keeps_to_its_budget_and_to_what_matters_now(planner):
    many = [{"op": "add", "step": f"later_{n}", "task": "pack", "after": "box"} for n in range(200)]
    planner.send("plan", operations=[*many, {"op": "add", "step": "urgent", "task": "pack"}])
    for tokens in (30, 120, 900):
        assert count_tokens(views.digest(planner.progress, tokens)) <= tokens
    assert "urgent: pack [ready]" in views.digest(planner.progress, 120)
    assert views.digest(planner.progress, 120).endswith("more steps are left out)")


def test_the_verbs_work_with_the_nodes_stopped_and_keep_text_as_text():
    cli("plan", "add", '杯"]\x1b', "-w", "order", "--task", "pick", "--slot", "mass=4.5")
    cli("plan", "add", "box", "--task", "pack", "--after", '杯"]\x1b')
    assert cli_json("plan", "ready")["ready"][0]["slots"] == {"mass": 4.5}
    assert '├─ 杯"]\\x1b: pick mass=4.5 [ready]' in cli("plan", "show").stdout
    assert 's1["杯#34;#93;#27;: ready"]' in cli("plan", "show", "--mermaid").stdout
    assert "did you mean box" in cli("plan", "rollback", "bx", check=False).stderr
    cli("plan", "undo")
    assert [change["undone"] for change in cli_json("plan", "history")] == [False, True, False]


@contextlib.contextmanager
def endpoint(content, redirect=None):
    """An OpenAI-compatible server with one answer. None makes it wait for ever."""
    asked, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            if content is None:
                done.wait()
                return
            self.send_response(302 if redirect else 200)
            self.send_header("Location", redirect)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield ("--url", f"http://127.0.0.1:{server.server_port}/v1", "--model", "m"), asked
        finally:
            done.set()
            server.shutdown()


def adding(**fields):
    return json.dumps(
        {
            "operations": [
                {"op": "add", "step": "new", "task": "pick", "slots": {"item": "x"}, **fields}
            ]
        }
    )


def test_tell_shows_its_operations_and_applies_them_only_when_told_to(planner, tmp_path):
    tell = ("plan", "tell", "also bring an x", "--data-dir", tmp_path)
    with endpoint(f"Sure!\n```json\n{adding()}\n```") as (options, asked):
        assert "new: pick item=x" in cli(*tell, *options, check=False, input="n\n").stderr
        assert "new" not in planner.progress.status
        cli(*tell, *options, input="y\n")
    assert planner.progress.status["new"] == "ready"
    assert asked[0][0] == "/v1/chat/completions"
    assert "gather/cup: pick" in asked[0][1]["messages"][0]["content"]


def test_the_key_never_follows_a_redirect(planner, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_LAYER_LLM_KEY", "hunter2")
    with endpoint("your key is hunter2", redirect="/elsewhere") as (options, _):
        said = cli("plan", "tell", "x", *options, "--data-dir", tmp_path, check=False).stderr
    assert "HTTP Error 302" in said
    assert "your key is ***" in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no answer came"),
        ("I cannot help", "has no operations"),
        ("[]", "proposes no change"),
        (adding(task="fly"), "unknown task 'fly'"),
        (adding(slots={}), "leaves out the slot item"),
        (adding(after=["box"], parent="gather"), "cycle"),
        (adding(speed=9), "Extra inputs"),
        ('[{"op": "set", "slot": "itme", "value": 1}]', "did you mean item"),
    ],
    ids=range(8),
)
def test_a_timeout_or_a_bad_answer_changes_nothing(planner, tmp_path, content, cause):
    before = planner.progress.plan
    with endpoint(content) as (options, _):
        tell = (
            "plan",
            "tell",
            "x",
            "-y",
            "--timeout",
            30 if content else 0.3,
            "--data-dir",
            tmp_path,
        )
        assert cause in cli(*tell, *options, check=False).stderr
    assert planner.progress.plan == before
