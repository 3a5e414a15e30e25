"""`stats`, `buckets` and `takeovers`, against what the tasks really did."""

import shutil
import sqlite3

import numpy as np
import pytest

from memory_layer.base.data_dir import DataDir
from memory_layer.base.times import local_time
from memory_layer.config.robot_setup import Setup
from memory_layer.service.log_upkeep import LogUpkeep
from memory_layer.service.stats_thread import StatsThread
from memory_layer.stats import store
from memory_layer.stats.store import CountStore
from memory_layer.timeline.log import Log, LogReader
from support import cli, cli_json, until, work_weeks
from support.bench import Bench, Tasks
from support.scenes import Scene
from support.work_weeks import TABLE, pass_time


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weeks")
    robot, truths = work_weeks.two_versions(folder, 100)
    robot.log_writer.close()
    return folder, truths


@pytest.fixture
def copy(weeks, tmp_path):
    return shutil.copytree(weeks[0], tmp_path / "copy", ignore=shutil.ignore_patterns("stats.*"))


def stats(folder, *options):
    return {row["group"]: row for row in cli_json("stats", "--data-dir", folder, *options)}


def prune_all(folder):
    with Log(folder / "log.db") as log, log.transaction():
        assert log.prune(log.last_seq() - 1) > 100


def test_every_figure_is_what_the_tasks_did(weeks):
    folder, truths = weeks
    found = stats(folder, "--by", "version")
    assert list(found) == ["v1", "v2"]
    for version, row in found.items():
        own = [each for each in truths if each.version == version]
        cycles = [each.seconds for each in own if each.succeeded]
        working = sum(each.seconds - each.waited for each in own)
        slips = sum(each.slips for each in own)
        takeovers = sum(bool(each.operator_seconds) for each in own)
        low, high = row.pop("success_interval")
        assert low < row["success_rate"] <= high
        assert row == pytest.approx(
            {
                "group": version,
                "runs": 100,
                "succeeded": len(cycles),
                "success_rate": len(cycles) / 100,
                "first_try_rate": sum(not each.slips for each in own) / 100,
                "failures": slips,
                "takeovers": takeovers,
                "takeovers_per_hour": takeovers / working * 3600,
                "operator_minutes": takeovers / 2,
                "working_hours": working / 3600,
                "mean_time_between_failures": working / slips,
                "cycle_time_median": np.median(cycles),
                "cycle_time_p90": np.percentile(cycles, 90),
            }
        )
    assert found["v2"]["takeovers"] > 3


def test_each_grouping_adds_up_and_phases_count_attempts(weeks, monkeypatch):
    folder, truths = weeks
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    slips = sum(each.slips for each in truths)
    for by in ("task", "robot", "DAY"):
        rows = stats(folder, "--by", by).values()
        assert [sum(row[key] for row in rows) for key in ("runs", "failures")] == [200, slips]
    day = list(rows)[1]
    assert len(rows) > 4
    assert day["runs"] == len(
        cli_json("tasks", "--since", day["group"], "--until", day["group"], "--data-dir", folder)
    )
    phases = stats(folder, "--by", "phase")
    grasps = sum(each.grasps for each in truths)
    assert [(name, row["runs"], row["succeeded"]) for name, row in phases.items()] == [
        ("grasp", grasps, grasps - slips),
        ("reach", 200, 200),
    ]
    assert (phases["reach"]["cycle_time_p90"], phases["reach"]["takeovers"]) == (2, 0)
    assert list(stats(folder, "--by", "phase", "--phase", "grasp")) == ["grasp"]


@pytest.mark.parametrize(
    "options",
    [
        ("--work-order", "order-v2"),
        ("--outcome", "aborted"),
        ("--code", "slip", "--phase", "grasp"),
        ("--code", "slip", "--phase", "reach"),
        ("--task", "pick-a"),
        ("--task", "pic"),
        ("--version", "v1", "--since", "1800100000"),
        ("--robot", "x' OR ''='"),
    ],
)
def test_the_filters_choose_the_tasks_that_tasks_lists(weeks, options):
    listed = cli_json("tasks", "--limit", 0, "--data-dir", weeks[0], *options)
    assert sum(row["runs"] for row in stats(weeks[0], *options).values()) == len(listed)


