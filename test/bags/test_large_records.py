"""A small file that unpacks to gigabytes is streamed or refused."""

import bz2
import struct
import tracemalloc

import lz4.frame
import pytest
import zstandard
from mcap.writer import Writer

from memory_layer.bags import decompression, mcap_file
from memory_layer.bags.msg_folders import MsgFolders
from memory_layer.bags.reader import Bag
from support.messages import FLOAT, write_bag

LIMIT, BOMB = 2_000_000, 50_000_000


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(decompression, "MAX_RECORD", LIMIT)
    monkeypatch.setattr(mcap_file, "_CHECKED_FIRST", LIMIT)
    monkeypatch.setattr(mcap_file, "_MOST_TO_SORT", LIMIT)


def write_mcap(path, times, size, chunk_size=2**40):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=chunk_size)
        writer.start()
        channel = writer.register_channel(
            "/t", "cdr", writer.register_schema(FLOAT, "ros2msg", b"")
        )
        for time in times:
            writer.add_message(channel, time, bytes(size), time)
        writer.finish()
    return path


def read(path, **options):
    """Its times and warnings, within a fraction of the memory that it unpacks to."""
    bag = Bag(path, MsgFolders())
    tracemalloc.start()
    try:
        times = [message[1] for message in bag.messages(**options)]
        assert tracemalloc.get_traced_memory()[1] < BOMB / 5
    finally:
        tracemalloc.stop()
    return times, " ".join(bag.warnings)


@pytest.mark.parametrize("any_order", [False, True])
def test_a_huge_chunk_is_streamed_and_a_huge_message_is_refused(tmp_path, any_order):
    many = write_mcap(tmp_path / "many.mcap", range(500), BOMB // 500)
    assert read(many, any_order=any_order) == (list(range(500)), "")
    one = write_mcap(tmp_path / "one.mcap", [1], BOMB)
    assert "limit of 2.0 MB" in read(one, any_order=any_order)[1]


def test_a_chunk_that_lies_about_its_size_is_refused(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", range(500), BOMB // 500)
    content = bytearray(path.read_bytes())
    chunk = 8 + 9 + struct.unpack_from("<Q", content, 9)[0]
    struct.pack_into("<Q", content, chunk + 9 + 16, 1000)
    path.write_bytes(content)
    assert "larger than it declares" in read(path)[1]


def test_chunks_that_overlap_are_read_in_order_of_time(tmp_path):
    times = [time + 7 * (time % 3) for time in range(100)]
    assert read(write_mcap(tmp_path / "a.mcap", times, 100, 1000)) == (sorted(times), "")


def test_a_compressed_message_is_refused_past_the_limit(tmp_path):
    bag = write_bag(tmp_path / "bag", [("/t", FLOAT, 1, zstandard.compress(bytes(BOMB)))])
    assert "limit of 2.0 MB" in read(bag)[1]


@pytest.mark.parametrize(("name", "compress"), [("bz2", bz2.compress), ("lz4", lz4.frame.compress)])
def test_a_ros_1_chunk_is_refused_past_the_limit(tmp_path, name, compress):
    def sized(content):
        return struct.pack("<I", len(content)) + content

    header = sized(b"op=\5") + sized(b"compression=" + name.encode())
    path = tmp_path / "a.bag"
    path.write_bytes(b"#ROSBAG V2.0\n" + sized(header) + sized(compress(bytes(BOMB))))
    assert "limit of 2.0 MB" in read(path)[1]
