"""The inputs on one even time axis, whatever their rates: each row is the mean over one step.

A row depends only on the samples near it, so a stream gives the same rows as a whole recording.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from memory_layer.base.payload import Payload
from memory_layer.base.units import NS, to_ns
from memory_layer.diagnosis.inputs import Input
from memory_layer.ring.cursor import BlindInterval
from memory_layer.ring.segment import Times
from memory_layer.signals.conditions import Values
from memory_layer.signals.derive import Samples

FINEST_STEP = 0.02
MOST_JOINTS = 256
_MOST_GOALS = 64
_CUT_AT = (64, MOST_JOINTS)  # a layout with this many joints may be of a robot that has more
_COMMAND_DELAYS = (NS // 500, NS // 125)  # a drive's real delay is fitted as a mix of these
_WIDTHS: dict[Enum, int] = {Input.ORIENTATION: 4, Input.GYRO: 3, Input.ACCELERATION: 3}
_FEWEST_SAMPLES = 5

Readings = Mapping[Input, Samples]


class Derived(Enum):
    """The columns of a grid that are not an input's own mean."""

    LATE_COMMAND = "the position command, as it was a few milliseconds earlier"
    JOINTS_SILENCE = "the longest time since a message, in seconds"
    COMMAND_SILENCE = "the same, of the commands"
    IMU_SILENCE = "the same, of the IMU"


SILENCES = {
    Derived.JOINTS_SILENCE: (Input.POSITION, Input.VELOCITY, Input.EFFORT),
    Derived.COMMAND_SILENCE: (Input.POSITION_COMMAND, Input.VELOCITY_COMMAND, Input.EFFORT_COMMAND),
    Derived.IMU_SILENCE: (Input.GYRO, Input.ORIENTATION, Input.ACCELERATION),
}


class GridLayout(Payload):
    """What a grid's rows and columns are. A baseline fixes it."""

    step: float
    joints: list[str]
    goals: dict[Input, list[str]]
    longest_gap: dict[Input, float]  # seconds between two samples, beyond which rows are unknown
    imu_order: list[int]  # where w, x, y and z are in its quaternion

    @property
    def inputs(self) -> list[Input]:
        return list(self.longest_gap)

    @property
    def delay(self) -> int:
        """How long after its end a row is final, in ns."""
        return to_ns(max(self.longest_gap.values(), default=0))

    def fits(self, readings: Readings) -> bool:
        """Whether they are of the same robot: if they have joints, most are the same."""
        measured = (readings.get(key) for key in SILENCES[Derived.JOINTS_SILENCE])
        names = set(next((each.labels for each in measured if each), ()))
        either = len(self.joints if len(self.joints) in _CUT_AT else names.union(self.joints))
        return not names or len(names.intersection(self.joints)) >= 0.6 * either


@dataclass(frozen=True)
class Grid:
    """Rows of inputs. NaN is unknown. The orientation is the 9 numbers of a rotation matrix."""

    layout: GridLayout
    times: Times  # at which each row ends
    values: Mapping[Input | Derived, Values]

    @classmethod
    def of_zeros(cls, layout: GridLayout) -> "Grid":
        """A few rows with every column, to try a stored model on."""
        widths = {**_WIDTHS, Input.ORIENTATION: 9} | {k: len(v) for k, v in layout.goals.items()}
        keys: list[Input | Derived] = [*layout.inputs, Derived.LATE_COMMAND]
        values = {key: np.zeros((3, widths.get(key, len(layout.joints)))) for key in keys}
        return cls(layout, np.arange(3), values)

    def __len__(self) -> int:
        return len(self.times)

    def __contains__(self, key: Input | Derived) -> bool:
        return key in self.values

    def __getitem__(self, key: Input | Derived) -> Values:
        return self.values[key]

    @property
    def step(self) -> float:
        return self.layout.step

    def count(self, seconds: float) -> int:
        """The rows in a time; at least one."""
        return max(1, round(seconds / self.step))

    def rows(self, start: int | None, stop: int | None = None) -> "Grid":
        values = {key: each[start:stop] for key, each in self.values.items()}
        return Grid(self.layout, self.times[start:stop], values)

    def ends_with_start_of(self, later: "Grid") -> int:
        """How many of its last rows are the first rows of `later`."""
        count = len(self) - int(self.times.searchsorted(later.times[:1]).sum())
        own, other = self.rows(len(self) - count), later.rows(0, count)
        pairs = ((own[key], other.values.get(key, other.times)) for key in own.values)
        return count if all(a.tobytes() == b.tobytes() for a, b in pairs) else 0

    def then(self, later: "Grid") -> "Grid":
        if self.values.keys() != later.values.keys():
            return later
        values = {key: np.concatenate((self[key], later[key])) for key in self.values}
        return Grid(self.layout, np.concatenate((self.times, later.times)), values)


