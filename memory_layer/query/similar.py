"""Finding the cases that are most like one case: by the relations that broke, and by the signals.

Each trace around the trigger is summed up in seven statistics. Each statistic becomes a rank among
all the cases, so that units and outliers don't matter. Two cases are as far apart as their ranks,
averaged within each signal and then across signals.
"""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import ValidationError

from memory_layer.base import database
from memory_layer.base.data_dir import BASELINE_FILE, DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json, Payload
from memory_layer.base.progress import Notify, ProgressBar
from memory_layer.cases import labels
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import CaseRow
from memory_layer.diagnosis.case_check import CaseCheck
from memory_layer.diagnosis.store import file_versions
from memory_layer.query import similar_breaks
from memory_layer.query.archive import Archive
from memory_layer.query.similar_breaks import BreakSummary
from memory_layer.signals.conditions import Values
from memory_layer.timeline.filters import Query

FORMAT = 2
_SCHEMA = "CREATE TABLE fingerprints (case_id TEXT PRIMARY KEY, body TEXT NOT NULL)"
_AROUND = (-3.0, 1.0)  # seconds; the whole window, for a signal with too few samples there
_FEWEST = 15
_OTHER_SIZE = 30
_UNSHARED = 0.5  # the distance for a signal that the other case lacks: more than a random pair's

Statistics = dict[str, dict[str, list[float]]]
"""By signal and column."""


class Fingerprint(Payload):
    """What a case is compared by."""

    signals: Statistics
    blamed: BreakSummary | None
    judged_by: list[int] = []  # for a case with no baseline of its own: the data directory's files


def _statistics(values: Values) -> list[float]:
    steps = np.abs(np.diff(values)) if len(values) > 1 else np.zeros(1)
    level = (values.mean(), values.std(), values.min(), values.max(), np.median(values))
    found = (*level, steps.mean(), steps.max())
    return [float(f"{value:.6g}") for value in found]


def _is_a_counter(values: Values) -> bool:
    """It says only how long the robot had run."""
    return len(values) > _FEWEST and bool(
        ((np.diff(values) > 0) & (values[1:] == values[1:].round())).all()
    )


def fingerprint(recording: Recording) -> Fingerprint:
    blamed = BreakSummary.of(CaseCheck(recording))
    return Fingerprint(signals=_signal_statistics(recording), blamed=blamed)


def _signal_statistics(recording: Recording) -> Statistics:
    found: Statistics = {}
    for name, channel in recording.channels.items():
        samples = recording.frame.samples[name]
        if channel.quantity in ("pose", "orientation") or not len(samples):
            continue  # where the robot was, and which way it faced, say nothing
        times, values = recording.seconds(samples.times), samples.values
        columns = dict(zip(samples.labels, values.T, strict=True))
        if channel.quantity == "age":
            ticks = np.linspace(recording.bag.start, recording.bag.end, 1000).astype(np.int64)
            times = recording.seconds(ticks)
            columns = {"": recording.frame.at(name, ticks)[:, 0].round(1)}
        elif samples.labels == ("x", "y", "z"):
            columns["norm"] = np.linalg.norm(values, axis=1)
        near = (times >= _AROUND[0]) & (times <= _AROUND[1])
        for label, column in columns.items():
            if not channel.configured and _is_a_counter(column):
                continue
            chosen = column[near] if near.sum() >= _FEWEST else column
            if len(chosen := chosen[np.abs(chosen) < 1e100]):
                found.setdefault(name, {})[label] = _statistics(chosen)
    return found


def _cached(body: str) -> Fingerprint | None:
    """None for one that an earlier release made."""
    try:
        return Fingerprint.model_validate_json(body)
    except ValidationError:
        return None


def fingerprints(
    data_dir: DataDir, rows: Iterable[CaseRow], warn: Notify
) -> dict[str, Fingerprint]:
    """By case id. They are kept in a cache, where the data directory can be written."""
    try:
        db = database.open_for_writing(data_dir.path / "fingerprints.db", _SCHEMA, FORMAT)
        db.execute("PRAGMA synchronous = NORMAL")
        known = dict(db.execute("SELECT * FROM fingerprints"))
    except (sqlite3.Error, OSError, MemoryLayerError):
        db, known = database.empty(_SCHEMA), {}
    found, baselines = {}, file_versions(data_dir)
    with contextlib.closing(db):
        for row in rows:
            judged_by = [] if (row.folder / BASELINE_FILE).exists() else baselines
            own = _cached(known.get(row.case_id, ""))
            if own is None or own.judged_by != judged_by:
                try:
                    own = fingerprint(Recording(row.folder, Detail.OVERVIEW))
                except (MemoryLayerError, OSError) as error:
                    warn(str(error))
                    continue
                own.judged_by = judged_by
                with contextlib.suppress(sqlite3.Error):
                    body = own.model_dump_json()
                    db.execute("REPLACE INTO fingerprints VALUES (?, ?)", (row.case_id, body))
            found[row.case_id] = own
        with contextlib.suppress(sqlite3.Error):
            gone = [(key,) for key in known if not (data_dir.cases / key).exists()]
            db.executemany("DELETE FROM fingerprints WHERE case_id = ?", gone)
    return found


