"""A case's signals as one table, in CSV or Parquet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from memory_layer.base import files
from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import printable
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import SignalTrace, left_out, traces_fitting, traces_of
from memory_layer.signals.conditions import Values

Columns = Json
"""Arrays of one length, by name. NaN and None stand for what is missing."""

_ROWS_AT_ONCE = 5000


def chosen_traces(recording: Recording, patterns: Sequence[str]) -> list[SignalTrace]:
    if not (traces := traces_fitting(traces_of(recording), patterns)):
        causes = (*recording.problems, *left_out(recording))
        raise MemoryLayerError("; ".join([f"{recording.folder} has no signals", *causes]))
    return traces


def ticks(start: float, end: float, rate: float) -> Values:
    return np.arange(np.ceil(start * rate), np.floor(end * rate) + 1) / rate


def table_of(
    recording: Recording,
    traces: Sequence[SignalTrace],
    held_at: Values | None,
    task_id: str | None = None,
) -> Columns:
    """A row for each instant with a sample; or for the given times, with each value held."""
    clocks = {id(trace.times): trace.times for trace in traces}
    times = np.unique(np.concatenate(list(clocks.values()))) if held_at is None else held_at
    phases = np.full(len(times), None)
    for attempt in recording.attempts:
        if (task_id or recording.manifest.trigger.task_id) in (None, attempt.task_id):
            phases[
                (times >= attempt.start)
                & (times < (np.inf if attempt.end is None else attempt.end))
            ] = attempt.phase
    since_trigger = times.round(6) + 0.0  # with no negative zero
    columns = {"time": times + recording.manifest.time, "since_trigger": since_trigger}
    columns["phase"] = phases
    for trace in traces:
        name = f"signal.{trace.name}" if trace.name in columns else trace.name
        if held_at is None:
            columns[name] = np.full(len(times), np.nan)
            columns[name][times.searchsorted(trace.times)] = trace.values
        else:
            columns[name] = trace.held_at(times)
    return columns


def rounded_columns(columns: Columns) -> list[str]:
    """Signals are doubles, which can't hold every 64-bit integer."""
    numbers = {name: values for name, values in columns.items() if values.dtype != object}
    sizes = {name: np.abs(values) for name, values in numbers.items()}
    return [name for name, size in sizes.items() if ((size > 2**53) & (size <= 2.0**64)).any()]


def _text(value: object) -> str:
    """A spreadsheet would run text that begins like a formula."""
    text = printable(value or "")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(columns: Columns, file: IO[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_text, columns))
    for start in range(0, len(columns["time"]), _ROWS_AT_ONCE):
        parts = [values[start : start + _ROWS_AT_ONCE] for values in columns.values()]
        cells = [
            list(map(_text, part))
            if part.dtype == object
            else [v if v == v else None for v in part.tolist()]
            for part in parts
        ]
        writer.writerows(zip(*cells, strict=True))


def arrow_columns(columns: Columns) -> Json:
    import pyarrow as pa

    return {
        name: pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
        for name, values in columns.items()
    }


def write_parquet(columns: Columns, path: Path, metadata: Mapping[str, str]) -> None:
    need_extra("review", "Parquet", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(
        pa.table(arrow_columns(columns), metadata=dict(metadata)), path, compression="zstd"
    )


def case_table(recording: Recording, signals: Sequence[str], rate: float | None) -> Columns:
    """With a `rate`, its rows are evenly spaced."""
    traces = chosen_traces(recording, signals)
    start, end = min(t.times[0] for t in traces), max(t.times[-1] for t in traces)
    return table_of(recording, traces, ticks(start, end, rate) if rate else None)


def save_table(columns: Columns, path: Path, kind: str, case_id: str) -> None:
    with files.drafting(path) as draft:
        if kind == "parquet":
            write_parquet(columns, draft, {"case_id": case_id})
            return
        # The mark tells a spreadsheet that this is UTF-8. Plain ASCII goes without.
        is_plain = all(str(text).isascii() for text in (*columns, *set(columns["phase"])))
        with draft.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
            write_csv(columns, file)
