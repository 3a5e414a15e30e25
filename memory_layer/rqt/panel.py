"""The plugin's window: the buttons, and the timer that hands a source's updates to each view."""

import contextlib
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import printable
from memory_layer.cases import labels
from memory_layer.cases.labels import Labels
from memory_layer.rqt.forms import Form
from memory_layer.rqt.lists import CaseList, HealthList, TaskList
from memory_layer.rqt.qt import Qt, QtCore, QtWidgets, laid_out, plain_label
from memory_layer.rqt.sources import CaseSource, LiveSource, Source
from memory_layer.rqt.timeline import Timeline
from memory_layer.tasks.state import WAITING, Overview, TaskView

FORMAT = 1


class Panel(QtWidgets.QWidget):  # type: ignore[misc]
    """The plugin's main widget."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("MemoryLayer")
        self.setWindowTitle("Memory")
        self.source = Source()
        self.form: Form | None = None
        self.timeline = Timeline()
        self.tasks = TaskList()
        self.cases = CaseList()
        self.health = HealthList()
        self.namespace = QtWidgets.QLineEdit()
        self.operator = QtWidgets.QLineEdit()
        for field, hint in ((self.namespace, "namespace"), (self.operator, "your name")):
            field.setPlaceholderText(hint)
            field.setMaximumWidth(140)
        self.status, self.link = plain_label(), plain_label()
        actions: dict[str, Callable[[], object]] = {
            "Connect": self.go_live,
            "Open case…": self._choose_case,
            "Dump": lambda: self.source.act("dump", operator=self._name()),
            "Take over": self._take_over,
            "Release…": self._release,
            "Resume…": self._resume,
            "Abort…": self._abort,
            "Label…": self._label,
        }
        self.buttons = {text.rstrip("…"): self._button(text, act) for text, act in actions.items()}
        self.namespace.returnPressed.connect(self.go_live)
        self.timeline.earlier.clicked.connect(lambda *_: self.source.act("earlier"))
        self._lay_out()
        self._health_shown = 0.0
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._drain)
        self._timer.start(50)
        self._use(Source)

    def _button(self, text: str, action: Callable[[], object]) -> Any:
        button = QtWidgets.QPushButton(text)
        button.clicked.connect(lambda *_: action())
        return button

    def _lay_out(self) -> None:
        self._side = QtWidgets.QSplitter(Qt.Orientation.Vertical)
        for view in (self.tasks, self.cases, self.health):
            self._side.addWidget(view)
        self._columns = QtWidgets.QSplitter()
        for part in (self.timeline, self._side):
            self._columns.addWidget(part)
        self._columns.setSizes([1000, 480])
        connect, open_case, *commands = self.buttons.values()
        parts = (self.namespace, connect, open_case, self.link, self.operator, *commands)
        bar = laid_out(QtWidgets.QHBoxLayout(), *parts)
        bar.setStretch(3, 1)
        laid_out(QtWidgets.QVBoxLayout(self), bar, self._columns, self.status).setStretch(1, 1)

    def go_live(self) -> None:
        self._use(lambda: LiveSource(self.namespace.text().strip()))

    def open_case(self, folder: Path) -> None:
        self._use(lambda: CaseSource(folder))

    def _choose_case(self) -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, "Open a case's folder"):
            self.open_case(Path(folder))

    def _use(self, make: Callable[[], Source]) -> None:
        try:
            source = make()
        except (MemoryLayerError, OSError) as error:
            self._show_text(self.status, error, failed=True)
            return
        self.source.close()
        self.source = source
        self.timeline.clear()
        self.tasks.show_overview(Overview(tasks=[], takeover=None))
        self.cases.show_cases([])
        self.health.forget()
        self._show_text(self.link, source.title + (": connecting" if source.is_live else ""))
        self._show_text(self.status, "")
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        is_live = self.source.is_live
        task = self.tasks.chosen() if is_live else None
        enabled = dict.fromkeys(("Dump", "Take over", "Release"), is_live)
        enabled["Resume"] = task is not None and task.status in WAITING
        enabled["Abort"] = task is not None
        enabled["Label"] = bool(self.cases.rows)
        for name, is_enabled in enabled.items():
            self.buttons[name].setEnabled(is_enabled)
        self.timeline.earlier.setEnabled(is_live)

    def _show_text(self, label: Any, text: object, *, failed: bool = False) -> None:
        label.setText(printable(text))
        label.setStyleSheet("color: #d0342c" if failed else "")

    def _drain(self) -> None:
        handlers: dict[str, Callable[[Any], object]] = {
            "events": self.timeline.waiting.extend,
            "reset": lambda _: self.timeline.clear(),
            "tasks": self.tasks.show_overview,
            "cases": self.cases.show_cases,
            "health": self.health.note,
            "link": lambda problem: self._show_text(
                self.link, problem or self.source.title, failed=bool(problem)
            ),
            "done": lambda text: self._show_text(self.status, text),
            "failed": lambda text: self._show_text(self.status, text, failed=True),
        }
        updates = [self.source.updates.popleft() for _ in range(len(self.source.updates))]
        last = {kind: place for place, (kind, _) in enumerate(updates)}
        for place, (kind, item) in enumerate(updates):
            try:
                if kind != "tasks" or place == last[kind]:
                    handlers[kind](item)
            except (KeyError, TypeError, AttributeError) as error:  # PyQt would abort all of rqt
                self._show_text(
                    self.status, f"cannot show the robot's {kind}: {error!r}", failed=True
                )
        self.timeline.advance()
        self._enable_buttons()
        if time.monotonic() - self._health_shown > 0.5:
            self._health_shown = time.monotonic()
            self.health.refresh(is_live=self.source.is_live)

    def _name(self) -> str | None:
        return self.operator.text().strip() or None

    def _take_over(self) -> None:
        """At once: the reason can be given at the release."""
        self.source.act("takeover", operator=self._name())

    def _ask(
        self,
        title: str,
        about: str,
        fields: Sequence[str],
        phases: Sequence[str],
        send: Callable[[Json], object],
    ) -> None:
        """Ask for the operator's name, the reason and these fields, and then send them."""

        def done(given: Json) -> None:
            self.operator.setText(given.get("operator", self.operator.text()))
            send(given | {"operator": self._name()})

        values = {"operator": self._name()} | dict.fromkeys(("reason", *fields))
        self.form = Form(self, title, printable(about), values, {"phase": phases}, done)

    def _release(self) -> None:
        takeover, task = self.tasks.takeover, self.tasks.chosen()
        held = task if task and task.status == "takeover" else None
        if takeover and held and takeover.task_id not in (None, held.task_id):
            takeover = None  # it is another task's

        def send(given: Json) -> None:
            said = {"note": given.pop("note", None)}
            if takeover and not takeover.reason:  # *Take over* did not ask for one
                said["reason"] = given.get("reason")
            if any(said.values()):
                self.source.act("correction", operator=given["operator"], **said)
            if held and "phase" in given:
                given["task_id"] = held.task_id
            if takeover:  # and not one that has begun while the dialog was open
                given["takeover_id"] = takeover.takeover_id
            self.source.act("release", **given)

        about = (
            "With a phase, the task continues there immediately. Without a phase, it waits for a "
            "resume."
        )
        if takeover and takeover.operator:
            about = f"This ends the takeover by {takeover.operator}. {about}"
        self._ask("Release", about, ("note", "phase"), held.phases if held else [], send)

    def _resume(self) -> None:
        if task := self.tasks.chosen():
            about = (
                f"{task.task_id} stopped in {task.phase}, and the robot will move again. If you "
                "choose no phase, the task table decides where it continues."
            )
            self._ask("Resume", about, ("phase",), task.phases, self._sender("resume", task))

    def _abort(self) -> None:
        if task := self.tasks.chosen():
            about = (
                f"Abort {task.task_id}, which is in {task.phase}? It can't be resumed afterwards."
            )
            self._ask("Abort", about, (), [], self._sender("abort", task))

    def _sender(self, op: str, task: TaskView) -> Callable[[Json], None]:
        """For the task that the dialog names, whatever is selected by the time that it closes."""
        return lambda given: self.source.act(op, task_id=task.task_id, **given)

    def _label(self) -> None:
        if row := self.cases.chosen():

            def done(given: Json) -> None:
                self.source.act("label", case_id=row.case_id, by=self._name(), **given)

            about, values = f"{row.case_id}: {printable(row.code)}", dict(row.labels or Labels())
            self.form = Form(self, "Label", about, values, labels.VALUES, done)

    def settings(self) -> str:
        own: Json = {"format": FORMAT, "namespace": self.namespace.text()}
        own["operator"] = self.operator.text()
        sizes = {"columns": self._columns.sizes(), "side": self._side.sizes()}
        return json.dumps(own | sizes | self.timeline.settings())

    def restore(self, text: Any) -> None:
        """Settings that can't be read leave the defaults."""
        with contextlib.suppress(ValueError, KeyError, TypeError):
            settings = json.loads(text)
            self.namespace.setText(settings["namespace"])
            self.operator.setText(settings["operator"])
            self._columns.setSizes(settings["columns"])
            self._side.setSizes(settings["side"])
            self.timeline.restore(settings)

    def shut_down(self) -> None:
        self._timer.stop()
        self.source.close()
