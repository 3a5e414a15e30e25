"""What a relation is, and what a model that checks some must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import ClassVar, Literal

from memory_layer.diagnosis.grid import Grid, GridLayout
from memory_layer.diagnosis.inputs import Input
from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.conditions import Values

Module = Literal["perception", "planning", "control", "actuator", "external", "process"]
Parameters = dict[str, Values]
TOO_SHORT = "there is too little recording without gaps"


class Basis(Enum):
    """What a relation rests on, and so how far a break in it can be trusted."""

    EXACT = "exact"  # holds in any state, so no other part's fault can break it
    PHYSICAL = "physical"  # holds in any state, as long as the sensors tell the truth
    LEARNT = "learnt"  # holds in states like those that it was fitted to


@dataclass(frozen=True)
class Relation:
    """One relation. `id` is stored in events and verdicts, so it never changes."""

    id: str
    module: Module
    basis: Basis
    holds: str  # what is so while it holds
    broken: str  # a sentence with {name}, {measured}, {expected} and {difference}
    unit: str
    of_joints: bool = False  # whether its columns are joints
    delay: float = 0.04  # seconds from a sudden fault until its error begins to rise
    head_start: float = 0  # seconds by which its consequences may show before it does
    margin: float = 2  # its tolerance, as a multiple of its largest healthy error
    usual_margin: float = 0  # and at least this multiple of the error that 1 row in 10 passes
    of_software: bool = False  # whether a new policy or controller may change it
    lasts: bool = False  # whether a break leaves a reading wrong, though the relation holds again
    is_unspecific: bool = False  # whether a robot that stumbles breaks it too, whatever the cause
    trusted_with: str = ""  # a relation that must be checked too, since it tells what breaks both
    in_proportion: str = ""  # the sentence, with {percent}, if measured is a share of expected

    @property
    def is_of_hardware(self) -> bool:
        """Whether it is a law that neither the robot's state nor its software changes."""
        return self.basis is Basis.EXACT and not self.of_software


@dataclass(frozen=True)
class Residuals:
    """A relation over a grid: a row for each of its rows, and a column for each joint or axis."""

    relation: Relation
    columns: Sequence[str]
    expected: Values
    measured: Values
    error: Values  # 1 is the least that could matter to any robot; NaN is unknown
    narrower: "Residuals | None" = None  # its "error" is the share of this one that it explains

    def rows(self, rows: slice) -> "Residuals":
        parts = (self.expected[rows], self.measured[rows], self.error[rows])
        narrower = self.narrower and self.narrower.rows(rows)
        return Residuals(self.relation, self.columns, *parts, narrower)

    def scaled(self, tolerance: float) -> "Residuals":
        return replace(self, error=self.error / tolerance)


@dataclass(frozen=True)
class RobotDescription:
    """What is known about a robot apart from its signals."""

    model: RobotModel | None = None
    effort_limits: Mapping[str, float] = field(default_factory=dict)


class CannotFit(Exception):
    """Why a model can't be fitted to this data."""


class Model(ABC):
    """What checks some relations, once it is fitted to healthy running."""

    name: ClassVar[str]  # its key in a stored baseline
    relations: ClassVar[tuple[Relation, ...]]
    needs: ClassVar[tuple[Input, ...]] = ()
    replaced_by: ClassVar[tuple[str, ...]] = ()  # it is left out if all of these models fit
    lookback: ClassVar[float]  # seconds of earlier rows that a row's result depends on
    coarsest_step: ClassVar[float] = 0.11  # seconds between samples

    def __init__(self, parameters: Parameters, layout: GridLayout) -> None:
        self.parameters = parameters
        self.layout = layout

    @classmethod
    def lacks(cls, relation: Relation, layout: GridLayout) -> str | None:
        """What one of its relations needs beyond `needs`, if the robot doesn't have it."""
        return None

    @classmethod
    @abstractmethod
    def fit(cls, grids: Sequence[Grid], robot: RobotDescription) -> Parameters:
        """Raises CannotFit."""

    @abstractmethod
    def compare(self, grid: Grid) -> Iterator[Residuals]:
        """The grid has all that `needs` lists."""
