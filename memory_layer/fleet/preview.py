"""What each privacy rule would hide, judging by the robot's newest cases and events."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.manifest import read_manifest
from memory_layer.config.fleet import FleetSettings
from memory_layer.fleet.privacy import Privacy, key_fits, why_unmaskable
from memory_layer.review.archive import Archive
from memory_layer.timeline.log import LogReader
from memory_layer.timeline.query import Query
from memory_layer.window.topic import Topic

_CASES, _EVENTS = 20, 2000
_MISSPELT = 0.9  # how alike a rule and a name must be, for the rule to look like a slip


@dataclass(frozen=True)
class Effect:
    key: str  # of the configuration
    rule: str
    hides: list[str]
    meant: str | None  # if it hides nothing, and all but matches this


@dataclass(frozen=True)
class Preview:
    effects: list[Effect]
    topics: list[str]  # that are sent as they are
    keys: list[str]  # likewise
    mistakes: list[str]  # other than a rule that hides nothing


def _effect(key: str, rule: str, pattern: str, hidden: list[str], shown: set[str]) -> Effect:
    stem = pattern.rstrip("*").lower()

    def likeness(name: str) -> float:
        if rule.strip("/*").lower() in name.lower():  # it lacks a namespace, or a `*`
            return 1
        starts = [name[: len(stem) + extra] for extra in (-1, 0, 1) if pattern.endswith("*")]
        return max(difflib.SequenceMatcher(None, stem, s.lower()).ratio() for s in (name, *starts))

    close = [] if hidden else [name for name in sorted(shown) if likeness(name) >= _MISSPELT]
    return Effect(key, rule, sorted(hidden), next(iter(close), None))


def _unmaskable(privacy: Privacy, topics: Iterable[Topic]) -> Iterator[str]:
    for topic in topics:
        for path in () if privacy.leaves_out(topic.name) else privacy.masked_fields(topic.name):
            with contextlib.suppress(MemoryLayerError):  # the bag may have a better definition
                if problem := why_unmaskable(topic, path):
                    yield problem


def _bared(privacy: Privacy, before: Privacy, topics: Iterable[str]) -> Iterator[str]:
    """What the rules of `before` hide, and these don't."""
    for topic in sorted(topics):
        if privacy.leaves_out(topic):
            continue
        if before.leaves_out(topic):
            yield topic
            continue
        masked = tuple(f"{path}." for path in privacy.masked_fields(topic))
        for path in before.masked_fields(topic):
            if not f"{path}.".startswith(masked):
                yield f"{path} of {topic}"
    yield from sorted(
        key for key in privacy.keys_seen if before.is_masked(key) and not privacy.is_masked(key)
    )


def preview(privacy: Privacy, data_dir: DataDir, of_nodes: FleetSettings) -> Preview:
    """`of_nodes` has the rules that the nodes last ran with."""
    topics: dict[str, Topic] = {}
    for row in Archive(data_dir, lambda _: None).cases(Query(), _CASES):
        with contextlib.suppress(MemoryLayerError):
            case = read_manifest(Path(row["path"]))
            privacy.know_namespace(case.namespace)
            for each in case.topics:
                definition = case.definitions.get(each.type, "")
                topics[each.name] = Topic(name=each.name, type=each.type, definition=definition)
            privacy.scrub(case.model_dump(mode="json"))
    with contextlib.closing(LogReader(data_dir.log)) as log:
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
    mistakes = list(_unmaskable(privacy, topics.values()))
    if bared := ", ".join(_bared(privacy, privacy.under(of_nodes), topics)):
        mistakes.append(f"the nodes last ran with rules that hide {bared}, and these rules don't")
    return Preview(effects, sorted(plain), sorted(unmasked), mistakes)
