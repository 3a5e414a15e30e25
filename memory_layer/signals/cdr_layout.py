"""Where a serialized message keeps its numbers, found by walking it once.

Another message has the same layout if it agrees on every length that the walk read, and on the
names of its joints. Those bytes are the layout's mask.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.bags.message_types import MessageField
from memory_layer.signals.cdr_walk import MAX_COLUMNS, Leaf, Walk
from memory_layer.signals.field_path import FieldPath

_PADDING = 4  # bytes after a string: its NUL, and what aligns the next length
_COMPARED_AT_ONCE = 32_000  # bytes, to stay in the processor's cache


@dataclass(frozen=True)
class Placement:
    """One path's columns in one layout."""

    labels: tuple[str, ...]  # with those that the message names and gives no value for
    runs: list[tuple[int, int, int, int, str]]  # first column, columns, offset, stride, type
    constant: int | None = None


def _runs(leaves: Sequence[Leaf]) -> list[tuple[int, int, int, int, str]]:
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
        walk = Walk(message, fields, {name for path in paths for name in path.top_fields})
        self.placements = [_place(path, walk) for path in paths]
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


def _place(path: FieldPath, walk: Walk) -> Placement:
    if path.length:
        return Placement(("",), [], walk.length_of(path))
    leaves = list(itertools.islice(walk.leaves(path), MAX_COLUMNS))
    labels = [label for label, _, _ in leaves]
    is_whole = all(index is None or isinstance(index, int) for _, index in path.steps)
    names = walk.names_beside(path) if is_whole else []
    if labels == names[: len(labels)]:
        labels = names
    return Placement(tuple(labels), _runs(leaves))
