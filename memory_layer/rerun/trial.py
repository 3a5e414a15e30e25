"""What a case is run again with: a configuration, tables, and perhaps the user's own program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from memory_layer.base.data_dir import DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json, describe
from memory_layer.cases.manifest import Manifest
from memory_layer.config.document import ConfigError, Document
from memory_layer.config.loading import is_table, load_config, load_table
from memory_layer.config.model import Config
from memory_layer.config.robot_setup import Setup
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Topic
from memory_layer.signals.settings import unknown_signals
from memory_layer.tasks.table import Table
from memory_layer.timeline.events import Draft

RerunKind = Literal["configuration", "nodes", "simulation"]


@dataclass(frozen=True)
class Trial:
    """The configuration, tables and program for a rerun."""

    config: Path | None = None
    tables: Sequence[Path] = ()
    version: str | None = None
    kind: RerunKind = "configuration"
    command: str | None = None

    def setup(self, case: Manifest) -> Setup:
        """The case's own, with what this trial replaces. A task with no new table keeps its old."""
        setup, paths = recorded_setup(case), list(self.tables)
        if self.config and is_table(Document(self.config)):
            paths.append(self.config)
        elif self.config:
            config, tables = load_config(self.config)
            setup = replace(setup, config=config, tables=setup.tables | tables, path=self.config)
        for path in paths:
            table, problems = load_table(path, setup.signals)
            if problems:
                raise ConfigError(problems)
            setup = replace(setup, tables=setup.tables | {table.task: table})
        for name in _tasks_in(case) & setup.tables.keys():
            for _, condition in setup.tables[name].conditions():
                for problem in unknown_signals(setup.signals, condition):
                    raise MemoryLayerError(
                        f"the case's table {name} can't run on this configuration: {problem}"
                    )
        return setup


def _tasks_in(case: Manifest) -> set[str]:
    named = (case.trigger.task, *(held.task for each in case.takeovers for held in each.tasks))
    return set(filter(None, named))


def recorded_setup(case: Manifest) -> Setup:
    recorded = case.provenance.configuration
    try:
        keys = Config.model_fields.keys() - {"tasks", "data_dir"}
        config = Config.model_validate({k: v for k, v in recorded.items() if k in keys})
        tables = {table["task"]: Table.model_validate(table) for table in recorded.get("tasks", [])}
    except ValidationError as error:
        raise MemoryLayerError(
            f"cannot use the configuration in {case.case_id}: {describe(error)}"
        ) from None
    data_dir = DataDir(Path(recorded.get("data_dir", "")))
    namespace = recorded.get("namespace", "/")
    simulated = recorded.get("use_sim_time", False)
    return Setup(config, data_dir, case.robot_id, tables, namespace, simulated)


@dataclass(frozen=True)
class ProgramOutput:
    """What the user's program gave, on the case's own clock."""

    topics: Sequence[str] = ()  # those that it publishes, even if it sent nothing
    tracks: Mapping[str, tuple[Topic, Batch]] = field(default_factory=dict)
    emitted: Sequence[tuple[int, Draft]] | None = None  # None if it doesn't publish events
    parameters: Json = field(default_factory=dict)
    warnings: Sequence[str] = ()
