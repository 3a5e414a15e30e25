"""A reader that follows a live ring lists its files only when the writer has made one."""

import os
import random
import shutil
from types import SimpleNamespace

import pytest

from memory_layer.base.clock import PACKED_SIZE
from memory_layer.base.units import NS
from memory_layer.ring import heartbeat
from memory_layer.ring.cursor import RingReader
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import NEVER, Batch
from memory_layer.ring.writer import RingWriter
from support.bench import COUNTER, START, counted, later


class Live:
    """A writer and a reader, on a host whose clock is moved by hand."""

    def __init__(self, root):
        self.root, self.now, self.sent = root, START, []
        self.ring = Ring(root)
        self.reader = RingReader(self.ring, START.epoch, {COUNTER.name: NEVER})
        self.start_writer()

    def start_writer(self):
        self.writer = RingWriter(self.root, 4_000_000, 30 * NS, live=False)
        self.topic = self.writer.add(COUNTER)

    def drain(self, sizes):
        self.now = later(self.now, 0.075)
        new = [counted(len(self.sent) + n) + bytes(size) for n, size in enumerate(sizes)]
        self.sent += new
        if new:
            self.topic.append(self.now.epoch, Batch.of(new, [self.now.time] * len(new)))
        self.writer.advance(self.now)
        return new

    def read(self, until=None):
        beat = self.ring.heartbeat()
        self.reader.look(beat.time)
        found = self.reader.read(COUNTER.name, until or beat.time)
        return [message for _, batch in found for message in batch.messages()]


@pytest.fixture
def live(tmp_path, monkeypatch):
    made = Live(tmp_path)
    monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic_ns=lambda: made.now.steady))
    return made


@pytest.mark.parametrize("seed", range(4))
def test_each_message_is_read_in_its_own_drain_across_segments_and_restarts(live, seed):
    rng = random.Random(seed)
    for _ in range(400):
        if rng.random() < 0.01:
            if rng.random() < 0.5:
                live.writer.close()
            else:  # killed
                live.now = later(live.now, 0.1)
            live.start_writer()
        new = live.drain([rng.choice([0, 0, 0, 900]) for _ in range(rng.randrange(6))])
        assert live.read() == new


def test_a_reader_that_is_behind_misses_no_segment(live):
    drains = [(live.drain([900] * 5), live.now.time) for _ in range(100)]
    assert [live.read(until) for _, until in drains] == [new for new, _ in drains]


def test_a_steady_topic_is_mostly_read_with_no_listing(live, monkeypatch):
    for _ in range(100):
        assert live.drain([100] * 10) == live.read()
    listed, real = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(live.now) or real(path))
    for _ in range(100):
        assert live.drain([100] * 10) == live.read()
    assert 0 < len(set(listed)) <= 5  # a segment lasts 2 s


def test_it_follows_a_ring_whose_files_were_deleted(live):
    for _ in range(3):
        assert live.drain([0]) == live.read()
    shutil.rmtree(live.root / "generations")
    live.writer.restore()
    new = live.drain([0]) + live.drain([0])
    assert live.read() == new


def test_it_follows_a_writer_that_gives_no_revision(live):
    for _ in range(50):
        new = live.drain([900] * 3)
        old_form = live.writer.folder / "old_clock"
        old_form.write_bytes(live.now.pack()[:PACKED_SIZE])
        old_form.replace(live.writer.folder / "clock")
        assert (live.read(), live.ring.revision()) == (new, None)
