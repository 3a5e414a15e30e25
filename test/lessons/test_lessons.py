"""Episodes and lessons: judging, distilling, consolidating and recalling."""

import functools
import random
import sqlite3
import subprocess
import sys
import time

import pytest
import yaml

from memory_layer import Experience, MemoryLayerError
from memory_layer.base.data_dir import DataDir
from memory_layer.base.fisher import chance
from memory_layer.base.text import count_tokens
from memory_layer.lessons import failure_conditions, lesson_table, reflection
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import DAY, LessonTable
from memory_layer.lessons.proposals import propose
from memory_layer.lessons.store import Store
from memory_layer.tasks.table import Table
from support import cli, cli_json, shifts
from support.bench import Tasks

TABLE = """
task: pick
phases: [reach, grasp]
retry: {code: slip, limit: 1}
rollback: {code: lost, to: reach}
"""


class Robot(Tasks):
    def pick(self, *codes, **slots):
        """Each code is an attempt's result. A task that needs an operator gets one."""
        task_id = self.do("start", task="pick", slots=slots)["task_id"]
        for code in codes:
            self.wait(0.5)
            if self.result(code)["status"] == "needs_operator":
                self.do("takeover", reason="箱子歪了")
                self.do("correction", note="把箱子扶正")
                self.do("release", phase="reach")
        return task_id


@pytest.fixture
def robot(tmp_path):
    return Robot(tmp_path / "log.db", TABLE)


@pytest.fixture
def memory(tmp_path):
    with Experience(tmp_path) as experience:
        yield experience


@pytest.fixture
def store(tmp_path):
    return Store.writing(tmp_path / "lessons.db")


def texts(found):
    return [each["text"] for each in found]


def test_each_finished_task_is_a_judged_episode(robot, tmp_path):
    for _ in range(3):
        robot.pick(None, None)
    robot.pick(None, "slip", None)
    helped = robot.pick(None, "tilted", None, None)
    robot.pick(None)
    robot.do("abort")
    own = robot.pick(None)
    robot.emit(type="reward", scope="task", task_id=own, data={"reward": 0.4})
    robot.result()
    found = cli_json("episodes", "--data-dir", tmp_path)[2:]
    assert [each["verdict"] for each in found] == [
        "success",
        "recovered",
        "assisted",
        "failure",
        "success",
    ]
    assert (
        1 == found[0]["reward"] > found[1]["reward"] > found[2]["reward"] > found[3]["reward"] > 0
    )
    assert (found[4]["reward"], found[4]["judged_by"]) == (0.4, "caller")
    assert found[1]["summary"] == "pick succeeded after 1.5 s; failures: slip in grasp"
    assert [
        each["episode_id"] for each in cli_json("episodes", "扶正", "--data-dir", tmp_path)
    ] == [helped]
    show = ("episode", helped, "--data-dir", tmp_path, "--limit", 9)
    assert cli_json(*show)["events"] == []
    events = cli_json(*show, "--phase", "grasp")["events"]
    assert {event["phase"] for event in events} == {"grasp"}
    assert events[1]["parent"] == events[0]["id"]


def test_it_learns_what_works_what_does_not_and_what_operators_do(robot, memory):
    for _ in range(10):
        robot.pick(None, "slip", "slip", None, None)
        robot.pick(None, "lost", None, None)
    found = memory.reflect()
    assert set(texts(memory.recall(task="pick", phase="grasp", code="slip"))) == {
        'After slip in pick/grasp, "retry" does not help: it succeeded in 0 of 10.',
        'In pick/grasp an operator took over after slip, because "箱子歪了": 把箱子扶正; '
        "resumed at reach. That works: the next attempt succeeded in 10 of 10, "
        "against 0 of 10 without it.",
    }
    assert sorted(
        (each["table"], each["row"]["limit"], each["row"].get("to")) for each in found["proposals"]
    ) == [("retry", 0, None), ("rollback", 1, "reach")]
    assert "roll back to reach" in memory.recall("the target keeps getting lost")[0]["text"]
    assert texts(memory.recall("箱子歪了怎么办"))[0].count("扶正") == 1
    assert memory.recall("how do I bake bread") == memory.recall("今天天气很好") == []
    assert memory.recall('" OR * NEAR( \0') == []
    assert sum(
        count_tokens(text) for text in texts(memory.recall(task="pick", tokens=60))
    ) in range(1, 61)
    assert memory.reflect()["episodes"] == 0


def test_lessons_come_with_a_start_and_a_failure_and_change_nothing(robot, memory):
    for number in range(60):
        robot.pick(
            None,
            *["slip"] * (number % 5 == 0),
            None,
            mass=5 + number / 100 if number % 5 == 0 else number / 15,
        )
    memory.reflect()
    assert not any(
        "mass >" in text
        for text in texts(robot.send("start", task="pick", slots={"mass": 1})["lessons"])
    )
    robot.do("abort")
    advice = robot.send("start", task="pick", slots={"mass": 9})["lessons"]
    assert (
        advice[0]["text"] == "pick/grasp fails with slip when mass > 4: 12 of 12, against 0 of 48."
    )
    robot.result()
    reply = robot.send("result", attempt=robot.task.attempt, ok=False, code="slip")
    assert any('"retry" works' in text for text in texts(reply["lessons"]))
    assert reply["task"]["retries"] == 1


