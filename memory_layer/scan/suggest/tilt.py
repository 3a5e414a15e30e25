"""The fall detector, and the direction that counts as upright."""

import math

import numpy as np

from memory_layer.base.units import NS
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.suggestion import Note, Suggestion, word
from memory_layer.signals.derive import Samples

_UPRIGHT = 0.2  # radians


def up_of(turns: Samples) -> Samples:
    """Up in the sensor's frame, from quaternions as x, y, z, w."""
    x, y, z, w = turns.values.T
    axes = (2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z)
    return Samples(turns.times, np.column_stack(axes))


def add_fall(
    suggestion: Suggestion,
    sample: TopicSample,
    field: str,
    up: Samples,
    *,
    is_gravity: bool = False,
) -> None:
    rest = f"field: {word(field)}, as: tilt" + (", smooth: 300ms" if is_gravity else "")
    up = up[np.isfinite(up.values).all(axis=1) & up.values.any(axis=1)]
    if len(up):
        mean = np.median(up.values[up.times - up.times[0] <= 2 * NS], axis=0)
        direction = mean / (np.linalg.norm(mean) or 1)
        if direction.any() and direction[2] < math.cos(_UPRIGHT):
            rest += f", reference: [{', '.join(f'{part:.3f}' for part in direction)}]"
            suggestion.say(
                Note.CHOSE,
                f"the first pose on {sample.name} as upright, though it is "
                f"{math.degrees(math.acos(max(direction[2], -1))):.0f}° from level: "
                "if the robot was not standing then, remove `reference` from the signal `tilt`",
            )
    suggestion.signal("tilt", sample, rest)
    add_fall_detector(suggestion, "200ms" if is_gravity else "50ms")


def add_fall_detector(suggestion: Suggestion, hold: str) -> None:
    suggestion.detectors.append(
        f"fall: {{when: tilt > 0.8, for: {hold}, rearm: 1s, scope: stop}}  # radians"
    )
