"""No queue drops anything uncounted, a stop loses no event, and no command waits for a case."""

import fcntl
import json
import os
import shutil

import pytest

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.config.model import Config
from memory_layer.config.robot_setup import Setup
from memory_layer.service import outbox, task_context
from memory_layer.service.outbox import Outbox
from memory_layer.service.task_context import TaskContext
from memory_layer.timeline.events import alarm
from support import until
from support.bench import START, Bench, later
from support.golden import GOLDEN


@pytest.fixture
def data_dir(tmp_path):
    made = DataDir(tmp_path / "data")
    made.create()
    made.link_ring(tmp_path / "shm")
    return made


def sent_at_the_next_start(data_dir):
    sent = []
    Outbox(sent.append, data_dir, lambda: later(START, 60)).resend()
    return list(map(json.loads, sent))


@pytest.mark.parametrize("end", ["stop", "kill", "stop on a broken disk"])
def test_alarms_that_the_log_lacks_are_sent_at_the_next_start_with_their_time(data_dir, end):
    first = Outbox(lambda _: None, data_dir, lambda: START)
    first.send(draft := alarm("odd", "text", "failure_trigger"))
    if end == "kill":
        until(lambda: first.resend() or list(data_dir.spool.glob("unlogged/*")))
    else:
        if end != "stop":
            (data_dir.spool / "unlogged").touch()
        assert first.close() == 0
    (again,) = sent_at_the_next_start(data_dir)
    assert (again["id"], again["stamp"]) == (draft.id, START.ros / 1e9)


def test_the_released_file_of_such_alarms_is_read(data_dir):
    shutil.copytree(GOLDEN / "spool-2/spool/unlogged", data_dir.spool / "unlogged")
    assert [event["code"] for event in sent_at_the_next_start(data_dir)] == ["signal_unknown"]


def test_what_the_log_has_is_not_kept(tmp_path):
    bench = Bench(tmp_path)
    waiting = Outbox(lambda text: bench.emit(**json.loads(text)), bench.data_dir, lambda: START)
    waiting.send(alarm("odd", "text", "failure_trigger"))
    waiting.close()
    assert not list(bench.data_dir.spool.glob("unlogged/*"))


def test_a_full_outbox_counts_what_it_drops(data_dir, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 5)
    full = Outbox(lambda _: None, data_dir, lambda: START)
    for _ in range(8):
        full.send(alarm("odd", "text", "failure_trigger"))
    full.close()
    *kept, last = sent_at_the_next_start(data_dir)
    assert (len(kept), last["code"], last["data"]["count"]) == (5, "events_dropped", 3)


def context_in(data_dir):
    return TaskContext(Setup(Config.model_validate({"lessons": {"enabled": False}}), data_dir, "r"))


def command(op, **fields):
    return json.dumps({"id": op, "op": op, **fields}).encode()


def test_commands_past_the_limit_are_counted(data_dir, monkeypatch):
    monkeypatch.setattr(task_context, "MAX_WAITING_COMMANDS", 10)
    context = context_in(data_dir)
    context.receive_commands([command("task")] * 13 + [command("takeover")])
    events = [event for event, _ in context.turn(Moment.now()).events]
    assert [(e.code, e.data.get("count")) for e in events] == [
        ("commands_dropped", 3),
        (None, None),
    ]


def test_events_that_wait_for_a_broken_log_outlast_a_stop(data_dir):
    data_dir.log.mkdir()
    context = context_in(data_dir)
    for code in ("taken", "waiting"):
        event = {"type": "fail", "source": "skill", "code": code}
        context.receive_events([json.dumps(event).encode()], Moment.now())
        assert not context.turn(Moment.now()).stored
    context.close(Moment.now())
    data_dir.log.rmdir()
    logged = context_in(data_dir).turn(Moment.now()).events
    assert [event.code for event, _ in logged] == ["taken", "waiting"]
    assert not context_in(data_dir).turn(Moment.now()).events


@pytest.fixture
def case(tmp_path, data_dir):
    bench = Bench(tmp_path / "other", "window: {after: 0s}")
    bench.emit()
    bench.wait(0.2)
    (made,) = bench.cases()
    return shutil.copytree(made, data_dir.cases / made.name)


def replies(context):
    return [json.loads(text) for text in context.turn(Moment.now()).replies]


def test_a_takeover_is_answered_while_a_label_waits_for_its_case(data_dir, case):
    context = context_in(data_dir)
    fcntl.flock(folder := os.open(case, os.O_RDONLY), fcntl.LOCK_EX)
    label = command("label", case_id=case.name, cause="control")
    context.receive_commands([label, label, command("cases"), command("takeover")])
    assert [reply["id"] for reply in replies(context)] == ["takeover"]
    os.close(folder)
    answered = []
    until(lambda: answered.extend(replies(context)) or len(answered) == 2)
    assert answered[0]["labels"]["cause"] == answered[1]["cases"][0]["labels"]["cause"] == "control"
    context.receive_commands([label])
    assert replies(context) == answered[:1]


def test_a_readers_lock_does_not_hold_up_a_label(data_dir, case):
    context = context_in(data_dir)
    fcntl.flock(folder := os.open(case, os.O_RDONLY), fcntl.LOCK_SH)
    context.receive_commands([command("label", case_id=case.name, pinned=True)])
    assert until(lambda: replies(context))[0]["labels"]["pinned"]
    os.close(folder)
