"""One incident makes one case, and two failures make two."""

import pytest

from memory_layer.cases import index
from support import cli_json, contents, manifest
from support.bench import Bench
from support.scenes import TABLE

WINDOW = "window: {before: 2s, after: 3s}"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, WINDOW, TABLE)
    bench.wait(3)
    return bench


def detect(bench, code, scope="action", then=0.0):
    event = bench.emit(type="alarm", source="memory/detector", code=code, scope=scope)
    bench.wait(then)
    return event


def codes(bench):
    bench.wait(11)
    cases = sorted(map(manifest, bench.cases()), key=lambda case: case["time"])
    return [(case["code"], [each["code"] for each in case["triggers"]]) for case in cases]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_warning_the_fall_the_impact_and_the_failed_phase_join(bench, restarts):
    bench.do("start", task="pick")
    warning = detect(bench, "off_baseline", then=0.2)
    (promised,) = bench.recorder.captures
    bench.wait(7)
    if restarts:
        bench.restart_recorder()
    fall = detect(bench, "fall", "stop", then=0.3)
    detect(bench, "impact", then=1)
    bench.result("no_progress")
    (code, triggers), *others = codes(bench)
    assert (code, triggers[:4]) == ("fall", ["off_baseline", "fall", "impact", "no_progress"])
    assert others == []
    (case,) = bench.cases()
    found = manifest(case)
    assert (case.name, found["trigger"]["id"], found["complete"]) == (promised, fall.id, True)
    assert found["window"]["start"] == pytest.approx(warning.happened - 2)
    assert found["window"]["end"] == pytest.approx(fall.happened + 1.3 + 3)
    assert len(contents(case, "/counter")) == pytest.approx(100 * (2 + 7.2 + 4.3), abs=2)
    for _ in range(2):  # from the folders, and then from the index
        (row,) = cli_json("cases", "--code", "impact", "--data-dir", bench.data_dir.path)
        assert row["other_codes"][:2] == ["off_baseline", "impact"]
        index.update(bench.data_dir)


def test_a_warning_that_comes_to_nothing_has_its_own_window_and_is_whole(bench):
    warning = detect(bench, "off_baseline", then=5)
    bench.recorder.stop(bench.now, "the memory nodes were stopped")
    (found,) = map(manifest, bench.cases())
    assert (found["complete"], found["cut_short"]) == (True, None)
    assert found["window"]["end"] == pytest.approx(warning.happened + 3)


def test_a_phase_that_fails_just_before_the_detector_fires_is_of_its_incident(bench):
    bench.emit(code="leaning")
    bench.wait(0.5)
    detect(bench, "fall", "stop")
    assert codes(bench) == [("fall", ["leaning", "fall"])]


def test_separate_failures_stay_apart(bench):
    bench.emit(code="grasp_slip")
    bench.wait(0.5)
    bench.emit(code="lost_target", source="perception")
    bench.wait(2.5)
    detect(bench, "fall", "stop", then=4)
    detect(bench, "fall", "stop")
    assert [code for code, _ in codes(bench)] == ["grasp_slip", "lost_target", "fall", "fall"]


def test_a_trigger_that_is_cooling_down_joins_no_other_incident(tmp_path):
    bench = Bench(tmp_path, WINDOW + "\ntriggers: [{code: hot, cooldown: 1min}]")
    detect(bench, "hot", then=5)
    detect(bench, "fall", "stop", then=1)
    detect(bench, "hot")
    assert codes(bench) == [("hot", ["hot"]), ("fall", ["fall"])]
