"""What must outlast a power cut is flushed to the disk, and before it gets its name."""

import os
import sqlite3
from pathlib import Path

import pytest

from memory_layer.base import database
from memory_layer.base.errors import MemoryLayerError
from memory_layer.ring import segment
from support.bench import Bench

SCHEMA = "CREATE TABLE t (x)"


@pytest.fixture
def flushed(monkeypatch):
    """The path that each file had when it was flushed, by its inode."""
    paths, fsync = {}, os.fsync

    def noting(descriptor):
        fsync(descriptor)
        paths[os.fstat(descriptor).st_ino] = Path(os.readlink(f"/proc/self/fd/{descriptor}"))

    monkeypatch.setattr(os, "fsync", noting)
    return paths


@pytest.fixture
def bench(tmp_path):
    started = Bench(tmp_path, "window: {before: 1s, after: 1s}")
    started.wait(2)
    started.emit()
    return started


def test_an_open_capture_and_its_messages_are_flushed_to_the_spool(bench, flushed):
    bench.wait(0.1)
    (capture,) = bench.data_dir.captures.iterdir()
    segments = list(bench.data_dir.spool.rglob("*.part"))
    assert segments
    assert flushed[capture.stat().st_ino] != capture
    assert all(flushed[path.stat().st_ino] != path for path in segments)
    assert {capture.parent, segments[0].parent} <= set(flushed.values())


def test_a_case_is_flushed_whole_before_it_appears(bench, flushed):
    bench.wait(1.2)
    flushed.clear()
    (case,) = bench.cases()
    for path in (case, *case.iterdir()):
        assert flushed[path.stat().st_ino].name == path.name
        assert not flushed[path.stat().st_ino].is_relative_to(case)
    assert case.parent in flushed.values()


def test_every_commit_waits_for_the_disk(tmp_path):
    full = 2
    db = database.open_for_writing(tmp_path / "a.db", SCHEMA, 1)
    assert db.execute("PRAGMA synchronous").fetchone() == (full,)


def test_a_ring_reserves_its_memory_so_that_a_full_disk_is_an_error_and_no_sigbus(tmp_path):
    segment.SegmentWriter(tmp_path / "0.seg", 2**20, 10, "epoch", 0).close()
    assert (tmp_path / "0.seg").stat().st_blocks * 512 >= 2**20


def test_a_file_that_is_no_database_keeps_its_journal(tmp_path):
    (tmp_path / "a.db").write_bytes(b"overwritten" * 1000)
    (tmp_path / "a.db-wal").write_bytes(b"the only copy")
    with pytest.raises(sqlite3.DatabaseError):
        database.open_for_writing(tmp_path / "a.db", SCHEMA, 1)
    assert (tmp_path / "a.db-wal").read_bytes() == b"the only copy"


@pytest.mark.parametrize("opener", [database.open_for_writing, database.open_for_reading])
def test_a_database_of_a_later_release_is_refused(tmp_path, opener):
    database.open_for_writing(tmp_path / "a.db", SCHEMA, 2).close()
    with pytest.raises(MemoryLayerError, match="format version 2"):
        opener(tmp_path / "a.db", SCHEMA, 1)


def test_a_ring_of_a_later_release_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(segment, "FORMAT", 2)
        segment.SegmentWriter(tmp_path / "0.seg", 4096, 10, "epoch", 0).close()
    with pytest.raises(MemoryLayerError, match="format version 2"):
        segment.Segment.open(tmp_path / "0.seg")


def test_a_segment_with_a_torn_header_is_passed_over(tmp_path):
    segment.SegmentWriter(path := tmp_path / "0.seg", 4096, 10, "epoch", 0).close()
    assert segment.Segment.open(path).epoch == "epoch"
    path.write_bytes(path.read_bytes().replace(b"epoch", b"ep\0\0\0"))
    assert segment.Segment.open(path) is None
