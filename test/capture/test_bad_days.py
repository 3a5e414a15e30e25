"""Storms, cameras and deleted files: each case gets its share, and says what it lacks."""

import itertools
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from memory_layer.base.units import NS
from memory_layer.cases.manifest import GapReason, read_manifest
from memory_layer.cases.retention import Retention, RetentionSettings
from memory_layer.ring.messages import Messages
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch
from support import ROOT, contents, manifest, messages, read_mcap
from support.bench import COUNTER, Bench, counted
from support.golden import GOLDEN
from support.messages import FLOAT, number
from support.scenes import Scene

IMAGE = "sensor_msgs/msg/Image"
CODES = ["".join(pair) for pair in itertools.product("ghjkmnpqrs", repeat=2)]


def topics(case):
    return {topic.name: topic for topic in read_manifest(case).topics}


def reasons(topic):
    return [gap.reason for gap in topic.gaps]


@pytest.mark.parametrize(("after", "seconds"), [(5, 2), (0, 2), (5, 20)])
def test_a_storm_makes_a_few_cases_that_list_every_failure(tmp_path, after, seconds):
    bench = Bench(tmp_path, f"window: {{before: 1s, after: {after}s}}")
    for index, code in enumerate(CODES):
        bench.emit(code=code, scope="stop" if index == 70 else "action")
        bench.wait(seconds / 20 * (index % 5 == 4))
    bench.wait(8)
    bench.emit(code="later")
    bench.wait(after + 0.2)
    *storm, last = sorted(map(manifest, bench.cases()), key=lambda case: case["time"])
    assert len(storm) <= 5
    assert sorted(each["code"] for case in storm for each in case["triggers"]) == CODES
    assert (storm[-1]["code"], len(last["triggers"])) == (CODES[70], 1)


def with_cameras(folder, config, size):
    scene = Scene(folder, config)
    scene.stream("/joints", FLOAT, lambda time: number(time) + bytes(500))
    for name in ("/left", "/right"):
        scene.stream(name, IMAGE, lambda _: bytes(size), rate=20)
    return scene


def limit_spool(scene, **retention):
    settings = RetentionSettings.model_validate(retention)
    scene.restart_recorder(room=Retention(scene.data_dir, settings).room_for_spool)


def test_small_topics_get_their_window_and_cameras_are_thinned_to_span_it(tmp_path):
    scene = with_cameras(tmp_path, "window: {before: 20s, after: 0s}\nring: {size: 4MB}", 28_000)
    scene.wait(35)
    scene.emit()
    case = scene.last_case()
    found = topics(case)
    assert (found["/joints"].messages, found["/joints"].gaps) == (2001, [])
    for name in ("/left", "/right"):
        ages = [manifest(case)["time"] - t / NS for n, t, _ in read_mcap(case) if n == name]
        counts = np.histogram(ages, [0, 1, 5, 10, 15, 20])[0]
        assert counts.min() >= 1
        assert counts[0] >= 5 * (counts[-1] / 5)  # in frames a second
        assert reasons(found[name]) == [GapReason.THINNED]
    assert scene.ring.size <= 4_000_000
    assert not manifest(case)["complete"]


