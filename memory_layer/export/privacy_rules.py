"""The privacy rules for a dataset: all that the configuration, the nodes or `sync` have had."""

import dataclasses
from collections.abc import Iterable

from memory_layer.base.errors import MemoryLayerError
from memory_layer.config.fleet import Rule
from memory_layer.config.robot_setup import Setup, load_setup
from memory_layer.fleet.preview import preview
from memory_layer.fleet.privacy import Privacy, privacy_of
from memory_layer.fleet.privacy_check import load_sync_setup


def _with_rules(setup: Setup, more: Iterable[Rule]) -> Setup:
    settings = setup.config.fleet.model_copy(deep=True)
    for rule in more:
        if rule.key == "mask_fields":
            settings.mask_fields.setdefault(rule.name, []).append(rule.field)
        elif rule.name:
            getattr(settings, rule.key).append(rule.name)
        elif rule.key == "pseudonymise":
            settings = settings.model_copy(update={"pseudonymise": True})
    return dataclasses.replace(setup, config=setup.config.model_copy(update={"fleet": settings}))


def privacy_for_export(data_dir: str, namespace: str, config: str, *, of_fleet: bool) -> Privacy:
    """A fleet's cases have been through their robots' rules already."""
    if of_fleet:
        return privacy_of(load_setup(config=config, data_dir=data_dir, namespace=namespace))
    given, earlier = load_sync_setup(data_dir, namespace, config, None)
    whole = _with_rules(given, earlier.lacking)
    checked = given if config else whole  # so that a corrected rule can stand beside a misspelt one
    if checked.config.fleet.rules and (
        mistakes := preview(privacy_of(checked), checked.data_dir).mistakes
    ):
        advice = "nothing was written: give a --config in which the privacy rule is fixed"
        raise MemoryLayerError("\n".join([*mistakes, advice]))
    return privacy_of(whole)
