"""Every model, in the order in which they are fitted and shown."""

from memory_layer.diagnosis.relations.body import Dynamics
from memory_layer.diagnosis.relations.body_motion import BodyMotion
from memory_layer.diagnosis.relations.controller import ControlLaw
from memory_layer.diagnosis.relations.drives import Encoder, FrozenEncoder, Servo, Tracking
from memory_layer.diagnosis.relations.imu import FrozenImu, Gravity, Gyro
from memory_layer.diagnosis.relations.ranges import Gains, Goal
from memory_layer.diagnosis.relations.relation import Model
from memory_layer.diagnosis.relations.timing import Timing

_IN_ORDER: tuple[type[Model], ...] = (
    *(Goal, Timing, Gains, ControlLaw, Servo, Encoder, FrozenEncoder, Gyro, FrozenImu, Dynamics),
    *(Tracking, Gravity, BodyMotion),  # each stands in for some of those above
)
MODELS = {model.name: model for model in _IN_ORDER}
RELATIONS = {relation.id: relation for model in _IN_ORDER for relation in model.relations}
