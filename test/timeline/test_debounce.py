"""Debouncing what a robot already says."""

import pytest

from memory_layer.timeline.goals import GoalChange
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
    listeners.logged("renamed", "/ws/memory_layer/ros/nodes/process.py:9", "fail", 0, fatal=False)
    assert not list(listeners.take(0))


def test_a_storm_of_different_errors_is_bounded_and_says_so(listeners):
    for line in range(5000):
        listeners.logged("arm", f"arm.cpp:{line}", "bad", 0, fatal=False)
    found = list(listeners.take(10))
    assert len(found) == 202
    assert (found[-1].code, found[-1].data["repeats"]) == ("listener_flood", 4799)


@pytest.mark.parametrize(
    ("settings", "patterns"),
    [
        ({}, ["/g1/*"]),
        ({"rosout": "*"}, ["/g1/*"]),
        ({"actions": "/arm/*"}, ["/arm/*"]),
        ({"actions": []}, []),
        ({"actions": "off"}, []),
        ({"actions": False}, []),
    ],
)
def test_the_actions_in_the_namespace_are_heard_unless_a_setting_says_otherwise(settings, patterns):
    assert Listeners(ListenerSettings(**settings), "/g1").action_patterns == patterns


@pytest.mark.parametrize(("settings", "starts"), [({}, 15), ({"actions": "/plan"}, 60)])
def test_routine_goals_are_counted_unless_the_action_is_named_and_failures_never(settings, starts):
    listeners, found = Listeners(ListenerSettings(**settings), "/"), []
    for second in range(60):
        listeners.goal("/plan", str(second), GoalChange.STARTED, second)
        listeners.goal("/plan", str(second), GoalChange.FAILED, second)
        found += listeners.take(second)
    found += listeners.take(100)
    begun = [draft.data.get("repeats", 1) for draft in found if draft.type == "start"]
    assert sum(begun) == 60
    assert len(begun) == pytest.approx(starts, abs=1)
    assert [d.parent for d in found if d.type == "fail"] == [f"goal-{n}" for n in range(60)]
