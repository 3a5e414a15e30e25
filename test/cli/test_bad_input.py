"""Each verb's guards: a mistake is refused with its cause, and what is stored stays as it was."""

import json
import shlex
import shutil

import pytest

from support import cli, cli_json
from support.golden import GOLDEN

FIRST, CASE = "20270115-080002-df715da1", "20270115-080007-b1af7fe0"
MISTAKES = {
    "cases --since 1h --until 2h": "--since must be earlier than --until",
    "check": "give the FILE",
    "events --follow --json": "--follow",
    "show": "give either a CASE or --task",
    "show 20270115": FIRST,
    "show 20270115-080008-5472c8eb": "still being captured",
    "episode absent": "absent",
    "episode retried --phase grsp": "did you mean grasp?",
    "recall": "give some TEXT",
    "lessons explain absent": "matches no",
    "label {case} --note " + "x" * 10_001: "a note is limited",
    "report {case} --code slip": "filters are for the index",
    "report {case} -o /dev/null": "not a regular file",
    "export {case} -o {data}/cases/{case}/case.json --format csv": "part of the case",
    "export {case} -o {data}/a.xlsx": ".csv or .parquet",
    "export {case} --code slip": "filters are for training data",
    "import {data}/log.db": "is not a folder",
    "scan {data}/absent --config {config}": "there is no bag at",
    "scan {data}/spool --config {config}": "is not a bag",
    "init {data}/cases/{case} -o {config}": "or --force",
    "rerun {case} --with a --simulate b": "not both",
    "rerun {case} --with ' '": "is empty",
    "rerun {case} --no-sandbox": "need --with or --simulate",
    "rerun {case} --speed nan": "nan is not a number",
    "replay {case} --headless": "--headless needs --gazebo",
    "replay {case} --start soon": "not a duration",
    "replay {case} --start 1h": "-2",
    "plan add jar --slot item": "is not NAME=VALUE",
    "plan replace order-7 other": "the plan itself",
    "plan show -w order-8": "order-7",
    "plan tell more --url file:///etc --model m": "must begin with http",
    "sync": "give --fleet URL",
}


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(GOLDEN / "0.1.0" / "data", tmp_path / "data")


def stored(data):
    return {path: path.read_bytes() for path in (data / "cases").glob("*/*")}


@pytest.mark.parametrize("typed", MISTAKES, ids=lambda typed: typed[:50])
def test_a_mistake_is_refused_with_its_cause(data, tmp_path, typed):
    (config := tmp_path / "memory.yaml").write_text("profile: gazebo")
    before = stored(data)
    words = [word.format(case=CASE, data=data, config=config) for word in shlex.split(typed)]
    assert MISTAKES[typed] in cli(*words, "--data-dir", data, check=False).stderr
    assert (stored(data), config.read_text()) == (before, "profile: gazebo")


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([], "not a JSON object"),
        ({"format": 1, "history": [1]}, "its history"),
        ({"format": 1, "pinned": "yes"}, "true or false"),
    ],
)
def test_damaged_labels_are_named_and_never_overwritten(data, labels, cause):
    (path := data / "cases" / CASE / "labels.json").write_text(json.dumps(labels))
    assert cause in cli("label", path.parent, "--pin", check=False).stderr
    assert "(unreadable)" in cli("cases", "--data-dir", data).stdout
    assert json.loads(path.read_text()) == labels


def test_a_damaged_case_is_named_and_hides_no_other(data):
    (data / "cases" / CASE / "case.json").write_text('{"format": 1}')
    assert f"{CASE}/case.json is damaged" in cli("cases", "--data-dir", data).stderr
    assert [row["case_id"] for row in cli_json("cases", "--data-dir", data)] == [FIRST]


def test_import_never_takes_another_case_for_the_one_with_its_id(data, tmp_path):
    other = shutil.copytree(data / "cases" / FIRST, tmp_path / "other")
    fields = json.loads((other / "case.json").read_text())
    (other / "case.json").write_text(json.dumps(fields | {"case_id": CASE}))
    assert "another case" in cli("import", other, "--data-dir", data, check=False).stderr
