"""The events as a table, filtered in Python: a proxy model would ask Qt about each row."""

import bisect
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memory_layer.base.text import printable
from memory_layer.base.times import local_time
from memory_layer.rqt.qt import Qt, QtCore, brush
from memory_layer.timeline.events import Event

MOST_EVENTS = 200_000
HEADINGS = ("Seq", "Time", "Type", "Code", "Source", "Scope", "Task / phase", "Detail")


@dataclass(frozen=True)
class EventFilter:
    """What the timeline is narrowed to. Empty text matches everything."""

    task: str = ""
    type: str = ""
    source: str = ""
    scope: str = ""
    text: str = ""

    def apply(self, entries: Iterable["_Entry"]) -> list["_Entry"]:
        found, task = list(entries), self.task.casefold()
        if task:
            found = [entry for entry in found if task in entry.task]
        if self.type:
            found = [entry for entry in found if entry.event.type == self.type]
        if self.source:
            found = [entry for entry in found if entry.event.source.startswith(self.source)]
        if self.scope:
            found = [entry for entry in found if entry.event.scope == self.scope]
        for word in self.text.casefold().split():
            found = [entry for entry in found if word in entry.text]
        return found


class _Entry:
    __slots__ = ("event", "task", "text")

    def __init__(self, event: Event) -> None:
        self.event = event
        self.task = f"{event.task or ''}\n{event.task_id or ''}".casefold()
        data = json.dumps(event.data, ensure_ascii=False)[:2000]
        self.text = f"{event.id} {event.headline()} {event.task_id or ''} {data}".casefold()


def _seq(entry: _Entry) -> int:
    return entry.event.seq


def _cells(event: Event) -> tuple[object, ...]:
    when = f"{local_time(event.wall_time)[5:]}.{int(event.wall_time % 1 * 1000):03}"
    where = " / ".join(filter(None, (event.task, event.phase)))
    return event.seq, when, event.type, event.code, event.source, event.scope, where, event.detail()


class EventModel(QtCore.QAbstractTableModel):  # type: ignore[misc]
    """Qt's model of the events: in the log's order, each once. Past MOST_EVENTS, the oldest go."""

    def __init__(self) -> None:
        super().__init__()
        self.by_id: dict[str, Event] = {}
        self._all: list[_Entry] = []
        self._shown: list[_Entry] = []
        self._filter = EventFilter()

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return 0 if parent is not None and parent.isValid() else len(self._shown)

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(HEADINGS)

    def headerData(self, section: int, orientation: Any, role: Any = None) -> Any:  # noqa: N802
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return HEADINGS[section] if wanted else None

    def data(self, index: Any, role: Any = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            cell = _cells(self.event_at(index.row()))[index.column()]
            return "" if cell is None else printable(cell)
        if role == Qt.ItemDataRole.ForegroundRole:
            return brush(self.event_at(index.row()).severity)
        return None

    def event_at(self, row: int) -> Event:
        return self._shown[row].event

    def row_of(self, event: Event) -> int | None:
        row = bisect.bisect_left(self._shown, event.seq, key=_seq)
        return row if row < len(self._shown) and self.event_at(row).id == event.id else None

    def set_filter(self, wanted: EventFilter) -> None:
        self.beginResetModel()
        self._filter, self._shown = wanted, wanted.apply(self._all)
        self.endResetModel()

    def clear(self) -> None:
        self.by_id, self._all = {}, []
        self.set_filter(self._filter)

    def add(self, events: Iterable[Event]) -> None:
        new = {event.id: event for event in events if event.id not in self.by_id}
        if not new:
            return
        self.by_id |= new
        entries = sorted(map(_Entry, new.values()), key=_seq)
        place = bisect.bisect_left(self._all, _seq(entries[0]), key=_seq)
        self._all[place:] = sorted(self._all[place:] + entries, key=_seq)
        runs: dict[int, list[_Entry]] = {}
        for entry in self._filter.apply(entries):
            runs.setdefault(bisect.bisect_left(self._shown, _seq(entry), key=_seq), []).append(
                entry
            )
        for row, run in reversed(runs.items()):
            self.beginInsertRows(QtCore.QModelIndex(), row, row + len(run) - 1)
            self._shown[row:row] = run
            self.endInsertRows()
        if len(self._all) > MOST_EVENTS:
            self._drop(len(self._all) - MOST_EVENTS)

    def _drop(self, count: int) -> None:
        for entry in self._all[:count]:
            del self.by_id[entry.event.id]
        del self._all[:count]
        if rows := bisect.bisect_left(self._shown, _seq(self._all[0]), key=_seq):
            self.beginRemoveRows(QtCore.QModelIndex(), 0, rows - 1)
            del self._shown[:rows]
            self.endRemoveRows()
