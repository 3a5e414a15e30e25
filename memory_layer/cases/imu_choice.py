"""Which of a robot's IMUs is the body's, as far as names can tell."""

import re

_ON_THE_BODY = re.compile("body|base|torso|pelvis|trunk|chest|waist|root")
_ELSEWHERE = re.compile(
    "lidar|laser|livox|ouster|velodyne|hesai|mid360|cam|realsense|d4[1-5]5|t265|zed|oak|gimbal"
    "|head|neck|hand|wrist|gripper|tool|foot|feet|ankle|thigh|shank|(^|[/_ ])(arm|leg|left|right)"
)


def distance_from_body(names: str) -> int:
    """From a topic's name and its frame: -1 for the body, 1 for another part, 0 if unknown."""
    if _ELSEWHERE.search(names.lower()):
        return 1
    return -1 if _ON_THE_BODY.search(names.lower()) else 0
