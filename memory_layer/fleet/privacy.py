"""What must not leave the robot, taken out of any JSON that does."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from memory_layer.bags.message_types import structure
from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.ros_names import resolve
from memory_layer.base.secrets import MASK
from memory_layer.cases.masking import USERS_VALUES, is_own_event
from memory_layer.cases.recording import Recording
from memory_layer.config.fleet import FleetSettings
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.topic import Topic
from memory_layer.signals.settings import topics_of
from memory_layer.tasks.state import Takeover
from memory_layer.timeline.log import LenientReader

_MOST_KEYS = 10_000
_PEOPLE = ("operator", "by")
_FREE_TEXT = (
    "note",
    "notes",
    "reason",
    "release_reason",
    "message",
    "action",
    "wordings",
    "about",
    "summary",
    "goal",
)
_OF_SIGNALS = ("signals", "values")
_USERS_OWN = ("data", "slots", "inputs", "outputs", "parameters", "facts", "changes")
_GIVEN_BY_USERS: tuple[str, ...] = (
    *_PEOPLE,
    *_FREE_TEXT,
    "suggest",
    "owner",
    "work_order",
    "step",
    "scene_id",
)
_GIVEN_BY_USERS += ("begins", "malformed", "version")
_SETTINGS = ("configuration", "table", "thresholds", "definitions")  # names, and no values
_OF_A_NAME = ("old", "new", "before", "after", "value")
_ASSIGNMENT = re.compile(r"([\w.-]+) ?= ?(.*?)(?= [\w.-]+ ?= ?|$)", re.DOTALL)


def _pseudonym_key(settings: FleetSettings, folder: Path) -> bytes:
    """A file that the fleet shares gives one person one pseudonym on every robot."""
    path = settings.pseudonym_key or folder / "pseudonym.key"
    if not path.exists():
        if settings.pseudonym_key:
            raise MemoryLayerError(f"fleet.pseudonym_key: there is no file {path}")
        files.make_folder(folder)
        files.replace(path, secrets.token_hex(32).encode(), durable=True)
    if len(key := path.read_bytes().strip()) < 16:
        raise MemoryLayerError(f"{path} is too short for a key: it needs 16 characters or more")
    return key


def key_fits(name: str, rule: str) -> bool:
    return any(fnmatchcase(part.lower(), rule.lower()) for part in (name, *re.split("[. ]", name)))


def why_unmaskable(topic: Topic, path: str) -> str | None:
    kind: Any = structure(topic.type, topic.definition, topic.definition_encoding)
    for name in path.split("."):
        fields = kind if isinstance(kind, dict) else {}
        if name not in fields:
            return f"cannot mask {path} in {topic.name}; {choices(name, fields)}"
        kind = fields[name].kind
    return None


def privacy_of(setup: Setup) -> "Privacy":
    """It knows each signal that the nodes have ever had, whatever this configuration lists."""
    settings = setup.config.fleet
    key = _pseudonym_key(settings, setup.data_dir.sync) if settings.pseudonymise else None
    privacy = Privacy(settings, setup.namespace, key)
    privacy.hide_signals(topics_of(setup.signals))
    with LenientReader(setup.data_dir.log) as log:
        if running := log.running():
            privacy.hide_signals(running.signals)
    return privacy


class Privacy:
    """The privacy rules, ready to apply to JSON, topics and signals."""

    def __init__(self, settings: FleetSettings, namespace: str, key: bytes | None) -> None:
        self.settings = settings
        self.keys_seen: set[str] = set()  # of those that `mask_keys` applies to
        self._namespace = namespace
        self._namespaces = {namespace}
        self._key = key
        self._hidden: set[str] = set()
        self._people: set[str] = set()
        self._mentions: re.Pattern[str] | None = None

    @property
    def is_on(self) -> bool:
        settings = self.settings
        return bool(settings.leave_out or settings.mask_fields or settings.mask_keys or self._key)

    def resolve(self, rule: str) -> str:
        return resolve(rule, self._namespace)

    def know_namespace(self, namespace: str) -> None:
        """A case may be from when the robot had another."""
        self._namespaces.add(namespace)

    def know_case(self, recording: Recording) -> None:
        """Its namespace, its signals and its operators."""
        self.know_namespace(recording.manifest.namespace)
        self.hide_signals(topics_of(recording.configured))
        self.know_people(recording.manifest.takeovers)

    def topic_fits(self, topic: str, rule: str) -> bool:
        return any(fnmatchcase(topic, resolve(rule, each)) for each in self._namespaces)

    def leaves_out(self, topic: str) -> bool:
        return any(self.topic_fits(topic, rule) for rule in self.settings.leave_out)

    def masked_fields(self, topic: str) -> list[str]:
        rules = self.settings.mask_fields
        return [field for rule in rules if self.topic_fits(topic, rule) for field in rules[rule]]

    def hides_any_of(self, topic: str) -> bool:
        return self.leaves_out(topic) or bool(self.masked_fields(topic))

    def hide_signals(self, sources: Mapping[str, Iterable[str]]) -> None:
        """Events carry signals' values. Those of a topic with anything hidden are hidden too."""
        for name, topics in sources.items():
            if any(map(self.hides_any_of, topics)):
                self._hidden.add(name)

    def know_people(self, takeovers: Sequence[Takeover]) -> None:
        names = [held.operator for held in takeovers]
        names += [each.operator for held in takeovers for each in held.corrections]
        self._know(names)

    def _know(self, names: Iterable[str | None]) -> None:
        if self._key and (new := set(filter(None, names)) - self._people):
            self._people |= new
            longest_first = "|".join(map(re.escape, sorted(self._people, key=len, reverse=True)))
            self._mentions = re.compile(
                f"(?<![A-Za-z0-9])({longest_first})(?![A-Za-z0-9])", re.IGNORECASE
            )

    def _pseudonym(self, name: str) -> str:
        """Letters only, since a signature takes out what looks like an id."""
        digest = hmac.new(
            self._key or b"", name.casefold().encode(errors="replace"), hashlib.sha256
        )
        return "person-" + "".join(chr(ord("g") + byte % 20) for byte in digest.digest()[:8])

    def is_masked(self, name: object) -> bool:
        return any(key_fits(str(name), rule) for rule in self.settings.mask_keys)

    def hides_signal(self, name: str) -> bool:
        return name in self._hidden

    def _text(self, text: str, key: str) -> str:
        if self._key and key in _PEOPLE:
            return self._pseudonym(text)
        if self._key and key in ("source", "signature"):
            return re.sub(
                r"(^|\|)operator/(.+)", lambda m: f"{m[1]}operator/{self._pseudonym(m[2])}", text
            )
        if key in _FREE_TEXT and self.settings.mask_keys:
            text = _ASSIGNMENT.sub(
                lambda m: f"{m[1]}={MASK}" if self.is_masked(m[1]) else m[0], text
            )
        if self._mentions and key in _FREE_TEXT:
            return self._mentions.sub(lambda found: self._pseudonym(found[0]), text)
        return text

    def scrub(self, value: Any, key: str = "", *, own: bool = False, fixed: bool = False) -> Any:
        """A copy. `mask_keys` applies only in the parts that users fill, where `own` is true.

        In our own events' data the keys are `fixed`, and only what users gave is masked.
        """
        if not self.is_on or (key in _SETTINGS and (fixed or not own)):
            return value
        if isinstance(value, str):
            return self._text(value, key)
        if isinstance(value, list | tuple):
            return [self.scrub(item, key, own=own, fixed=fixed) for item in value]
        if not isinstance(value, dict):
            return value
        if value.get("source") == "operator" and isinstance(data := value.get("data"), dict):
            self._know(data[name] for name in _PEOPLE if isinstance(data.get(name), str))
        own = own or key in _USERS_OWN
        is_own = (
            not own and "origin" in value and is_own_event(value["origin"], value.get("source"))
        )
        about_a_secret = own and self.is_masked(value.get("name"))
        found: dict[str, Any] = {}
        for name, item in value.items():
            if key in _OF_SIGNALS and name in self._hidden:
                continue
            has_users_keys = name in USERS_VALUES or name in _OF_SIGNALS
            is_maskable = own and (not fixed or has_users_keys or name in _GIVEN_BY_USERS)
            if is_maskable and len(self.keys_seen) < _MOST_KEYS:
                self.keys_seen.add(str(name))
            masked = is_maskable and self.is_masked(name)
            if masked and fixed and isinstance(item, dict):
                found[name] = dict.fromkeys(item, MASK)
            elif item is not None and (masked or (about_a_secret and name in _OF_A_NAME)):
                found[name] = MASK
            else:
                stays_fixed = (fixed and not has_users_keys) or (is_own and name == "data")
                found[name] = self.scrub(item, name, own=own, fixed=stays_fixed)
        tripped = value.get("values") if "condition" in value else None
        if isinstance(tripped, dict) and not self._hidden.isdisjoint(tripped):
            found["message"] = value["condition"]  # a detector's would quote the values
        read = value.get("topics") if "relation" in value else None
        if isinstance(read, list) and any(self.hides_any_of(str(topic)) for topic in read):
            found["message"] = f"the relation {value['relation']} broke"  # and so would a warning's
        return found
