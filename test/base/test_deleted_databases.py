"""What was acknowledged stays, whoever else opens or deletes the file."""

import shutil
import subprocess
import sys

import pytest

from memory_layer import Experience
from memory_layer.lessons.store import Store
from memory_layer.timeline.log import LogReader
from support import ROOT
from support.bench import Tasks

TWO_IN_ONE_PROGRAM = """
import sys
from memory_layer import Experience
first, second = Experience(sys.argv[1]), Experience(sys.argv[1])
for line in sys.stdin:
    for memory in (first, second):
        memory.start("sort").end(True)
    print(flush=True)
"""


def episodes(folder):
    with Store.reading(folder / "lessons.db") as store:
        return len(list(store.each_episode()))


def test_a_second_connection_does_not_cost_a_program_its_locks(tmp_path):
    command = [sys.executable, "-c", TWO_IN_ONE_PROGRAM, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as program:
        for _ in range(6):
            print(file=program.stdin, flush=True)
            assert program.stdout.readline()
            Store.writing(tmp_path / "lessons.db").close()  # with no lock, it drops the journal
            assert (tmp_path / "lessons.db-wal").exists()
        program.kill()
    assert episodes(tmp_path) == 12


def test_lessons_that_are_deleted_under_a_program_are_written_again(tmp_path):
    with Experience(tmp_path / "data") as memory:
        memory.start("before").end(True)
        trace = memory.start("across")
        shutil.rmtree(tmp_path / "data")
        trace.end(True)
        assert episodes(tmp_path / "data") == 2


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "data").mkdir()
    started = Tasks(tmp_path / "data/log.db", "task: t\nphases: [a, b]")
    started.do("start", task="t")
    started.emit(code="before")
    return started


def on_disk(tasks):
    with LogReader(tasks.path) as log:
        return [event.code for event in log.latest(None) if event.code]


@pytest.mark.parametrize("name", [".", "log.db", "log.db-wal", "log.db-shm"])
def test_a_log_that_is_deleted_is_written_again_before_anything_is_acknowledged(tasks, name):
    reader = LogReader(tasks.path)
    path = tasks.path.parent / name
    shutil.rmtree(path.resolve()) if path.is_dir() else path.unlink()
    tasks.emit(code="after")
    assert on_disk(tasks) == ["before", "log_deleted", "after"]
    assert tasks.result()["phase"] == "b"
    reader.refresh()
    assert reader.last_seq() == tasks.events()[-1].seq


def test_a_log_that_is_deleted_during_a_commit_is_written_again(tasks):
    def delete(step):
        step.log(None, "notice", code="during")
        shutil.rmtree(tasks.path.parent)

    assert tasks.log_writer.serve(tasks.now, actions=[delete]).stored
    assert on_disk(tasks) == ["before", "during"]


def test_a_file_in_the_logs_place_is_kept_beside_it(tasks):
    tasks.path.unlink()
    tasks.path.write_text("a backup")
    tasks.tick()
    assert on_disk(tasks) == ["before", "log_deleted"]
    kept = [path for path in tasks.path.parent.glob("log.db.replaced-*") if path.name[-1].isdigit()]
    assert [path.read_text() for path in kept] == ["a backup"]


def test_while_a_deleted_log_cannot_be_written_again_nothing_is_acknowledged(tasks):
    shutil.rmtree(tasks.path.parent)
    tasks.path.parent.touch()
    assert tasks.refused("abort") == "storage"
    tasks.path.parent.unlink()
    assert tasks.result()["phase"] == "b"
    assert on_disk(tasks) == ["before", "log_deleted"]
