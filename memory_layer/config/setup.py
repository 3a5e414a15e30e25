"""Everything in force for one robot: the file, its task tables, and what overrides them."""

import os
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import describe
from memory_layer.base.text import mask_secrets
from memory_layer.cases.provenance import describe_repository, version_of
from memory_layer.config.document import ConfigError, Document, Problem
from memory_layer.config.model import Config
from memory_layer.tasks.table import Table
from memory_layer.window.selection import Selection
from memory_layer.window.settings import WindowSettings, resolve

OVERRIDES = ("config", "data_dir", "robot_id", "before", "after")
"""The ROS parameters and launch arguments, which are the text arguments of `load_setup`."""


@dataclass(frozen=True)
class Setup:
    config: Config
    data_dir: DataDir
    robot_id: str
    tables: dict[str, Table] = field(default_factory=dict)
    namespace: str = "/"
    use_sim_time: bool = False
    path: Path | None = None

    def resolve(self, name: str) -> str:
        return resolve(name, self.namespace)

    def selection(self) -> Selection:
        config = self.config
        listed = any(rule.record for rule in config.topics)
        discover = not listed if config.discover is None else config.discover
        return Selection(config.topics, discover, self.namespace)

    def version(self) -> str | None:
        repositories = self.config.provenance.git
        if self.config.version or not repositories:
            return self.config.version
        return version_of(describe_repository(repositories[0]))

    def effective(self) -> dict[str, Any]:
        """The configuration with every default and override filled in, for a case."""
        described = self.config.model_dump(mode="json", by_alias=True) | {
            "file": self.path and str(self.path),
            "robot_id": self.robot_id,
            "data_dir": str(self.data_dir.path),
            "namespace": self.namespace,
            "use_sim_time": self.use_sim_time,
            "discover": self.selection().discover,
            "tasks": [
                table.model_dump(mode="json", by_alias=True, exclude_defaults=True)
                for table in self.tables.values()
            ],
        }
        masked: dict[str, Any] = mask_secrets(described)
        return masked


def check_namespace(namespace: str) -> str:
    namespace = "/" + namespace.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise MemoryLayerError(
            f"{namespace!r} is not a ROS namespace: use letters, _ and digits after those"
        )
    return namespace


def load_setup(
    *,
    config: str = "",
    data_dir: str = "",
    robot_id: str = "",
    before: str = "",
    after: str = "",
    namespace: str = "",
    use_sim_time: bool = False,
) -> Setup:
    """An empty argument leaves the file's value, or the default."""
    namespace = check_namespace(namespace)
    path = Path(os.path.abspath(os.path.expanduser(config))) if config else None
    loaded, tables = load_config(path) if path else (Config(), {})
    lengths = {key: value for key, value in (("before", before), ("after", after)) if value}
    try:
        window = WindowSettings.model_validate(loaded.window.model_dump() | lengths)
    except ValidationError as error:
        raise MemoryLayerError(describe(error)) from None
    default_id = socket.gethostname() + namespace.rstrip("/").replace("/", "-")
    return Setup(
        config=loaded.model_copy(update={"window": window}),
        data_dir=DataDir.find(data_dir or loaded.data_dir, namespace),
        robot_id=robot_id or loaded.robot_id or default_id,
        tables=tables,
        namespace=namespace,
        use_sim_time=use_sim_time,
        path=path,
    )


def is_table(document: Document) -> bool:
    return isinstance(document.value, dict) and bool({"task", "phases"} & set(document.value))


def load_config(path: Path) -> tuple[Config, dict[str, Table]]:
    """Raises ConfigError with every problem found in the file, or else in its tables."""
    document = Document(path)
    if is_table(document):
        message = "this is a task table: list it under `tasks` in a configuration file"
        raise ConfigError([Problem(path, None, message)])
    config = document.parse(Config)
    problems: list[Problem] = []
    tables: dict[str, Table] = {}
    for index, table_path in enumerate(config.tasks):
        if not table_path.is_file():
            problems.append(document.problem(("tasks", index), f"there is no file {table_path}"))
            continue
        try:
            table_document = Document(table_path)
            table = table_document.parse(Table)
        except ConfigError as error:
            problems += error.problems
            continue
        if tables.setdefault(table.task, table) is not table:
            message = f"another table is also called {table.task!r}"
            problems.append(table_document.problem(("task",), message))
    if problems:
        raise ConfigError(problems)
    return config, tables
