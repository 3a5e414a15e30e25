"""Sending cases: the severe ones first, and each listed only once its files are whole."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import digest
from memory_layer.base.payload import Json
from memory_layer.base.progress import Notify
from memory_layer.cases import labels
from memory_layer.cases.importing import check_whole
from memory_layer.cases.labels import Labels
from memory_layer.cases.manifest import check_id
from memory_layer.cases.row import CaseRow
from memory_layer.fleet import staging
from memory_layer.fleet.database import label_row
from memory_layer.fleet.objects import ObjectStore, StoreRefusal
from memory_layer.fleet.uplink import Uplink
from memory_layer.query.archive import Archive
from memory_layer.query.buckets import bucket_id
from memory_layer.timeline.filters import Query

_LOOK_AGAIN = 30  # seconds of uploading, after which a new severe case may go first
_CASE = "case_id robot_id wall_time task task_id work_order phase code outcome".split()


def urgency(row: CaseRow) -> int:
    """0 is the most severe. What a person has labelled overrules the trigger."""
    by_trigger = {"stop": 0, "degraded": 1}.get(
        row.scope, 2 if row.type in ("fail", "abort") else 3
    )
    return {"safety_degraded": 0, "task_failed": 2, "cycle_time": 3}.get(
        (row.labels or Labels()).severity or "", by_trigger
    )


class CaseSender:
    """The half of a sync that uploads cases."""

    def __init__(self, uplink: Uplink, notify: Notify) -> None:
        self._uplink, self._notify, self._staged = uplink, notify, uplink.data_dir.sync / "staged"
        self._objects: ObjectStore | None = None
        self._failed: set[str] = set()
        self._store_is_down = False

    def _waiting(self) -> list[CaseRow]:
        """The cases that the fleet lacks, most severe first. Sends new labels of the others."""
        every = Archive(self._uplink.data_dir, self._notify).cases(Query(), 0)
        rows = {row.case_id: row for row in every if not row.rerun_of}
        query = (
            "SELECT case_id, (SELECT array_agg(digest) FROM labels"
            " WHERE labels.case_id = cases.case_id) AS labels FROM cases WHERE case_id = ANY(%s)"
        )
        listed = {
            each["case_id"]: each["labels"] or []
            for each in self._uplink.database.rows(query, [list(rows)])
        }
        for name in set(files.names_in(self._uplink.data_dir.uploaded)) - listed.keys():
            (self._uplink.data_dir.uploaded / name).unlink(missing_ok=True)
        for name in files.names_in(self._staged):
            if name not in rows or name in listed:
                shutil.rmtree(self._staged / name, ignore_errors=True)
        for case_id, known in listed.items():
            new = [label for label in self._labels(rows[case_id]) if label["digest"] not in known]
            self._uplink.insert("labels", new)
            self._uplink.sent["labels"] += len(new)
            (self._uplink.data_dir.uploaded / check_id(case_id)).touch()
        settled = listed.keys() | self._failed
        waiting = (row for case_id, row in rows.items() if case_id not in settled)
        return sorted(waiting, key=lambda row: (urgency(row), -row.wall_time))

    def _labels(self, row: CaseRow) -> list[Json]:
        history = []
        with contextlib.suppress(MemoryLayerError, OSError):
            history = labels.read_labels(row.folder)["history"]
        # The digest is of the entry as it is here, so new privacy settings don't send it again.
        scrub = self._uplink.privacy.scrub
        return [label_row(row.case_id, row.robot_id, e) | {"body": scrub(e)} for e in history]

    def _in_turn(self, least_urgent: int) -> Iterator[CaseRow]:
        while waiting := [row for row in self._waiting() if urgency(row) <= least_urgent]:
            looked = time.monotonic()
            for row in waiting:
                if self._store_is_down:
                    return
                yield row
                if time.monotonic() - looked > _LOOK_AGAIN:
                    break
            else:
                return

    def send(self, least_urgent: int) -> None:
        for row in self._in_turn(least_urgent):
            self._uplink.check_rules_stand()
            try:
                staged = self._stage(row)
            except (MemoryLayerError, OSError) as error:
                self._failed.add(row.case_id)
                if row.folder.exists():  # or else retention has just deleted it
                    self._uplink.problems.append(f"{row.case_id} was not sent: {error}")
                continue
            try:
                entries = self._upload(row, staged)
            except StoreRefusal as error:
                self._failed.add(row.case_id)
                self._uplink.problems.append(f"{row.case_id} was not sent: {error}")
                shutil.rmtree(staged.parent)
                continue
            except MemoryLayerError as error:
                self._store_is_down = True
                self._uplink.problems.append(str(error))
                return
            self._list(row, entries)
            shutil.rmtree(staged.parent)

    def _stage(self, row: CaseRow) -> Path:
        """It stays until it is listed, since encrypting it again would give other bytes."""
        private = self._uplink.privacy.settings.model_dump(exclude={"url", "bandwidth", "every"})
        staged = self._staged / check_id(row.case_id) / digest(private)
        if not staged.exists():
            shutil.rmtree(staged.parent, ignore_errors=True)
            check_whole(row.folder)
            files.make_folder(staged.parent)
            staging.stage(row.folder, staged, self._uplink.privacy)
        return staged

    def _upload(self, row: CaseRow, staged: Path) -> dict[str, Json]:
        objects = self._objects = self._objects or ObjectStore(
            self._uplink.fleet["store"], self._uplink.fleet.get("endpoint")
        )
        entries = {}
        for name in files.names_in(staged):
            key, journal = objects.key(row.robot_id, row.case_id, name), f"{name}.upload"
            entries[name] = objects.upload(
                staged / name, key, staged.parent / journal, self._uplink.throttle
            )
        return entries

    def _list(self, row: CaseRow, entries: dict[str, Json]) -> None:
        body = self._uplink.privacy.scrub(row.model_dump(mode="json", exclude={"path", "labels"}))
        body["size"] = sum(entry["size"] for entry in entries.values())
        own = {key: body[key] for key in ("case_id", "robot_id")}
        version = {"version": body["version"] or ""}
        with self._uplink.database.transaction():
            columns = {key: body[key] for key in _CASE} | version
            self._uplink.insert("cases", [columns | {"bucket": bucket_id(body["signature"])}])
            self._uplink.insert(
                "case_details",
                [own | {"signature": body["signature"], "body": body, "files": entries}],
            )
            self._uplink.insert("labels", self._labels(row))
            if body["attempts"]:
                self._uplink.count_attempts([row.attempt_count()])
        (self._uplink.data_dir.uploaded / row.case_id).touch()
        self._uplink.sent["cases"] += 1
        self._notify(f"sent {row.case_id} ({row.code})")
