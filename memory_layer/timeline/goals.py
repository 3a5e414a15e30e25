"""Following an action's goals through its status lists, to tell how each one ended."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

_PREEMPTS_WITHIN = 1.0  # seconds from accepting a goal to ending the one that it replaces
_CLOCK_SLACK = 1.0  # seconds that a server's clock may be ahead
_MOST_REMEMBERED = 1000  # goals besides those in the latest list


class Status(IntEnum):
    """As in `action_msgs/GoalStatus`."""

    ACCEPTED = 1
    EXECUTING = 2
    CANCELING = 3
    SUCCEEDED = 4
    CANCELED = 5
    ABORTED = 6


class ListedGoal(NamedTuple):
    """An entry in a status list."""

    id: bytes
    status: int
    accepted: float = 0.0  # on its server's ROS clock


class GoalChange(Enum):
    """What has happened to a goal, as its event's type and code."""

    STARTED = ("start", None)
    SUCCEEDED = ("success", None)
    CANCELLED = ("notice", "cancelled")
    PREEMPTED = ("notice", "preempted")
    FAILED = ("fail", "aborted")


_ENDED = (Status.SUCCEEDED, Status.CANCELED, Status.ABORTED)


def read_goals(content: bytes) -> list[ListedGoal]:
    """Of a serialized `GoalStatusArray`, oldest first.

    Humble lists 15 minutes of goals in every message, which is too many to deserialize.
    """
    order = "<" if content[1] & 1 else ">"
    (count,) = struct.unpack_from(f"{order}I", content, 4)
    if not count:
        return []
    entries = [struct.unpack_from(f"{order}16siIb", content, 8)]
    padded = struct.Struct(f"{order}16s3xiIb")  # every later id begins just after a status byte
    entries += padded.iter_unpack(content[33 : 33 + (count - 1) * padded.size])
    goals = [
        ListedGoal(uuid, status, seconds + rest / 1e9) for uuid, seconds, rest, status in entries
    ]
    return sorted(goals, key=lambda goal: goal.accepted)


@dataclass
class _Seen:
    number: int  # in the order in which the goals came
    since: float
    status: int


class GoalTracker:
    """One action's goals."""

    def __init__(self) -> None:
        self._seen: dict[bytes, _Seen] = {}
        self._count = 0

    def update(
        self, goals: Sequence[ListedGoal], sent: float, listening: tuple[float, float]
    ) -> Iterator[tuple[bytes, GoalChange]]:
        """`sent` is a wall time, as are the start of listening and the present in `listening`."""
        history = self._history(goals, sent, listening)
        before: dict[ListedGoal, int | None] = {}  # of those that have changed
        for goal in goals:
            if seen := self._seen.get(goal.id):
                if seen.status != goal.status and seen.status not in _ENDED:
                    before[goal], seen.status = seen.status, goal.status
                continue
            self._count += 1
            self._seen[goal.id] = _Seen(self._count, sent, goal.status)
            if goal.id not in history:
                before[goal] = None
        for goal, status in before.items():
            if status is None:
                yield goal.id, GoalChange.STARTED
            if goal.status in _ENDED:
                yield goal.id, self._ending(goal, status, goals, sent)
        self._forget_unlisted(goals)

    def _history(
        self, goals: Sequence[ListedGoal], sent: float, listening: tuple[float, float]
    ) -> set[bytes]:
        """The goals that ended before anyone listened. A server latches its last list."""
        if any(goal.id in self._seen for goal in goals):
            return set()
        since, now = listening
        if since <= sent <= now + _CLOCK_SLACK:  # a new list, so its newest goal is news
            goals = [goal for goal in goals[:-1] if goal.accepted < since]
        return {goal.id for goal in goals if goal.status in _ENDED}

    def _ending(
        self, goal: ListedGoal, before: int | None, goals: Sequence[ListedGoal], sent: float
    ) -> GoalChange:
        if goal.status == Status.SUCCEEDED:
            return GoalChange.SUCCEEDED
        # MoveIt aborts a trajectory that it was asked to cancel.
        if goal.status == Status.CANCELED or before == Status.CANCELING:
            return GoalChange.CANCELLED
        # Nav2 aborts a goal once it has accepted the next. A server that runs goals side by side
        # may also have a newer one, but seldom one that has only just come.
        number = self._seen[goal.id].number
        for other in (self._seen[each.id] for each in goals if each.status not in _ENDED):
            if other.number > number and sent - other.since <= _PREEMPTS_WITHIN:
                return GoalChange.PREEMPTED
        return GoalChange.FAILED

    def _forget_unlisted(self, goals: Sequence[ListedGoal]) -> None:
        """Some more are kept, since two servers may share the action's name."""
        if len(self._seen) > len(goals) + 2 * _MOST_REMEMBERED:
            kept = {*list(self._seen)[-_MOST_REMEMBERED:], *(goal.id for goal in goals)}
            self._seen = {key: seen for key, seen in self._seen.items() if key in kept}
