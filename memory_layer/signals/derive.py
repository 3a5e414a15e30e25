"""From a field's samples to a signal's. The result never depends on how they were batched."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.base.errors import SignalError, choices
from memory_layer.base.units import NS, to_ns
from memory_layer.ring.segment import NEVER, Times
from memory_layer.signals.conditions import Values
from memory_layer.signals.settings import Signal

SCALAR = ("",)
_MADE_BY_THE_FEED = ("value", "length", "support")  # the rest, except age, have a method
JOINT_HELD = NS  # how long a joint's value stands while other publishers' messages come
_LONGEST_STEP = NS  # of silence that counts towards `unchanged`


@dataclass(slots=True)
class Samples:
    """A signal's values at a run of times."""

    times: Times  # strictly increasing
    values: Values  # a row for each time
    labels: tuple[str, ...] = SCALAR

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Any) -> "Samples":
        return Samples(self.times[rows], self.values[rows], self.labels)

    def then(self, later: "Samples") -> "Samples":
        """Joined, with the later one's columns."""
        if not len(later) or not len(self):
            return later if len(later) else self
        values = self.values if self.labels == later.labels else self.columns(later.labels).values
        times = np.concatenate((self.times, later.times))
        return Samples(times, np.concatenate((values, later.values)), later.labels)

    @property
    def labels_with_values(self) -> list[str]:
        known = np.flatnonzero(np.isfinite(self.values).any(axis=0))
        return [self.labels[place] for place in known.tolist()]

    def columns(self, labels: Sequence[str]) -> "Samples":
        padded = np.column_stack((self.values, np.full(len(self), np.nan)))
        return Samples(self.times, padded[:, _places(self.labels, labels)], tuple(labels))


NOTHING = Samples(np.empty(0, np.int64), np.empty((0, 1)))


def _places(known: Sequence[str], wanted: Sequence[str]) -> list[int]:
    places = {label: place for place, label in enumerate(known)}
    return [places.get(label, -1) for label in wanted]


def _label_of(joint: str, labels: Sequence[str]) -> str:
    """A column that has a name may also be picked by its number."""
    if not joint.isdecimal() or joint in labels:
        return joint
    numbered = {str(place): label for place, label in enumerate(labels) if not label.isdecimal()}
    return numbered.get(joint, joint)


@functools.cache
def _tilt_weights(reference: tuple[float, float, float], order: str) -> Values:
    """The unit reference; or for quaternions, the quadratic form that gives up's part along it."""
    unit: Values = np.array(reference) / math.hypot(*reference)
    x, y, z = unit
    if not order:
        return unit
    form = np.array([[z, y, -x, 0], [y, -z, 0, x], [-x, 0, -z, y], [0, x, y, z]])
    places = ["wxyz".index(part) for part in order]
    return form[places][:, places]


def lead_in(signal: Signal) -> int:
    """How much of the past a signal's present value depends on, in ns, as far as is read."""
    return to_ns(signal.smooth + {"unchanged": 5, "contact": 0.5}.get(signal.kind, 0.02))


