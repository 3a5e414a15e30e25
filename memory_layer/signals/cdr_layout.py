"""Where a serialized message keeps its numbers, found by walking it once.

Another message has the same layout if it agrees on every length that the walk read, and on the
names of its joints. Those bytes are the layout's mask.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.bags.message_types import NUMBERS, MessageField
from memory_layer.base.payload import Json
from memory_layer.signals.field_path import FieldPath, Steps

MAX_COLUMNS = 4096
_PADDING = 4  # bytes after a string: its NUL, and what aligns the next length
_COMPARED_AT_ONCE = 32_000  # bytes, to stay in the processor's cache
_Leaf = tuple[str, int, str]  # its label, its offset and its NumPy type


class Malformed(ValueError):
    """A message that its type's definition doesn't fit."""


@dataclass(frozen=True)
class _Numbers:
    offset: int
    kind: str
    count: int | None  # None for a lone number


class _Walk:
    """Gives a tree of dicts, lists, `_Numbers`, and a slice for each string."""

    def __init__(self, message: bytes) -> None:
        if message[:1] != b"\0" or message[1:2] not in (b"\0", b"\1", b"\6", b"\7"):
            raise Malformed("it is not plain CDR")
        self.fixed = [slice(0, 2)]
        self._message = message
        self._order = "<" if message[1] & 1 else ">"
        self._widest = 8 if message[1] < 2 else 4
        self._at = 4

    def _skip(self, size: int, count: int) -> int:
        if count:
            self._at += -(self._at - 4) % min(size, self._widest)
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

    def value(self, field: MessageField) -> Any:
        count = self._length() if field.sequence else field.count
        if isinstance(field.kind, str) and field.kind in NUMBERS:
            kind = NUMBERS[field.kind]
            offset = self._skip(int(kind[1]), 1 if count is None else count)
            return _Numbers(offset, self._order + kind, count)
        if count is None:
            return self._one(field.kind)
        return [self._one(field.kind) for _ in range(count)]

    def _one(self, kind: str | dict[str, MessageField]) -> Any:
        if isinstance(kind, dict):
            self._skip(1, 0 if kind else 1)  # an empty message takes a byte
            return {name: self.value(field) for name, field in kind.items()}
        length = self._length()
        start = self._skip(4 if kind == "wstring" else 1, length)
        return slice(start, max(start, self._at - 1))


def _follow(
    node: Any, steps: Steps, label: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """What a path leads to, each with the indices that tell it from the others."""
    if not steps:
        yield label, node
        return
    (name, index), rest = steps[0], steps[1:]
    node = node[name]
    count = len(node) if isinstance(node, list) else getattr(node, "count", None)
    if count is None:
        yield from _follow(node, rest, label)
        return
    single = isinstance(index, int)
    if isinstance(index, int):
        chosen: Sequence[int] = [index % count] if -count <= index < count else []
    else:
        chosen = range(count)[index or slice(None)][:MAX_COLUMNS]
    for place in chosen:
        if isinstance(node, _Numbers):
            item = _Numbers(node.offset + place * int(node.kind[2]), node.kind, None)
        else:
            item = node[place]
        yield from _follow(item, rest, label if single else (*label, str(place)))


def _leaves(label: tuple[str, ...], node: Any) -> Iterator[_Leaf]:
    if isinstance(node, _Numbers):
        yield ".".join(label), node.offset, node.kind
    elif isinstance(node, dict):
        for name in node:
            for inner, item in _follow(node, ((name, None),)):
                yield from _leaves((*label, name, *inner), item)


def _length_of(tree: Json, steps: Steps) -> int | None:
    *above, (name, index) = steps
    for _, parent in _follow(tree, tuple(above)):
        node = parent[name]
        if isinstance(node, slice):
            return int(node.stop - node.start)
        count = len(node) if isinstance(node, list) else node.count
        return len(range(count)[index if isinstance(index, slice) else slice(None)])
    return None


@dataclass(frozen=True)
class Placement:
    """One path's columns in one layout."""

    labels: tuple[str, ...]  # with those that the message names and gives no value for
    runs: list[tuple[int, int, int, int, str]]  # first column, columns, offset, stride, type
    constant: int | None = None


