"""Debouncing what a robot already says."""

import pytest

from memory_layer.timeline.listeners import Listeners, ListenerSettings


@pytest.fixture
def listeners():
    return Listeners(ListenerSettings(diagnostics=["*"], rosout=["*"]), "/")


def test_a_flapping_diagnostic_is_logged_at_once_and_then_once_a_period(listeners):
    found = []
    for step in range(100):
        listeners.diagnostic("motors", "", 2 * (step % 2 == 0 and step < 70), "hot", step / 10)
        found += listeners.take(step / 10)
    found += listeners.take(20)
    assert [(d.data["level"], d.data.get("repeats")) for d in found] == [
        ("error", None),
        ("error", 50),
        ("ok", 19),
    ]


def test_the_memorys_own_output_is_never_heard(listeners):
    listeners.diagnostic("/Other/memory_layer disk", "", 2, "full", 0)
    listeners.logged("g1.event_timeline", "host.py:1", "fail", 0, fatal=False)
    assert not list(listeners.take(0))


def test_a_storm_of_different_errors_is_bounded_and_says_so(listeners):
    for line in range(5000):
        listeners.logged("arm", f"arm.cpp:{line}", "bad", 0, fatal=False)
    found = list(listeners.take(10))
    assert len(found) == 202
    assert (found[-1].code, found[-1].data["repeats"]) == ("listener_flood", 4799)


def test_goals_that_ended_before_anyone_listened_are_not_news(listeners):
    listeners.goals("/walk", [("old", 6), ("running", 2)], 0, old=True)
    listeners.goals("/walk", [("old", 6), ("running", 5)], 1, old=False)
    assert [(d.type, d.code, d.parent) for d in listeners.take(1)] == [
        ("start", None, None),
        ("notice", "cancelled", "goal-running"),
    ]
