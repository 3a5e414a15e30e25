"""A baseline: the relations, fitted to one robot's healthy running, as `baseline.json` has them."""

import functools
from collections.abc import Collection, Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Payload, parse_stored
from memory_layer.cases.differences import FlatProvenance
from memory_layer.diagnosis.grid import Grid, GridLayout, most_rows
from memory_layer.diagnosis.relations.models import MODELS
from memory_layer.diagnosis.relations.relation import Model, Parameters, Residuals

FORMAT = 1
_NEXT_STEP = "Delete it, or learn it again."


class LearntFrom(Enum):
    """Where a baseline's healthy running came from."""

    BAGS = "bags"
    RUNNING = "running"  # the nodes learnt it by themselves
    LEAD_UP = "lead-up"  # the start of the case that it judges; such a baseline is never stored


class RelationFit(Payload):
    """How well a relation holds in healthy running. 1 is the least error that could matter."""

    usual_error: float = Field(description="The median, on data that it was not fitted to.")
    largest_error: float
    tolerance: float = Field(gt=0, description="The error at which it counts as broken.")


class Unchecked(Payload):
    """A relation that can't be checked, and what would allow it."""

    relation: str
    reason: str


def by_reason(unchecked: Iterable[Unchecked]) -> list[str]:
    """A line for each reason, with the relations that it applies to."""
    relations: dict[str, list[str]] = {}
    for each in unchecked:
        relations.setdefault(each.reason, []).append(each.relation)
    return [f"{', '.join(names)}: {reason}" for reason, names in relations.items()]


class Baseline(Payload):
    """The content of `baseline.json`."""

    format: int = FORMAT
    robot_id: str | None = None
    software: FlatProvenance = Field({}, description="The versions that it was learnt under.")
    learnt_from: LearntFrom
    bags: list[str] = []
    topics: list[str] = Field([], description="Those that its signals were read from.")
    wall_time: float = 0
    seconds: float
    layout: GridLayout
    up: list[float] | None = Field(None, description="Where up usually is, in the IMU's frame.")
    light_joints: list[str] = Field([], description="Those that can't cause a fall.")
    relations: dict[str, RelationFit]
    unchecked: list[Unchecked]
    parameters: dict[str, dict[str, Any]] = Field(description="Each model's arrays; null is NaN.")

    def is_for(self, robot_id: str) -> bool:
        return self.robot_id in (None, robot_id)

    @functools.cached_property
    def models(self) -> list[Model]:
        """Without those that only a later release knows."""
        return [
            MODELS[name]({key: np.array(each, float) for key, each in stored.items()}, self.layout)
            for name, stored in self.parameters.items()
            if name in MODELS
        ]

    def compare(self, grid: Grid, new_rows: int | None = None) -> list[Residuals]:
        """Over the last rows, or all. Errors are in tolerances, so a relation breaks at 1."""
        return [
            found.scaled(self.relations[found.relation.id].tolerance)
            for found in compare(self.models, grid, new_rows)
            if found.relation.id in self.relations
        ]


def compare(models: Collection[Model], grid: Grid, new_rows: int | None = None) -> list[Residuals]:
    def each(count: int) -> Iterator[Residuals]:
        for model in models:
            if all(key in grid for key in model.needs):
                needed = grid.rows(-count - most_rows(model.lookback))
                yield from (found.rows(slice(-count, None)) for found in model.compare(needed))

    with np.errstate(all="ignore"):
        return list(each(new_rows or len(grid)))


def stored(parameters: Parameters) -> dict[str, Any]:
    """To six digits, which halves the file."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return float(f"{value:.6g}") if np.isfinite(value) else None

    return {key: plain(np.asarray(each, float).tolist()) for key, each in parameters.items()}


def read_baseline(path: Path) -> Baseline | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    if (found := files.read_versioned(path, FORMAT)) is None:
        raise MemoryLayerError(f"{path} is damaged: it is not a JSON object. {_NEXT_STEP}")
    baseline = parse_stored(Baseline, found, path)
    try:
        baseline.compare(Grid.of_zeros(baseline.layout))
    except (KeyError, IndexError, ValueError, TypeError) as error:
        raise MemoryLayerError(f"{path} is damaged ({error!r}). {_NEXT_STEP}") from None
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    files.replace(path, baseline.model_dump_json().encode(), durable=True)
