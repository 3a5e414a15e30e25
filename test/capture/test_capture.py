"""From a trigger to a case, with time moved by hand."""

import shutil
from dataclasses import replace

import pytest

from memory_layer.base.units import NS
from memory_layer.cases.manifest import signature
from memory_layer.cases.recording import Recording
from memory_layer.ring.reader import Ring
from memory_layer.timeline.events import Draft
from support import cli, contents, events_in, manifest, read_mcap
from support.bench import COUNTER, START, Bench, counted

WINDOW = "window: {before: 2s, after: 1s, max_length: 6s, max_takeover: 20s}\n"
GRASP = """
task: pick
phases: [reach, grasp]
retry: [{code: slip, limit: 1}]
otherwise: fail
"""


@pytest.fixture
def bench(tmp_path):
    started = Bench(tmp_path, WINDOW, GRASP)
    started.wait(3)
    return started


def numbers(case):
    return [int.from_bytes(content[4:], "little") for content in contents(case, "/counter")]


def test_a_case_holds_exactly_the_window_stamped_in_ros_time(bench):
    failure = bench.emit(code="stumble")
    bench.wait(0.9)
    assert not bench.cases()
    bench.wait(0.2)

    (case,) = bench.cases()
    assert contents(case, "/counter") == list(map(counted, range(99, 400)))
    assert read_mcap(case)[0][1] == pytest.approx(START.ros + 10**9, abs=1000)
    assert [event["id"] for event in events_in(case)] == [failure.id]
    assert manifest(case)["complete"]
    assert not list(bench.data_dir.spool.glob("*/*"))


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"type": "abort"}, 1),
        ({"type": "takeover"}, 1),
        ({"type": "notice", "scope": "degraded"}, 1),
        ({"type": "alarm", "scope": "stop"}, 1),
        ({"type": "fail", "data": {"next": "retry"}}, 1),
        ({"type": "alarm"}, 0),
        ({"type": "success", "scope": "task"}, 0),
    ],
)
def test_the_default_triggers(bench, fields, count):
    bench.emit(**fields)
    bench.wait(1.1)
    assert len(bench.cases()) == count


def test_a_retried_failure_makes_no_case_and_the_last_one_carries_the_history(bench):
    bench.do("start", task="pick")
    bench.result()
    bench.result("slip")
    bench.wait(5)
    assert not bench.cases()
    bench.result("slip")
    bench.wait(1.1)

    (case,) = bench.cases()
    found = manifest(case)
    assert [trigger["scope"] for trigger in found["triggers"]] == ["action", "task"]
    assert [past["code"] for past in found["task"]["history"]] == [None, "slip", "slip"]
    assert found["signature"] == "pick|grasp|slip|skill/grasp"
    assert events_in(case) == [event.model_dump() for event in bench.events()]


def test_overlapping_triggers_each_get_their_full_window(bench):
    bench.emit(code="a")
    bench.wait(0.5)
    bench.emit(code="b")
    bench.wait(0.6)
    assert len(bench.cases()) == 1
    bench.wait(0.5)
    found = {manifest(case)["code"]: numbers(case) for case in bench.cases()}
    assert found == {"a": list(range(99, 400)), "b": list(range(149, 450))}


def test_a_burst_joins_one_case_up_to_the_longest_length(bench):
    burst = []
    for _ in range(10):
        burst.append(bench.emit(code="flap").id)
        bench.wait(0.5)
    bench.wait(1)

    first, second = bench.cases()
    listed = [trigger["id"] for case in (first, second) for trigger in manifest(case)["triggers"]]
    assert listed == burst
    assert numbers(first) == list(range(99, 700))


def test_a_chain_of_causes_joins_and_dumps_never_do(bench):
    cause = bench.emit(type="notice")
    bench.emit(code="a", parent=cause.id)
    bench.emit(code="b", source="planner", parent=cause.id)
    for _ in range(2):
        dump = Draft(type="notice", source="operator", code="dump")
        bench.recorder.dump(bench.recorder.stamp(dump, bench.now, "robot"))
    bench.wait(1.1)
    found = sorted([t["code"] for t in manifest(case)["triggers"]] for case in bench.cases())
    assert found == [["a", "b"], ["dump"], ["dump"]]


def test_rows_give_windows_cooldowns_and_log_only(tmp_path):
    rows = """
      - {code: noise*, log_only: true}
      - {source: controller, before: 1s, after: 0s, cooldown: 5s}"""
    bench = Bench(tmp_path, f"{WINDOW}triggers: {rows}")
    for _ in range(4):
        bench.wait(2)
        bench.emit(code="noise_3")
        bench.emit(type="notice", source="controller/legs")
    bench.wait(1.1)
    assert [numbers(case) for case in bench.cases()] == [
        list(range(99, 200)),
        list(range(699, 800)),
    ]


def test_mute_stops_automatic_cases_for_a_while_even_across_a_restart(bench):
    bench.do("mute", **{"for": "3s"})
    bench.wait(0.1)
    bench.restart_recorder()
    bench.emit(code="on_the_gantry")
    bench.wait(3)
    bench.emit(code="real")
    bench.wait(1.1)
    assert [manifest(case)["code"] for case in bench.cases()] == ["real"]


def test_a_trigger_logged_while_the_recorder_was_down_is_captured_once(bench):
    bench.recorder = None
    bench.emit(code="missed")
    bench.wait(3)
    for _ in range(2):
        bench.restart_recorder()
        bench.wait(0.1)
        (case,) = bench.cases()
        (bench.data_dir.spool / "cursor.json").unlink()
    assert numbers(case) == list(range(99, 400))


