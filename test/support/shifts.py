"""Simulated shifts of grasps, with causes of failure planted in them or none."""

import numpy as np

from memory_layer.lessons.episode import Episode, EpisodeAttempt

NUMBERS = ("mass", "width", "friction", "light", "speed", "height", "angle", "battery")
CHOICES = {"surface": ("dry", "wet", "oily", "rough"), "arm": ("left", "right")}
CODES = ("slip", "collision", "target_lost")
BACKGROUND = 0.03  # of each code, whatever the inputs


def draw_inputs(rng):
    inputs = {name: round(rng.uniform(0, 10), 2) for name in NUMBERS}
    inputs["volume"] = round(inputs["mass"] + rng.normal(0, 3), 2)  # goes with a possible cause
    return inputs | {name: str(rng.choice(values)) for name, values in CHOICES.items()}


def plant(rng, code):
    """It holds in 10 to 25% of grasps, and makes 60 to 95% of those fail."""
    name = str(rng.choice([*NUMBERS, "surface"]))
    strength = rng.uniform(0.6, 0.95)
    if name == "surface":
        return code, name, "=", "wet", strength
    edge = rng.uniform(1, 2.5)
    return (
        (code, name, ">", 10 - edge, strength)
        if rng.random() < 0.5
        else (code, name, "<", edge, strength)
    )


def holds(op, given, value):
    return given == value if op == "=" else given > value if op == ">" else given < value


def outcome(rng, inputs, causes):
    for code, name, op, value, strength in causes:
        if holds(op, inputs[name], value) and rng.random() < strength:
            return code
    return next((code for code in CODES if rng.random() < BACKGROUND), None)


def shift(seed, cause_count, length=300):
    """The planted causes, and the episodes."""
    rng = np.random.default_rng(seed)
    causes = [plant(rng, code) for code in CODES[:cause_count]]
    episodes = []
    for number in range(length):
        code = outcome(rng, inputs := draw_inputs(rng), causes)
        tries = [EpisodeAttempt(phase="grasp", ok=not code, code=code, inputs=inputs)]
        usual = {
            "task": "pick",
            "goal": "pick",
            "origin": "robot",
            "wall_time": number,
            "duration": 5,
        }
        episodes.append(
            Episode(
                episode_id=f"{seed}-{number}",
                outcome="failed" if code else "succeeded",
                tries=tries,
                **usual,
            )
        )
    return causes, episodes


def is_found(cause, lessons):
    """With the right code, input and side, and a threshold within a tenth of the range."""
    code, name, op, value, _ = cause
    return any(
        (each.code, each.when.input, each.when.op) == (code, name, op)
        and (each.when.value == value if op == "=" else abs(each.when.value - value) <= 1)
        for each in lessons
    )
