"""What is known about a recorded topic, apart from its messages."""

from typing import Literal

from memory_layer.base import cdr
from memory_layer.base.payload import Payload
from memory_layer.ring.arrival import LossCount

Role = Literal["state", "command", "operator"]


class Qos(Payload):
    """What one publisher offered: rmw's own numbers, and nanoseconds with 0 for no limit."""

    history: int = 1
    depth: int = 10
    reliability: int = 1
    durability: int = 2
    liveliness: int = 1
    deadline: int = 0
    lifespan: int = 0
    liveliness_lease_duration: int = 0


class Topic(Payload):
    """A recorded topic's name, type, definition and QoS."""

    name: str
    type: str
    definition: str = ""  # ros2msg text, followed by that of the types it uses
    definition_encoding: str = "ros2msg"
    serialization: str = "cdr"
    type_hash: str = ""
    qos: list[Qos] = []
    role: Role = "state"
    max_rate: float | None = None
    lost_is: LossCount = "exact"
    thinned: bool = False  # whether the ring has dropped some of its messages between others
    warnings: list[str] = []  # about its publishers, for each case that has it

    @property
    def latched(self) -> bool:
        """Whether any of its publishers is transient local."""
        return any(qos.durability == 1 for qos in self.qos)

    @property
    def is_description(self) -> bool:
        """Whether it carries the robot's URDF."""
        return self.name.endswith("/robot_description") and self.type == cdr.STRING_TYPE

    @property
    def kind(self) -> str:
        """Its type without the package, such as `Imu`."""
        return self.type.rpartition("/")[2]