def test_its_own_trigger_is_kept_until_the_log_has_it_and_makes_one_case(bench):
    fall = Draft(type="fail", source="memory/detector", code="fall", data={"tilt": 1.2})
    bench.recorder.offer(bench.recorder.stamp(fall, bench.now, "robot"))
    bench.wait(1.1)
    (case,) = bench.cases()
    bench.restart_recorder()
    (kept,) = bench.recorder.unlogged
    assert (kept.id, kept.data) == (fall.id, fall.data)

    bench.emit(**fall.model_dump())
    bench.wait(1.1)
    bench.restart_recorder()
    assert (bench.recorder.unlogged, bench.cases()) == ([], [case])


def test_after_a_power_cut_the_lead_up_becomes_a_case_marked_as_cut_short(bench, tmp_path):
    bench.emit(code="fall")
    bench.wait(0.1)
    (tmp_path / "shm").rename(tmp_path / "lost")
    bench.data_dir.link_ring(tmp_path / "shm")
    bench.now = replace(START, epoch="another-boot")
    bench.restart_ring()
    bench.restart_recorder()
    bench.wait(0.1)

    (case,) = bench.cases()
    assert numbers(case) == list(range(99, 310))
    assert (manifest(case)["cut_short"], manifest(case)["complete"]) == (
        "the computer restarted",
        False,
    )


def test_a_capture_outlives_the_deletion_of_the_spool(bench):
    bench.emit()
    bench.wait(0.2)
    shutil.rmtree(bench.data_dir.spool)
    bench.wait(1)
    assert numbers(bench.cases()[0]) == list(range(99, 400))


def test_a_writer_that_died_leaves_a_gap_and_its_ring_is_salvaged(bench):
    bench.ring = None
    bench.wait(0.5)
    bench.restart_ring()
    bench.emit(code="after_the_crash")
    dead, _ = Ring(bench.data_dir.ring).generations()
    assert dead.needs_salvage()
    bench.recorder.salvage(dead, "robot")
    bench.wait(1.1)

    found = {manifest(case)["code"]: case for case in bench.cases()}
    assert numbers(found["unclean_shutdown"]) == list(range(300))
    assert numbers(found["after_the_crash"]) == [*range(149, 300), *range(350, 450)]
    (gap,) = manifest(found["after_the_crash"])["gaps"]
    assert gap["end"] - gap["start"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("heard_after", "trigger_after", "missing"),
    [(0.1, 2.5, None), (3, 4, 1), (3, 6, None), (4.5, 2.5, 3), (7, 6, None)],
    ids=["at once", "late", "before the window", "after the window", "a real silence"],
)
def test_the_time_that_a_new_recorder_takes_to_find_a_publisher_is_a_gap(
    bench, heard_after, trigger_after, missing
):
    bench.restart_ring()
    for tenth in range(80):
        bench.heard = tenth >= heard_after * 10
        if tenth == trigger_after * 10:
            bench.emit()
        bench.wait(0.1)
    found = manifest(bench.cases()[0])
    lengths = [gap["end"] - gap["start"] for gap in found["topics"][0]["gaps"]]
    assert lengths == ([pytest.approx(missing, abs=0.05)] if missing else [])
    is_whole = not missing and found["topics"][0]["messages"] > 0
    assert (found["complete"], found["gaps"]) == (is_whole, [])


def test_topics_that_were_found_late_are_named_together_and_are_unknown_in_a_rerun(bench):
    bench.restart_ring()
    bench.ring.add(COUNTER.model_copy(update={"name": "/other"}))
    bench.heard = False
    bench.wait(1)
    bench.emit()
    bench.wait(1.1)
    (case,) = bench.cases()
    assert "/counter, /other have a gap from -0.9 s to +1.0 s" in " ".join(
        cli("show", case).stdout.split()
    )
    bag = Recording(case).bag
    assert bag.blind[-1][1:] == pytest.approx((bag.end - 1.9 * NS, bag.end), abs=10_000)


def test_the_timeline_marks_an_event_that_was_logged_late(bench):
    bench.emit(code="late", stamp=bench.now.ros / NS - 12)
    bench.emit(code="prompt", stamp=bench.now.ros / NS - 0.1)
    late, prompt = cli("events", "--data-dir", bench.data_dir.path).stdout.splitlines()[-2:]
    assert ("(stamped 12 s earlier)" in late, "stamped" in prompt) == (True, False)


def test_a_window_that_the_ring_no_longer_holds_says_so(bench):
    bench.recorder = None
    bench.emit()
    bench.wait(60)
    bench.restart_recorder()
    bench.wait(0.1)
    found = manifest(bench.cases()[0])
    assert not found["complete"]
    assert found["topics"][0]["gaps"]


@pytest.mark.parametrize(("seconds", "last", "whole"), [(15, 1899, True), (25, 2399, False)])
def test_a_takeovers_case_outlasts_the_ring_up_to_its_limit(bench, seconds, last, whole):
    bench.do("takeover", reason="stuck")
    bench.wait(seconds)
    bench.do("release")
    bench.wait(1.2)
    (case,) = bench.cases()
    assert numbers(case) == list(range(99, last + 1))
    assert manifest(case)["complete"] == whole
    assert manifest(case)["takeovers"][0]["reason"] == "stuck"


def test_a_signature_has_no_ids_or_numbers(bench):
    codes = ("lost_box_12", "lost_box_7", "lost_box_3f9a12bc", "lost_box_0.25")
    assert {signature(bench.emit(code=code)) for code in codes} == {"||lost_box_#|skill"}
