"""Which of a robot's IMUs is the body's, as far as names can tell."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")
_ON_THE_BODY = re.compile(r"(body|base|torso|pelvis|trunk|chest|waist|root)(link|imu)?\d*")
_ELSEWHERE = re.compile(
    r"(\w*lidar|laser|livox|ouster|os|velodyne|hesai|mid360|\w*cam(era)?|realsense|d4[1-5]5|t265"
    r"|zedx?m?|oak|gimbal|head|neck|arm|hand|wrist|gripper|tool|leg|thigh|shank|ankle|foot|feet"
    r"|wheel|left|right)(imu)?\d*"
)


def distance_from_body(names: str) -> int:
    """From a topic's name and its frame: -1 for the body, 1 for another part, 0 if unknown."""
    words = [word.lower() for word in _WORD.findall(names)]
    if any(map(_ELSEWHERE.fullmatch, words)):
        return 1
    return -1 if any(map(_ON_THE_BODY.fullmatch, words)) else 0
