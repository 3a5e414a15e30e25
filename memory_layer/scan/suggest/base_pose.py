"""For a robot with no IMU that can tell a fall: the base's pose, from odometry or from tf."""

import re
from collections.abc import Iterator

import numpy as np

from memory_layer.cases.imu_choice import distance_from_body
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.suggestion import Note, Suggestion, word
from memory_layer.scan.suggest.tilt import add_fall, up_of

_BASE = re.compile(r"([\w-]+/)?\w*(base|pelvis|trunk|torso|body|root)(_link)?", re.ASCII)
_STILL = 1e-6
_LEVEL = re.compile("odom|map|world|footprint")


def _candidates(suggestion: Suggestion) -> Iterator[tuple[TopicSample, str, str, str]]:
    """Each with its name in words, and the fields of its orientation and its height."""
    for sample in suggestion.of_kind("Odometry"):
        yield sample, sample.name, "pose.pose.orientation", "pose.pose.position.z"
    for sample in suggestion.of_kind("TFMessage"):
        children = [] if "static" in sample.name else sample.texts("transforms.child_frame_id")
        frames = filter(_BASE.fullmatch, (child.lstrip("/") for child in children))
        for frame in sorted((each for each in frames if distance_from_body(each) < 1), key=len):
            if any(map(_LEVEL.search, sample.texts(f"transforms[{frame}].header.frame_id"))):
                pose = f"transforms[{frame}].transform"
                where = f"the frame {frame} on {sample.name}"
                yield sample, where, f"{pose}.rotation", f"{pose}.translation.z"


def add_base_pose(suggestion: Suggestion) -> bool:
    """Whether it found a pose that can tell a fall."""
    for sample, where, orientation, height in _candidates(suggestion):
        if not len(turns := sample.read(orientation)):
            continue
        up = up_of(turns)
        out_of_plane = np.nan_to_num(np.hstack((up.values[:, :2], sample.read(height).values)))
        if not out_of_plane.any():
            suggestion.say(Note.PASSED_OVER, f"{where}: it is a 2D pose, which can't show a fall")
            continue
        suggestion.say(Note.CHOSE, f"{where} for the base's tilt and height")
        if np.ptp(out_of_plane[np.isfinite(up.values[:, 0])], axis=0).max() < _STILL:
            doubt = "never changed its tilt or height; if it is a 2D pose, `fall` can't fire"
            suggestion.say(Note.NOT_COVERED, f"perhaps falls: {where} {doubt}")
        add_fall(suggestion, sample, orientation, up)
        suggestion.signal("base_height", sample, f"field: {word(height)}")
        return True
    return False
