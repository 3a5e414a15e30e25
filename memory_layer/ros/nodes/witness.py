"""What `failure_trigger` can say about the robot at a trigger: provenance and warnings."""

import contextlib
import os
import threading
import time
from typing import Any

from rclpy.utilities import get_rmw_implementation_identifier

from memory_layer.base import files, health
from memory_layer.base.clock import boot_id
from memory_layer.capture import survey
from memory_layer.cases.differences import flat_provenance
from memory_layer.ros.nodes.process import NodeProcess
from memory_layer.ros.transport.parameter_client import ParameterClient
from memory_layer.timeline.events import Draft, Event
from memory_layer.timeline.log import LogReader

_SOURCE = "memory/failure_trigger"


class ProvenanceTracker:
    def __init__(self, process: NodeProcess) -> None:
        self._setup = process.setup
        self._told = False
        self._began = time.time()
        self._parameters = ParameterClient(process.node, process.setup.config.provenance.parameters)
        self._configuration = process.setup.effective()
        self._at_start: dict[str, Any] | None = None
        self._surveying = threading.Thread(target=self._survey, name="survey", daemon=True)
        self._surveying.start()

    def _survey(self) -> None:
        """A respawned node keeps the survey of its first start, when the robot loaded its files."""
        settings, path = self._setup.config.provenance, self._setup.data_dir.ring / "survey.json"
        launch = [boot_id(), os.getppid(), settings.model_dump(mode="json")]
        kept = files.read_json(path)
        if not kept or kept["launch"] != launch:
            kept = {
                "launch": launch,
                "survey": survey.survey(settings, get_rmw_implementation_identifier()),
            }
            with contextlib.suppress(OSError):
                files.write_json(path, kept, durable=False)
        self._at_start = kept["survey"]

    def news(self, log: LogReader) -> Draft | None:
        """Once, if the commits or the models are not those that the log last heard of."""
        if self._told or self._at_start is None or log.identity() is None:
            return None
        self._told, flat = True, flat_provenance(self._at_start)
        data = {kind: flat[kind] for kind in ("commit", "file") if flat[kind]}
        last = log.latest(1, type="change", source=_SOURCE, code="software")
        return (
            None
            if data == (last[0].data if last else {})
            else Draft(type="change", source=_SOURCE, code="software", data=data)
        )

    def in_force(self, wall_time: float) -> dict[str, Any]:
        """Cheap enough for every success. What was so before this process began is unknown."""
        if wall_time < self._began:
            return {}
        return {**(self._at_start or {}), "parameters": self._parameters.at(wall_time)}

    def describe(self, trigger: Event) -> tuple[dict[str, Any], list[str]]:
        self._surveying.join(0.2)
        found: dict[str, Any] = {"note": "the files were still being hashed"}
        if self._at_start:
            found = survey.flag_changes(self._at_start)
        first: dict[str, Any] = next(iter(found.get("git", [])), {})
        checks = health.read(self._setup.data_dir.ring, "state_window") or []
        return {
            "version": self._setup.config.version or survey.version_of(first),
            **found,
            "configuration": self._configuration,
            "parameters": self._parameters.at(trigger.wall_time),
        }, [f"{check.name}: {check.message}" for check in checks if check.level != "ok"]
