"""A thread that opens a database while another replaces it must not harm the new one."""

import contextlib
import sqlite3
import threading

from memory_layer.base import database
from memory_layer.base.errors import MemoryLayerError
from memory_layer.config.robot_setup import Setup
from memory_layer.service.log_upkeep import LogUpkeep
from support.bench import Bench

SCHEMA = "CREATE TABLE numbers (n INTEGER)"


def test_a_reader_never_pairs_the_old_file_with_the_new_journal(tmp_path, monkeypatch):
    path, written = tmp_path / "log.db", []
    path.write_bytes(b"ruined" * 1000)
    (tmp_path / "log.db-wal").write_bytes(b"the newest events")

    def replace():
        database.set_aside(path)
        written.append(database.open_for_writing(path, SCHEMA, 1))
        written[0].execute("INSERT INTO numbers VALUES (1)")

    writer, connect = threading.Thread(target=replace), sqlite3.connect

    def connect_and_be_overtaken(*arguments, **options):
        """SQLite has opened the file by now, and opens its journal at the first query."""
        db = connect(*arguments, **options)
        if writer.ident is None:
            writer.start()
            writer.join(0.3)
            assert not written
        return db

    monkeypatch.setattr(sqlite3, "connect", connect_and_be_overtaken)
    with contextlib.suppress(MemoryLayerError):
        database.open_for_reading(path, SCHEMA, 1).close()
    writer.join()
    with contextlib.closing(written[0]) as db:
        db.execute("INSERT INTO numbers VALUES (2)")
        assert db.execute("SELECT sum(n) FROM numbers").fetchone() == (3,)


def test_damage_that_was_found_in_the_old_log_does_not_set_the_new_one_aside(tmp_path):
    bench = Bench(tmp_path)
    bench.recorder.log.close()
    bench.log_writer.close()
    bench.data_dir.log.write_bytes(b"ruined" * 1000)
    upkeep = LogUpkeep(Setup(bench.config, bench.data_dir, "robot"), bench.log_writer)
    upkeep._verify()
    for _ in range(2):
        bench.log_writer.serve(bench.now)
    upkeep.actions(bench.now)
    assert bench.log_writer.problem is None
    assert len(list(bench.data_dir.path.glob("log.db.damaged-*[0-9]"))) == 1
