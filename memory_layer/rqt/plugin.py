"""What rqt loads."""

import argparse
from pathlib import Path
from typing import Any

from rqt_gui_py.plugin import Plugin

from memory_layer.rqt.panel import Panel
from memory_layer.rqt.qt import QtCore


class MemoryPlugin(Plugin):  # type: ignore[misc]
    """The rqt plugin, which holds a Panel."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("MemoryPlugin")
        parser = argparse.ArgumentParser(prog="memory_layer", add_help=False)
        parser.add_argument("case", nargs="?", type=Path)
        parser.add_argument("--namespace")
        self._arguments = parser.parse_known_args(context.argv())[0]
        self._panel = Panel()
        if context.serial_number() > 1:
            self._panel.setWindowTitle(f"Memory ({context.serial_number()})")
        context.add_widget(self._panel)

    def restore_settings(self, _: Any, instance_settings: Any) -> None:
        """rqt calls this once the plugin is up, with or without saved settings."""
        self._panel.restore(instance_settings.value("panel"))
        QtCore.QTimer.singleShot(0, self._begin)

    def _begin(self) -> None:
        if self._arguments.namespace is not None:
            self._panel.namespace.setText(self._arguments.namespace)
        if self._arguments.case:
            self._panel.open_case(self._arguments.case.expanduser())
        else:
            self._panel.go_live()

    def save_settings(self, _: Any, instance_settings: Any) -> None:
        instance_settings.set_value("panel", self._panel.settings())

    def shutdown_plugin(self) -> None:
        self._panel.shut_down()