def test_the_comparison_names_the_version_and_the_phase(weeks):
    compare = ("stats", "--data-dir", weeks[0], "--compare")
    found = cli_json(*compare, "v2", "v1")
    first = found["comparisons"][0]
    assert (found["better"], first["phase"], first["better"]) == ("v1", "grasp", "v1")
    assert [each["better"] for each in found["comparisons"] if each["phase"] == "reach"] == [None]
    assert cli(*compare, "v1", "v2").stdout.startswith("v1 is better than v2 in pick/grasp")
    few = cli(*compare, "v1", "v2", "--since", 1800190000, "--until", 1800215000).stdout
    assert few.startswith("There are too few runs to decide")
    assert "did you mean v" in cli(*compare, "v1", "v22", check=False).stderr
    assert "would bias" in cli(*compare, "v1", "v2", "--outcome", "failed", check=False).stderr
    assert len(cli_json(*compare, "v1", "v2", "--phase", "reach")["comparisons"]) == 1
    assert "two different" in cli(*compare, "v1", "v1", check=False).stderr


def test_the_figures_are_the_same_in_batches_of_any_size_and_after_pruning(weeks, copy):
    with CountStore.writing(copy / "stats.db") as counts, LogReader(copy / "log.db") as log:
        while counts.count_next(log, 7):
            pass
    prune_all(copy)
    for by in ("phase", "version"):
        assert stats(copy, "--by", by) == stats(weeks[0], "--by", by)
    assert cli("stats", "--data-dir", copy).stderr == ""
    assert "`stats` still counts them" in cli("takeovers", "--data-dir", copy).stderr


def test_events_that_were_pruned_before_they_were_counted_are_reported(copy):
    prune_all(copy)
    assert "some are not counted" in cli("stats", "--data-dir", copy).stderr


def test_the_nodes_prune_only_what_has_been_counted(tmp_path):
    robot = Bench(tmp_path, "retention: {log: {age: 1h}}", TABLE)
    work_weeks.work(robot, "v1", 20, 0.3)
    robot.wait(6)
    upkeep = LogUpkeep(Setup(robot.config, robot.data_dir, "robot", {}), robot.log_writer)

    def is_pruned():
        pass_time(robot, 10)
        robot.log_writer.serve(robot.now, actions=upkeep.actions(robot.now))
        return bool(robot.events(code="log_pruned"))

    assert not is_pruned()
    upkeep.stats.start()
    until(is_pruned, "the log to be pruned")
    upkeep.stats.close()
    assert len(cli_json("tasks", "--data-dir", robot.data_dir.path)) < 5
    assert stats(robot.data_dir.path)["pick"]["runs"] == 20


def test_at_its_size_limit_the_oldest_counts_go_and_it_says_so(copy, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 90_000)
    with CountStore.writing(copy / "stats.db") as counts, LogReader(copy / "log.db") as log:
        while counts.count_next(log, 100):
            pass
        since = counts.get("whole_since")
    assert stats(copy)["pick"]["runs"] < 200
    assert local_time(since) in cli("stats", "--data-dir", copy).stderr
    recent = ("--since", f"{since + 1:.0f}")
    listed = cli_json("tasks", "--limit", 0, "--data-dir", copy, *recent)
    assert stats(copy, *recent)["pick"]["runs"] == len(listed) > 0


def test_a_damaged_file_is_counted_again_and_a_later_format_is_refused(weeks, copy):
    (copy / "stats.db").write_bytes(b"not a database" * 100)
    assert stats(copy) == stats(copy) == stats(weeks[0])
    with (copy / "stats.db").open("r+b") as file:
        file.seek(40_000)
        file.write(b"\xff" * 30_000)
    assert "malformed" in cli("stats", "--by", "phase", "--data-dir", copy, check=False).stderr
    assert stats(copy, "--by", "phase") == stats(weeks[0], "--by", "phase")
    sqlite3.connect(copy / "stats.db").execute("PRAGMA user_version = 9").connection.close()
    assert "upgrade memory_layer" in cli("stats", "--data-dir", copy, check=False).stderr