@pytest.mark.parametrize("order", [("jam", "slip"), ("slip", "jam")])
def test_one_failures_cause_is_not_blamed_for_another(memory, order):
    rng, heavy = random.Random(0), 0
    for _ in range(400):
        mass = rng.choice((1, 2, 5))
        comes = {"jam": rng.random() < 0.3, "slip": mass > 4 and rng.random() < 0.9}
        code = next((code for code in order if comes[code]), None)
        memory.start("lift", inputs={"mass": mass}).end(not code, code=code)
        heavy += mass > 4
    (found,) = memory.reflect()["new_lessons"]
    assert (found["trigger"]["code"], found["count"]) == ("slip", heavy)


def test_a_retry_is_judged_with_whatever_inputs_it_had():
    table = Table.model_validate(yaml.safe_load(TABLE))
    where = {"kind": "recovery", "task": "pick", "phase": "grasp", "code": "slip", "count": 12}
    plain = Lesson(**where, action="retry")
    firmer = Lesson(**where, action="retry with higher force")
    (found,) = propose([firmer], {"pick": table})
    assert found["row"]["limit"] == 0
    assert not list(propose([plain, firmer.model_copy(update={"hits": 11})], {"pick": table}))


def test_a_value_of_the_wrong_type_is_refused_and_not_taken_for_a_success(memory):
    episode = memory.start("lift")
    for wrong in ({"ok": "false"}, {"reward": "high"}):
        with pytest.raises(MemoryLayerError, match=next(iter(wrong))):
            episode.step(**wrong)
    with pytest.raises(MemoryLayerError, match="True or False"):
        episode.end("no")
    with pytest.raises(MemoryLayerError, match="must be text"):
        memory.recall(None)


def test_a_damaged_store_costs_a_task_only_its_advice(robot, tmp_path):
    (tmp_path / "lessons.db").write_bytes(b"not a database" * 100)
    assert robot.send("start", task="pick")["lessons"] == []
    assert "lessons.db" in cli("reflect", "--data-dir", tmp_path, check=False).stderr


def test_a_locked_store_is_waited_for_but_holds_up_no_task(robot, tmp_path, monkeypatch):
    """It adds up the waits that were asked for, so the machine's speed plays no part."""
    waits, connect = [], sqlite3.connect

    class Counting(sqlite3.Connection):
        def execute(self, *statement):
            try:
                return super().execute(*statement)
            except sqlite3.OperationalError:
                waits.append(super().execute("PRAGMA busy_timeout").fetchone()[0] / 1000)
                raise

    robot.pick(None, "slip", None)
    with Experience(tmp_path) as memory:
        memory.reflect()
    assert robot.send("start", task="pick")["lessons"]
    robot.do("abort")
    with Store.writing(DataDir(tmp_path).lessons) as store:
        store.db.execute("PRAGMA locking_mode = EXCLUSIVE")
        store.put("held", True)
        monkeypatch.setattr(sqlite3, "connect", functools.partial(connect, factory=Counting))
        monkeypatch.setattr(time, "sleep", waits.append)
        reply = robot.send("start", task="pick")
    assert (reply["ok"], reply["lessons"]) == (True, [])
    assert 0.01 <= sum(waits) <= 0.1


def test_nothing_is_distilled_mid_task(robot, memory):
    robot.pick(None, "slip", None)
    robot.pick(None)
    assert (memory.reflect()["postponed"], memory.recall(task="pick")) == (True, [])
    robot.result()
    assert memory.reflect()["episodes"] == 2


def test_a_lesson_from_before_a_new_model_is_marked_until_it_is_seen_again(robot, memory):
    robot.pick(None, "slip", None)
    memory.reflect()
    marks = [memory.recall(task="pick")[0]["outdated"]]
    robot.emit(type="change", code="model", data={"sha256": "b"})
    marks += [memory.recall(task="pick")[0]["outdated"]]
    robot.pick(None, "slip", None)
    memory.reflect()
    marks += [memory.recall(task="pick")[0]["outdated"]]
    robot.signal_source.version = "v2"
    robot.restart()
    assert marks == [False, True, False]
    assert "From before a software or model change" in memory.recall(task="pick")[0]["text"]


def conditions_in(episodes):
    samples = failure_conditions.samples_of(episodes)
    return [
        lesson
        for sample in samples
        for lesson in sample.lessons(sum(each.tests for each in samples))
    ]


def test_planted_causes_are_found_without_their_proxies_and_chance_gives_none():
    planted = [
        (causes, conditions_in(episodes))
        for causes, episodes in (shifts.shift(seed, 2) for seed in range(20))
    ]
    assert sum(shifts.is_found(cause, found) for causes, found in planted for cause in causes) >= 36
    assert sum(len(found) for _, found in planted) <= 42
    assert sum(bool(conditions_in(shifts.shift(seed, 0)[1])) for seed in range(40)) <= 2


