"""Limits on emitted events."""

from memory_layer.timeline.inbox import MAX_RATE, Inbox
from support.bench import START, later


def test_past_the_rate_limit_chatter_is_dropped_by_name_and_a_failure_is_not():
    inbox = Inbox("robot")
    inbox.put([b'{"type": "notice", "source": "skill"}'] * (2 * MAX_RATE + 7), START, [])
    inbox.put([b'{"type": "fail", "source": "skill"}'], START, [])
    refusal, *events = inbox.take(10**6, START)
    assert (refusal.code, refusal.data["count"], events[-1].type) == ("events_dropped", 7, "fail")
    assert f"{MAX_RATE} a second" in refusal.data["message"]


def test_a_flood_of_malformed_events_is_counted_and_its_secrets_are_not_quoted():
    inbox = Inbox("robot")
    inbox.put([b"GET /?password=hunter2"] * 50, START, [])
    assert [alarm.data["begins"] for alarm in inbox.take(99, START)] == ["GET /?password=***"] * 20
    (rest,) = inbox.take(99, later(START, 1))
    assert (rest.code, rest.data["count"]) == ("malformed_event", 30)