def distances(wanted: Statistics, others: Sequence[Statistics]) -> Values:
    """From 0 to 1; NaN for a case that has none of the same signals."""
    by_signal = []
    for signal, columns in wanted.items():
        apart = []
        for label, own in columns.items():
            table = np.array(
                [own, *(o.get(signal, {}).get(label, [np.nan] * len(own)) for o in others)]
            )
            known = ~np.isnan(table[:, 0])
            ranks = np.full(table.shape, np.nan)
            for index, column in enumerate(table[known].T):
                ordered = np.sort(column)
                ranks[known, index] = (
                    ordered.searchsorted(column) + ordered.searchsorted(column, "right")
                ) / 2
            apart.append(np.abs(ranks[1:] - ranks[0]).mean(axis=1) / known.sum())
        mean = np.nan_to_num(apart, nan=_UNSHARED).mean(axis=0)
        by_signal.append(np.where(np.isnan(apart).all(axis=0), np.nan, mean))
    shared = ~np.isnan(by_signal).all(axis=0)
    return np.where(shared, np.nan_to_num(by_signal, nan=_UNSHARED).mean(axis=0), np.nan)


class SimilarCase(CaseRow):
    """A case, with its `distance` from 0 to 1."""

    distance: float


def nearest(
    wanted: Fingerprint, rows: Sequence[CaseRow], prints: dict[str, Fingerprint]
) -> list[SimilarCase]:
    """Nearest first."""
    if not wanted.signals:
        raise MemoryLayerError("this case has no signals to compare")
    rows = [row for row in rows if row.case_id in prints]
    apart = distances(wanted.signals, [prints[row.case_id].signals for row in rows]).tolist()
    found = []
    for row, by_signals in zip(rows, apart, strict=True):
        if not np.isnan(by_signals):
            whole = similar_breaks.distance(wanted.blamed, prints[row.case_id].blamed, by_signals)
            found.append(SimilarCase(**dict(row), distance=round(whole, 6)))
    return sorted(found, key=lambda row: row.distance)


def similar_cases(
    archive: Archive, case: str, query: Query, limit: int, progress: ProgressBar
) -> tuple[list[SimilarCase], dict[str, Json]]:
    """The nearest of the cases that fit a query, and the labels that they suggest."""
    recording = Recording(archive.folder(case), Detail.OVERVIEW)
    rows = [row for row in archive.cases(query, 0) if not row.rerun_of]
    rows = [row for row in rows if row.case_id != recording.manifest.case_id]
    with progress("reading cases", len(rows)) as advance:
        prints = fingerprints(archive.data_dir, (row for row in rows if advance(1)), archive.warn)
    wanted = fingerprint(recording)
    found = nearest(wanted, rows, prints)[: limit or None]
    return found, suggest([row for row in found if is_near(wanted, row, prints)])


def is_near(wanted: Fingerprint, other: SimilarCase, prints: dict[str, Fingerprint]) -> bool:
    """Whether the same relation broke first, or else the signals are well nearer than chance."""
    if wanted.blamed or prints[other.case_id].blamed:
        return other.distance < similar_breaks.NEAR
    among = len(prints) + 1
    if other.distance >= 0.8 * (among + 1) / (3 * among):
        return False
    return _size_ratio(wanted.signals, prints[other.case_id].signals) < _OTHER_SIZE


def _size_ratio(one: Statistics, other: Statistics) -> float:
    """How many times more the one's signals vary. By rank, even an outlier has a neighbour."""
    ratios = []
    for signal in one.keys() & other.keys():
        sizes = [max(column[1] for column in each[signal].values()) for each in (one, other)]
        ratios.append((max(sizes) + 1e-9) / (min(sizes) + 1e-9))
    return float(np.median(ratios))


def suggest(neighbours: Sequence[SimilarCase]) -> dict[str, Json]:
    """For each label, that of the nearest case which has one."""
    found = {}
    for key in labels.VALUES:
        given = [(v, row.case_id) for row in neighbours if (v := getattr(row.labels, key, None))]
        if given:
            votes = Counter(value for value, _ in given)
            value, case_id = given[0]
            found[key] = {"value": value, "from": case_id, "agree": votes[value], "of": len(given)}
    return found
