"""Limits on cases and on the log."""

import fcntl
import os
import shutil
import time
from dataclasses import replace

import pytest

from memory_layer.base.units import NS
from memory_layer.capture.recorder import still_needed
from memory_layer.cases.index import list_cases
from memory_layer.cases.retention import Retention, RetentionSettings
from memory_layer.service.log_pruning import Limits, Pruner
from memory_layer.tasks.state import Task
from memory_layer.timeline.events import Draft, stamp
from support import cli, manifest
from support.bench import Bench, later


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, "window: {before: 0.2s, after: 0s}", "task: t\nphases: [a, b, c]")


def fail(bench, *codes):
    for code in codes:
        bench.wait(1)
        bench.emit(code=code)
    bench.wait(0.1)
    return bench.cases()


def room_for(bench, count, **settings):
    size = max(row.size for row in list_cases(bench.data_dir, 0)[0])
    limits = {"cases": {"size": int((count + 0.5) * size)}, "keep_free": 0}
    return Retention(bench.data_dir, RetentionSettings.model_validate(limits | settings))


def left(bench):
    return "".join(manifest(case)["code"] for case in bench.cases())


def test_repeats_go_first_then_lone_cases_then_labelled_then_pinned(bench):
    pinned, labelled, *_ = fail(bench, *"xxayyxxxb")
    cli("label", pinned, "--pin")
    cli("label", labelled, "--note", "loose")
    found = []
    for count in (8, 6, 4, 3, 2):
        room_for(bench, count).enforce(0)
        found.append(left(bench))
    assert found == ["xxayyxxb", "xxayxb", "xxab", "xxb", "xb"]
    assert pinned.exists()


def test_a_detector_that_flaps_for_an_hour_cannot_evict_the_one_rare_failure(bench):
    fail(bench, "r", "f")
    for _ in range(60):
        bench.now = later(bench.now, 60)
        fail(bench, "f")
        room_for(bench, 1).enforce(0)
    assert left(bench) == "r"


def test_a_case_that_is_being_read_stays(bench):
    opened, closed, *_ = fail(bench, *"xxxx")
    with next(opened.glob("*.mcap")).open("rb"):
        room_for(bench, 3).enforce(0)
    assert (opened.exists(), closed.exists()) == (True, False)


