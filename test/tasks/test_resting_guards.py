"""A guard that is false is not read until it could hold, and still fires on time."""

from unittest import mock

import pytest

from memory_layer.base.units import NS
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.reader import DRAIN_PERIOD
from memory_layer.service.task_context import TaskContext
from memory_layer.signals.feed import Feed
from support.bench import later
from support.messages import FLOAT, number
from support.scenes import Scene

CONFIG = "signals: {foot: {topic: /foot}}"


def table(hold=1.0, timeout=60):
    guard = f"{{when: foot < 1, for: {hold}, fail: airborne}}"
    return f"task: job\nphases: {{work: {{timeout: {timeout}, guards: [{guard}]}}}}"


@pytest.fixture(autouse=True)
def _always_fresh():
    with (
        mock.patch("memory_layer.tasks.signal_source.is_fresh", bool),
        mock.patch("memory_layer.signals.window.is_fresh", bool),
    ):
        yield


def working(folder, text, lifts_at=99):
    scene = Scene(folder, CONFIG, text)
    scene.use_real_signals()
    scene.stream("/foot", FLOAT, lambda time: number(200 * (time < lifts_at)))
    scene.wait(6)
    scene.do("start", task="job")
    return scene


@pytest.mark.parametrize("hold", [0, 0.15, 1])
@pytest.mark.parametrize("lifts_at", [7.01, 7.23, 7.42])
def test_it_fires_at_the_first_look_after_its_hold_time(tmp_path, hold, lifts_at):
    scene = working(tmp_path, table(hold), lifts_at)
    while not scene.events(code="airborne"):
        assert scene.seconds < lifts_at + hold + 0.2  # a look sees the ring of the step before
        scene.wait(0.1)
    assert scene.seconds >= lifts_at + hold


def test_it_is_read_about_twice_a_second(tmp_path):
    scene = working(tmp_path, table())
    with mock.patch.object(Feed, "advance", autospec=True, side_effect=Feed.advance) as advance:
        scene.wait(6)
    assert 10 <= sum("foot" in call.args[0].signals for call in advance.call_args_list) <= 12


@pytest.mark.parametrize(
    ("hold", "timeout", "rests"), [(1, 60, True), (0, 60, False), (1, 0.1, False)]
)
def test_the_node_sleeps_through_drains_only_if_nothing_can_be_due(tmp_path, hold, timeout, rests):
    scene = working(tmp_path, table(hold, timeout))
    scene.log_writer.close()
    context = TaskContext(Setup(scene.config, scene.data_dir, "robot", scene._tables))
    try:
        for _ in range(3):
            context.turn(later(scene.now, 0))
        assert bool(context._idle_drains) == rests
        assert (context._idle_drains + 1) * DRAIN_PERIOD <= NS // 2
    finally:
        context.close(scene.now)
