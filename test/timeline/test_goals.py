"""Telling how an action's goals ended, from its status lists."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from memory_layer.timeline.goals import GoalTracker, ListedGoal, read_goals

BEGAN = 1000  # the wall time at which listening began


def endings(*lists, skew=0):
    """Each list is its time, then its statuses: of the goals a, b, ..., or 0 for one left out."""
    tracker, found = GoalTracker(), []
    for seconds, *statuses in lists:
        goals = [ListedGoal(bytes([97 + n]), status) for n, status in enumerate(statuses) if status]
        listening = (BEGAN, BEGAN + max(0, seconds))
        found += tracker.update(goals, BEGAN + seconds + skew, listening)
    ended = [(goal, change) for goal, change in found if change.name != "STARTED"]
    return ", ".join(f"{goal.decode()} {change.name.lower()}" for goal, change in ended)


STORIES = {
    "Nav2 preempts a goal, and the next fails": (
        [(1, 2), (5, 2, 1), (5.01, 2, 2), (5.05, 6, 2), (9, 6, 6)],
        "a preempted, b failed",
    ),
    "only the last list of a preemption is heard": ([(1, 2), (5, 6, 2)], "a preempted"),
    "the next goal waits until the first has ended": (
        [(1, 2), (5, 2, 1), (5.5, 6, 1)],
        "a preempted",
    ),
    "a waiting goal is replaced": (
        [(1, 2), (5, 2, 2), (5.01, 2, 2, 2), (5.02, 2, 6, 2), (5.05, 6, 6, 2)],
        "b preempted, a preempted",
    ),
    "the server gives up just after a new goal": (
        [(1, 2), (5, 2, 2), (5.01, 6, 2), (5.01, 6, 6)],
        "a preempted, b failed",
    ),
    "the server refuses to preempt": ([(1, 2), (5, 2, 2), (5.01, 2, 6)], "b failed"),
    "a failure is retried at once": ([(1, 2), (5, 6), (5.01, 6, 2)], "a failed"),
    "one of two goals side by side fails": ([(1, 2), (2, 2, 2), (5, 6, 2)], "a failed"),
    "a newer goal has come and gone": (
        [(1, 2), (5, 2, 2), (5.1, 2, 4), (5.2, 6, 4)],
        "b succeeded, a failed",
    ),
    "a goal is cancelled": ([(1, 2), (2, 3), (3, 5)], "a cancelled"),
    "MoveIt aborts what it was asked to cancel": ([(1, 2), (2, 3), (3, 6)], "a cancelled"),
    "an old failure is latched, and listed again": (
        [(-60, 6), (5, 6, 2), (6, 6, 4)],
        "b succeeded",
    ),
    "a goal from before the start fails": ([(-60, 6, 2), (5, 6, 6)], "b failed"),
    "two servers share the name": ([(-9, 6), (-8, 0, 6), (1, 6, 0, 2), (2, 0, 6, 0, 2)], ""),
}


@pytest.mark.parametrize("skew", [0, -3600, 3600])
@pytest.mark.parametrize("story", STORIES)
def test_how_goals_ended_is_told_whatever_the_servers_clock_says(story, skew):
    lists, expected = STORIES[story]
    assert endings(*lists, skew=skew) == expected


def test_a_goal_that_failed_while_its_server_was_being_discovered_is_news():
    assert endings((5, 6)) == "a failed"
    assert endings((5, 6, 6)) == "b failed"
    goals = [
        ListedGoal(b"old", 6, BEGAN - 1),
        ListedGoal(b"new", 6, BEGAN + 1),
        ListedGoal(b"last", 4, BEGAN + 2),
    ]
    found = GoalTracker().update(goals, BEGAN + 3, (BEGAN, BEGAN + 3))
    assert [(goal, change.name) for goal, change in found] == [
        (b"new", "STARTED"),
        (b"new", "FAILED"),
        (b"last", "STARTED"),
        (b"last", "SUCCEEDED"),
    ]


def test_a_long_running_goal_is_remembered_and_thousands_of_ended_ones_are_not():
    tracker, listening = GoalTracker(), (0, 10)
    started = 0
    for number in range(5000):
        goals = [ListedGoal(b"long", 2), ListedGoal(b"%d" % number, 4)]
        started += sum(goal == b"long" for goal, _ in tracker.update(goals, 5, listening))
    assert started == 1
    assert len(tracker._seen) < 2100


@pytest.mark.parametrize("little_endian", [True, False])
@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_a_list_is_read_as_rosbags_wrote_it_and_sorted_by_age(count, little_endian):
    store = get_typestore(Stores.ROS2_HUMBLE)
    types, kind = store.types, "action_msgs/msg/GoalStatusArray"
    goals = [ListedGoal(bytes(range(n, n + 16)), n % 6 + 1, n + 0.5) for n in range(count)]

    def entry(goal):
        uuid = types["unique_identifier_msgs/msg/UUID"](np.frombuffer(goal.id, np.uint8))
        stamp = types["builtin_interfaces/msg/Time"](int(goal.accepted), 500_000_000)
        info = types["action_msgs/msg/GoalInfo"](uuid, stamp)
        return types["action_msgs/msg/GoalStatus"](info, goal.status)

    message = types[kind]([entry(goal) for goal in reversed(goals)])
    content = bytes(store.serialize_cdr(message, kind, little_endian=little_endian))
    assert read_goals(content) == goals
    assert read_goals(content + bytes(3)) == goals
