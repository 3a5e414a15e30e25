"""Telling a stream of messages from a topic that is latched, or that speaks only now and then."""

import re

import numpy as np

from memory_layer.ring.segment import Times

EVENT_KINDS = ("Log", "ParameterEvent", "GoalStatusArray", "TransitionEvent")
"""The kinds of message that are sent when something happens, and measure nothing."""

_SENSORS = re.compile(
    r"\w*(JointState|ControllerState)|Imu|Odometry|WrenchStamped|Low(State|Cmd)_?"
)
_FEWEST = 4  # messages
_SHORTEST = 500_000_000  # ns: a burst is no stream
_LONGEST_PAUSE = 3  # times the mean time between messages
_BURSTS = 10  # in which a fast stream's messages may come, at the fewest


def is_sensor_stream(kind: str, messages: int) -> bool:
    return messages >= _FEWEST and bool(_SENSORS.fullmatch(kind))


def is_steady(times: Times, since: int | None = None) -> bool:
    """Whether messages kept coming, with no long pause between them or after `since`."""
    if len(times) < _FEWEST or (span := int(times[-1] - times[0])) < _SHORTEST:
        return False
    pauses = np.diff(times, prepend=times[0] if since is None else since)
    return bool(pauses.max() <= max(_LONGEST_PAUSE * span / (len(times) - 1), span / _BURSTS))