def test_a_condition_gains_confidence_while_it_holds_and_is_archived_once_it_does_not(
    memory, store
):
    def shift(count, *, heavy_ones_slip):
        for number in range(count):
            slips = heavy_ones_slip and number % 4 == 0
            with memory.start("pick", task="pick") as episode:
                inputs = {"mass": 1 if number % 4 else 9}
                episode.step(
                    phase="grasp", inputs=inputs, ok=not slips, code=slips * "slip" or None
                )
        memory.reflect()
        (found,) = LessonTable(store).select("WHERE kind = 'condition'")
        return found

    new, confirmed = shift(40, heavy_ones_slip=True), shift(20, heavy_ones_slip=True)
    assert (new.when.input, new.uses, confirmed.uses) == ("mass", 0, 5)
    assert confirmed.confidence > new.confidence
    assert shift(1000, heavy_ones_slip=False).tier == "archived"


def test_the_chance_is_fishers():
    assert chance(4, 4, 4, 8) == pytest.approx(1 / 70)  # the lady tasting tea
    assert chance(3, 4, 4, 8) == pytest.approx(17 / 70)


def lesson(action, **fields):
    return Lesson(
        kind="recovery", task="t", code="c", action=action, **{"hits": 1, "count": 1} | fields
    )


def test_confidence_follows_use_and_decays_by_the_day(store, memory):
    table, now = LessonTable(store), time.time()
    for each in (
        lesson("used", confidence=0.7),
        lesson("unused", confidence=0.5),
        lesson("weak", confidence=0.2),
    ):
        table.save(each.model_copy(update={"created": now, "touched": now}))

    def state(action):
        found = table.get(lesson(action).id)
        return round(found.confidence, 4), found.tier

    for outcome, expected in [(0, 0.63), (1, 0.667), (0.5, 0.6503)]:
        memory.feedback(lesson("used").id, outcome)
        assert state("used") == (expected, "short_term")
    for _ in range(6):
        memory.feedback(lesson("used").id, 1)
    sure = state("used")
    for days in (0.5, 2.1, 2.9, 6.5):
        table.consolidate(now + days * DAY)
    assert (state("unused"), state("weak")[1]) == (
        (round(0.5 * 0.95**6, 4), "short_term"),
        "short_term",
    )
    table.consolidate(now + 10.5 * DAY)
    assert (state("unused")[1], state("weak")[1]) == ("archived", "archived")
    assert state("used") == sure == (pytest.approx(0.8142, abs=1e-4), "long_term")


def test_a_flood_cannot_displace_a_long_term_lesson(store, memory, monkeypatch):
    monkeypatch.setattr(lesson_table, "MAX_SHORT_TERM", 100)
    table = LessonTable(store)
    with store.transaction():
        table.save(lesson("wipe the fingers", confidence=0.6, tier="long_term"))
        for number in range(900):
            table.save(lesson(f"wipe the fingers {number}", confidence=0.75))
    for _ in range(2):
        assert [
            memory.recall(**asked)[0]["tier"] for asked in ({"task": "t"}, {"text": "wipe fingers"})
        ] == ["long_term"] * 2
        table.consolidate(0)
    assert table.statistics()["tiers"] == {"archived": 800, "short_term": 100, "long_term": 1}


WRITER = """
import sys
from memory_layer import Experience
with Experience(sys.argv[1]) as memory:
    for _ in range(15):
        with memory.start("open the door") as episode:
            episode.step(observation="closed", action="push", code="stuck")
            episode.step(decision="try the other way", action="pull", ok=True, reward=1)
        memory.reflect()
assert "rclpy" not in sys.modules
"""


def test_agents_in_several_processes_make_one_lesson_with_every_count(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    place = ("--data-dir", tmp_path)
    (found,) = cli_json("lessons", "--kind", "recovery", *place)
    assert found["text"] == 'After stuck in open the door, "pull" works: it succeeded in 45 of 45.'
    assert found["tier"] == "long_term"
    assert len(cli_json("lessons", "explain", found["lesson_id"][:6], *place)["episodes"]) == 45
    cli("lessons", "forget", found["lesson_id"], *place)
    subprocess.run([sys.executable, "-c", WRITER, tmp_path], check=True)
    assert [each["kind"] for each in cli_json("recall", "door", "stuck", *place)] == ["approach"]
    assert cli_json("lessons", "stats", *place)["episodes"] == 60


def test_an_agent_that_dies_leaves_its_steps_and_bad_input_is_refused(memory, store, tmp_path):
    episode = memory.start("sort parcels", inputs={"api_key": "hunter2"})
    episode.step(action="lift")
    with pytest.raises(MemoryLayerError, match="from 0 to 1"):
        episode.end(True, reward=7)
    with pytest.raises(MemoryLayerError, match="limited to"):
        episode.step(observation="x" * 100_000)
    reflection.reflect(store, DataDir(tmp_path), time.time() + 2 * DAY)
    assert [event.type for event in store.events(episode.id)] == ["goal", "action", "interrupt"]
    assert "hunter2" not in str(store.events(episode.id))