def test_a_case_that_is_locked_stays_though_its_reader_cannot_be_seen(bench, monkeypatch):
    """As when that is in another container, or belongs to another user."""
    monkeypatch.setattr("memory_layer.cases.retention._open_in", lambda _: set())
    locked, free, _ = fail(bench, *"xxx")
    folder = os.open(locked, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    room_for(bench, 2).enforce(0)
    os.close(folder)
    assert (locked.exists(), free.exists()) == (True, False)


def test_what_the_fleet_has_goes_first_unless_it_is_pinned(bench):
    pinned, _, _, uploaded, _ = fail(bench, *"pxxub")
    cli("label", pinned, "--pin")
    bench.data_dir.uploaded.mkdir(parents=True)
    for case in (pinned, uploaded):
        (bench.data_dir.uploaded / case.name).touch()
    room_for(bench, 4).enforce(0)
    assert left(bench) == "pxxb"


def test_the_newest_case_stays_if_its_failure_is_new_however_little_room_there_is(bench):
    fail(bench, *"ab")
    room_for(bench, 0).enforce(0)
    assert left(bench) == "b"


def make_huge(case):
    (case / "bulk").write_bytes(bytes(1_000_000))


def test_a_case_larger_than_the_limit_costs_no_other_and_goes_when_it_is_old_news(bench):
    pinned, *_ = fail(bench, *"pxxa")
    cli("label", pinned, "--pin")
    retention = room_for(bench, 6)
    make_huge(fail(bench, "h")[-1])
    retention.enforce(0)
    assert (left(bench), retention.oversized > 1_000_000) == ("pxxah", True)
    fail(bench, "b")
    retention.enforce(0)
    assert (left(bench), retention.oversized) == ("pxxab", None)


def test_beside_a_huge_case_that_must_stay_the_others_keep_to_the_limit(bench):
    huge, *_ = fail(bench, *"hxxxa")
    retention = room_for(bench, 2)
    make_huge(huge)
    with (huge / "bulk").open():
        retention.enforce(0)
    assert left(bench) == "hxa"


def test_a_case_from_before_the_clock_was_set_has_no_age(bench):
    bench.now = replace(bench.now, wall=1000 * NS, ros=1000 * NS)
    fail(bench, "a")
    room_for(bench, 9, cases={"age": "30d"}).enforce(time.time() + 31 * 86400)
    assert left(bench) == "a"


def test_age_spares_what_is_pinned_and_every_deletion_is_an_event_even_after_a_crash(bench):
    old, pinned = fail(bench, "a", "b")
    cli("label", pinned, "--pin")
    retention = room_for(bench, 9, cases={"age": "30d"})
    retention.enforce(bench.now.wall / NS + 29 * 86400)
    assert left(bench) == "ab"
    retention.enforce(max(bench.now.wall / NS, time.time()) + 31 * 86400)
    assert left(bench) == "b"

    restarted = room_for(bench, 9)
    (draft,) = restarted.unlogged(bench.log_writer.log)
    assert (draft.data["case_id"], "retention.cases.age" in draft.data["message"]) == (
        old.name,
        True,
    )
    bench.emit(**draft.model_dump())
    assert not list(restarted.unlogged(bench.log_writer.log))
    assert not list(bench.data_dir.spool.glob("gone.*"))


def test_a_floor_that_deleting_could_never_reach_costs_only_the_repeats(bench):
    fail(bench, *"axxxb")
    room_for(bench, 9, keep_free=2 * shutil.disk_usage(bench.data_dir.path).total).enforce(0)
    assert left(bench) == "axb"


def prune(bench, size=10**9, age=None):
    def limits(now):
        return Limits(
            size,
            age,
            *still_needed(bench.data_dir, bench.log_writer.log.identity(), now.wall / NS, 10),
        )

    pruner = Pruner(bench.log_writer, limits)
    while pruner.is_due(bench.now):
        bench.now = later(bench.now, 0.001)
        assert bench.log_writer.serve(bench.now, actions=[pruner.step]).stored


def chatter(bench, count):
    drafts = (Draft(type="notice", source="skill", data={"text": "x" * 500}) for _ in range(count))
    bench.log_writer.serve(
        bench.now, events=[stamp(draft, bench.now, "robot", "emit") for draft in drafts]
    )


def test_the_log_is_pruned_behind_a_checkpoint_and_never_past_the_trigger_cursor(bench):
    ended = bench.do("start", task="t")["task_id"]
    bench.do("abort")
    bench.do("start", task="t")
    bench.result()
    announcement = bench.emit(type="change", code="model")
    chatter(bench, 3000)
    bench.wait(20)
    bench.cases()
    bench.recorder = None
    unseen = bench.emit(code="not yet captured")
    chatter(bench, 500)
    bench.wait(20)
    log, before = bench.log_writer.log, bench.log_writer.log.size()

    prune(bench, size=1000)
    assert bench.events()[:2] == [announcement, unseen]
    assert log.size() < before / 3
    assert bench.events(code="log_pruned")[-1].data["until_seq"] == unseen.seq - 1
    assert log.document("task", ended) is None
    assert bench.result()["phase"] == "c"
    assert (
        Task.model_validate(log.rebuild("task", bench.task.task_id, log.last_seq())) == bench.task
    )


def test_the_logs_age_limit(bench):
    chatter(bench, 10)
    bench.wait(30)
    young = bench.emit(type="notice")
    bench.wait(15)
    prune(bench, age=20)
    assert [event.code for event in bench.events()] == [young.code, "log_pruned"]
