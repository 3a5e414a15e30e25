"""Versions, files and parameters."""

import hashlib
import os

import pytest

from memory_layer.base.secrets import mask_secrets
from memory_layer.capture.parameters import ParameterHistory
from memory_layer.capture.software_versions import ProvenanceSettings, flag_changes, survey


def test_a_file_that_has_changed_since_the_start_is_flagged(tmp_path):
    paths = [tmp_path / name for name in ("touched", "replaced", "deleted", "absent")]
    for path in paths[:3]:
        path.write_text("old")
    at_start = survey(ProvenanceSettings(files=paths, git=[tmp_path / "absent"]), None)
    os.utime(paths[0], (0, 0))
    paths[1].write_text("new!")
    paths[2].unlink()

    found = flag_changes(at_start)
    assert [entry.get("changed_since_start") for entry in found["files"]] == [
        False,
        True,
        True,
        None,
    ]
    assert found["files"][1]["sha256"] == hashlib.sha256(b"old").hexdigest()
    assert found["files"][1]["sha256_now"] == hashlib.sha256(b"new!").hexdigest()
    assert found["files"][3]["error"]
    assert found["git"][0]["error"]


def test_parameters_are_given_as_they_stood_even_for_a_node_that_has_gone():
    history = ParameterHistory()
    history.changed("/arm", "kp", 2, when=11)
    history.listed("/arm", {"kp": 1, "kd": float("nan")}, asked_at=10)
    history.changed("/arm", "kp", 3, when=20)
    history.present(set(), now=25)

    assert history.at(15)["/arm"]["values"] == {"kd": "nan", "kp": 2}
    assert history.at(30)["/arm"]["values"]["kp"] == 3
    assert history.at(30)["/arm"]["note"] == "left the ROS graph 5 s before the trigger"


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("db.password", "x", "***"),
        ("apiKey", "x", "***"),
        ("url", "postgres://me:pw@host/db", "postgres://***@host/db"),
        ("note", "Bearer abcdefgh1234", "Bearer ***"),
        ("low_pass", 5, 5),
        ("max_tokens", 5, 5),
    ],
)
def test_secrets_are_masked_and_ordinary_values_are_not(name, value, kept):
    assert mask_secrets({name: value}) == {name: kept}