class Deriver:
    """One signal's steps, in order: name, pick joints, divide, smooth, and its `as`."""

    def __init__(self, signal: Signal) -> None:
        self.note: str | None = None  # why it has no samples, though its topic has messages
        self._signal = signal
        self._elements = signal.elements
        self._unsmoothed = self._previous = self._last_whole = NOTHING
        self._heard: dict[str, tuple[int, float]] = {}  # each joint's last value, and its time
        self._state = 0.0

    def state(self) -> dict[str, Samples]:
        """All that its next values depend on."""
        parts = {"unsmoothed": self._unsmoothed, "previous": self._previous}
        parts["whole"] = self._last_whole
        for label, (time, value) in {**self._heard, "": (0, self._state)}.items():
            parts[f"joint {label}" if label else "level"] = Samples(
                np.array([time]), np.array([[value]], float)
            )
        return {key: samples for key, samples in parts.items() if len(samples)}

    def restore(self, parts: Mapping[str, Samples]) -> None:
        self._unsmoothed, self._previous, self._last_whole = (
            parts.get(key, NOTHING) for key in ("unsmoothed", "previous", "whole")
        )
        self._state = float(parts["level"].values[0, 0])
        joints = {key[6:]: s for key, s in parts.items() if key.startswith("joint ")}
        self._heard = {n: (int(s.times[0]), float(s.values[0, 0])) for n, s in joints.items()}

    def feed(
        self, samples: Samples, named: NDArray[np.bool_] | None = None, modes: Values | None = None
    ) -> Samples:
        """`modes` has the value that `divide_by_mode` goes by, for each sample."""
        signal = self._signal
        if not len(samples):
            return NOTHING
        if self._elements and not samples.labels:
            self.note = f"no message has an element called {' with '.join(self._elements)}"
            return NOTHING
        if self._elements and named is not None:
            spoke = named.any(axis=1)
            samples, named = samples[spoke], named[spoke]
        self.note = None
        if signal.names:
            extra = samples.labels[len(signal.names) :]
            samples = replace(samples, labels=(*signal.names[: len(samples.labels)], *extra))
        if signal.joint:
            samples, named = self._pick(samples, named)
        if not len(samples) or signal.kind == "age":
            return Samples(samples.times, np.zeros((len(samples), 1)))
        if not samples.labels:  # an array that has always been empty
            return Samples(samples.times, np.full((len(samples), 1), np.nan))
        if signal.kind == "invalid" and named is not None:  # another publisher's joints are fine
            samples = replace(samples, values=np.where(named, samples.values, 0))
        elif len(samples.labels) > 1 and signal.topic:
            samples = self._hold(samples, named)
        with np.errstate(all="ignore"):
            if signal.divide_by is not None:
                samples = replace(samples, values=samples.values / self._divisors(samples, modes))
            if signal.smooth:
                samples = self._smooth(samples)
            if signal.kind in _MADE_BY_THE_FEED:
                return samples
            derived: Samples = getattr(self, f"_{signal.kind}")(samples)
            return derived

    def _pick(
        self, samples: Samples, named: NDArray[np.bool_] | None
    ) -> tuple[Samples, NDArray[np.bool_] | None]:
        joints = [_label_of(joint, samples.labels) for joint in self._signal.joint]
        places = _places(samples.labels, joints)
        if -1 in places:
            joint = joints[places.index(-1)]
            self.note = f"no joint is called {joint!r}; {choices(joint, samples.labels)}"
        if named is None and not self.note:
            picked = Samples(samples.times, samples.values[:, places], tuple(joints))
        else:
            named = np.ones(samples.values.shape, bool) if named is None else named
            named = np.column_stack((named, np.zeros(len(samples), bool)))[:, places]
            rows = named.any(axis=1)
            picked, named = samples.columns(joints)[rows], named[rows]
        return (picked if len(joints) > 1 else replace(picked, labels=SCALAR)), named

    def _hold(self, samples: Samples, named: NDArray[np.bool_] | None) -> Samples:
        """A joint that a message doesn't name keeps the value that another gave it."""
        if named is None:
            self._last_whole = samples[-1:]
            self._heard = {}
            return samples
        if not self._heard and len(whole := self._last_whole):
            self._heard = {
                label: (whole.times[0], whole.values[0, i]) for i, label in enumerate(whole.labels)
            }
        earlier = [self._heard.get(label, (NEVER, np.nan)) for label in samples.labels]
        rows = np.maximum.accumulate(np.where(named, np.arange(len(samples))[:, None], -1))
        heard = np.where(rows < 0, np.array([time for time, _ in earlier]), samples.times[rows])
        values = np.where(
            rows < 0, [value for _, value in earlier], np.take_along_axis(samples.values, rows, 0)
        )
        self._heard = dict(
            zip(samples.labels, zip(heard[-1], values[-1], strict=True), strict=True)
        )
        return replace(
            samples, values=np.where(samples.times[:, None] - heard > JOINT_HELD, np.nan, values)
        )

    def _divisors(self, samples: Samples, modes: Values | None) -> Any:
        by, labels = self._signal.divide_by, samples.labels
        if not isinstance(by, dict):
            return by
        by = {_label_of(key, labels): value for key, value in by.items()}
        if by.keys().isdisjoint(labels):
            raise SignalError(
                f"`divide_by` names none of its columns; {choices(next(iter(by), ''), labels)}"
            )
        divisors = np.array([by.get(label, np.nan) for label in labels])
        if modes is None:
            return divisors
        for mode in self._signal.divide_by_mode.keys() & set(modes.tolist()):
            own = by | self._signal.divide_by_mode[int(mode)]
            row = [own.get(label, np.nan) for label in labels]
            divisors = np.where(modes[:, None] == mode, row, divisors)
        return divisors

    def _smooth(self, samples: Samples) -> Samples:
        """The mean over the last `smooth` seconds, of the values that are there."""
        known = self._unsmoothed.then(samples)
        starts = known.times.searchsorted(samples.times - to_ns(self._signal.smooth), "right")
        self._unsmoothed = known[starts[-1] :]
        finite = np.isfinite(known.values)
        totals, counts = (
            np.vstack((np.zeros(finite.shape[1]), part.cumsum(axis=0)))
            for part in (np.where(finite, known.values, 0), finite)
        )
        means = (totals[-len(samples) :] - totals[starts]) / (
            counts[-len(samples) :] - counts[starts]
        )
        return replace(samples, values=means)

    def _with_previous(self, samples: Samples) -> Samples:
        known = (self._previous if len(self._previous) else samples[:1]).then(samples)
        self._previous = samples[-1:]
        return known

    def _norm(self, samples: Samples) -> Samples:
        values = samples.values
        return Samples(samples.times, np.sqrt(np.einsum("ij,ij->i", values, values))[:, None])

    def _invalid(self, samples: Samples) -> Samples:
        return Samples(
            samples.times, (~np.isfinite(samples.values)).sum(axis=1, keepdims=True) * 1.0
        )

    def _rate(self, samples: Samples) -> Samples:
        known = self._with_previous(samples)
        return replace(
            samples, values=np.diff(known.values, axis=0) / (np.diff(known.times) / NS)[:, None]
        )

    def _unchanged(self, samples: Samples) -> Samples:
        known = self._with_previous(samples)
        before, after = known.values[:-1], known.values[1:]
        if (after[:, 0] - before[:, 0]).all() and np.isfinite(after.sum()):  # a sensor with noise
            self._state = 0
            return Samples(samples.times, np.zeros((len(samples), 1)))
        changed = ((before != after) & ((before == before) | (after == after))).any(axis=1)
        elapsed = np.minimum(np.diff(known.times), _LONGEST_STEP).cumsum() + int(self._state)
        since = elapsed - np.maximum.accumulate(np.where(changed, elapsed, 0))
        self._state = since[-1]
        return Samples(samples.times, (since / NS)[:, None])

    def _tilt(self, samples: Samples) -> Samples:
        """The angle between "up" as the sensor sees it, and as it does when the robot stands."""
        values, width = samples.values, samples.values.shape[1]
        if width not in (3, 4):
            raise SignalError(f"`as: tilt` needs a quaternion or a direction, not {width} numbers")
        order = (
            "".join(samples.labels) if set(samples.labels) == set("wxyz") else self._signal.order
        )
        weights = _tilt_weights(self._signal.reference, order if width == 4 else "")
        squares = np.einsum("ij,ij->i", values, values)
        if width == 4:
            cosines = np.einsum("ij,ij->i", values @ weights, values) / squares
        else:
            cosines = values @ weights / np.sqrt(squares)
        return Samples(samples.times, np.arccos(np.maximum(np.minimum(cosines, 1), -1))[:, None])

    def _contact(self, samples: Samples) -> Samples:
        force, above = self._norm(samples).values[:, 0], self._signal.above or 0
        below = above / 2 if self._signal.below is None else self._signal.below
        decided = (force > above) | (force <= below)
        last = np.maximum.accumulate(np.where(decided, np.arange(len(force)), -1))
        state = np.where(last < 0, self._state, force[last] > above)
        self._state = state[-1]
        return Samples(samples.times, np.where(np.isnan(force), np.nan, state)[:, None])


def support(left: Values, right: Values) -> Values:
    """0 for none, 1 for left, 2 for right and 3 for both."""
    result: Values = np.sign(np.abs(left[:, :1])) + 2 * np.sign(np.abs(right[:, :1]))
    return result
