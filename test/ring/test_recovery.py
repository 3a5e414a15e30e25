"""What a reader makes of a ring that is being lapped, or that a power cut has torn."""

import contextlib
import subprocess
import sys

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from memory_layer.base.errors import MemoryLayerError
from memory_layer.ring.reader import Ring
from memory_layer.ring.segment import Batch, Segment, SegmentWriter, _header_sum
from support import ROOT, contents, manifest, until
from support.bench import Bench, counted

WRITER = """
import itertools, pathlib, sys
from memory_layer.ring.writer import RingWriter
from memory_layer.ring.segment import Batch
from memory_layer.ring.topic import Topic
topic = RingWriter(pathlib.Path(sys.argv[1]), 1_000_000, 10**18).add(Topic(name="/t", type="t"))
for n in itertools.count(1):
    topic.append("e", Batch.of([bytes([n % 251]) * (500 + n % 7)], [n]))
"""


def test_a_reader_never_sees_a_torn_record_while_a_real_writer_laps_it(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], cwd=ROOT) as writer:
        try:
            (track,) = until(lambda: [t for g in Ring(tmp_path).generations() for t in g.tracks()])
            newest = 0
            while newest < 40_000:  # twenty times round
                assert writer.poll() is None
                for segment in track.segments(newest_first=True):
                    batch = segment.read()
                    for n, content in zip(batch.times.tolist(), batch.messages(), strict=True):
                        assert content == bytes([n % 251]) * (500 + n % 7)
                        newest = max(newest, n)
        finally:
            writer.kill()


@settings(max_examples=60, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(
            st.integers(0, 99),
            st.integers(0, 9000),
            st.binary(min_size=1, max_size=64),
            st.booleans(),
        ),
        max_size=4,
    )
)
def test_whatever_is_torn_salvage_gives_only_true_messages_and_admits_the_rest(
    tmp_path_factory, damage
):
    bench = Bench(tmp_path_factory.mktemp("torn"))
    bench.wait(7)
    bench.counter.close_segment()
    segments = sorted(bench.data_dir.ring.rglob("*.seg"))
    for which, place, junk, cut in damage:
        with segments[which % len(segments)].open("r+b") as file:
            if cut:
                file.truncate(place)
            else:
                (file.seek(place), file.write(junk))
    bench.recorder.salvage(Ring(bench.data_dir.ring).generations()[0], "robot")
    bench.recorder.poll(bench.now)

    (case,) = bench.cases()
    found, true = contents(case, "/counter"), list(map(counted, range(700)))
    kept = set(found)
    assert found == [content for content in true if content in kept]
    (report,) = manifest(case)["topics"]
    assert found == true[: len(found)] or report["lost"] or report["gaps"]


@settings(max_examples=300)
@given(st.integers(0, 63), st.binary(min_size=1, max_size=8), st.booleans(), st.integers(0, 5000))
def test_a_damaged_header_gives_only_true_messages_or_none(
    tmp_path_factory, place, junk, checksum_fits, size
):
    path, true = tmp_path_factory.mktemp("header") / "0.seg", list(map(counted, range(10)))
    writer = SegmentWriter(path, 4096, 20, "epoch", 0)
    writer.append(Batch.of(true, range(10)))
    writer.close()
    content = bytearray(path.read_bytes())
    content[place : place + len(junk)] = junk
    if checksum_fits:
        content[60:64] = _header_sum(bytes(content[:64])).to_bytes(4, "little")
    path.write_bytes(content[:size])
    opened = None
    with contextlib.suppress(MemoryLayerError):  # a later format
        opened = Segment.open(path)
    stored = opened.read() if opened else Batch.of([], [])
    found = stored.intact().messages()
    assert found == [message for message in true if message in found]
    assert stored.detached().intact().messages() == found
