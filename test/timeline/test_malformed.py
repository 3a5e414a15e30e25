"""Whatever plainly reports a failure makes a case."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer.cases.masking import masked_event
from memory_layer.timeline.inbox import Inbox
from support import manifest
from support.bench import START, Bench

FAIL = {"id": "a", "type": "fail", "source": "skill", "code": "drop"}
NESTED = {"data": {"id": "cup", "type": "timeout", "code": "E17", "at": [1, {"z": 2.5}]}}


def taken(text, now=START):
    inbox = Inbox("robot")
    inbox.put([text if isinstance(text, bytes) else text.encode()], now, [])
    return inbox.take(9, now)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (json.dumps(FAIL | {"source": "gripper"}), "gripper"),
        (json.dumps(FAIL)[:-1] + ",}", "skill"),
        (json.dumps(FAIL)[:-1], "skill"),
        (str(FAIL), "skill"),
        (str(NESTED | FAIL), "skill"),
        (json.dumps(NESTED | FAIL)[:-1] + ",}", "skill"),
        (json.dumps(FAIL).replace(",", ""), "skill"),
        ("id=a type=fail source=skill code=drop", "skill"),
        ("{id: a, type: fail, source: skill, code: drop}", "skill"),
        (json.dumps(json.dumps(FAIL)), "skill"),
        (json.dumps(FAIL).replace('"', "\u201d"), "skill"),
        (json.dumps(FAIL | {"type": "FAILED", "source": "Skill/Grasp"}), "skill/Grasp"),
        (json.dumps(FAIL | {"source": None}), "unknown"),
        (json.dumps(FAIL | {"data": "text", "stamp": "now", "scope": "all"}), "skill"),
        (json.dumps({"data": {"cloud": [0.5] * 30_000}} | FAIL), "skill"),
        (json.dumps(FAIL)[:-1].encode() + b', "message": "\xff"}', "skill"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_it_is_logged_with_its_id_and_its_text_beside_an_alarm(text, source):
    warning, failure = taken(text)
    assert warning.code in ("malformed_event", "oversized_event")
    assert (failure.id, failure.type, failure.source, failure.code) == ("a", "fail", source, "drop")
    assert failure.data["malformed"]["text"].startswith(("{", "id=a"))
    assert failure.data.get("id") is None or failure.data.items() >= NESTED["data"].items()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("FAILED: the gripper dropped it", "fail"),
        ('{"type": "estop", "source": "safety", "scope": "stop"}', "alarm"),
        ('{"type": "notice", "source": "gripper", "data": {"type": "fail"}}', None),
        ('{"type": "success", "source": "skill", "message": "no failure",}', None),
        ("nothing failed", None),
        ("Error-free run", None),
        (
            '{"data": {"type": "error", "scope": "stop"}, "type": "success", "source": "skill",}',
            None,
        ),
    ],
)
def test_only_what_is_plainly_a_failure_counts_as_one(text, kind):
    assert [event.type for event in taken(text)[1:]] == [kind] * bool(kind)


def test_its_case_has_a_warning_with_the_text_and_no_secret(tmp_path):
    bench = Bench(tmp_path, "window: {after: 0s}")
    text = '{"type": "fail", "source": "gripper", "api_key": "hunter2",}'
    bench.log_writer.serve(bench.now, events=taken(text, bench.now))
    bench.wait(0.2)
    (case,) = bench.cases()
    assert text.replace("hunter2", "***") in manifest(case)["warnings"][0]
    assert "hunter2" not in repr(bench.events())


@pytest.mark.parametrize(
    "text",
    [
        '{"type": "fail", "data": {"credentials": {"user": "x", "pw": "hunter2"}},}',
        '{"type": "fail", "data": {"secret": ["a", "hunter2"]},}',
        json.dumps(json.dumps(FAIL | {"data": {"password": "hunter2"}})),
        json.dumps(FAIL | {"data": {"body": json.dumps({"password": "hunter2"})}}),
        json.dumps(FAIL | {"source": "x", "data": {"body": json.dumps({"password": "hunter2"})}}),
        json.dumps(FAIL | {"data": json.dumps({"password": "hunter2"})}),
    ],
)
def test_a_secret_at_any_depth_of_the_text_reaches_no_case(text):
    assert "hunter2" not in repr(list(map(masked_event, taken(text))))


def test_a_failed_result_that_is_refused_moves_no_task_and_makes_one_case(tmp_path):
    bench = Bench(tmp_path, "window: {after: 0s}", "task: t\nphases: [a]")
    attempt = bench.do("start", task="t")["attempt"]
    result = {"id": "r", "attempt": attempt, "ok": False, "code": "drop", "source": "gripper"}
    for fields in (result, result, result | {"ok": True}):
        assert bench.refused("result", **fields) == "malformed"
    bench.wait(0.2)
    (case,) = bench.cases()
    assert (manifest(case)["signature"], bench.task.attempt) == ("t|a|drop|gripper", attempt)


@settings(max_examples=300)
@given(st.integers(0, 70), st.integers(0, 5), st.binary(max_size=6) | st.sampled_from([b'"', b"}"]))
def test_any_damage_gives_events_that_can_be_stored(place, cut, junk):
    text = json.dumps(FAIL).encode()
    events = taken(text[:place] + junk + text[place + cut :])
    assert all(json.loads(event.model_dump_json())["id"] for event in events)
    assert place < 27 or events[-1].type == "fail"