@pytest.mark.parametrize("lost_is", ["exact", "unknown"])
def test_frames_that_are_skipped_uncopied_count_as_thinned_and_the_newest_is_kept(
    tmp_path, lost_is
):
    scene = Scene(tmp_path, "window: {before: 10s, after: 0s}\nring: {size: 2MB}")
    topic = messages.topic("/camera", IMAGE).model_copy(update={"lost_is": lost_is})
    camera, sent = scene.ring.add(topic), 0
    for _ in range(150):
        times = [scene.now.time + n * NS // 30 for n in (1, 2, 3)]
        frames = [counted(sent + n) + bytes(40_000) for n in range(3)]
        sent += 3
        camera.record(scene.now.epoch, Messages(frames, times, times), may_skip=True)
        scene.wait(0.1)
    scene.emit()
    case = scene.last_case()
    kept = [int.from_bytes(c[4:8], "little") for n, _, c in read_mcap(case) if n == "/camera"]
    assert {number % 3 for number in kept} == {2}
    assert (kept[0] < sent - 240, kept[-1], camera.count) == (True, sent - 1, sent)
    found = topics(case)["/camera"]
    assert (reasons(found), found.lost or 0) == ([GapReason.THINNED], 0)


def test_a_long_takeover_sheds_cameras_then_ends_and_leaves_room_for_the_next_failure(tmp_path):
    scene = with_cameras(tmp_path, "window: {before: 0.5s, after: 0.2s}", 10_000)
    limit_spool(scene, cases={"size": "10MB"}, keep_free=0)
    scene.wait(6)
    scene.do("takeover")
    scene.wait(15)
    scene.emit(code="next")
    failure = scene.last_case()
    largest = 0
    for _ in range(30):
        scene.wait(1)
        parts = scene.data_dir.spool.rglob("*.part")
        largest = max(largest, sum(path.stat().st_size for path in parts))
    assert largest < 4_000_000
    assert manifest(failure)["complete"]
    assert topics(failure)["/left"].messages == 15
    takeover, _ = scene.cases()
    found = topics(takeover)
    assert set(reasons(found["/left"])) == {GapReason.SHED}
    assert 60 < found["/left"].messages < 130
    assert found["/joints"].seconds_held > 20
    assert not found["/joints"].gaps
    assert "too long for the disk" in manifest(takeover)["cut_short"]


def test_a_takeovers_own_lead_up_leaves_frames_for_a_fall_and_each_gap_has_its_reason(tmp_path):
    scene = with_cameras(tmp_path, "window: {before: 10s, after: 1s}\nring: {size: 4MB}", 20_000)
    limit_spool(scene, cases={"size": "10MB"}, keep_free=0)
    scene.wait(16)
    scene.do("takeover")
    scene.wait(20)
    scene.emit(code="fall")
    assert topics(scene.last_case())["/left"].messages > 15
    scene.do("release")
    scene.last_case()
    longest = max(topics(scene.cases()[0])["/left"].gaps, key=lambda gap: gap.end - gap.start)
    assert (longest.reason, longest.end - longest.start > 15) == (GapReason.SHED, True)


def test_under_keep_free_a_failure_still_gets_its_small_topics(tmp_path):
    scene = with_cameras(tmp_path, "window: {before: 1s, after: 0.2s}", 10_000)
    limit_spool(scene, keep_free=2 * shutil.disk_usage(tmp_path).total)
    scene.wait(7)
    scene.emit()
    found = topics(scene.last_case())
    assert (found["/joints"].messages, found["/left"].messages) == (121, 0)
    assert reasons(found["/left"]) == [GapReason.SHED]


def test_a_capture_waits_for_the_disk_as_seldom_with_many_topics_as_with_one(tmp_path, monkeypatch):
    flushes, counts = [], []
    monkeypatch.setattr(os, "fsync", flushes.append)
    for count in (1, 20):
        scene = Scene(tmp_path / str(count))
        for index in range(count):
            scene.stream(f"/t{index}", FLOAT, lambda _: counted(0) * 50, rate=10)
        scene.wait(21)
        flushes.clear()
        scene.emit()
        scene.last_case()
        counts.append(len(flushes))
    assert counts[0] == counts[1] <= 40


MANY_TOPICS = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
sys.path.append("test")
from support.scenes import Scene
from support.bench import counted
scene = Scene(pathlib.Path(sys.argv[1]), "window: {before: 0.3s, after: 0.1s}")
for index in range(500):
    scene.stream(f"/t{index}", "std_msgs/msg/UInt32", lambda _: counted(0) * 600, rate=10)
scene.wait(0.8)
scene.emit()
print(scene.last_case())
try:
    for index in range(500):
        scene.stream(f"/more{index}", "std_msgs/msg/UInt32", None)
except OSError as error:
    print(error)
"""


def test_500_topics_fit_the_usual_limit_of_open_files_and_more_are_refused_by_name(tmp_path):
    command = [sys.executable, "-c", MANY_TOPICS, tmp_path]
    case, refusal = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [topic["messages"] for topic in manifest(case)["topics"]] == [5] * 500
    assert "`ulimit -n`, which is 1024" in refusal


@pytest.fixture
def bench(tmp_path):
    started = Bench(tmp_path, "window: {before: 10s, after: 1s}")
    started.wait(16)
    return started


def case_of(bench):
    bench.emit()
    bench.wait(1.2)
    return bench.cases()[-1]


@pytest.mark.parametrize("pattern", ["generations", "generations/*/*/*.seg", "generations/*/*"])
def test_a_deleted_ring_is_made_again_and_the_case_says_what_it_lost(bench, pattern):
    latched = bench.ring.add(COUNTER.model_copy(update={"name": "/robot_description"}))
    latched.record(bench.now.epoch, Messages([b"urdf"], [0], [0]), latch=True)
    for path in list(bench.data_dir.ring.glob(pattern)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    bench.ring.restore()
    bench.wait(2)
    case = case_of(bench)
    assert contents(case, "/counter")[-300:] == list(map(counted, range(1600, 1900)))
    assert contents(case, "/robot_description") == [b"urdf"]
    assert reasons(topics(case)["/counter"]) == [GapReason.OVERWRITTEN]
    assert Ring(bench.data_dir.ring).generations()[0].times_restored() == 1


@pytest.mark.parametrize("pattern", ["captures/*", "messages/*/*1.part", "messages/*/topics"])
def test_files_that_are_deleted_from_the_spool_are_copied_again(bench, pattern):
    bench.emit()
    bench.wait(1.2)
    (path,) = bench.data_dir.spool.glob(pattern)
    path.unlink()
    bench.wait(1.1)
    (case,) = bench.cases()
    assert (manifest(case)["complete"], topics(case)["/counter"].messages) == (True, 1101)


def test_a_damaged_file_in_the_spool_is_not_passed_over_in_silence(bench):
    bench.emit()
    bench.wait(1.2)
    (path,) = bench.data_dir.spool.glob("messages/*/topics")
    path.write_bytes(path.read_bytes()[:20])
    found = manifest(bench.cases()[0])
    assert not found["complete"]
    assert "deleted or damaged" in found["warnings"][-1]


@pytest.mark.parametrize("folder", ["0.1.0/data", "spool-2"])
def test_a_capture_in_a_released_spool_becomes_a_case(tmp_path, folder):
    shutil.copytree(GOLDEN / folder / "spool", tmp_path / "data/spool")
    bench = Bench(tmp_path)
    bench.ring = None
    bench.now = replace(bench.now, epoch="after a reboot")
    (capture,) = bench.recorder.captures.values()
    bench.wait(0.1)
    (case,) = bench.cases()
    assert case.name == capture.case_id
    assert min(topic.seconds_held for topic in topics(case).values() if topic.messages) > 0.5
    assert not list(bench.data_dir.spool.glob("generations"))


def test_a_configured_topic_that_never_spoke_makes_a_case_incomplete(bench):
    for name, role in (("/mute", "command"), ("/idle", "command"), ("/dead", "state")):
        writer = bench.ring.add(COUNTER.model_copy(update={"name": name, "role": role}))
        if name != "/mute":
            writer.append(bench.now.epoch, Batch.of([counted(0)], [0]))
    for name, is_whole in (("/idle", True), ("/mute", False), ("/dead", False), ("/absent", False)):
        bench.restart_recorder(expected=["/counter", name])
        found = manifest(case_of(bench))
        assert (found["complete"], name in str(found["warnings"])) == (is_whole, not is_whole)


def test_a_steady_topic_that_stops_before_the_window_does_gets_a_warning(bench):
    bench.heard = False
    bench.wait(3)
    assert manifest(case_of(bench))["warnings"] == ["/counter is silent for the last 4.0 s"]


def test_a_case_with_no_message_from_the_robot_is_incomplete(tmp_path):
    scene = Scene(tmp_path, "window: {before: 1s, after: 0s}")
    scene.wait(7)
    scene.emit()
    found = manifest(scene.last_case())
    assert (found["complete"], found["gaps"]) == (False, [])


def without_sequence_numbers(folder, times, role="state"):
    """What a case says of messages at these seconds of its 10."""
    bench = Bench(folder, "window: {before: 10s, after: 0s}")
    bench.wait(6)
    topic = COUNTER.model_copy(update={"name": "/t", "lost_is": "unknown", "role": role})
    times = bench.now.time + (np.sort(times) * NS).astype(np.int64)
    bench.ring.add(topic).append(bench.now.epoch, Batch.of([b"x"] * len(times), times, times + NS))
    bench.wait(10)
    bench.emit()
    bench.wait(0.1)
    (case,) = bench.cases()
    return manifest(case)["complete"], topics(case)["/t"]


RNG = np.random.default_rng(0)
STEADY = np.arange(-1, 10.5, 0.001) + RNG.normal(0, 0.00005, 11_500)
LATE = np.where((STEADY % 1) < 0.02, STEADY // 1 + 0.02, STEADY)  # and then it catches up
BURSTS = STEADY // 0.02 * 0.02 + STEADY % 0.02 / 100


@pytest.mark.parametrize(
    ("times", "lost", "gaps"),
    [
        (STEADY[(STEADY < 2) | (STEADY > 5)], 3000, 1),
        (STEADY[(STEADY < -0.5) | (STEADY > 3)], 3000, 1),
        (STEADY[STEADY < 7], 3000, 1),
        (STEADY[RNG.random(len(STEADY)) > 0.27], 2700, 0),
        (STEADY[STEADY % 0.1 < 0.07], 3000, 0),
        (BURSTS[(BURSTS < 2) | (BURSTS > 5)], 3000, 1),
    ],
    ids=["one hole", "at the start", "at the end", "scattered", "at each drain", "in bursts"],
)
def test_with_no_sequence_numbers_losses_are_estimated_from_the_rate(tmp_path, times, lost, gaps):
    is_complete, topic = without_sequence_numbers(tmp_path, times)
    assert (is_complete, topic.lost_is) == (False, "estimated")
    assert topic.lost == pytest.approx(lost, rel=0.05)
    assert reasons(topic) == [GapReason.ESTIMATED] * gaps


@pytest.mark.parametrize(
    ("times", "role"),
    [
        (STEADY, "state"),
        (LATE, "state"),
        (BURSTS, "state"),
        (STEADY // 0.5 * 0.5 + STEADY % 0.5 / 100, "state"),
        (RNG.uniform(0, 10, 300), "state"),
        (np.r_[STEADY[::10], STEADY[::33]], "state"),
        (STEADY[(STEADY < 2) | (STEADY > 5)], "command"),
    ],
    ids=[
        "steady",
        "late",
        "in bursts",
        "in rare bursts",
        "random",
        "two publishers",
        "a pause in commands",
    ],
)
def test_a_topic_that_lost_nothing_is_not_said_to(tmp_path, times, role):
    is_complete, topic = without_sequence_numbers(tmp_path, times, role)
    assert (is_complete, topic.lost, topic.lost_is) == (True, None, "unknown")