def _runs(leaves: Sequence[_Leaf]) -> list[tuple[int, int, int, int, str]]:
    runs: list[tuple[int, int, int, int, str]] = []
    for column, (_, offset, kind) in enumerate(leaves):
        if runs:
            first, count, start, stride, its_kind = runs[-1]
            if kind == its_kind and (count == 1 or offset == start + count * stride):
                runs[-1] = (first, count + 1, start, (offset - start) // count, kind)
                continue
        runs.append((column, 1, offset, 0, kind))
    return runs


class Layout:
    """The byte offsets of some fields, for all messages with the same lengths and names."""

    def __init__(
        self, message: bytes, fields: dict[str, MessageField], paths: Sequence[FieldPath]
    ) -> None:
        walk, tree = _Walk(message), Json()
        needed = {steps[0][0] for path in paths for steps in (path.steps, path.names_at) if steps}
        for name, field in fields.items():
            if needed <= tree.keys():
                break
            tree[name] = walk.value(field)
        self.placements = [self._place(path, tree, message, walk.fixed) for path in paths]
        self.size = len(message)
        self._example = np.frombuffer(message, np.uint8)
        self._mask = np.zeros(len(message), np.uint8)
        self._spans: list[slice] = []  # the mask's parts, with the padding between them
        for part in sorted(walk.fixed, key=lambda part: part.start):
            self._mask[part] = 255
            near = self._spans and part.start - self._spans[-1].stop <= _PADDING
            self._spans.append(slice(self._spans.pop().start, part.stop) if near else part)

    @functools.cached_property
    def _patterns(self) -> list[tuple[Any, int, bytes, NDArray[np.uint8], bytes]]:
        patterns = []
        for span in self._spans:
            copies = _COMPARED_AT_ONCE // max(span.stop - span.start, 64) + 1
            example = np.tile(self._example[span], copies)
            mask = np.tile(self._mask[span], copies)
            kind = np.dtype((np.void, span.stop - span.start))
            patterns.append((kind, span.start, example.tobytes(), mask, (example & mask).tobytes()))
        return patterns

    def fits_all(self, table: NDArray[np.uint8]) -> bool:
        """The steady path. `table` has a row of bytes for each message."""
        count, size = table.shape
        if size != self.size:
            return False
        for kind, start, example, mask, masked in self._patterns:
            found = np.ndarray((count,), kind, table, start, (size,))
            rows = len(example) // kind.itemsize
            for first in range(0, count, rows):
                if not example.startswith(part := found[first : first + rows].tobytes()):
                    unpadded = np.frombuffer(part, np.uint8) & mask[: len(part)]
                    if not masked.startswith(unpadded.tobytes()):
                        return False
        return True

    def fitting(self, table: NDArray[np.uint8]) -> Any:
        """Which rows have this layout."""
        checked = np.flatnonzero(self._mask)
        return (table.take(checked, axis=1) == self._example[checked]).all(axis=1)

    @staticmethod
    def _place(path: FieldPath, tree: Json, message: bytes, fixed: list[slice]) -> Placement:
        if path.length:
            return Placement(("",), [], _length_of(tree, path.steps))
        leaves = [leaf for found in _follow(tree, path.steps) for leaf in _leaves(*found)][
            :MAX_COLUMNS
        ]
        strings = [found for _, found in _follow(tree, path.names_at)] if path.names_at else []
        if path.names_at is None:
            return Placement(tuple(label for label, _, _ in leaves), _runs(leaves))
        fixed += strings
        names = {str(i): message[place].decode(errors="replace") for i, place in enumerate(strings)}
        labels = []
        for label, _, _ in leaves:
            index, dot, rest = label.partition(".")
            labels.append(names.get(index, index) + dot + rest)
        if not any(isinstance(index, slice) for _, index in path.steps) and "." not in "".join(
            leaf[0] for leaf in leaves
        ):
            labels += list(names.values())[len(leaves) :]
        return Placement(tuple(labels), _runs(leaves))
