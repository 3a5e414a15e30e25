"""Fitting a baseline. Each tolerance comes from rows that its model was not fitted to."""

import math
from collections.abc import Sequence

import numpy as np

from memory_layer.diagnosis.baseline import (
    Baseline,
    LearntFrom,
    RelationFit,
    Unchecked,
    compare,
    stored,
)
from memory_layer.diagnosis.grid import Grid
from memory_layer.diagnosis.inputs import Input
from memory_layer.diagnosis.relations.legs import light_joints
from memory_layer.diagnosis.relations.models import MODELS
from memory_layer.diagnosis.relations.relation import (
    TOO_SHORT,
    Basis,
    CannotFit,
    Model,
    Parameters,
    Relation,
    RobotDescription,
)
from memory_layer.signals.conditions import Values

_FOLDS = 3
_FOR_A_FEW_SECONDS = 1.3  # more tolerance, since a lead-up shows little of what the robot does


def fit_baseline(grids: Sequence[Grid], robot: RobotDescription, source: LearntFrom) -> Baseline:
    """The grids share one layout."""
    layout = grids[0].layout
    baseline = Baseline(
        learnt_from=source,
        seconds=round(sum(map(len, grids)) * layout.step, 2),
        layout=layout,
        up=usual_up(grids),
        light_joints=light_joints(robot.model, layout.joints) if robot.model else [],
        relations={},
        unchecked=[],
        parameters={},
    )
    for model in MODELS.values():
        if model.replaced_by and all(name in baseline.parameters for name in model.replaced_by):
            continue
        try:
            with np.errstate(all="ignore"):
                parameters, errors = _fit(model, grids, robot)
        except CannotFit as error:
            errors, reason = {}, str(error)
        else:
            baseline.parameters[model.name], reason = stored(parameters), TOO_SHORT
        for relation in model.relations:
            if relation.id in errors:
                baseline.relations[relation.id] = _relation_fit(
                    relation, errors[relation.id], source
                )
            else:
                why = model.lacks(relation, layout) or reason
                baseline.unchecked.append(Unchecked(relation=relation.id, reason=why))
    return baseline


def usual_up(grids: Sequence[Grid]) -> list[float] | None:
    """In the IMU's frame."""
    if not all(Input.ORIENTATION in grid for grid in grids):
        return None
    total = np.nansum(np.concatenate([grid[Input.ORIENTATION][:, 6:] for grid in grids]), axis=0)
    return (total / np.linalg.norm(total)).round(4).tolist() if total.any() else None


def _fit(
    model: type[Model], grids: Sequence[Grid], robot: RobotDescription
) -> tuple[Parameters, dict[str, Values]]:
    """Its parameters, and for each relation the worst column's error in every known row."""
    layout = grids[0].layout
    if missing := [key.described for key in model.needs if any(key not in g for g in grids)]:
        raise CannotFit(f"needs the signal{'s' * bool(missing[1:])} {', '.join(missing)}")
    if layout.step > model.coarsest_step:
        raise CannotFit(f"needs {math.ceil(1 / model.coarsest_step)} samples a second or more")
    parameters = model.fit(grids, robot)
    trials = [(parameters, grids)]
    if any(relation.basis is Basis.LEARNT for relation in model.relations):
        folds = (_fold(grids, number) for number in range(_FOLDS))
        trials = [(model.fit(fitted, robot), unseen) for fitted, unseen in folds]
    errors: dict[str, list[Values]] = {}
    for fitted_parameters, unseen in trials:
        for grid in filter(len, unseen):
            for found in compare([model(fitted_parameters, layout)], grid):
                worst = np.fmax.reduce(found.error, axis=1)
                if len(known := worst[np.isfinite(worst)]):
                    for each in filter(None, (found, found.narrower)):
                        errors.setdefault(each.relation.id, []).append(known)
    if not errors:
        raise CannotFit(TOO_SHORT)
    return parameters, {name: np.concatenate(parts) for name, parts in errors.items()}


def _fold(grids: Sequence[Grid], number: int) -> tuple[list[Grid], list[Grid]]:
    """The rows to fit to, and one unbroken share of them all to try the fit on."""
    total = sum(map(len, grids))
    start, stop = total * number // _FOLDS, total * (number + 1) // _FOLDS
    fitted, unseen = [], []
    for grid in grids:
        first, last = max(start, 0), max(stop, 0)
        fitted += [grid.rows(0, first), grid.rows(last)]
        unseen.append(grid.rows(first, last))
        start, stop = start - len(grid), stop - len(grid)
    return list(filter(len, fitted)), unseen


def _relation_fit(relation: Relation, errors: Values, source: LearntFrom) -> RelationFit:
    largest, common = float(errors.max()), float(np.quantile(errors, 0.9))
    tolerance = max(1, relation.margin * largest, relation.usual_margin * common)
    if source is LearntFrom.LEAD_UP and relation.basis is Basis.LEARNT:
        tolerance *= _FOR_A_FEW_SECONDS
    return RelationFit(
        usual_error=round(float(np.median(errors)), 3),
        largest_error=round(largest, 3),
        tolerance=round(tolerance, 3),
    )
