"""The event timeline: filters, the table, and one event in detail."""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, get_args

from memory_layer.base.payload import Json
from memory_layer.base.text import printable
from memory_layer.rqt.event_model import MOST_EVENTS, EventFilter, EventModel
from memory_layer.rqt.qt import Qt, QtCore, QtWidgets, laid_out, plain_label
from memory_layer.timeline.events import SOURCES, Event, EventType, Scope, chain_of

_AT_ONCE = 2000  # events, so that a flood never holds the window for long
_WIDTHS = (7, 18, 10, 14, 19, 8, 28)  # characters


def _choice(name: str, values: Iterable[str]) -> Any:
    box = QtWidgets.QComboBox()
    box.addItem(f"any {name}", "")
    for value in values:
        box.addItem(value, value)
    return box


def _field(hint: str) -> Any:
    field = QtWidgets.QLineEdit()
    field.setPlaceholderText(hint)
    field.setClearButtonEnabled(True)
    return field


def describe(event: Event, known: Mapping[str, Event]) -> str:
    chain = chain_of(event, known)
    lines = [event.headline(), "", "Causal chain, from the event back:"]
    lines += [
        f"  {e.wall_time - event.wall_time:+9.3f} s  #{e.seq} {e.headline()}"
        for e in chain[:-51:-1]
    ]
    if chain[0].parent:
        lines.append(f"  its cause, {chain[0].parent}, has not been loaded")
    fields = json.dumps(event.model_dump(exclude_none=True), indent=2, ensure_ascii=False)
    return "\n".join(map(printable, [*lines, "", *fields.split("\n")]))


class Timeline(QtWidgets.QWidget):  # type: ignore[misc]
    """The widget that lists and filters events."""

    def __init__(self) -> None:
        super().__init__()
        self.model = EventModel()
        self.waiting: deque[Event] = deque(maxlen=MOST_EVENTS)
        self.fields = {"task": _field("task"), "text": _field("search")}
        options = {"type": get_args(EventType), "source": SOURCES, "scope": get_args(Scope)}
        self.choices = {name: _choice(name, values) for name, values in options.items()}
        self.pause = QtWidgets.QPushButton("Pause")
        self.pause.setCheckable(True)
        self.earlier = QtWidgets.QPushButton("Load earlier")
        self.count = plain_label()
        self.table = self._table()
        self.detail = QtWidgets.QPlainTextEdit()
        self.detail.setReadOnly(True)
        self.detail.setPlaceholderText("Select an event to see it, with its causes.")
        self.splitter = QtWidgets.QSplitter(Qt.Orientation.Vertical)
        for part in (self.table, self.detail):
            self.splitter.addWidget(part)
        self.splitter.setSizes([500, 200])
        filters = (self.fields["task"], *self.choices.values(), self.fields["text"])
        bar = laid_out(QtWidgets.QHBoxLayout(), *filters, self.pause, self.earlier)
        layout = laid_out(QtWidgets.QVBoxLayout(self), bar, self.splitter, self.count)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setStretch(1, 1)
        self._end = 0
        self.table.verticalScrollBar().rangeChanged.connect(self._follow)
        self._typing = QtCore.QTimer(self)
        self._typing.setSingleShot(True)
        self._typing.timeout.connect(self._refilter)
        for field in self.fields.values():
            field.textChanged.connect(lambda _: self._typing.start(150))
        for box in self.choices.values():
            box.currentIndexChanged.connect(lambda _: self._refilter())

    def _table(self) -> Any:
        table, views = QtWidgets.QTableView(), QtWidgets.QAbstractItemView
        table.setModel(self.model)
        table.setSelectionBehavior(views.SelectionBehavior.SelectRows)
        table.setSelectionMode(views.SelectionMode.SingleSelection)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setAlternatingRowColors(True)
        metrics = table.fontMetrics()
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(metrics.height() + 4)
        table.horizontalHeader().setStretchLastSection(True)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for column, width in enumerate(_WIDTHS):
            table.setColumnWidth(column, width * metrics.horizontalAdvance("0"))
        table.selectionModel().selectionChanged.connect(lambda *_: self._describe())
        return table

    def _follow(self, _: int, end: int) -> None:
        """The view stays at the newest event, unless it has been scrolled up."""
        bar = self.table.verticalScrollBar()
        if bar.value() >= self._end:
            bar.setValue(end)
        self._end = end

    def _selected(self) -> Event | None:
        rows = self.table.selectionModel().selectedRows()
        return self.model.event_at(rows[0].row()) if rows else None

    def _describe(self) -> None:
        if event := self._selected():
            self.detail.setPlainText(describe(event, self.model.by_id))

    def _filter(self) -> EventFilter:
        typed = {name: field.text() for name, field in self.fields.items()}
        return EventFilter(
            **typed, **{name: box.currentData() or "" for name, box in self.choices.items()}
        )

    def _refilter(self) -> None:
        selected = self._selected()
        self.model.set_filter(self._filter())
        if selected and (row := self.model.row_of(selected)) is not None:
            self.table.selectRow(row)
        else:
            self.table.scrollToBottom()

    def clear(self) -> None:
        self.waiting.clear()
        self.model.clear()
        self.detail.clear()

    def advance(self) -> None:
        """Show some of the events that wait."""
        if self.waiting and not self.pause.isChecked():
            self.model.add(
                [self.waiting.popleft() for _ in range(min(_AT_ONCE, len(self.waiting)))]
            )
        waiting = f"; {len(self.waiting)} waiting" if self.waiting else ""
        self.count.setText(f"{self.model.rowCount()} of {len(self.model.by_id)} events{waiting}")

    def settings(self) -> Json:
        widths = [self.table.columnWidth(column) for column in range(len(_WIDTHS))]
        return {**asdict(self._filter()), "widths": widths, "heights": self.splitter.sizes()}

    def restore(self, settings: Mapping[str, Any]) -> None:
        for name, field in self.fields.items():
            field.setText(settings[name])
        for name, box in self.choices.items():
            box.setCurrentIndex(max(0, box.findData(settings[name])))
        for column, width in enumerate(settings["widths"]):
            self.table.setColumnWidth(column, width)
        self.splitter.setSizes(settings["heights"])
        self._refilter()
