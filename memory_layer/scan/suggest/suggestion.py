"""A configuration that is being written, with what `init` has to say about it."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from enum import Enum

from memory_layer.base.text import printable, some_of
from memory_layer.ring.selection import Selection, is_of_the_robot
from memory_layer.scan.sample import TopicSample

_BULKY = ("Image", "CompressedImage", "PointCloud2")
_YAML_WORDS = ("true", "false", "yes", "no", "on", "off", "null")


class Note(Enum):
    """The kinds of thing that `init` says. The value begins the line."""

    CHOSE = "chose"
    PASSED_OVER = "skipped"
    NOT_COVERED = "not covered"


def word(text: str) -> str:
    """As a YAML string."""
    is_plain = re.fullmatch(r"[A-Za-z_/][\w/.]*", text, re.ASCII)
    return text if is_plain and text.lower() not in _YAML_WORDS else json.dumps(text)


def words(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(word, texts))}]"


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()


class Suggestion:
    """The lines of a configuration. `samples` are the topics that can be read, shortest first."""

    def __init__(self, samples: Sequence[TopicSample], namespace: str) -> None:
        selection = Selection([], True, namespace)
        self.samples = sorted(samples, key=lambda sample: (len(sample.name), sample.name))
        chosen = {each.name: selection.choose(each.name, each.topic.type) for each in samples}
        self.roles = {name: choice.role for name, choice in chosen.items() if choice}
        self.top: list[str] = []
        self.signals: list[str] = []
        self.detectors: list[str] = []
        self.used: set[str] = set()
        self._names: set[str] = set()
        self._notes: dict[Note, list[str]] = {kind: [] for kind in Note}
        self._explained: set[str] = set()

    def of_kind(self, kind: str, role: str = "state") -> list[TopicSample]:
        return [s for s in self.samples if s.topic.kind == kind and self.roles.get(s.name) == role]

    def say(self, kind: Note, text: str) -> None:
        self._notes[kind].append(text)

    def pass_over(self, sample: TopicSample, reason: str) -> None:
        self._explained.add(sample.name)
        self.say(Note.PASSED_OVER, f"{sample.name}: {reason}")

    def free_name(self, name: str) -> str:
        """That name, or else the first of `name_2`, `name_3` and so on that no signal has."""
        numbered = (f"{name}_{number}" for number in range(2, len(self._names) + 3))
        return next(each for each in (name, *numbered) if each not in self._names)

    def signal(self, name: str, sample: TopicSample, rest: str) -> str:
        """Gives the name that it got."""
        self.used.add(sample.name)
        return self.derived(name, f"topic: {word(sample.name)}, {rest}")

    def derived(self, name: str, settings: str) -> str:
        self._names.add(name := self.free_name(name))
        self.signals.append(f"{name}: {{{settings}}}")
        return name

    def silence(self, name: str, sample: TopicSample, longest: float, rest: str = "") -> None:
        """A detector for a publisher that stops. `longest` is the longest pause that was seen."""
        age = self.signal(f"{name}_age", sample, f"{rest}as: age")
        when = f"finite({age}) and {age} > {max(1, math.ceil(5 * longest))}"
        detector = f"{name}_silent{age.rpartition('_age')[2]}"
        self.detectors.append(f"{detector}: {{when: {when}, scope: degraded}}")

    @property
    def _unrecorded(self) -> list[TopicSample]:
        recorded = {*self.roles, *self.used}
        others = (s for s in self.samples if s.name not in recorded)
        return sorted((s for s in others if is_of_the_robot(s.name)), key=lambda s: s.name)

    def notes(self) -> list[str]:
        notes = {kind: list(texts) for kind, texts in self._notes.items()}
        if others := [each.name for each in self._unrecorded if each.name not in self._explained]:
            advice = "to record such a topic, uncomment it in `topics`"
            notes[Note.PASSED_OVER].append(f"{some_of(others)}: not a usual topic; {advice}")
        return [printable(f"{kind.value}: {text}") for kind in Note for text in notes[kind]]

    def text(self, origin: str) -> str:
        others = []
        for sample in self._unrecorded:
            entry = word(sample.name)
            if sample.topic.kind in _BULKY:
                entry = f"{{name: {entry}, max_rate: 2}}"
            others.append(f"# - {entry}  # {printable(sample.topic.type)}")
        lines = [
            f"# Written by `memory-layer init` from {printable(origin)}.",
            "# The thresholds are only initial values: check them on your robot.",
            *(f"# {note}" for note in self.notes()),
            "window: {before: 20s, after: 5s}",
            *self.top,
            "",
            "discover: true  # records the usual topics, and those that signals read"
            + (":" if self.roles else ""),
            *(f"#   {printable(name)} ({role})" for name, role in sorted(self.roles.items())),
        ]
        sections = {"topics": others, "signals": self.signals, "detectors": self.detectors}
        for key, entries in sections.items():
            lines += ["", f"{key}:", *(f"  {entry}" for entry in entries)] if entries else []
        lines += [
            "",
            "# provenance:",
            "#   git: [~/ws/src/controller]",
            "#   files: [~/models/policy.onnx]",
        ]
        return "\n".join(lines) + "\n"
