"""The plugin's panel, offscreen."""

import os
from importlib.util import find_spec

import pytest

from support import until

if not any(map(find_spec, ("python_qt_binding", "PySide6", "PyQt5"))):
    pytest.skip("Qt is not installed", allow_module_level=True)
os.environ["QT_QPA_PLATFORM"] = "offscreen"

from memory_layer.rqt.panel import Panel
from memory_layer.rqt.qt import QtWidgets

__all__ = ["Panel", "lines", "shown"]
APPLICATION = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])


def shown(condition, what="the panel"):
    return until(lambda: APPLICATION.processEvents() or condition(), what)


def lines(view):
    items = map(view.topLevelItem, range(view.topLevelItemCount()))
    return [[item.text(column).strip() for column in range(view.columnCount())] for item in items]
