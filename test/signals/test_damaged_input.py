"""Our own parsers of messages and conditions, fed damaged input."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer.bags.message_types import structure
from memory_layer.base import cdr
from memory_layer.ring.segment import Batch
from memory_layer.signals.conditions import parse_condition
from memory_layer.signals.decoder import Decoder
from memory_layer.signals.field_path import FieldPath
from support.messages import IMU, JOINTS, blank, imu, joints, pack, topic

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
POINT = blank(f"{TRAJECTORY}Point", positions=np.array([1.0, 2.0]))
EXAMPLES = [
    (JOINTS, "position", joints(["hip", "knee"], [1, 2])),
    (IMU, "orientation", imu(0.3)),
    (
        TRAJECTORY,
        "points[0].positions",
        pack(blank(TRAJECTORY, joint_names=["a", "b"], points=[POINT])),
    ),
]
JUNK = st.binary(max_size=8) | st.sampled_from([b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 4, b"\1"])
EDITS = st.lists(st.tuples(st.integers(0, 90), st.sampled_from([0, 1, 4, 999]), JUNK), max_size=3)


def edited(content, edits):
    for place, cut, junk in edits:
        content = content[:place] + junk + content[place + cut :]
    return content


@settings(max_examples=400)
@given(st.sampled_from(EXAMPLES), st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_message_changes_no_other_messages_values(example, damage):
    kind, path, good = example
    fields = structure(kind, topic("/t", kind).definition)

    def decoder():
        return Decoder(fields, [FieldPath.of(fields, path)])

    (clean,) = decoder().decode(Batch.of([good], [0]))
    contents = [good, *(edited(good, edits) for edits in damage), good]
    used = decoder()
    for batch in (contents[1:-1], contents):
        (table,) = used.decode(Batch.of(batch, range(len(batch))))
        assert table.values.shape == (len(batch), len(table.labels))
    columns = [table.labels.index(label) for label in clean.labels]
    assert (table.values[[0, -1]][:, columns] == clean.values).all()


@given(EDITS)
def test_a_damaged_string_gives_no_more_than_it_has(edits):
    content = edited(cdr.pack_string("some text"), edits)
    assert cdr.unpack_string(content) in content


WORDS = "a b[0] 1 -2.5 1e999 50ms ( ) [ ] , + - * / < == and or not for abs( max( bit( true".split()
WORDS += ["\0", "é", "'", ".", ":", "**", "lambda", "if", "9" * 400, "(" * 60, "-" * 200, "\ud800"]
CONDITIONS = ["abs(a) > 0.8 and not b[1] for 50ms", "max(a, b) / 2 <= 1 < bit(a, 3) or finite(b)"]


@settings(max_examples=600)
@given(
    st.sampled_from(CONDITIONS),
    st.lists(st.tuples(st.integers(0, 45), st.integers(0, 6), st.sampled_from(WORDS)), max_size=3),
)
def test_a_damaged_condition_is_refused_with_a_message_or_gives_truth_values(text, edits):
    try:
        condition = parse_condition(edited(text, edits))
    except ValueError:
        return
    values = np.array([[0, 1], [np.nan, np.inf], [-1e308, 1e308]])
    truth = condition.evaluate(dict.fromkeys(condition.signals, values))
    assert set(truth[~np.isnan(truth)]) <= {0, 1}
    assert condition.throughout(lambda _: (-1e308, 1e308)) in (None, True, False)
    assert parse_condition(str(condition)).text == condition.text
