"""Every privacy rule that the nodes or `sync` have had, so that none is left out by mistake.

The rules themselves are compared, since what they hide may not have been recorded yet. The nodes
keep theirs in the log. `sync` keeps its own in a file, with those that a person has given up.
"""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from memory_layer.base import files
from memory_layer.config.fleet import Rule
from memory_layer.config.setup import Setup
from memory_layer.window.settings import resolve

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


def _rules(stored: Iterable[Sequence[str]]) -> set[Rule]:
    return {Rule(*each) for each in stored}


class EarlierRules:
    def __init__(self, setup: Setup, of_nodes: Iterable[Sequence[str]]) -> None:
        self._path = setup.data_dir.sync / "rules.json"
        stored = files.read_json(self._path) or {"format": FORMAT, "had": [], "dropped": []}
        files.check_format(stored["format"], FORMAT, self._path)
        self._had, self._dropped = _rules(stored["had"]), _rules(stored["dropped"])
        self._now = setup.config.fleet.rules
        self.lacking = sorted(
            rule
            for rule in (self._had | _rules(of_nodes)) - self._dropped - self._now
            if not any(_covers(each, rule, setup.namespace) for each in self._now)
        )

    def accept(self) -> None:
        """Remember the present rules, and give up those that are lacking."""
        had, dropped = self._had | self._now, (self._dropped | set(self.lacking)) - self._now
        if (had, dropped) != (self._had, self._dropped):
            files.make_folder(self._path.parent)
            content = {"format": FORMAT, "had": sorted(had), "dropped": sorted(dropped)}
            files.write_json(self._path, content, durable=True)
