"""The configuration for a bag that is scanned without one."""

import dataclasses

from memory_layer.bags.reader import Bag
from memory_layer.base.payload import Json
from memory_layer.capture.triggers import TriggerRow
from memory_layer.config.loading import load_config
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.settings import TopicRule
from memory_layer.scan.sample import sample_bag
from memory_layer.scan.suggest.robot import suggest

_SAMPLED = 5.0  # seconds
_EVERY_TOPIC = [TopicRule(name="/clock", record=False), TopicRule(name="/*")]


def setup_for_bag(setup: Setup, bag: Bag) -> Setup:
    """Every topic, and the signals and detectors that `init` would write. Those make no case."""
    changes: Json = {"topics": _EVERY_TOPIC, "triggers": [TriggerRow(log_only=True)]}
    if suggestion := suggest(sample_bag(bag, _SAMPLED), setup.namespace):
        path = bag.path / "memory.yaml"  # it is only named, and never read or written
        suggested, _ = load_config(path, {str(path): suggestion.text(bag.path.name)})
        changes |= {"signals": suggested.signals, "detectors": suggested.detectors}
    return dataclasses.replace(setup, config=setup.config.model_copy(update=changes))
