"""What the spool leaves out when it lacks room: bulky topics first, and then a takeover's end."""

from dataclasses import dataclass

from memory_layer.base.units import NS
from memory_layer.capture.pending import Capture
from memory_layer.capture.ring_copy import Wanted

# Shares of the room. Bulky topics never take the share of small ones, and a takeover leaves some
# of both to the next failure.
_BULKY, _BULKY_IN_A_TAKEOVER, _ALL_IN_A_TAKEOVER = 0.6, 0.3, 0.8
NO_ROOM = "the takeover was too long for the disk's free space, or for retention.cases.size"


@dataclass(frozen=True)
class Usage:
    """Bytes of messages in the spool."""

    total: int
    bulky: int

    def plus(self, wanted: Wanted) -> "Usage":
        return Usage(self.total + wanted.size, self.bulky + wanted.size * wanted.is_bulky)


def _fits(wanted: Wanted, capture: Capture, used: Usage, room: float) -> bool:
    is_in_window = wanted.start <= capture.latest + capture.after  # of one of its triggers
    if is_in_window and not wanted.is_bulky:
        return True
    if is_in_window and not capture.held_by:
        return used.bulky <= _BULKY * room and used.total <= room
    has_room = used.total <= _ALL_IN_A_TAKEOVER * room
    if wanted.is_bulky:
        return has_room and used.bulky <= _BULKY_IN_A_TAKEOVER * room
    return has_room or used.total - used.bulky <= (1 - _BULKY) * room


def choose(wanted: list[Wanted], used: Usage, room: float) -> list[Wanted]:
    """Small topics first, and the newest first. A capture is told what it does not get."""
    chosen = []
    for each in sorted(wanted, key=lambda each: (each.is_bulky, -each.chunk.end)):
        with_it = used.plus(each)
        if any(_fits(each, capture, with_it, room) for capture in each.captures):
            chosen.append(each)
            used = with_it
            continue
        for capture in (c for c in each.captures if each.start <= c.end):
            if each.is_bulky:
                capture.shed = capture.shed | {each.topic: each.start}  # the earliest is last
            else:
                capture.end = max(each.chunk.previous, each.start - NS // 10)
                capture.held_by, capture.cut_short = [], NO_ROOM
    return chosen
