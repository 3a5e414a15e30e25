"""The provenance at a trigger or a success, and warnings about the recording."""

import contextlib
import os
import threading
import time
from collections.abc import Callable

from memory_layer.base import files, health
from memory_layer.base.clock import boot_id
from memory_layer.base.payload import Json
from memory_layer.capture.software_versions import flag_changes, survey, version_of
from memory_layer.cases.differences import FlatProvenance, flat_provenance
from memory_layer.cases.provenance import Provenance
from memory_layer.config.robot_setup import Setup
from memory_layer.diagnosis.store import software_of
from memory_layer.timeline.events import Draft, Event
from memory_layer.timeline.log import LogReader

_SOURCE = "memory/failure_trigger"


class ProvenanceTracker:
    """The versions and parameters, now and at any recent moment."""

    def __init__(
        self, setup: Setup, parameters_at: Callable[[float], Json], middleware: str
    ) -> None:
        self._setup, self._parameters_at, self._middleware = setup, parameters_at, middleware
        self._announced = False
        self._began = time.time()

        self._configuration = setup.effective()
        self._at_start: Json | None = None
        self._surveying = threading.Thread(target=self._survey, name="survey", daemon=True)
        self._surveying.start()

    def _survey(self) -> None:
        """A respawned node keeps the survey of its first start, when the robot loaded its files."""
        settings, path = self._setup.config.provenance, self._setup.data_dir.survey
        launch = [boot_id(), os.getppid(), settings.model_dump(mode="json")]
        kept = files.read_json(path)
        if not kept or kept["launch"] != launch:
            kept = {"launch": launch, "survey": survey(settings, self._middleware)}
            with contextlib.suppress(OSError):
                files.write_json(path, kept, durable=False)
        self._at_start = kept["survey"]

    def software_change(self, log: LogReader) -> Draft | None:
        """Once, if the commits or the models are not those that the log last heard of."""
        if self._announced or self._at_start is None or log.identity() is None:
            return None
        self._announced, flat = True, flat_provenance(Provenance(**self._at_start))
        data = {kind: flat[kind] for kind in ("commit", "file") if flat[kind]}
        last = log.latest(1, type="change", source=_SOURCE, code="software")
        if data == (last[0].data if last else {}):
            return None
        return Draft(type="change", source=_SOURCE, code="software", data=data)

    def software(self) -> FlatProvenance:
        """What a baseline is learnt under. It waits for the files to be hashed."""
        self._surveying.join()
        found = self._at_start or {}
        return software_of(Provenance(version=self._version(found), **found))

    def _version(self, surveyed: Json) -> str | None:
        known = self._setup.config.version or self._setup.version_at_start
        return known or version_of(next(iter(surveyed.get("git", [])), {}))

    def at(self, wall_time: float) -> Provenance:
        """Cheap enough for every success. What was so before this process began is unknown."""
        if wall_time < self._began:
            return Provenance()
        return Provenance(**self._at_start or {}).updated(parameters=self._parameters_at(wall_time))

    def describe(self, trigger: Event) -> tuple[Provenance, list[str]]:
        self._surveying.join(0.2)
        found: Json = {"note": "the files were still being hashed"}
        if self._at_start:
            found = flag_changes(self._at_start)
        checks = health.read(self._setup.data_dir.ring, "state_window") or []
        version = self._version(found)
        provenance = Provenance(version=version, **found, configuration=self._configuration)
        return provenance.updated(parameters=self._parameters_at(trigger.wall_time)), [
            f"{check.name}: {check.message}" for check in checks if check.level != "ok"
        ]
