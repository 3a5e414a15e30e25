"""The keys of the configuration file."""

from typing import Annotated

from pydantic import BeforeValidator

from memory_layer.base.payload import Name
from memory_layer.base.settings import LocalPath, Paths, Settings, as_list
from memory_layer.cases.provenance import ProvenanceSettings
from memory_layer.cases.triggers import TriggerRow
from memory_layer.window.settings import RingSettings, TopicRule, WindowSettings


class Config(Settings):
    robot_id: Name | None = None
    version: Name | None = None
    data_dir: LocalPath | None = None
    window: WindowSettings = WindowSettings()
    ring: RingSettings = RingSettings()
    topics: Annotated[list[TopicRule], BeforeValidator(as_list)] = []
    discover: bool | None = None
    triggers: Annotated[list[TriggerRow], BeforeValidator(as_list)] = []
    tasks: Paths = []
    provenance: ProvenanceSettings = ProvenanceSettings()

    @classmethod
    def unknown_key(cls, key: str) -> str:
        if key in ("/**", "ros__parameters"):
            return "this is a ROS parameter file, and memory_layer's configuration is plain YAML"
        return super().unknown_key(key)
