"""Sending events, takeovers, counts, episodes and lessons, from where the fleet has come to."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from memory_layer.base.payload import Json
from memory_layer.cases.masking import masked_event, masked_record
from memory_layer.fleet.database import COUNT_KEYS
from memory_layer.fleet.uplink import Uplink
from memory_layer.lessons.experience import eras, up_to_date
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.lesson_table import LessonTable
from memory_layer.lessons.store import Store
from memory_layer.lessons.terms import terms_of
from memory_layer.stats.store import CountStore, counts_of
from memory_layer.timeline.log import LogReader

_BATCH = 500
_NEW_BODY = "DO UPDATE SET body = excluded.body"
_EVENT = ("id", "wall_time", "type", "source", "code", "task", "task_id", "phase", "version")
_CHANGING = {
    "run_counts": (
        *("outcome", "attempts", "runs", "succeeded", "first_try"),
        *("failures", "taken_over", "working_ms", "cycle_ms"),
    ),
    "failure_counts": ("of_attempt", "count", "last"),
    "takeover_counts": ("seconds",),
}


class IndexSender:
    """The half of a sync that sends the log and the lessons."""

    def __init__(self, uplink: Uplink) -> None:
        self._uplink = uplink

    def _cursor(self, name: str) -> Any:
        found = self._uplink.database.rows(
            "SELECT value FROM cursors WHERE robot_id = %s AND name = %s",
            [self._uplink.robot_id, name],
        )
        return found[0]["value"] if found else 0

    def _move(self, name: str, value: Any) -> None:
        row = {"robot_id": self._uplink.robot_id, "name": name, "value": value}
        self._uplink.insert(
            "cursors", [row], "(robot_id, name) DO UPDATE SET value = excluded.value"
        )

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
            self._uplink.check_rules_stand()
            rows, place = [row for _, row in batch if row], batch[-1][0]
            with self._uplink.database.transaction():
                self._uplink.insert(table, rows, on_conflict)
                self._move(name, place)
            self._uplink.sent[table] += len(rows)

    def send_log(self, log: LogReader) -> None:
        scrub, own = self._uplink.privacy.scrub, {"robot_id": self._uplink.robot_id}

        def events(after: int) -> list[tuple[int, Json | None]]:
            masked = map(masked_event, log.after(after, _BATCH))
            found = (scrub(event.model_dump(mode="json")) for event in masked)
            return [
                (body["seq"], {key: body[key] for key in _EVENT} | own | {"body": body})
                for body in found
            ]

        def takeovers(after: int) -> list[tuple[int, Json | None]]:
            rows: list[tuple[int, Json | None]] = []
            for seq, held in log.changed("takeover", after):
                keys = {"id": held["takeover_id"], "wall_time": held["wall_time"]}
                rows.append((seq, own | keys | {"body": scrub(masked_record(held))}))
            return rows

        self._batches("takeovers", log.identity(), takeovers, f"(robot_id, id) {_NEW_BODY}")
        self._batches("events", log.identity(), events)
        if self._uplink.sent["events"]:
            self._uplink.count_attempts(
                [each for each in log.attempts() if each.robot_id == self._uplink.robot_id]
            )

    def send_counts(self, log: LogReader) -> None:
        with counts_of(self._uplink.data_dir, log) as store:
            for table, keys in COUNT_KEYS.items():
                changes = ", ".join(f"{name} = excluded.{name}" for name in _CHANGING[table])
                read = functools.partial(self._counts, store, table)
                self._batches(
                    table, store.get("identity"), read, f"({keys}) DO UPDATE SET {changes}"
                )
            if whole_since := store.get("whole_since"):
                self._move("counts_whole_since", whole_since)

    def _counts(self, store: CountStore, table: str, after: int) -> list[tuple[int, Json | None]]:
        own = {"robot_id": self._uplink.robot_id}
        rows = store.changed_after(table, after, _BATCH)
        return [(row.pop("revision"), self._uplink.privacy.scrub(row) | own) for row in rows]

    def send_lessons(self) -> None:
        with up_to_date(self._uplink.data_dir) as store:
            identity = store.get("identity")
            self._batches("episodes", identity, lambda after: self._episodes(store, after))
            lessons = functools.partial(self._lessons, store)
            self._batches("lessons", identity, lessons, f"(id, robot_id) {_NEW_BODY}")
            self._move("eras", eras(store, self._uplink.data_dir))

    def _episodes(self, store: Store, after: int) -> list[tuple[int, Json | None]]:
        rows: list[tuple[int, Json | None]] = []
        for number, episode in store.episodes_after(after, _BATCH):
            body = self._uplink.privacy.scrub(episode.model_dump(mode="json")) | {
                "robot_id": self._uplink.robot_id
            }
            columns = ("robot_id", "wall_time", "task", "work_order", "version", "outcome")
            row = {key: body[key] for key in columns}
            rows.append((number, row | {"task_id": episode.episode_id, "body": body}))
        return rows

    def _lessons(self, store: Store, after: int) -> list[tuple[int, Json | None]]:
        privacy, rows = self._uplink.privacy, list[tuple[int, Json | None]]()
        seen = set()
        for revision, lesson in LessonTable(store).changed_after(after, _BATCH):
            private = lesson.when and (
                privacy.is_masked(lesson.when.input) or privacy.hides_signal(lesson.when.input)
            )
            lesson = Lesson.model_validate(privacy.scrub(lesson.model_dump()))
            row = lesson.model_dump(include={"task", "phase", "code"}) | {
                "id": lesson.id,
                "terms": terms_of(lesson.topic),
            }
            row |= {"robot_id": self._uplink.robot_id, "body": lesson.model_dump()}
            rows.append((revision, None if private or lesson.id in seen else row))
            seen.add(lesson.id)
        return rows
