"""Events over DDS."""

import json

from support import cli, cli_json, until
from support.live import String


def test_events_are_stamped_and_a_repeated_id_is_stored_once(nodes, peer):
    nodes.start(only=["task_context"])
    first = peer.emit("notice", id="once", data={"n": 1}, unknown_field=True)
    again = peer.emit("notice", id="once", data={"n": 2})
    other = peer.emit("notice")

    assert again == first
    assert (first["seq"], other["seq"], first["origin"]) == (1, 2, "emit")
    assert cli_json("events", "--data-dir", nodes.data_dir.path) == [first, other]
    assert peer.send("events", after_seq=1)["events"] == [other]


def test_a_bad_event_becomes_an_alarm_that_names_the_cause(nodes, peer):
    nodes.start(only=["task_context"])
    peer.emit("notice")
    bad = {
        "{not json": "not JSON",
        "[1]": "not a JSON object",
        '{"type": "oops", "source": "skill"}': "`type`",
        '{"type": "fail"}': "`source` is missing",
        json.dumps({"type": "fail", "source": "skill", "data": {"x": "y" * 100_000}}): "65536",
    }
    for text in bad:
        peer.emitter.publish(String(data=text))
    peer.emitter.publish(b"\0\1\0\0\3\0\0\0\xff\xfe\0")
    peer.emit("notice")

    alarms = [event["data"]["message"] for event in peer.events if event["type"] == "alarm"]
    assert len(alarms) == len(bad) + 1
    assert all(cause in alarm for cause, alarm in zip(bad.values(), alarms, strict=False))


def test_a_burst_is_published_whole_and_in_order(nodes, peer):
    nodes.start(only=["task_context"])
    peer.emit("notice")
    for number in range(2000):
        peer.emitter.publish(
            String(data=json.dumps({"type": "notice", "source": "skill", "id": number}))
        )
    until(lambda: peer.events[-1]["id"] == "1999")
    assert [event["id"] for event in peer.events[-2000:]] == list(map(str, range(2000)))


def test_emit_from_the_command_line_is_logged_before_it_returns(nodes):
    nodes.start(only=["task_context"])
    printed = cli("emit", "alarm", "--code", "hot\x1b[2J", "--data", '{"c": 80}').stdout.strip()

    (event,) = cli_json("events", "--data-dir", nodes.data_dir.path)
    assert (event["id"], event["source"], event["data"]) == (printed, "operator", {"c": 80})
    assert "\x1b" not in cli("events", "--data-dir", nodes.data_dir.path).stdout
    assert "hot\\x1b[2J" in nodes.output.read_text()
    assert "`type`" in cli("emit", "bogus", check=False).stderr
