"""Early warning: the relations are checked as the robot runs, and a break logs `off_baseline`."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from memory_layer.base.clock import Moment
from memory_layer.base.ids import digest
from memory_layer.base.units import NS, to_ns
from memory_layer.diagnosis.baseline import Baseline, LearntFrom
from memory_layer.diagnosis.blame import blame
from memory_layer.diagnosis.breaks import Break, find_breaks
from memory_layer.diagnosis.falls import FALLING, tilts
from memory_layer.diagnosis.grid import Grid, most_rows
from memory_layer.diagnosis.relations.models import RELATIONS
from memory_layer.diagnosis.relations.relation import Basis, Relation
from memory_layer.timeline.events import DETECTOR, OFF_BASELINE, Draft

_LEVELS = {Basis.EXACT: 1.3, Basis.PHYSICAL: 1.4, Basis.LEARNT: 1.7}  # in tolerances
_RISING = 0.45  # of those levels
_KEPT = 4.5  # seconds of rows: the longest lookback, and the start of an incident
_SETTLE = to_ns(0.1)  # from the first break to the warning, so that the right one is named
_SAME_INCIDENT = 3 * NS
_REARM = 10 * NS  # for which a relation must hold before it warns again
_MOST_WARNINGS, _WITHIN = 3, 3600 * NS  # about one relation and joint


class Monitor:
    """One warning for each incident. The same rows give the same warnings, however they are cut."""

    def __init__(self, baseline: Baseline, *, is_outdated: bool) -> None:
        """`is_outdated` says that the software has changed since the baseline was learnt."""
        self._baseline = baseline
        self._is_outdated = is_outdated
        self._grid: Grid | None = None
        self._levels = {
            name: self._level(RELATIONS[name]) for name in baseline.relations if name in RELATIONS
        }
        self.last_broken: dict[str, int] = {}  # by relation
        self.is_near_a_warning = False  # as of the last rows
        self._last_new: int | None = None
        self._due: int | None = None  # when the waiting warning is given
        self._new: set[str] = set()  # the relations that it may be about
        self._warned: dict[tuple[str, ...], deque[int]] = {}

    def _level(self, relation: Relation) -> float:
        """The error at which it warns. A few minutes can't show all that a robot may do."""
        is_habit = relation.of_software or relation.basis is Basis.LEARNT
        if is_habit and self._baseline.learnt_from is LearntFrom.RUNNING:
            return np.inf
        if relation.of_software and self._is_outdated:
            return np.inf
        if relation.trusted_with and relation.trusted_with not in self._baseline.relations:
            return np.inf
        fit = self._baseline.relations[relation.id]
        return max(_LEVELS[relation.basis], 1.5 * fit.largest_error / fit.tolerance)

    def check(self, rows: Grid, now: Moment) -> Iterator[tuple[Draft, Moment]]:
        """Takes the rows that follow the last ones. Gives each warning, and its moment."""
        if not len(rows):
            return
        grid = rows if self._grid is None else self._grid.then(rows)
        self._grid = grid.rows(-most_rows(_KEPT))
        is_up = tilts(rows, self._baseline.up) <= FALLING
        broken, is_rising = [], False
        for found in self._baseline.compare(grid, len(rows)):
            name = found.relation.id
            is_broken = (found.error >= self._levels[name]).any(axis=1)
            is_rising |= bool(
                (found.error[-grid.count(0.2) :] > _RISING * self._levels[name]).any()
            )
            broken += [(int(time), name) for time in rows.times[is_broken & is_up]]
        for time, name in sorted(broken):
            yield from self._warn_if_due(grid, time - 1, now)
            self._note(time, name)
        yield from self._warn_if_due(grid, end := int(rows.times[-1]), now)
        has_warned = self._last_new is not None and end - self._last_new < _REARM
        self.is_near_a_warning = self._due is not None or (is_rising and not has_warned)

    def _note(self, time: int, name: str) -> None:
        last, self.last_broken[name] = self.last_broken.get(name), time
        if last is not None and time - last <= _REARM:
            return
        if self._last_new is None or time - self._last_new > _SAME_INCIDENT:
            self._due, self._new = time + _SETTLE, set()
        self._last_new = time
        self._new.add(name)

    def _warn_if_due(self, grid: Grid, time: int, now: Moment) -> Iterator[tuple[Draft, Moment]]:
        if (due := self._due) is None or due > time:
            return
        self._due = None
        known = grid.rows(0, int(grid.times.searchsorted(due, "right")))
        recent = known.rows(-known.count(2))
        times = (recent.times - due) / NS
        breaks = [
            found
            for each in self._baseline.compare(known, len(recent))
            if each.relation.id in self._new
            for found in find_breaks(each, times, grid.step)
        ]
        if (found := blame(breaks, self._baseline.relations)) is None:
            return
        moment = now.at(due + grid.layout.delay)
        if draft := self._warning(found.cause, moment, now.at(due).ros / NS):
            yield draft, moment

    def _warning(self, cause: Break, moment: Moment, zero: float) -> Draft | None:
        relation = cause.relation
        about = ("software",) if relation.of_software else (relation.id, *cause.joints[:1])
        earlier = self._warned.setdefault(about, deque(maxlen=_MOST_WARNINGS))

        def is_at_the_limit() -> bool:
            return len(earlier) == _MOST_WARNINGS and moment.time - earlier[0] < _WITHIN

        if is_at_the_limit():
            return None
        earlier.append(moment.time)
        message = cause.text
        if is_at_the_limit():
            message += ". This keeps happening: if the robot is healthy, learn the baseline again"
        data = {
            "message": message,
            "relation": relation.id,
            "module": relation.module,
            "joint": cause.joint,
            "since": zero + cause.onset,
            "topics": self._baseline.topics,
        }
        return Draft(
            id=digest(moment.epoch, moment.time, OFF_BASELINE),
            type="alarm",
            source=DETECTOR,
            code=OFF_BASELINE,
            stamp=max(0, moment.ros / NS),
            data=data,
        )
