"""`replay` without Gazebo: publishing a case to nodes on this computer."""

import time
from collections.abc import Callable, Collection

from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.payload import Json
from memory_layer.base.progress import Notify
from memory_layer.base.units import to_ns
from memory_layer.cases.recording import Recording
from memory_layer.ros.replay.player import NODE, Player
from memory_layer.ros.transport import pubsub

_ROLES = ("command", "operator")


def topics_left_out(recording: Recording, include: Collection[str]) -> list[str]:
    """Those that could move a robot, unless they or their roles are in `include`."""
    roles = {name: topic.role for name, (topic, _) in recording.bag.tracks.items()}
    for name in set(include) - {*roles, *_ROLES}:
        raise MemoryLayerError(
            f"the case has no topic {name!r}; {choices(name, [*roles, *_ROLES])}"
        )
    return [
        name for name, role in roles.items() if role != "state" and {name, role}.isdisjoint(include)
    ]


def replay_to_nodes(
    recording: Recording,
    span: tuple[float, float],
    left_out: list[str],
    speed: float,
    passing: Callable[[float], object],
    warn: Notify,
    *,
    wait: bool,
) -> Json:
    """Times are seconds after the trigger. Gives what `replay --json` prints."""
    start, end = (recording.zero + to_ns(seconds) for seconds in span)
    topics = [name for name in recording.bag.tracks if name not in left_out]
    with pubsub.private_node(NODE) as node:
        player = Player(node, recording, topics, start)
        for warning in player.warnings:
            warn(warning)
        while wait and not player.is_heard:
            time.sleep(0.05)
        time.sleep(1)  # for nodes that are already running to find the topics
        player.play(end, speed, lambda: passing(recording.seconds(player.time)))
        player.flush()
    return {"topics": list(player.publishers), "left_out": left_out, "messages": player.sent}
