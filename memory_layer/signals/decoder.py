"""Decoding a batch of serialized messages at once, as strided NumPy views over their bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_layer.bags.message_types import MessageField
from memory_layer.ring.segment import Batch
from memory_layer.signals.cdr_layout import Layout, Placement
from memory_layer.signals.cdr_walk import MAX_COLUMNS, Malformed
from memory_layer.signals.conditions import Values
from memory_layer.signals.field_path import FieldPath

_LAYOUTS_A_SIZE, _SIZES_KEPT = 8, 256
_Rows = slice | NDArray[np.intp]


@dataclass(slots=True)
class Decoded:
    """A batch as numbers: a row for each message, a column for each label. Missing is NaN."""

    values: Values
    labels: tuple[str, ...]
    named: NDArray[np.bool_] | None  # which columns each message spoke of; None for all


class Decoder:
    """Reads some fields of one message type as numbers."""

    def __init__(self, fields: dict[str, MessageField], paths: Sequence[FieldPath]) -> None:
        self.malformed = 0  # the messages that did not fit their type
        self.why_malformed = ""  # of the last of those
        self._fields = fields
        self._paths = paths
        self._layouts: dict[int, list[Layout]] = {}
        self._usual: Layout | None = None
        self._labels: list[tuple[str, ...]] = [() for _ in paths]

    def decode(self, batch: Batch) -> list[Decoded]:
        """One table for each path. A message that doesn't fit its type reads as NaN."""
        layout = self._usual
        if layout and (table := _one_table(batch)) is not None and layout.fits_all(table):
            with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN
                return [Decoded(_extract(table, p), p.labels, None) for p in layout.placements]
        with np.errstate(invalid="ignore"):
            return self._decode_any(batch)

    def _decode_any(self, batch: Batch) -> list[Decoded]:
        parts = [part for rows, table in _by_size(batch) for part in self._by_layout(rows, table)]
        if len(parts) == 1 and (layout := parts[0][2]):
            placements = layout.placements
            if all(p.labels == known for p, known in zip(placements, self._labels, strict=True)):
                self._usual = layout
                return [Decoded(_extract(parts[0][1], p), p.labels, None) for p in placements]
        self._usual = None
        return [self._combine(index, parts, len(batch)) for index in range(len(self._paths))]

    def _by_layout(
        self, rows: _Rows, table: NDArray[Any]
    ) -> Iterator[tuple[_Rows, Any, Layout | None]]:
        if len(self._layouts) > _SIZES_KEPT:
            self._layouts.clear()
        known = self._layouts.setdefault(table.shape[1], [])
        untried, walked = list(known), 0
        while len(table):
            layout = untried.pop() if untried else None
            if layout is None:
                walked += 1
                layout = self._walk(table[0].tobytes(), known)
            if layout and walked <= _LAYOUTS_A_SIZE:
                fitting = layout.fitting(table)
                if fitting.all():
                    yield rows, table, layout
                    return
                rows = np.arange(len(table)) if isinstance(rows, slice) else rows
                if fitting.any():
                    yield rows[fitting], table[fitting], layout
                    rows, table = rows[~fitting], table[~fitting]
            else:  # where hardly two are alike, looking for matches costs more than it saves
                rows = np.arange(len(table)) if isinstance(rows, slice) else rows
                yield rows[:1], table[:1], layout
                rows, table = rows[1:], table[1:]

    def _walk(self, message: bytes, known: list[Layout]) -> Layout | None:
        try:
            layout = Layout(message, self._fields, self._paths)
        except Malformed as error:
            self.malformed += 1
            self.why_malformed = str(error)
            return None
        known[:] = [*known[1 - _LAYOUTS_A_SIZE :], layout]
        return layout

    def _combine(
        self, index: int, parts: list[tuple[_Rows, Any, Layout | None]], count: int
    ) -> Decoded:
        seen = (
            label for _, _, layout in parts if layout for label in layout.placements[index].labels
        )
        labels = self._labels[index] = tuple(dict.fromkeys((*self._labels[index], *seen)))[
            :MAX_COLUMNS
        ]
        columns = {label: column for column, label in enumerate(labels)}
        spare = len(labels)  # takes the labels past the limit
        values = np.full((count, spare + 1), np.nan)
        named = np.ones((count, spare + 1), bool)
        for rows, table, layout in parts:
            if layout:
                placement = layout.placements[index]
                chosen = np.arange(count)[rows][:, None]
                places = np.array(
                    [columns.get(label, spare) for label in placement.labels], np.intp
                )
                values[chosen, places] = _extract(table, placement)
                if self._paths[index].names and not self._paths[index].length:
                    named[rows] = False
                    named[chosen, places] = True
        return Decoded(
            values[:, :spare], labels, None if named[:, :spare].all() else named[:, :spare]
        )


def _one_table(batch: Batch) -> NDArray[Any] | None:
    """The messages as a table of bytes, if they are all of one size. It is a view."""
    sizes = batch.entries["size"].tobytes()
    if not sizes or sizes != sizes[:4] * len(batch):
        return None
    (start, end), size = batch.extent, int.from_bytes(sizes[:4], "little")
    if end - start != size * len(batch):
        return None
    return np.ndarray((len(batch), size), np.uint8, batch.buffer, start)


def _by_size(batch: Batch) -> Iterator[tuple[_Rows, NDArray[Any]]]:
    """The messages of each size as a table of bytes. Usually that is one view of them all."""
    sizes, offsets = batch.entries["size"], batch.entries["offset"]
    if (table := _one_table(batch)) is not None:
        yield slice(None), table
        return
    content = np.frombuffer(batch.buffer, np.uint8)
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        windows = np.ndarray((len(content) - size + 1, size), np.uint8, content, 0, (1, 1))
        yield rows, windows[offsets[rows]]


def _extract(table: NDArray[Any], placement: Placement) -> Values:
    values = np.empty((len(table), len(placement.labels)))
    filled = 0
    for first, count, offset, stride, kind in placement.runs:
        strides, filled = (table.shape[1], stride), first + count
        values[:, first:filled] = np.ndarray((len(table), count), kind, table, offset, strides)
    if filled < len(placement.labels):
        values[:, filled:] = np.nan if placement.constant is None else placement.constant
    return values
