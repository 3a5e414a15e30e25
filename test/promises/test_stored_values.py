"""Text that format 1 stores, and that the code branches on, keeps its meaning."""

import pytest
from pydantic import ValidationError

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.secrets import MASK
from memory_layer.cases.differences import differences
from memory_layer.cases.manifest import Gap, GapReason, LastSuccess
from memory_layer.cases.opening import read_opening
from memory_layer.cases.provenance import Provenance
from memory_layer.lessons.recovery import RecoveryAction, RecoveryKind

GAPS = {
    "state_window was not running": GapReason.NOT_RUNNING,
    "the recording had not begun": GapReason.NOT_BEGUN,
    "the recording has nothing here": GapReason.NOT_IN_BAG,
    "state_window was held up; messages that waited in its queues were kept": GapReason.STALL,
    "state_window had just started, and may not have found the publisher yet": (
        GapReason.UNDISCOVERED
    ),
    "the ring no longer held these messages": GapReason.OVERWRITTEN,
    "a reason from a later release": "a reason from a later release",
}


@pytest.mark.parametrize("stored", GAPS)
def test_a_gaps_reason_is_understood_and_written_back_unchanged(stored):
    gap = Gap.model_validate({"start": 1, "end": 2, "reason": stored})
    assert gap.reason == GAPS[stored]
    assert gap.explanation == gap.model_dump(mode="json")["reason"] == stored


@pytest.mark.parametrize(
    ("stored", "kind", "phase"),
    [
        ("retry", RecoveryKind.RETRY, ""),
        ("roll back to reach", RecoveryKind.ROLLBACK, "reach"),
        ("an operator resumes at grasp", RecoveryKind.RESUME, "grasp"),
        ("go to lift", RecoveryKind.GO_TO, "lift"),
    ],
)
def test_a_lessons_action_is_understood_and_written_the_same(stored, kind, phase):
    action = RecoveryAction(kind, phase)
    assert RecoveryAction.parse(stored) == RecoveryAction.parse(f"{stored} with x = 2") == action
    assert str(action) == stored


def test_masked_parameters_are_read_as_absent_and_other_wrong_ones_are_refused():
    stored = {"/a": MASK, "/b": {"values": MASK, "changes": MASK}, "/c": {"values": {"kp": MASK}}}
    nodes = Provenance.model_validate({"parameters": stored}).parameters
    assert [node.values for node in nodes.values()] == [{}, {}, {"kp": MASK}]
    with pytest.raises(ValidationError):
        Provenance.model_validate({"parameters": {"/a": "text"}})


def test_a_masked_kind_in_the_last_success_is_not_taken_for_a_change():
    facts = {"package": MASK, "input": {"force": 2}}
    stored = {"event_id": "e", "wall_time": 1, "task_id": None, "attempt": None, "facts": facts}
    success = LastSuccess.model_validate(stored)
    now = {"package": {"numpy": "2.0"}, "input": {"force": 3}}
    assert [str(each) for each in differences(success.unmasked, now)] == ["input force: 2 -> 3"]
    assert success.model_dump(exclude_unset=True) == stored


def test_an_opening_that_is_no_object_is_called_that(tmp_path):
    (tmp_path / "opening.json").write_text("[]")
    with pytest.raises(
        MemoryLayerError, match=r"opening\.json is damaged: it is not a JSON object"
    ):
        read_opening(tmp_path)
