"""Fitting a baseline to running that is meant to be healthy, without the stretches that are not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_layer.base.errors import MemoryLayerError
from memory_layer.diagnosis.baseline import Baseline, LearntFrom, compare
from memory_layer.diagnosis.falls import FALLING, falls, tilts
from memory_layer.diagnosis.fitting import fit_baseline, usual_up
from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.relations.relation import Basis, RobotDescription
from memory_layer.signals.conditions import Values

_BEFORE_A_FALL, _AROUND_A_FAULT, _BLOCK = 10.0, 2.0, 2.0  # seconds
_STANDS_OUT = 4  # times a usual block's largest error
_LEAST_FAULT = 1.5  # in the errors' own unit, where 1 is the least that could matter
_ROUNDS = 3  # a fault that spoils the fit may hide another

_Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class LeftOut:
    """A stretch of one of the grids that was not learnt from. Times are on the grid's clock."""

    grid: int
    start: int
    end: int
    reason: str


def _stretches(mask: _Mask) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def _widened(mask: _Mask, before: int, after: int) -> _Mask:
    wide = np.zeros_like(mask)
    for start, stop in _stretches(mask):
        wide[max(0, start - before) : stop + after] = True
    return wide


def _near_a_fall(grid: Grid, up: list[float] | None) -> _Mask:
    mask, is_down = np.zeros(len(grid), bool), tilts(grid, up) > FALLING
    begins = set(falls(grid, up).tolist())
    for start, stop in _stretches(is_down):
        mask[start:stop] = start in begins
    return _widened(mask, grid.count(_BEFORE_A_FALL), grid.count(_AROUND_A_FAULT))


def _faults(baseline: Baseline, grids: Sequence[Grid]) -> Iterator[tuple[int, str, _Mask]]:
    """For each grid and relation, the rows whose error stands out from all the others."""
    errors: dict[str, list[tuple[int, Values]]] = {}
    for index, grid in enumerate(grids):
        for found in compare(baseline.models, grid):
            if found.relation.basis is not Basis.LEARNT or found.relation.id == "control_law":
                worst = np.fmax.reduce(found.error, axis=1)
                errors.setdefault(found.relation.id, []).append((index, worst))
    rows = grids[0].count(_BLOCK)
    for name, parts in errors.items():
        blocks = [np.fmax.reduceat(worst, np.arange(0, len(worst), rows)) for _, worst in parts]
        peaks = np.concatenate(blocks)
        if np.isfinite(peaks).any():
            limit = max(_LEAST_FAULT, _STANDS_OUT * np.nanmedian(peaks))
            yield from ((index, name, worst > limit) for index, worst in parts)


def fit_healthy(
    grids: Sequence[Grid], robot: RobotDescription, source: LearntFrom
) -> tuple[Baseline, list[LeftOut]]:
    """A fault that is there nearly all the time can't be told from the robot's nature."""
    up = usual_up(grids)
    masks = [_near_a_fall(grid, up) for grid in grids]
    left_out = [
        LeftOut(index, grid.times[start], grid.times[stop - 1], "the robot fell")
        for index, grid in enumerate(grids)
        for start, stop in _stretches(masks[index])
    ]
    for _ in range(_ROUNDS):
        places = [(n, *rows) for n, mask in enumerate(masks) for rows in _stretches(~mask)]
        if not places:
            raise MemoryLayerError(f"no healthy data is left to learn from: {left_out[0].reason}")
        kept = [grids[index].rows(start, stop) for index, start, stop in places]
        baseline, known = fit_baseline(kept, robot, source), len(left_out)
        for number, name, is_faulty in _faults(baseline, kept):
            index, first, _ = places[number]
            grid, around = kept[number], kept[number].count(_AROUND_A_FAULT)
            for start, stop in _stretches(_widened(is_faulty, around, around)):
                if not masks[index][first + start : first + stop].all():
                    masks[index][first + start : first + stop] = True
                    span = (grid.times[start], grid.times[stop - 1])
                    left_out.append(LeftOut(index, *span, f"the relation {name} broke"))
        if len(left_out) == known:
            break
    return baseline, left_out