def most_rows(seconds: float) -> int:
    """The rows in a time at the finest step. Some windows keep that count at any step."""
    return max(1, round(seconds / FINEST_STEP))


def _is_usable(key: Input, samples: Samples) -> bool:
    known = np.isfinite(samples.values)
    if key in _WIDTHS:
        is_whole = samples.values.shape[1] == _WIDTHS[key] and known.all(axis=1).any()
        return bool(is_whole and np.nan_to_num(samples.values).any())
    return bool(known.any())


def _has_dead_orientation(readings: Readings) -> bool:
    """A driver with no estimate may send one quaternion for ever, while its gyro moves."""
    turns, gyro = readings[Input.ORIENTATION].values, readings.get(Input.GYRO)
    return bool(gyro and (turns == turns[0]).all() and (gyro.values != gyro.values[0]).any())


def choose_layout(recordings: Sequence[Readings], order: str) -> GridLayout:
    """For the inputs that every recording has. `order` is that of a quaternion with no names."""
    shared = [
        key
        for key in Input
        if all(
            key in each
            and len(each[key]) >= (1 if key.is_goal else _FEWEST_SAMPLES)
            and _is_usable(key, each[key])
            for each in recordings
        )
    ]
    if Input.ORIENTATION in shared and all(map(_has_dead_orientation, recordings)):
        shared.remove(Input.ORIENTATION)
    first = {key: recordings[0][key] for key in shared}
    measured = [key for key in shared if not (key.is_command or key.is_goal)]
    joints = next((first[key].labels for key in measured if key.is_of_joints), ())[:MOST_JOINTS]
    shared = [k for k in shared if not k.is_of_joints or set(first[k].labels) & set(joints)]
    spacings = {
        key: np.concatenate([np.diff(each[key].times) for each in recordings]) / NS
        for key in measured
    }
    periods = [_period(each) for each in spacings.values()]
    step = max(1, round(min(periods, default=0) / FINEST_STEP)) * FINEST_STEP
    gaps = dict.fromkeys(shared, 0.0)
    for key, each in spacings.items():
        usual = max(2.5 * _period(each), 0.012)
        gaps[key] = float(np.clip(1.5 * np.percentile(each, 99), usual, max(usual, 5 * step)))
    labels = "".join(first[Input.ORIENTATION].labels) if Input.ORIENTATION in first else ""
    order = labels if sorted(labels) == sorted("wxyz") else order
    return GridLayout(
        step=step,
        joints=list(joints),
        goals={key: list(first[key].labels[:_MOST_GOALS]) for key in shared if key.is_goal},
        longest_gap={key: gaps[key] for key in shared},
        imu_order=[order.index(part) for part in "wxyz"],
    )


def _period(spacings: Values) -> float:
    """The mean, since samples may come in bursts; without the pauses of a recording."""
    return float(spacings[spacings <= np.percentile(spacings, 99)].mean())


def _means(times: Times, values: Values, edges: Times, longest_gap: float) -> Values:
    """Of the line through the samples, between each edge and the next."""
    if len(times) < 2:
        return np.full((len(edges) - 1, values.shape[1]), np.nan)
    spans = np.diff(times) / NS
    middles = (values[1:] + values[:-1]) / 2
    at = times.searchsorted(edges, "right") - 1
    outside = (at < 0) | (edges > times[-1])
    at = np.clip(at, 0, len(spans) - 1)
    unknown = ~(np.abs(middles) < 1e9)
    has_unknowns = unknown.any()
    if has_unknowns:
        middles[unknown] = 0
    areas = middles * spans[:, None]
    whole = np.add.reduceat(areas, at)[:-1] * (at[1:] > at[:-1])[:, None]
    part = middles[at] * ((edges - times[at]) / NS)[:, None]
    means: Values = (whole + part[1:] - part[:-1]) * (NS / (edges[1] - edges[0]))
    is_gap = spans > longest_gap
    means[np.logical_or.reduceat(is_gap, at)[:-1] | is_gap[at[1:]]] = np.nan
    means[outside[1:] | outside[:-1]] = np.nan
    if has_unknowns:
        means[np.logical_or.reduceat(unknown, at)[:-1] | unknown[at[1:]]] = np.nan
    return means


