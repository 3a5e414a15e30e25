"""Recall by meaning, with the real model and index. `make test-embeddings` installs them."""

import pytest

from memory_layer import Experience
from memory_layer.lessons.embeddings import DEFAULT_MODEL
from support import cli
from support.questions import scores

REMEDIES = {
    "the cup slipped out of the gripper": "dry the fingers",
    "the battery is nearly empty": "go to the charger",
    "the door is locked": "ask for the key",
    "the camera is blinded by sunlight": "lower the exposure",
}


def test_a_question_in_other_words_or_in_chinese_finds_its_lesson(tmp_path):
    with Experience(tmp_path) as memory:
        for goal, action in REMEDIES.items():
            with memory.start(goal) as episode:
                episode.step(action=action)
        memory.reflect()
        assert memory.recall("电池快没电了") == []
        memory.reflect(model=DEFAULT_MODEL)
        found = memory.recall("电池快没电了")
        assert [each["action"] for each in found] == ["go to the charger"]
        assert memory.recall("too much glare in the picture")[0]["action"] == "lower the exposure"
        assert memory.recall("who won the world cup final of 1998 in France") == []
        cli("lessons", "forget", found[0]["lesson_id"], "--data-dir", tmp_path)
        assert memory.recall("电池快没电了") == []
        for index in tmp_path.glob("*.usearch"):
            index.write_bytes(b"damaged")
        assert memory.recall("locked door")[0]["action"] == "ask for the key"
        memory.reflect()
        assert memory.recall("门锁着")[0]["action"] == "ask for the key"
        with pytest.raises(Exception, match="cannot load the model"):
            memory.reflect(model=str(tmp_path / "absent"))


def test_four_in_five_questions_in_other_words_find_their_lesson(tmp_path):
    found = scores(tmp_path, "development", DEFAULT_MODEL)
    assert min(found["en"], found["zh"]) >= 0.8 * 40
    assert (found["same"] >= 15, found["different"] <= 1) == (True, True)


def test_notes_that_mean_the_same_become_one_lesson_and_opposites_do_not(tmp_path):
    notes = ["wiped the camera lens", "cleaned the camera lens", "擦了摄像头的镜头"]
    with Experience(tmp_path) as memory:
        for note in (*notes, "pushed the door open", "pulled the door open"):
            with memory.start("look") as episode:
                episode.step(action="look", code="blurred")
                episode.step(action=note, ok=True)

        def counts():
            found = memory.recall(task="look", code="blurred", limit=9, tokens=999)
            return sorted(each["count"] for each in found)

        memory.reflect()
        assert counts() == [1] * 5
        memory.reflect(model=DEFAULT_MODEL)
        assert counts() == [1, 1, 3]
        memory.reflect(model="")
        assert counts() == [1] * 5
