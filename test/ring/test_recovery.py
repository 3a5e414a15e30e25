"""What a reader makes of a ring that is being lapped, or that a power cut has torn."""

import subprocess
import sys

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from memory_layer.ring.reader import Ring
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
