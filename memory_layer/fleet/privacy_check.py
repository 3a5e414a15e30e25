"""What `sync` checks before each pass. What has been sent can't be unsent."""

import dataclasses

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.progress import Notify
from memory_layer.base.ros_names import check_namespace
from memory_layer.config.robot_setup import Setup, load_setup
from memory_layer.fleet.earlier_rules import EarlierRules
from memory_layer.fleet.preview import preview
from memory_layer.fleet.privacy import privacy_of
from memory_layer.timeline.log import LenientReader, RunningSetup


def load_sync_setup(
    data_dir: str, namespace: str, config: str, bandwidth: int | None
) -> tuple[Setup, EarlierRules]:
    """The robot's id and namespace are those that its nodes last ran with."""
    setup = load_setup(config=config, data_dir=data_dir, namespace=namespace)
    with LenientReader(setup.data_dir.require().log) as log:
        running = log.running() or RunningSetup(robot_id=setup.robot_id, namespace=setup.namespace)
    settings = setup.config.fleet
    settings = settings.model_copy(update={"bandwidth": bandwidth or settings.bandwidth})
    setup = dataclasses.replace(
        setup,
        robot_id=running.robot_id,
        namespace=check_namespace(running.namespace),
        config=setup.config.model_copy(update={"fleet": settings}),
    )
    return setup, EarlierRules(setup, running.private)


def objections_to(
    mistakes: list[str], earlier: EarlierRules, *, force: bool, drop: bool
) -> list[str]:
    """Any of these stops everything."""
    objections = []
    if mistakes and not force:
        objections += [*mistakes, "nothing was sent: fix the privacy rule, or give --force"]
    if earlier.lacking and not drop:
        objections += [
            f"earlier privacy rules are missing: {', '.join(map(str, earlier.lacking))}",
            "nothing was sent: give a --config that has these rules. If you changed or removed "
            "them on purpose, run `sync` once with the new --config and --drop-rules",
        ]
    return objections


class PrivacyCheck:
    """The check before each pass. Its warnings are repeated only when they change."""

    def __init__(self, warn: Notify, *, force: bool) -> None:
        self._warn, self._force = warn, force
        self._warned: list[str] = []

    def admit(self, setup: Setup, earlier: EarlierRules, *, drop: bool = False) -> None:
        mistakes, idle = [], []
        if setup.config.fleet.rules:
            found = preview(privacy_of(setup), setup.data_dir)
            mistakes, idle = found.mistakes, [each.idle for each in found.effects if not each.hides]
        if objections := objections_to(mistakes, earlier, force=self._force, drop=drop):
            raise MemoryLayerError("\n".join(objections))
        for rule in earlier.lacking:
            self._warn(f"{rule} is dropped")
        earlier.accept()
        if idle != self._warned:
            self._warned = idle
            for text in idle:
                self._warn(text)
