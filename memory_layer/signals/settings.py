"""The settings of a signal: a named numeric series, read from a topic or from other signals."""

import keyword
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_serializer, model_validator

from memory_layer.base.errors import choices
from memory_layer.base.ros_names import TopicName, resolve
from memory_layer.base.settings import Location, Names, Settings, problems_at
from memory_layer.base.units import Duration
from memory_layer.signals.conditions import RESERVED, Condition
from memory_layer.signals.field_path import parse_path

SignalKind = Literal[
    "value", "length", "age", "norm", "rate", "tilt", "unchanged", "invalid", "contact", "support"
]
_NO_MODES = ("divide_by_mode", dict[int, Any]())
_ONLY_FOR = {"reference": "tilt", "order": "tilt", "above": "contact", "below": "contact"}


def _check_path(text: str) -> str:
    parse_path(text)
    return text


def _check_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name in RESERVED:
        raise ValueError(f"a condition couldn't use {name!r} as a name: choose another plain word")
    return name


SignalName = Annotated[str, AfterValidator(_check_name)]


class Signal(Settings):
    """The settings of one signal: an entry under `signals`."""

    topic: TopicName | None = None
    field: Annotated[str, AfterValidator(_check_path)] | None = None
    of: Names = []
    names: Names = []
    joint: Names = []
    divide_by: float | dict[str, float] | None = None
    divide_by_mode: dict[int, dict[str, float]] = {}
    smooth: Duration = Field(0.0, le=10)
    kind: SignalKind = Field("value", alias="as")
    reference: tuple[float, float, float] = (0, 0, 1)
    order: Literal["xyzw", "wxyz"] = "xyzw"
    above: float | None = None
    below: float | None = None
    max_age: Duration | None = Field(None, gt=0)
    when_silent: float | None = None

    @model_validator(mode="after")
    def _check(self) -> "Signal":
        if found := [((key,), message) for key, message in self._problems()]:
            raise problems_at(found)  # type: ignore[arg-type]
        return self

    @model_serializer(mode="wrap")
    def _dump(self, usual: Any) -> Any:
        """A case stores its signals, and release 0.1.0 refuses one with a key that it lacks."""
        return {key: value for key, value in usual(self).items() if (key, value) != _NO_MODES}

    def _problems(self) -> Iterator[tuple[str, str]]:
        if bool(self.topic) == bool(self.of):
            yield "of", "give either a `topic`, or the signal that it is made `of`"
        if self.topic and set(self.topic) & set("*?"):
            yield "topic", "a signal reads one topic, not a pattern"
        if self.of and (self.field or self.kind == "length"):
            yield "field", "`field` and `as: length` need a `topic`"
        if self.kind == "support" and len(self.of) != 2:
            yield "of", "`as: support` needs `of: [LEFT, RIGHT]`, two contact signals"
        if self.divide_by_mode and not (len(self.of) == 2 and isinstance(self.divide_by, dict)):
            yield "divide_by_mode", "it needs `of: [SIGNAL, MODE]`, and `divide_by` by name"
        if self.divide_by_mode and self.joint:
            yield (
                "joint",
                "with `divide_by_mode`, pick the joints in the signal that it is made `of`",
            )
        if self.kind != "support" and not self.divide_by_mode and len(self.of) > 1:
            yield "of", "only `as: support` and `divide_by_mode` take two signals"
        for key, kind in _ONLY_FOR.items():
            if self.kind != kind and getattr(self, key) != type(self).model_fields[key].default:
                yield key, f"`{key}` is for `as: {kind}`"
        if self.kind == "contact" and (self.above is None or (self.below or 0) > self.above):
            yield "above", "`as: contact` needs `above`, where contact begins, and at least `below`"
        if not any(self.reference):
            yield "reference", "a direction can't be all zeros"
        if self.when_silent is not None and self.max_age is None:
            yield "when_silent", "`when_silent` needs `max_age`"
        divisors = self.divide_by.values() if isinstance(self.divide_by, dict) else [self.divide_by]
        if 0 in divisors:
            yield "divide_by", "can't divide by zero"
        if any(0 in each.values() for each in self.divide_by_mode.values()):
            yield "divide_by_mode", "can't divide by zero"

    def resolved(self, namespace: str) -> "Signal":
        return self.model_copy(update={"topic": self.topic and resolve(self.topic, namespace)})

    @property
    def elements(self) -> list[str]:
        """The names by which its field picks from an array, as in `transforms[base_link]`."""
        steps = parse_path(self.field) if self.field else ()
        return [index for _, index in steps if isinstance(index, str)]

    @property
    def reads_content(self) -> bool:
        """Whether it needs more of a message than its time."""
        return self.kind != "age" or bool(self.joint or self.elements)

    @property
    def follows_the_clock(self) -> bool:
        """Whether it changes between samples."""
        return self.kind == "age" or self.max_age is not None


def in_order(signals: Mapping[str, Signal], wanted: Iterable[str]) -> list[str]:
    """The wanted signals, each after those that it is made of."""
    order: dict[str, None] = {}
    for name in wanted:
        order |= dict.fromkeys([*in_order(signals, signals[name].of), name])
    return list(order)


def topics_of(signals: Mapping[str, Signal]) -> dict[str, list[str]]:
    """Those that each signal comes from, in the end."""
    sources = {name: {signals[n].topic for n in in_order(signals, [name])} for name in signals}
    return {name: sorted(filter(None, topics)) for name, topics in sources.items()}


def has_memory(signals: Mapping[str, Signal], condition: Condition) -> bool:
    """Whether its value now may depend on samples of long ago."""
    return any(
        signals[name].kind in ("contact", "unchanged")
        for name in in_order(signals, condition.signals)
    )


def unknown_signals(signals: Mapping[str, Signal], condition: Condition) -> Iterator[str]:
    for name in condition.signals:
        if name not in signals:
            yield f"unknown signal {name!r}; {choices(name, signals)}"


def broken_links(signals: Mapping[str, Signal]) -> Iterator[tuple[Location, str]]:
    for name, signal in signals.items():
        for source in signal.of:
            if source not in signals:
                yield (name, "of"), f"unknown signal {source!r}; {choices(source, signals)}"
            elif signals[source].kind == "age":
                yield (
                    (name, "of"),
                    "an `as: age` signal cannot be used in `of`: use it in a condition",
                )
        reached = set(signal.of)
        for _ in range(16):
            reached = {
                further for each in reached if each in signals for further in signals[each].of
            }
        if reached:
            yield (
                (name, "of"),
                "this signal is made of itself, or of a chain of more than 16 signals",
            )
