"""What each privacy rule would hide, judging by the robot's newest cases and events."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.manifest import read_manifest
from memory_layer.fleet.privacy import Privacy, key_fits, why_unmaskable
from memory_layer.query.archive import Archive
from memory_layer.ring.topic import Topic
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader

_CASES, _EVENTS = 20, 2000
_MISSPELT = 0.9  # how alike a rule and a name must be, for the rule to look like a slip
_SHORTEST = 4  # characters, for one wrong character to look like a slip too


@dataclass(frozen=True)
class Effect:
    """What one privacy rule hides."""

    key: str  # of the configuration
    rule: str
    hides: list[str]
    meant: str | None  # if it hides nothing, and nearly matches this

    @property
    def idle(self) -> str:
        return f"{self.rule} in fleet.{self.key} hides nothing in the newest cases and events"


@dataclass(frozen=True)
class Preview:
    """What the privacy rules hide, and what they let through."""

    effects: list[Effect]
    topics: list[str]  # that are sent as they are
    keys: list[str]  # likewise
    unmaskable: list[str]  # why, for each field that its topic doesn't have

    @property
    def mistakes(self) -> list[str]:
        slips = (each for each in self.effects if each.meant)
        return [
            *self.unmaskable,
            *(f"{each.idle}; was it meant to match {each.meant}?" for each in slips),
        ]


def _nearly_equal(one: str, other: str) -> bool:
    matcher, longest = difflib.SequenceMatcher(None, one, other), max(len(one), len(other))
    shared = sum(block.size for block in matcher.get_matching_blocks())
    one_slip = shared >= longest - 1 or sorted(one) == sorted(other)  # or letters swapped
    return matcher.ratio() >= _MISSPELT or (longest >= _SHORTEST and one_slip)


def _effect(key: str, rule: str, pattern: str, hidden: list[str], shown: set[str]) -> Effect:
    stem = pattern.rstrip("*").lower()

    def is_close(name: str) -> bool:
        if rule.strip("/*").lower() in name.lower():  # it lacks a namespace, or a `*`
            return True
        starts = [name[: len(stem) + extra] for extra in (-1, 0, 1) if pattern.endswith("*")]
        return any(_nearly_equal(stem, each.lower()) for each in (name, *starts))

    close = [] if hidden else [name for name in sorted(shown) if is_close(name)]
    return Effect(key, rule, sorted(hidden), next(iter(close), None))


def _unmaskable(privacy: Privacy, topics: Iterable[Topic]) -> Iterator[str]:
    for topic in topics:
        for path in () if privacy.leaves_out(topic.name) else privacy.masked_fields(topic.name):
            with contextlib.suppress(MemoryLayerError):  # the bag may have a better definition
                if problem := why_unmaskable(topic, path):
                    yield problem


def preview(privacy: Privacy, data_dir: DataDir) -> Preview:
    topics: dict[str, Topic] = {}
    for row in Archive(data_dir, lambda _: None).cases(Query(), _CASES):
        with contextlib.suppress(MemoryLayerError):
            case = read_manifest(row.folder)
            privacy.know_namespace(case.namespace)
            for each in case.topics:
                definition = case.definitions.get(each.type, "")
                topics[each.name] = Topic(name=each.name, type=each.type, definition=definition)
            privacy.scrub(case.model_dump(mode="json"))
    with LogReader(data_dir.log) as log:
        for event in log.latest(_EVENTS):
            privacy.scrub(event.model_dump(mode="json"))
    plain = {t for t in topics if not (privacy.leaves_out(t) or privacy.masked_fields(t))}
    settings = privacy.settings
    effects = []
    for key, rules in (("leave_out", settings.leave_out), ("mask_fields", settings.mask_fields)):
        for rule in rules:
            hidden = [topic for topic in topics if privacy.topic_fits(topic, rule)]
            effects.append(_effect(key, rule, privacy.resolve(rule), hidden, plain))
    unmasked = {name for name in privacy.keys_seen if not privacy.is_masked(name)}
    for rule in settings.mask_keys:
        hidden = [name for name in privacy.keys_seen if key_fits(name, rule)]
        effects.append(_effect("mask_keys", rule, rule, hidden, unmasked))
    unmaskable = list(_unmaskable(privacy, topics.values()))
    return Preview(effects, sorted(plain), sorted(unmasked), unmaskable)
