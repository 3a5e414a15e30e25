"""The verbs that need no ROS."""

import json
import shutil
import subprocess
import sys

import pytest

from memory_layer.cases import index
from support import ROOT, cli, cli_json
from support.bench import Bench


@pytest.fixture
def bench(tmp_path):
    started = Bench(tmp_path, "window: {before: 1s, after: 0s}")
    for code in ("first", "second", "[red]third\x1b[0m"):
        started.wait(1)
        started.emit(code=code)
    started.wait(0.1)
    started.cases()
    index.update(started.data_dir)
    return started


def test_cases_are_listed_from_their_folders_whatever_the_index_says(bench):
    folder = bench.data_dir.path
    first, second, third = cli_json("cases", "--data-dir", folder)
    assert cli_json("cases", "--data-dir", folder, "--limit", 1) == [third]
    assert cli_json("cases", "--data-dir", folder, "--code", "second") == [second]
    assert "[red]third\\x1b[0m" in cli("cases", "--data-dir", folder).stdout
    shutil.rmtree(third["path"])
    assert cli_json("cases", "--data-dir", folder, "--limit", 1) == [second]
    bench.data_dir.index.write_bytes(b"damaged" * 1000)
    assert cli_json("cases", "--data-dir", folder, "--limit", 0) == [first, second]
    assert "damaged" in index.update(bench.data_dir)[0]
    assert list(folder.glob("cases.db.damaged-*"))


def test_no_control_code_reaches_the_terminal_in_a_line_a_warning_or_an_error(bench):
    clear, case = "\x1b[2J", bench.cases()[0]
    (bench.data_dir.cases / clear).mkdir()
    line = cli("label", case, "--note", clear).stdout
    warning = cli("cases", "--data-dir", bench.data_dir.path).stderr
    error = cli("show", bench.data_dir.cases / clear, check=False).stderr
    for printed in (line, warning, error):
        assert (clear in printed, "\\x1b[2J" in printed) == (False, True)


def test_a_case_copied_anywhere_shows_without_ros(bench, tmp_path):
    copy = shutil.copytree(bench.cases()[0], tmp_path / "on a laptop")
    code = "import sys; sys.modules['rclpy'] = None; import memory_layer.__main__"
    done = subprocess.run(
        [sys.executable, "-c", code, "show", copy, "--json"],
        capture_output=True,
        check=True,
        cwd=ROOT,
    )
    assert json.loads(done.stdout)["code"] == "first"


def test_a_case_from_a_later_release_is_refused_by_its_version(bench):
    path = bench.cases()[0] / "case.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 99}))
    assert "format version 99" in cli("show", path.parent, check=False).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cases", "--data-dir", "/no/such"], "no data directory at /no/such"),
        (["show", "nothing"], "neither a folder nor a case"),
        (["show", ROOT], "has no case.json"),
        (["evnts"], "did you mean events?"),
        (["run", "--config", "/no/such.yaml"], "cannot read it"),
        (["run", "--before", "long"], "not a duration"),
        (["run", "--namespace", "7 up"], "not a ROS namespace"),
    ],
)
def test_a_failure_exits_non_zero_and_names_its_cause(arguments, cause):
    assert cause in cli(*arguments, check=False).stderr


def test_an_unknown_case_in_an_empty_data_directory_suggests_another(tmp_path):
    failed = cli("show", "339d", "--data-dir", tmp_path, check=False)
    assert "there are none: do you need --data-dir?" in failed.stderr


def test_one_case_is_not_called_cases(bench):
    for case in bench.cases()[1:]:
        shutil.rmtree(case)
    status = cli("status", "--data-dir", bench.data_dir.path, check=False)
    assert ": 1 case, and events" in status.stdout


def test_schema_describes_every_payload():
    schemas = cli_json("schema")
    assert schemas["emit"]["required"] == ["type", "source"]
    assert {"Start", "Result", "TakeOver"} <= set(schemas["command"]["$defs"])
    assert cli_json("schema", "case") == schemas["case"]
