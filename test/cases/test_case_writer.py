"""What the one writer of cases works out for the nodes, `scan` and `rerun` alike."""

import pytest

from memory_layer.bags.writer import PortableWriter
from memory_layer.cases.manifest import Gap, GapReason, TopicReport, read_manifest
from memory_layer.cases.opening import Opening
from memory_layer.cases.writer import CaseContent, write_case
from support import manifest, read_mcap
from support.bench import COUNTER
from support.golden import GOLDEN

WHOLE = read_manifest(min((GOLDEN / "0.1.0/data/cases").iterdir())).model_copy(
    update={"gaps": [], "topics": [], "cut_short": None}
)
GAP = Gap(start=1, end=2, reason=GapReason.STALL)


def write(folder, events=(), **fields):
    content = CaseContent(WHOLE.model_copy(update=fields), Opening(), [], events, (100, 200), 0)
    write_case(content, folder / "case", PortableWriter())
    return folder / "case"


@pytest.mark.parametrize(
    "missing",
    [
        {},
        {"cut_short": "the nodes stopped"},
        {"gaps": [GAP]},
        {"topics": [TopicReport.of(COUNTER, gaps=[GAP])]},
        {"topics": [TopicReport.of(COUNTER, lost=1)]},
    ],
)
def test_a_case_is_complete_only_if_nothing_is_missing(tmp_path, missing):
    assert manifest(write(tmp_path, **missing))["complete"] == (not missing)


def test_an_event_from_outside_the_window_does_not_lengthen_the_bag(tmp_path):
    case = write(tmp_path, [(time, WHOLE.trigger) for time in (5, 150, 900)])
    assert [time for _, time, _ in read_mcap(case)] == [100, 150, 200]