def _held(samples: Samples, times: Times) -> Values:
    at = samples.times.searchsorted(times, "right") - 1
    values: Values = samples.values[at]
    values[at < 0] = np.nan
    return values


def _silence(times: Times, edges: Times) -> Values:
    """The longest that each row went without a message, counted from the last one."""
    at = times.searchsorted(edges, "right") - 1
    waited = np.where(at < 0, np.nan, edges - times[at])[1:]
    ended = np.append(np.diff(times), 0)
    longest = np.maximum.reduceat(ended, np.maximum(at, 0))[:-1] * (at[1:] > at[:-1])
    result: Values = np.maximum(waited, longest)[:, None] / NS
    return result


def _rotations(wxyz: Values) -> Values:
    w, x, y, z = wxyz.T
    rows = (
        (w * w + x * x - y * y - z * z, 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), w * w - x * x + y * y - z * z, 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z),
    )
    result: Values = np.reshape(rows, (9, -1)).T / (wxyz * wxyz).sum(axis=1, keepdims=True)
    return result


def _in_layout(layout: GridLayout, readings: Readings) -> dict[Input, Samples]:
    found = {}
    for key in layout.inputs:
        samples = readings.get(key)
        if samples is None or not len(samples):
            continue
        if key in _WIDTHS and samples.values.shape[1] != _WIDTHS[key]:
            continue
        labels = tuple(layout.joints if key.is_of_joints else layout.goals.get(key, samples.labels))
        if key is Input.ORIENTATION:
            samples = Samples(samples.times, _rotations(samples.values[:, layout.imu_order]))
        elif samples.labels != labels:
            samples = samples.columns(labels)
        found[key] = samples
    return found


def _all_heard(readings: Readings, interval: BlindInterval) -> int:
    """When every stream had been heard again after a pause in the recording."""
    _, resumed, sure = interval
    streams = (samples.times for key, samples in readings.items() if not key.is_goal)
    firsts = (times[times > resumed].min(initial=sure) for times in streams)
    return int(max(firsts, default=sure))


def resample(
    layout: GridLayout,
    readings: Readings,
    span: tuple[int, int],
    blind: Sequence[BlindInterval] = (),
) -> Grid:
    """The rows that end after the start of `span`, and not after its end."""
    step = to_ns(layout.step)
    edges = np.arange(span[0] // step, span[1] // step + 1) * step
    if len(edges) < 2:
        return Grid(layout, edges[:0], {})
    values: dict[Input | Derived, Values] = {}
    with np.errstate(all="ignore"):
        found = _in_layout(layout, readings)
        clock = next((key for key in (Input.EFFORT, Input.POSITION) if key in found), None)
        for key, samples in found.items():
            if key is Input.POSITION_COMMAND and clock:  # as the drives had it at each sample
                times, gap = found[clock].times, layout.longest_gap[clock]
                values[key], values[Derived.LATE_COMMAND] = (
                    _means(times, _held(samples, times - delay), edges, gap)
                    for delay in _COMMAND_DELAYS
                )
            elif key.is_command or key.is_goal:
                values[key] = _held(samples, edges[1:] - step // 2)
            else:
                values[key] = _means(samples.times, samples.values, edges, layout.longest_gap[key])
    for name, keys in SILENCES.items():
        if heard := next((found[key] for key in keys if key in found), None):
            values[name] = _silence(heard.times, edges)
    for key, labels in layout.goals.items():  # no goal yet is no goal
        values[key] = np.nan_to_num(values.get(key, np.zeros((len(edges) - 1, len(labels)))))
    for interval in blind:
        is_blind = (edges[1:] > interval[0]) & (edges[:-1] < _all_heard(found, interval))
        for each in values.values():
            each[is_blind] = np.nan
    return Grid(layout, edges[1:], values)
