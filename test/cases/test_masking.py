"""Secrets are masked in every file of a case, and names never are."""

import json

import pytest

from memory_layer.base.secrets import mask_secrets
from memory_layer.cases.loading import Detail
from memory_layer.cases.recording import Recording
from memory_layer.config.fleet import FleetSettings
from memory_layer.fleet.privacy import Privacy
from memory_layer.fleet.staging import stage
from memory_layer.report.case_page import case_page
from support import cli, cli_json, manifest, read_mcap
from support.messages import FLOAT, number
from support.scenes import Scene

CONFIG = """
window: {before: 2s, after: 0.2s}
signals:
  insert_token: {topic: /x}
  has_key: {topic: /x}
detectors:
  secret_door: {when: insert_token > 3 and has_key!=0}
"""
TABLE = """
task: snack
slots: [api_key]
phases:
  grasp_cookie: {timeout: 30s, requires: has_key==has_key}
  insert_token: {timeout: 40s}
retry: {limit: 1}
"""


@pytest.fixture
def case(tmp_path):
    scene = Scene(tmp_path, CONFIG, TABLE)
    scene.signal_source.values["has_key==has_key"] = True
    scene.signal_source.snapshot = lambda: {"signals": {"insert_token": 0.5}}
    scene.stream("/x", FLOAT, number)
    slots = {"api_key": "hunter1", "erp": {"password": 1234567, "host": "erp"}}
    attempt = scene.do("start", task="snack", slots=slots)["attempt"]
    scene.do("claim", attempt=attempt, owner="a", inputs={"auth": {"user": "hunter2"}})
    scene.result(outputs={"session_token": "hunter3"})
    scene.wait(2.5)
    scene.do("set", slots={"api_key": "hunter4"})
    scene.emit(type="change", data={"secret": "hunter5"}, ref="https://me:hunter6@host/a")
    scene.wait(0.6)
    scene.do("takeover", reason="see http://host/?token=hunter7")
    scene.do("release", phase="insert_token")
    cli("label", found := scene.last_case(), "--note", "password=hunter8")
    return found


def test_no_file_of_a_case_has_a_secret(case):
    texts = [path.read_bytes() for path in case.glob("*.json")]
    everything = b"".join([*texts, *(content for _, _, content in read_mcap(case))])
    assert b"hunter" not in everything
    assert b"1234567" not in everything
    slots = manifest(case)["task"]["slots"]
    assert slots == {"api_key": "***", "erp": {"password": "***", "host": "erp"}}


def test_phases_and_signals_keep_their_settings_whatever_they_are_called(case):
    found = manifest(case)
    assert "***" not in json.dumps([found["provenance"]["configuration"], found["task"]["table"]])
    recording = Recording(case)
    assert recording.attempts[0].signals == {"insert_token": 0.5}
    (detection,) = (event for event in recording.events if event.code == "secret_door")
    assert detection.data["values"]["insert_token"] > 3
    assert cli_json("rerun", case, "--data-dir", case.parents[1])


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("insert_token.speed", 0.2, 0.2),
        ("grasp_cookie.retries", 3, 3),
        ("grasp_cookie", {"force": 2.5}, {"force": 2.5}),
        ("token", 123456, "***"),
        ("cookie", {"session": "abc"}, {"session": "***"}),
        ("credentials", [{"pin": 1, "on": True}], [{"pin": "***", "on": True}]),
        ("command", "up --password hunter2 --speed 2", "up --password *** --speed 2"),
        ("command", "up --api-key 'two words' --db-pass=x", "up --api-key '***' --db-pass=***"),
        ("command", "launch a.py token:=abc pwd:=abc", "launch a.py token:=*** pwd:=***"),
        ("command", "up --max-tokens 5 --password --fast", "up --max-tokens 5 --password --fast"),
        ("argv", ["up", "--token", "abc", "--speed", 2], ["up", "--token", "***", "--speed", 2]),
        ("argv", ["--password", "--fast", "token", "a"], ["--password", "--fast", "token", "a"]),
        ("command", "up use_auth:=True insert_token:=0.2", "up use_auth:=True insert_token:=0.2"),
        ("text", '{"argv": ["--token", "abc", "b"]}', '{"argv": ["--token", "***", "b"]}'),
        ("text", '{"command": "up --token abc"}', '{"command": "***"}'),
        ("argv", ["--password=a b", "--pwd", 1234, "c"], ["--password=***", "--pwd", "***", "c"]),
        (
            "message",
            "Command '['up', '--psk', 'a b']' died",
            "Command '['up', '--psk', '***']' died",
        ),
        ("text", '["up","--token","abc","b"]', '["up","--token","***","b"]'),
        ("text", "args: [--password, abc]", "args: [--password, ***]"),
        ("command", "up -password \\\n  abc", "up -password \\\n  ***"),
        ("command", "sh --run 'up --token abc'", "sh --run 'up --token ***'"),
        ("command", """curl -d '{"secret": "a"}' b""", """curl -d '{"secret": "***"}' b"""),
        ("command", "curl -H 'X-Api-Key: a' b", "curl -H 'X-Api-Key: ***' b"),
        ("command", "curl -H 'Authorization: Basic a'", "curl -H 'Authorization: Basic ***'"),
        ("command", "up --no-auth a --password-file b", "up --no-auth a --password-file b"),
        ("command", "up token_timeout:=30 --low-pass 5", "up token_timeout:=30 --low-pass 5"),
        ("message", "insert_token: no answer", "insert_token: no answer"),
        ("command", "up --pwd a]b\\c d", "up --pwd *** d"),
        ("note", "the password is wrong; re-token it", "the password is wrong; re-token it"),
    ],
)
def test_values_are_masked_and_keys_and_lists_stay(name, value, masked):
    assert mask_secrets(value, name) == masked


def test_a_fleet_that_masks_every_key_still_gets_a_case_that_opens(case, tmp_path):
    stage(case, staged := tmp_path / "staged", Privacy(FleetSettings(mask_keys=["*"]), "/", None))
    recording = Recording(staged, Detail.OVERVIEW)
    assert "grasp_cookie" in case_page(recording)
    assert recording.attempts[0].slots == {"api_key": "***", "erp": "***"}
    assert [attempt.number for attempt in recording.attempts] == [1, 1, 1]
    assert recording.manifest.takeovers[0].duration is not None
