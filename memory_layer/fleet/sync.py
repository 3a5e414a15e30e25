"""Sending a robot's memory to the fleet. The database says what it has, so nothing goes twice."""

import contextlib
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases import labels
from memory_layer.cases.index import Row
from memory_layer.config.setup import Setup
from memory_layer.fleet import staging
from memory_layer.fleet.database import Database, Json, label_row
from memory_layer.fleet.objects import Objects, Refused, Throttle
from memory_layer.fleet.privacy import Privacy, pseudonym_key
from memory_layer.lessons.experience import eras, up_to_date
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.shelf import Shelf
from memory_layer.lessons.store import Store
from memory_layer.lessons.terms import terms_of
from memory_layer.review.archive import Archive
from memory_layer.review.buckets import bucket_id
from memory_layer.review.importing import check_id, check_whole
from memory_layer.tasks.step import digest
from memory_layer.timeline.log import LogReader
from memory_layer.timeline.query import Query

_BATCH = 500
_LOOK_AGAIN = 30  # seconds of uploading, after which a new severe case may go first
_CASE = (
    "case_id",
    "robot_id",
    "wall_time",
    "task",
    "task_id",
    "work_order",
    "phase",
    "code",
    "outcome",
)
_EVENT = (
    "robot_id",
    "id",
    "wall_time",
    "type",
    "source",
    "code",
    "task",
    "task_id",
    "phase",
    "version",
)
_LARGER = (
    "(robot_id, version, task, phase) DO UPDATE SET count = greatest(attempts.count, "
    "excluded.count)"
)


def urgency(row: Row) -> int:
    """0 is the most severe. What a person has labelled overrules the trigger."""
    by_trigger = {"stop": 0, "degraded": 1}.get(
        row["scope"], 2 if row["type"] in ("fail", "abort") else 3
    )
    return {"safety_degraded": 0, "task_failed": 2, "cycle_time": 3}.get(
        (row["labels"] or {}).get("severity") or "", by_trigger
    )


