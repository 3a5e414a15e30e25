"""Walking one serialized message, to find where each of its numbers and strings lies."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memory_layer.bags.message_types import NUMBERS, MessageField
from memory_layer.base.payload import Json
from memory_layer.signals.field_path import ElementNames, FieldPath

MAX_COLUMNS = 4096
_OTHER_ENCODINGS = {
    2: "a parameter list (PL_CDR)",
    8: "XCDR2 for an appendable type (D_CDR2)",
    10: "XCDR2 for a mutable type (PL_CDR2)",
}
_Label = tuple[str, ...]
Leaf = tuple[str, int, str]  # a number's label, its offset and its NumPy type


class Malformed(ValueError):
    """A message that its type's definition doesn't fit."""


@dataclass(frozen=True)
class _Numbers:
    offset: int
    kind: str
    count: int | None  # None for a lone number


def _check_encoding(message: bytes) -> None:
    if message[:1] != b"\0" or message[1:2] not in (b"\0", b"\1", b"\6", b"\7"):
        number = int.from_bytes(message[:2], "big") & ~1  # the last bit is the byte order
        encoding = _OTHER_ENCODINGS.get(number, "not CDR")
        raise Malformed(f"it is {encoding}, and only plain CDR and plain XCDR2 can be read")


def _count(node: Any) -> int | None:
    """None for what is no array."""
    return len(node) if isinstance(node, list) else getattr(node, "count", None)


def _element(node: Any, place: int) -> Any:
    if isinstance(node, _Numbers):
        return _Numbers(node.offset + place * int(node.kind[2]), node.kind, None)
    return node[place]


class Walk:
    """A message's `needed` fields, as a tree of dicts, lists, `_Numbers` and strings' slices."""

    def __init__(
        self, message: bytes, fields: dict[str, MessageField], needed: Collection[str]
    ) -> None:
        _check_encoding(message)
        self.fixed = [slice(0, 2)]  # the bytes that were read: lengths and names
        self._message = message
        self._order = "<" if message[1] & 1 else ">"
        self._is_xcdr2 = message[1] >= 6
        self._at = 4
        self._tree = Json()
        for name, field in fields.items():
            if self._tree.keys() >= set(needed):
                break
            self._tree[name] = self._value(field)

    def _skip(self, size: int, count: int) -> int:
        if count:
            self._at += -(self._at - 4) % min(size, 4 if self._is_xcdr2 else 8)
        start, self._at = self._at, self._at + size * count
        if self._at > len(self._message):
            raise Malformed("it is shorter than its type")
        return start

    def _length(self) -> int:
        self.fixed.append(slice(self._skip(4, 1), self._at))
        length = int.from_bytes(
            self._message[self.fixed[-1]], "little" if self._order == "<" else "big"
        )
        if length > len(self._message) - self._at:
            raise Malformed("a length in it is longer than the message")
        return length

    def _value(self, field: MessageField) -> Any:
        if isinstance(field.kind, str) and field.kind in NUMBERS:
            count, kind = self._length() if field.sequence else field.count, NUMBERS[field.kind]
            offset = self._skip(int(kind[1]), 1 if count is None else count)
            return _Numbers(offset, self._order + kind, count)
        if not field.is_array:
            return self._one(field.kind)
        # In XCDR2, an array of strings or messages begins with its size in bytes.
        size = self._length() if self._is_xcdr2 else None
        start = self._at
        count = self._length() if field.sequence else field.count
        elements = [self._one(field.kind) for _ in range(count or 0)]
        if size not in (None, self._at - start):
            raise Malformed("an array in it is not of the size that XCDR2 gives for it")
        return elements

    def _one(self, kind: str | dict[str, MessageField]) -> Any:
        if isinstance(kind, dict):
            self._skip(1, 0 if kind else 1)  # an empty message takes a byte
            return {name: self._value(field) for name, field in kind.items()}
        length = self._length()
        is_counted_in_letters = kind == "wstring" and not self._is_xcdr2
        start = self._skip(4 if is_counted_in_letters else 1, length)
        return slice(start, max(start, self._at - 1))

    def _text(self, place: slice) -> str:
        self.fixed.append(place)
        return self._message[place].decode(errors="replace")

    def _names(self, where: ElementNames, array: Any, parents: Sequence[Json]) -> list[str]:
        if where.beside is None:  # ROS 1 begins a frame with a slash
            return [self._text(each[where.field]).removeprefix("/") for each in array]
        return list(map(self._text, parents[where.beside][where.field]))

    def _follow(
        self, path: FieldPath, stop: int, parents: tuple[Any, ...], label: _Label = ()
    ) -> Iterator[tuple[_Label, Any]]:
        """What a path's first `stop` steps lead to, each with what tells it from the others."""
        if (depth := len(parents) - 1) == stop:
            yield label, parents[-1]
            return
        name, index = path.steps[depth]
        node = parents[-1][name]
        if (count := _count(node)) is None:
            yield from self._follow(path, stop, (*parents, node), label)
            return
        names = self._names(path.names[depth], node, parents) if depth in path.names else []
        chosen: dict[int, _Label]
        if isinstance(index, int):
            chosen = {index % count: ()} if -count <= index < count else {}
        elif isinstance(index, str):
            places = [
                n for n, each in enumerate(names[:count]) if each.lstrip("/") == index.lstrip("/")
            ]
            chosen = dict.fromkeys(places[:1], ())
        else:
            labels = _distinct(names[:count])
            spread = range(count)[index or slice(None)][:MAX_COLUMNS]
            chosen = {place: (labels.get(place, str(place)),) for place in spread}
        for place, own in chosen.items():
            yield from self._follow(path, stop, (*parents, _element(node, place)), label + own)

    def leaves(self, path: FieldPath) -> Iterator[Leaf]:
        """The numbers that a path leads to."""
        for label, node in self._follow(path, len(path.steps), (self._tree,)):
            yield from _leaves(label, node)

    def names_beside(self, path: FieldPath) -> list[str]:
        """All that the message names for a path's one array, also where it gives no value."""
        if len(path.names) != 1 or (where := next(iter(path.names.values()))).beside is None:
            return []
        parents = self._follow(path, where.beside, (self._tree,))
        names = [self._text(place) for _, parent in parents for place in parent[where.field]]
        labels = _distinct(names)
        return [labels.get(place, str(place)) for place in range(len(names))]

    def length_of(self, path: FieldPath) -> int | None:
        name, index = path.steps[-1]
        for _, parent in self._follow(path, len(path.steps) - 1, (self._tree,)):
            node = parent[name]
            if isinstance(node, slice):
                return int(node.stop - node.start)
            return len(range(_count(node) or 0)[index if isinstance(index, slice) else slice(None)])
        return None

    def texts(self, path: FieldPath) -> list[str]:
        """The strings that a path leads to."""
        found = self._follow(path, len(path.steps), (self._tree,))
        return [self._text(node) for _, node in found if isinstance(node, slice)]


def _distinct(names: Sequence[str]) -> dict[int, str]:
    """By place. An element whose name is empty, or is already taken, goes by its number."""
    first = {name: place for place, name in reversed(list(enumerate(names))) if name}
    return {place: name for name, place in first.items()}


def _leaves(label: _Label, node: Any) -> Iterator[Leaf]:
    if (count := _count(node)) is not None:
        for place in range(count):
            yield from _leaves((*label, str(place)), _element(node, place))
    elif isinstance(node, _Numbers):
        yield ".".join(label), node.offset, node.kind
    elif isinstance(node, dict):
        for name, inner in node.items():
            yield from _leaves((*label, name), inner)
