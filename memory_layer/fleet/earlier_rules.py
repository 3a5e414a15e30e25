"""Every privacy rule that the nodes or `sync` have had, so that none is left out by mistake.

The rules themselves are compared, since what they hide may not have been recorded yet. The nodes
keep theirs in the log. `sync` keeps its own in a file, with those that a person has given up.
A rule that was given up counts again once either of them starts with it.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from memory_layer.base import files
from memory_layer.base.ros_names import resolve
from memory_layer.config.fleet import Rule
from memory_layer.config.robot_setup import Setup

FORMAT = 1


def _includes(wide: str, narrow: str) -> bool:
    """Whether one pattern fits all that another does. Only a `*` can stand for a wildcard."""
    if set(narrow) & set("*?[") and set(wide) & set("?["):
        return wide == narrow
    return fnmatchcase(narrow, wide)


def _covers(wide: Rule, narrow: Rule, namespace: str) -> bool:
    if narrow.key == "mask_keys":
        return wide.key == narrow.key and _includes(wide.name.lower(), narrow.name.lower())
    if not (wide.name and narrow.name):
        return wide == narrow
    same_fields = wide.key == narrow.key and f"{narrow.field}.".startswith(f"{wide.field}.")
    return (wide.key == "leave_out" or same_fields) and _includes(
        resolve(wide.name, namespace), resolve(narrow.name, namespace)
    )


class EarlierRules:
    """The privacy rules that were used before, and those that are now left out."""

    def __init__(self, setup: Setup, of_nodes: Iterable[Any]) -> None:
        """`of_nodes` pairs each of their rules with the time of the last start that had it."""
        self._path = setup.data_dir.sync / "rules.json"
        stored = files.read_versioned(self._path, FORMAT) or {"had": [], "dropped": []}
        self._had = {Rule(*rule) for rule in stored["had"]}
        self._dropped = {Rule(*rule): started for rule, started in stored["dropped"]}
        self._of_nodes = {Rule(*rule): started for rule, started in of_nodes}
        self._now = setup.config.fleet.rules
        counted = {rule for rule, at in self._of_nodes.items() if at != self._dropped.get(rule)}
        self.lacking = sorted(
            rule
            for rule in (self._had | counted) - self._now
            if not any(_covers(each, rule, setup.namespace) for each in self._now)
        )

    def accept(self) -> None:
        """Remember the present rules, and give up those that are lacking."""
        had = (self._had | self._now) - set(self.lacking)
        dropped = self._dropped | {rule: self._of_nodes.get(rule) for rule in self.lacking}
        if (had, dropped) != (self._had, self._dropped):
            files.make_folder(self._path.parent)
            content = {"format": FORMAT, "had": sorted(had), "dropped": sorted(dropped.items())}
            files.write_json(self._path, content, durable=True)
