"""Episodes and takeovers as Parquet, for training.

Signals exist only where a case covers an episode. Rows are on one grid from the episode's start, so
two cases that overlap give each instant once.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.progress import Notify
from memory_layer.cases.differences import flat_provenance
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.export import signal_table
from memory_layer.export.choice import TaskChoice
from memory_layer.lessons.episode import Episode


def _texts(*names: str) -> list[Any]:
    return [(name, pa.string()) for name in names]


def _numbers(*names: str) -> list[Any]:
    return [(name, pa.float64()) for name in names]


METADATA = {"memory_layer_format": "1"}
_TEXTS = ("episode_id", "task", "outcome", "verdict", "robot_id", "version", "work_order")
_ABOUT = pa.schema([*_texts(*_TEXTS), *_numbers("reward")])
_TICKS = pa.schema([*_ABOUT, *_numbers("t", "time"), *_texts("phase")])
_EPISODES = pa.schema(
    [
        *_ABOUT,
        *_texts("goal", "code", "summary", "era", "origin"),
        *_numbers("wall_time", "duration"),
    ]
)
_EVENT_TEXTS = _texts("id", "parent", "type", "source", "code", "phase", "data")
_EVENTS = pa.schema([*_texts("episode_id"), *_numbers("t"), *_EVENT_TEXTS])


class _Parts:
    """Tables whose columns differ, on their way into one file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: list[Path] = []
        folder.mkdir()

    def add(
        self,
        columns: signal_table.Columns,
        about: Mapping[str, Any],
        texts: Mapping[str, str | None],
    ) -> None:
        count = len(columns["time"])
        fixed = {
            field.name: pa.repeat(pa.scalar(about.get(field.name), field.type), count)
            for field in _ABOUT
        }
        fixed |= {
            name: pa.repeat(pa.scalar(text, pa.string()), count) for name, text in texts.items()
        }
        own = {
            f"signal.{name}" if name in fixed else name: values
            for name, values in signal_table.arrow_columns(columns).items()
        }
        self._paths.append(self._folder / f"{len(self._paths)}.parquet")
        pq.write_table(pa.table(fixed | own), self._paths[-1])

    def join(self, path: Path) -> int:
        schema = pa.unify_schemas([_TICKS, *map(pq.read_schema, self._paths)]).with_metadata(
            METADATA
        )
        count = 0
        with (
            files.drafting(path) as draft,
            pq.ParquetWriter(draft, schema, compression="zstd") as writer,
        ):
            for table in map(pq.read_table, self._paths):
                columns = [
                    table[f.name] if f.name in table.column_names else pa.nulls(len(table), f.type)
                    for f in schema
                ]
                writer.write_table(pa.table(columns, schema=schema))
                count += len(table)
        return count


class TrainingSet:
    """The Parquet tables that are made from the chosen tasks."""

    def __init__(self, choice: TaskChoice, rate: float, signals: Sequence[str]) -> None:
        self._choice, self._rate, self._signals = choice, rate, signals
        self.left_out = self.unread = 0  # cases; some may only lack the signals asked for
        self._covered: dict[tuple[str, str], int] = {}  # the last tick of each episode and takeover

    def _columns(
        self, recording: Recording, key: str, start: float, end: float, task_id: str | None
    ) -> signal_table.Columns | None:
        traces = signal_table.chosen_traces(recording, self._signals)
        own = (recording.manifest.robot_id, key)
        first = max(start, min(t.times[0] for t in traces))
        last = min(end, max(t.times[-1] for t in traces))
        since = signal_table.ticks(first - start, last - start, self._rate)
        since = since[np.round(since * self._rate) > self._covered.get(own, -1)]
        if not len(since):
            return None
        self._covered[own] = round(since[-1] * self._rate)
        columns = signal_table.table_of(recording, traces, since + start, task_id)
        del columns["since_trigger"]
        return {"t": since} | columns

    def _read(self, recording: Recording, steps: _Parts, takeovers: _Parts) -> None:
        case = recording.manifest
        source = {
            "case_id": case.case_id,
            "provenance": json.dumps(flat_provenance(case.provenance), ensure_ascii=False),
        }
        for task_id, start, end in self._choice.spans(recording):
            if (about := self._choice.about(recording, task_id)) and (
                columns := self._columns(recording, task_id, start, end, task_id)
            ):
                steps.add(columns, about, source)
        for held in case.takeovers:
            held_task = next((each.task_id for each in held.tasks), None)
            start, end = recording.span_of(held)
            if (about := self._choice.about(recording, held_task)) and (
                columns := self._columns(recording, held.takeover_id, start, end, held_task)
            ):
                said = held.model_dump(include={"takeover_id", "operator", "reason"})
                said["notes"] = "; ".join(held.notes()) or None
                said["operator_topics"] = ", ".join(held.operator_topics)
                columns["phase"][:] = next((each.phase for each in held.tasks), None)
                takeovers.add(columns, about, said | source)

    def _events(self, episode: Episode) -> Iterable[Json]:
        for event in self._choice.archive.episode_events(episode):
            yield event.model_dump() | {
                "episode_id": episode.episode_id,
                "t": event.wall_time - episode.wall_time,
                "data": json.dumps(event.data, ensure_ascii=False),
            }

    def write(self, folder: Path, advance: Callable[[int], object], warn: Notify) -> dict[str, int]:
        """Gives the rows in each file."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
            parts = {name: _Parts(Path(scratch, name)) for name in ("steps", "takeovers")}
            for row in self._choice.cases:
                recording = None
                try:
                    recording = Recording(self._choice.archive.folder(row.case_id), Detail.SIGNALS)
                    self._read(recording, *parts.values())
                except MemoryLayerError as error:
                    self.left_out += 1
                    self.unread += recording is None
                    warn(f"{row.case_id} is left out: {error}")
                advance(1)
            counts = {name: own.join(folder / f"{name}.parquet") for name, own in parts.items()}
        chosen = list(self._choice.episodes.values())
        for name, schema, rows_of in (
            ("episodes", _EPISODES, lambda episode: [episode.row()]),
            ("events", _EVENTS, self._events),
        ):
            counts[name] = 0
            with (
                files.drafting(folder / f"{name}.parquet") as draft,
                pq.ParquetWriter(
                    draft, schema.with_metadata(METADATA), compression="zstd"
                ) as writer,
            ):
                for start in range(0, len(chosen), 500):
                    rows = [
                        row for episode in chosen[start : start + 500] for row in rows_of(episode)
                    ]
                    writer.write_table(pa.Table.from_pylist(rows, schema))
                    counts[name] += len(rows)
        return counts