def test_a_takeover_of_two_tasks_or_none_counts_once_for_the_robot(tmp_path):
    robot = Tasks(tmp_path / "log.db", TABLE, "{task: look, phases: [turn]}")
    for tasks in ((), ("pick", "look")):
        for task in tasks:
            robot.do("start", task=task)
        robot.do("takeover", reason=f"{len(tasks)} tasks")
        pass_time(robot, 60)
        robot.do("release")

    def spent(by):
        rows = stats(tmp_path, "--by", by).values()
        return [(row["group"], row["takeovers"], row["operator_minutes"]) for row in rows]

    assert spent("robot") == [("robot", 2, 2)]
    assert spent("task") == [("look", 1, 1), ("pick", 1, 1)]
    assert stats(tmp_path)["pick"]["success_rate"] is None

    def listed(*filters):
        found = cli_json("takeovers", "--data-dir", tmp_path, *filters)
        return [(each["task"], each["reason"]) for each in found]

    assert listed("--phase", "turn") == listed("--task", "look") == [("look", "2 tasks")]
    assert listed("--until", 1800000030) == [(None, "0 tasks")]
    assert (len(listed("--version", "v1")), listed("--version", "v2")) == (3, [])


def test_buckets_count_the_failures_that_retries_and_cooldowns_left_without_a_case(tmp_path):
    config = """
    window: {before: 1s, after: 0s}
    triggers:
      - {code: bump, cooldown: 1h}
      - {code: jam, log_only: true}
      - {scope: task, log_only: true}
    """
    table = "{task: pick, phases: [grasp], retry: {code: slip, limit: 1}, otherwise: fail}"
    robot = Scene(tmp_path, config, table)
    tasks = {"v1": [["slip", None], [None], [None]], "v2": [["slip", "slip"], ["jam"], [None]]}
    for version, results in tasks.items():
        robot.signal_source.version = version
        robot.restart()
        for codes in results:
            robot.do("start", task="pick")
            for code in codes:
                robot.result(code)
            robot.wait(3)
            robot.emit(code="bump")
    assert len(robot.cases()) == 2

    def buckets(*options):
        found = cli_json("buckets", "--data-dir", robot.data_dir.path, *options)
        return {
            b["code"]: (b["count"], b["cases"], b["new_in"], [v["rate"] for v in b["versions"]])
            for b in found
        }

    assert buckets() == {"bump": (6, 1, None, [None, None]), "slip": (3, 1, None, [0.25, 0.5])}
    assert buckets("--all")["jam"] == (1, 0, "v2", [0, 0.25])
    assert buckets("--since", 1800000005)["slip"] == (2, 1, None, [0, 0.5])
    assert "--all" in cli("buckets", "--data-dir", robot.data_dir.path).stderr


def test_a_takeover_that_joined_a_failures_case_has_its_own_bucket_and_skews_no_rate(tmp_path):
    robot = Scene(tmp_path, "window: {before: 1s, after: 1s}", TABLE)
    robot.do("start", task="pick")
    for _ in range(2):
        robot.result("slip")
    robot.do("takeover")
    robot.do("release")
    robot.last_case()
    found = cli_json("buckets", "--all", "--code", "takeover", "--data-dir", robot.data_dir.path)
    assert {b["code"]: (b["cases"], b["versions"][0]["rate"]) for b in found} == {
        "slip": (1, None),
        "takeover": (0, 0.5),
    }


def test_while_the_counts_cannot_be_written_the_log_is_pruned_all_the_same(copy):
    (copy / "stats.db").mkdir()
    (thread := StatsThread(DataDir(copy))).start()
    assert "cannot count" in until(lambda: thread.problem, "a problem")
    assert thread.counted("any log") is None
    thread.close()
