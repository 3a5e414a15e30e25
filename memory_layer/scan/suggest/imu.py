"""The body's IMU: which one it is, and which of its fields are real."""

import numpy as np

from memory_layer.cases.imu_choice import distance_from_body
from memory_layer.scan.sample import TopicSample
from memory_layer.scan.suggest.suggestion import Note, Suggestion
from memory_layer.scan.suggest.tilt import add_fall, up_of
from memory_layer.signals.derive import Deriver, Samples
from memory_layer.signals.settings import Signal

_GRAVITY = 9.81
_FEWEST = 10  # messages, to know that a field never changes


def _changes(samples: Samples) -> bool:
    known = samples.values[np.isfinite(samples.values).all(axis=1)]
    return bool((known != known[:1]).any())


def _keeps_changing(samples: Samples) -> bool:
    """A reading without noise would seem frozen at rest."""
    still = Deriver(Signal.model_validate({"of": "x", "as": "unchanged"})).feed(samples).values
    return len(samples) > _FEWEST and still.max() < 0.5


def _gravity(sample: TopicSample) -> float | None:
    """1 g in the accelerometer's unit. None if it feels no gravity."""
    felt = sample.read("linear_acceleration")
    size = np.nanmedian(np.linalg.norm(felt.values, axis=1)) if len(felt) else 0
    return next((unit for unit in (_GRAVITY, 1.0) if 0.8 < size / unit < 1.5), None)


def _orientation_problem(sample: TopicSample) -> str | None:
    turns, flag = sample.read("orientation"), sample.read("orientation_covariance[0]")
    if not sample.times:
        return None
    if not np.nan_to_num(turns.values).any() or (flag.values == -1).all():
        return "it gives no orientation"
    others = (sample.read(field) for field in ("angular_velocity", "linear_acceleration"))
    up = up_of(turns)  # some drivers estimate only the heading
    is_fixed = not _changes(Samples(up.times, up.values.round(5)))
    if len(turns) >= _FEWEST and is_fixed and any(map(_changes, others)):
        return "the tilt of its orientation never changes, while its other readings do"
    return None


def _place(sample: TopicSample) -> int:
    return distance_from_body(" ".join([sample.name, *sample.texts("header.frame_id")[:1]]))


def _rank(sample: TopicSample) -> tuple[bool, bool, bool, int, bool]:
    """The best first."""
    lacks_orientation = _orientation_problem(sample) is not None
    is_useless = lacks_orientation and not _gravity(sample)
    return not sample.times, _place(sample) > 0, is_useless, _place(sample), lacks_orientation


def pass_over_imus(suggestion: Suggestion, chosen: TopicSample) -> None:
    for other in suggestion.of_kind("Imu"):
        if other is chosen:
            continue
        if not other.times:
            reason = "no message was received"
        elif _place(other) > 0:
            reason = "by its name or frame, it is not on the body"
        else:
            reason = _orientation_problem(other) or "it does not seem better than the chosen IMU"
        advice = f"if it is the body's IMU, use it instead of {chosen.name}"
        suggestion.pass_over(other, reason + (f"; {advice}" if chosen.topic.kind == "Imu" else ""))


def add_imu(suggestion: Suggestion) -> bool:
    """Whether it can tell a fall."""
    if not (sample := min(suggestion.of_kind("Imu"), key=_rank, default=None)):
        return False
    doubt = ", though by its name or frame it may not be on the body" * (_place(sample) > 0)
    unheard = ", though no message was received" * (not sample.times)
    suggestion.say(Note.CHOSE, f"the IMU on {sample.name}{doubt or unheard}")
    pass_over_imus(suggestion, sample)
    has_tilt = _add_tilt(suggestion, sample)
    suggestion.signal("spin", sample, "field: angular_velocity, as: norm")
    unit = ""
    if (gravity := _gravity(sample)) == 1:
        unit = f"divide_by: {1 / _GRAVITY:.5f}, "
        suggestion.say(Note.CHOSE, f"to convert the acceleration on {sample.name} from g to m/s²")
    suggestion.signal("acceleration", sample, f"field: linear_acceleration, {unit}as: norm")
    felt = sample.read("linear_acceleration")
    add_impact(suggestion, felt, _GRAVITY / (gravity or _GRAVITY))
    suggestion.silence("imu", sample, sample.longest_silence)
    return has_tilt


def add_impact(suggestion: Suggestion, felt: Samples, scale: float = 1) -> None:
    """The detectors that read the signal `acceleration`."""
    usual = np.nanpercentile(np.linalg.norm(felt.values, axis=1), 99) if len(felt) else 0
    limit = max(60, 2 * usual * scale)
    suggestion.detectors.append(f"impact: {{when: acceleration > {limit:.0f}, rearm: 1s}}")
    if _keeps_changing(felt):
        suggestion.derived("imu_unchanged", "of: acceleration, as: unchanged")
        suggestion.detectors.append("imu_frozen: {when: imu_unchanged > 2, scope: degraded}")


def _add_tilt(suggestion: Suggestion, sample: TopicSample) -> bool:
    turns, felt = sample.read("orientation"), sample.read("linear_acceleration")
    if (problem := _orientation_problem(sample)) is None:
        add_fall(suggestion, sample, "orientation", up_of(turns) if len(turns) else turns)
        if _keeps_changing(turns):  # with a frozen one, `fall` could not fire
            suggestion.signal("orientation_unchanged", sample, "field: orientation, as: unchanged")
            when = "orientation_unchanged > 2 and tilt < 0.8"
            suggestion.detectors.append(f"orientation_frozen: {{when: {when}, scope: degraded}}")
    elif _gravity(sample):
        suggestion.say(
            Note.CHOSE, f"the direction of gravity for the tilt of {sample.name}: {problem}"
        )
        add_fall(suggestion, sample, "linear_acceleration", felt, is_gravity=True)
    else:
        suggestion.say(
            Note.PASSED_OVER, f"the tilt of {sample.name}: {problem}, and measures no gravity"
        )
        return False
    return True
