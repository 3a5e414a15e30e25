"""The relations' inputs from a whole recording: a bag to learn from, or a case."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from memory_layer.bags.in_memory import InMemoryBag
from memory_layer.base.clock import Moment
from memory_layer.base.errors import MemoryLayerError
from memory_layer.diagnosis.grid import Grid, GridLayout, Readings, choose_layout, resample
from memory_layer.diagnosis.inputs import Inputs, find_inputs
from memory_layer.diagnosis.relations.relation import RobotDescription
from memory_layer.robot_model.urdf import RobotModel
from memory_layer.signals.feed import Feed
from memory_layer.signals.settings import Signal


@dataclass(frozen=True)
class RecordedInputs:
    """The samples of each input that a recording has."""

    bag: InMemoryBag
    inputs: Inputs
    readings: Readings

    @classmethod
    def of(cls, bag: InMemoryBag, configured: Mapping[str, Signal]) -> "RecordedInputs":
        inputs = find_inputs(bag.topics, configured)
        feed = Feed(bag, inputs.by_name, inputs.by_name)
        feed.rewind("", bag.start - 1)
        frame = feed.advance(Moment("", bag.end, bag.end, bag.end, bag.end))
        return cls(bag, inputs, inputs.readings(frame))

    def own_layout(self) -> GridLayout:
        return choose_layout([self.readings], self.inputs.imu_order)

    def grid(self, layout: GridLayout) -> Grid:
        measured = (each for key, each in self.readings.items() if len(each) and not key.is_goal)
        first = min((int(each.times[0]) for each in measured), default=self.bag.start)
        span = (max(first, self.bag.start), self.bag.end)
        return resample(layout, self.readings, span, self.bag.blind)


def describe_robot(urdf: str | None, inputs: Inputs) -> RobotDescription:
    """A URDF that can't be read costs only the relations that need it."""
    model = None
    with contextlib.suppress(MemoryLayerError):
        model = RobotModel(urdf) if urdf else None
    limits = {link.joint: link.effort_limit for link in model.links} if model else {}
    return RobotDescription(model, limits | dict(inputs.effort_limits))