class Sync:
    """One pass. What fails is noted in `problems`, and what doesn't depend on it goes on."""

    def __init__(self, setup: Setup, database: Database, tell: Callable[[str], object]) -> None:
        self.sent: Counter[str] = Counter()
        self.problems: list[str] = []
        self._setup, self._data_dir, self._database, self._tell = (
            setup,
            setup.data_dir,
            database,
            tell,
        )
        settings, self._folder = setup.config.fleet, setup.data_dir.path / "sync"
        files.make_folder(self._folder / "staged")
        files.make_folder(self._data_dir.uploaded)
        key = pseudonym_key(settings, self._folder) if settings.pseudonymise else None
        self._privacy = Privacy(settings, setup.namespace, key)
        self._privacy.hide_signals(setup.signals)
        self._throttle = Throttle(settings.rate)
        self._fleet = database.settings()
        self._objects: Objects | None = None
        self._failed: set[str] = set()
        self._store_is_down = False
        self._robot_id = setup.robot_id

    def run(self) -> None:
        with contextlib.closing(LogReader(self._data_dir.log)) as log:
            if self._setup.config.fleet.pseudonymise:
                for held in log.each_document("takeover"):
                    self._privacy.know_people(
                        [held["operator"], *(each["operator"] for each in held["corrections"])]
                    )
            self._send_cases(least_urgent=1)
            self._send_log(log)
        self._send_lessons()
        self._send_cases(least_urgent=3)

    def _insert(self, table: str, rows: Sequence[Json], on_conflict: str = "DO NOTHING") -> None:
        self._throttle.spend(self._database.insert(table, rows, on_conflict))

    def _cursor(self, name: str) -> Any:
        found = self._database.rows(
            "SELECT value FROM cursors WHERE robot_id = %s AND name = %s", [self._robot_id, name]
        )
        return found[0]["value"] if found else 0

    def _move(self, name: str, value: Any) -> None:
        row = {"robot_id": self._robot_id, "name": name, "value": value}
        self._insert("cursors", [row], "(robot_id, name) DO UPDATE SET value = excluded.value")

    def _batches(
        self,
        table: str,
        source: object,
        read: Callable[[int], Sequence[tuple[int, Json | None]]],
        on_conflict: str = "DO NOTHING",
    ) -> None:
        """`read` gives the rows after a place, each with its own; None for one that stays here."""
        place = self._cursor(name := f"{table} of {source}")
        while batch := read(place):
            rows, place = [row for _, row in batch if row], batch[-1][0]
            with self._database.transaction():
                self._insert(table, rows, on_conflict)
                self._move(name, place)
            self.sent[table] += len(rows)

    def _send_log(self, log: LogReader) -> None:
        scrub, own = self._privacy.scrub, {"robot_id": self._robot_id}

        def events(after: int) -> list[tuple[int, Json | None]]:
            found = (scrub(event.model_dump(mode="json")) for event in log.after(after, _BATCH))
            return [
                (body["seq"], {key: body[key] for key in _EVENT} | own | {"body": body})
                for body in found
            ]

        def takeovers(after: int) -> list[tuple[int, Json | None]]:
            return [
                (
                    seq,
                    own
                    | {
                        "id": held["takeover_id"],
                        "wall_time": held["wall_time"],
                        "body": scrub(held),
                    },
                )
                for seq, held in log.changed("takeover", after)
            ]

        self._batches(
            "takeovers",
            log.identity(),
            takeovers,
            "(robot_id, id) DO UPDATE SET body = excluded.body",
        )
        self._batches("events", log.identity(), events)
        if self.sent["events"]:
            counted = [
                tally | {"version": tally["version"] or ""}
                for tally in log.attempts()
                if tally["robot_id"] == self._robot_id
            ]
            self._insert("attempts", counted, _LARGER)

    def _send_lessons(self) -> None:
        with up_to_date(self._data_dir) as store:
            identity = store.get("identity")
            self._batches("episodes", identity, lambda after: self._episodes(store, after))
            self._batches(
                "lessons",
                identity,
                lambda after: self._lessons(store, after),
                "(id, robot_id) DO UPDATE SET body = excluded.body",
            )
            self._move("eras", eras(store, self._data_dir))

    def _episodes(self, store: Store, after: int) -> list[tuple[int, Json | None]]:
        rows: list[tuple[int, Json | None]] = []
        for number, episode in store.episodes_after(after, _BATCH):
            body = self._privacy.scrub(episode.model_dump(mode="json")) | {
                "robot_id": self._robot_id
            }
            columns = ("robot_id", "wall_time", "task", "work_order", "version", "outcome")
            rows.append(
                (
                    number,
                    {key: body[key] for key in columns}
                    | {"task_id": episode.episode_id, "body": body},
                )
            )
        return rows

    def _lessons(self, store: Store, after: int) -> list[tuple[int, Json | None]]:
        privacy, rows = self._privacy, list[tuple[int, Json | None]]()
        seen = set()
        for revision, lesson in Shelf(store).changed_after(after, _BATCH):
            private = lesson.when and (
                privacy.is_masked(lesson.when.input) or privacy.hides_signal(lesson.when.input)
            )
            lesson = Lesson.model_validate(privacy.scrub(lesson.model_dump()))
            row = lesson.model_dump(include={"task", "phase", "code"}) | {
                "id": lesson.id,
                "terms": terms_of(lesson.topic),
            }
            rows.append(
                (
                    revision,
                    None
                    if private or lesson.id in seen
                    else row | {"robot_id": self._robot_id, "body": lesson.model_dump()},
                )
            )
            seen.add(lesson.id)
        return rows

    def _waiting(self) -> list[Row]:
        """The cases that the fleet lacks, most severe first. Sends new labels of the others."""
        rows = {
            row["case_id"]: row
            for row in Archive(self._data_dir, self._tell).cases(Query(), 0)
            if not row["rerun_of"]
        }
        query = (
            "SELECT case_id, (SELECT array_agg(digest) FROM labels WHERE labels.case_id = "
            "cases.case_id) AS labels FROM cases WHERE case_id = ANY(%s)"
        )
        listed = {
            row["case_id"]: row["labels"] or [] for row in self._database.rows(query, [list(rows)])
        }
        for name in set(files.names_in(self._data_dir.uploaded)) - listed.keys():
            (self._data_dir.uploaded / name).unlink(missing_ok=True)
        for name in files.names_in(self._folder / "staged"):
            if name not in rows or name in listed:
                shutil.rmtree(self._folder / "staged" / name, ignore_errors=True)
        for case_id, known in listed.items():
            new = [label for label in self._labels(rows[case_id]) if label["digest"] not in known]
            self._insert("labels", new)
            self.sent["labels"] += len(new)
            (self._data_dir.uploaded / check_id(case_id)).touch()
        waiting = (
            row
            for case_id, row in rows.items()
            if case_id not in listed and case_id not in self._failed
        )
        return sorted(waiting, key=lambda row: (urgency(row), -row["wall_time"]))

    def _labels(self, row: Row) -> list[Json]:
        history = []
        with contextlib.suppress(MemoryLayerError, OSError):
            history = labels.read_labels(Path(row["path"]))["history"]
        # The digest is of the entry as it is here, so new privacy settings don't send it again.
        return [
            label_row(row["case_id"], row["robot_id"], entry) | {"body": self._privacy.scrub(entry)}
            for entry in history
        ]

    def _in_turn(self, least_urgent: int) -> Iterator[Row]:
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

    def _send_cases(self, least_urgent: int) -> None:
        for row in self._in_turn(least_urgent):
            try:
                staged = self._stage(row)
            except (MemoryLayerError, OSError) as error:
                self._failed.add(row["case_id"])
                self.problems += [f"{row['case_id']} was not sent: {error}"] * Path(
                    row["path"]
                ).exists()
                continue
            try:
                entries = self._upload(row, staged)
            except Refused as error:
                self._failed.add(row["case_id"])
                self.problems.append(f"{row['case_id']} was not sent: {error}")
                shutil.rmtree(staged.parent)
                continue
            except MemoryLayerError as error:
                self._store_is_down = True
                self.problems.append(str(error))
                return
            self._list(row, entries)
            shutil.rmtree(staged.parent)

    def _stage(self, row: Row) -> Path:
        """It stays until it is listed, since encrypting it again would give other bytes."""
        private = self._privacy.settings.model_dump(exclude={"url", "rate", "every"})
        staged = self._folder / "staged" / check_id(row["case_id"]) / digest(private)
        if not staged.exists():
            shutil.rmtree(staged.parent, ignore_errors=True)
            check_whole(Path(row["path"]))
            files.make_folder(staged.parent)
            staging.stage(Path(row["path"]), staged, self._privacy)
        return staged

    def _upload(self, row: Row, staged: Path) -> dict[str, Json]:
        objects = self._objects = self._objects or Objects(
            self._fleet["store"], self._fleet.get("endpoint")
        )
        return {
            name: objects.upload(
                staged / name,
                objects.key(row["robot_id"], row["case_id"], name),
                staged.parent / f"{name}.upload",
                self._throttle,
            )
            for name in files.names_in(staged)
        }

    def _list(self, row: Row, entries: dict[str, Json]) -> None:
        body = self._privacy.scrub(
            {key: value for key, value in row.items() if key not in ("path", "labels")}
        )
        body["size"] = sum(entry["size"] for entry in entries.values())
        own, version = (
            {key: body[key] for key in ("case_id", "robot_id")},
            {"version": body["version"] or ""},
        )
        with self._database.transaction():
            self._insert(
                "cases",
                [
                    {key: body[key] for key in _CASE}
                    | version
                    | {"bucket": bucket_id(body["signature"])}
                ],
            )
            self._insert(
                "case_details",
                [own | {"signature": body["signature"], "body": body, "files": entries}],
            )
            self._insert("labels", self._labels(row))
            if body["attempts"]:
                tally = {key: body[key] for key in ("robot_id", "task", "phase")} | version
                self._insert(
                    "attempts",
                    [tally | {"count": body["attempts"], "first": body["wall_time"]}],
                    _LARGER,
                )
        (self._data_dir.uploaded / row["case_id"]).touch()
        self.sent["cases"] += 1
        self._tell(f"sent {row['case_id']} ({row['code']})")
