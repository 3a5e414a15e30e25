"""Qt 5 or 6, through ROS's `python_qt_binding`; without ROS, QT_API's or any installed."""

import importlib
import os
from importlib.util import find_spec
from typing import Any

_BINDINGS = ("python_qt_binding", "PySide6", "PyQt5")
_ASKED = [name for name in _BINDINGS[1:] if name.lower() == os.environ.get("QT_API")]
BINDING = next(filter(find_spec, (_BINDINGS[0], *_ASKED, *_BINDINGS[1:])), _BINDINGS[0])

QtCore: Any = importlib.import_module(f"{BINDING}.QtCore")
QtGui: Any = importlib.import_module(f"{BINDING}.QtGui")
QtWidgets: Any = importlib.import_module(f"{BINDING}.QtWidgets")
Qt = QtCore.Qt

_COLOURS = {"error": "#d0342c", "warning": "#b97800"}


def brush(level: str) -> Any:
    return QtGui.QBrush(QtGui.QColor(_COLOURS[level])) if level in _COLOURS else None


def plain_label(text: str = "") -> Any:
    """A label would otherwise render any text that looks like HTML."""
    label = QtWidgets.QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def laid_out(layout: Any, *parts: Any) -> Any:
    """None stands for a stretch."""
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QtWidgets.QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
