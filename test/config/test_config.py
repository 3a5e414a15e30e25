"""Configuration as people type it."""

import json

import pytest

from memory_layer.config.document import ConfigError
from memory_layer.config.robot_setup import load_setup
from support import ROOT, cli


def load(folder, text, table=None, **overrides):
    if table:
        (folder / "table.yaml").write_text(table)
    (folder / "memory.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_setup(config=str(folder / "memory.yaml"), **overrides)


def problems(folder, text, table=None):
    with pytest.raises(ConfigError) as raised:
        load(folder, text, table)
    return [(problem.line, problem.message) for problem in raised.value.problems]


@pytest.mark.parametrize("typed", ["500ms", "0.5 s", "0.5", "'.5s'", "5e-1"])
def test_durations(tmp_path, typed):
    assert load(tmp_path, f"window: {{after: {typed}}}").config.window.after == 0.5


def test_encodings_paths_and_words_that_yaml_would_reinterpret(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    text = "\ufeffrobot_id: Zoë\r\nversion:\xa01.10\r\ndata_dir: ~/d\r\n"
    text += "tasks: table.yaml\r\ntopics:\r\n"
    setup = load(
        tmp_path, text, "task: 7\nphases:\n  on:\n  no: {}\nretry: [{phase: no, limit: 3.0}]"
    )
    assert (setup.robot_id, setup.config.version) == ("Zoë", "1.10")
    assert str(setup.data_dir.path) == "/home/someone/d"
    assert (list(setup.tables["7"].phases), setup.tables["7"].retry[0].limit) == (["on", "no"], 3)


def test_overrides_beat_the_file(tmp_path):
    setup = load(tmp_path, "robot_id: a\nwindow: {before: 9, after: 2}", robot_id="b", after="1s")
    assert (setup.robot_id, setup.config.window.before, setup.config.window.after) == ("b", 9, 1)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("version: a\nversion: b", 2, "duplicate key 'version', first given on line 1"),
        ("window:\n\tbefore: 1", 2, "tab"),
        ("\nwindow:\n  befor: 1", 3, "did you mean before?"),
        ("window: {after: soon}", 1, "not a duration"),
        ("topics:\n  - /a\n  - {name: /b, role: boss}", 3, "'state', 'command' or 'operator'"),
        ("topics:\n  - /a b", 2, "not a topic name"),
        ("triggers:\n  - {}\n  - {type: failure}", 3, "'fail'"),
        ("\ntasks: [absent.yaml]", 2, "there is no file"),
        (
            "signals: {tilt: {topic: /i}}\ndetectors:\n  fall: {when: tlt > 1}",
            3,
            "did you mean tilt?",
        ),
        ("signals:\n  a: {of: a}", 2, "made of itself"),
        ("signals:\n  a: {topic: /a, as: contact}", 2, "needs `above`"),
        ("signals:\n  a: {topic: /a, field: b..c}", 2, "not a field path"),
        ("signals:\n  a: {}", 2, "give either a `topic`"),
        ("signals:\n  a: {topic: /a*}", 2, "not a pattern"),
        ("signals:\n  a: {of: b}", 2, "unknown signal 'b'"),
        ("signals:\n  if: {topic: /a}", 2, "a condition couldn't use 'if'"),
        ("signals:\n  a: {topic: /a}\n  b: {of: a, field: x}", 3, "need a `topic`"),
        ("signals:\n  a: {topic: /a}\n  b: {of: a, as: support}", 3, "two contact signals"),
        ("signals:\n  a: {topic: /a}\n  b: {of: [a, a]}", 3, "only `as: support`"),
        (
            "signals:\n  a: {topic: /a, as: age}\n  b: {of: a}",
            3,
            "`as: age` signal cannot be used in `of`",
        ),
        ("signals:\n  a: {topic: /a, above: 1}", 2, "is for `as: contact`"),
        ("signals:\n  a: {topic: /a, as: tilt, reference: [0, 0, 0]}", 2, "all zeros"),
        ("signals:\n  a: {topic: /a, when_silent: 0}", 2, "needs `max_age`"),
        ("signals:\n  a: {topic: /a, divide_by: {knee: 0}}", 2, "divide by zero"),
        ("detectors: {d: {}}", 1, "`when` is missing"),
        ("fleet: {url: 'postgresql://me:hunter2@host/db'}", 1, "keep the password out"),
        ("/**: {ros__parameters: {}}", 1, "a ROS parameter file"),
        ("task: pick\nphases: [a]", None, "this is a task table"),
        ("version: \x07", 1, "character"),
        ("profile: gazebo\ndetectors: {fal: off}", 2, "did you mean fall?"),
        ("profile: gazebo\nremap: {imus: /i}", 2, "did you mean imu?"),
        ("signals:\n  a: {topic: x, divide_by_mode: {1: {b: 2}}}", 2, "`of: [SIGNAL, MODE]`"),
        ("\nprofile: unitree", 2, "did you mean unitree_g1?"),
        ("detectors: {d: {when: a for 1s, for: 2s}}", 1, "give the duration only once"),
        ("- a", 1, "expected keys"),
        ("a: !!python/object/apply:os.system [ls]", 1, "not supported"),
        ("a: &a [*a]", 1, "limit"),
        (b"\nrobot_id: Zo\xeb", 2, "not UTF-8"),
    ],
)
def test_each_error_has_its_line_and_cause(tmp_path, text, line, cause):
    ((found_line, message),) = problems(tmp_path, text)
    assert found_line == line
    assert cause in message


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("retry: [{phase: grsp}]", "unknown phase 'grsp'; did you mean grasp?"),
        ("rollback: [{to: nowhere}]", "unknown phase"),
        ("recovery: {look: {next: reach}}", "unreachable"),
        ("retry: [{phase: grasp}, {phase: grasp, code: slip}]", "can never match"),
        ("retry: [{phase: grasp}, {phase: reach}, {code: slip}]", "can never match"),
        ("recovery: {a: {next: a}}\nrollback: [{to: a}]", "loop for ever: a -> a"),
        ("recovery: {a: {}}\nrollback: [{to: a}]", "needs `next`"),
        ("retry: [{}]\nmode: follow", "no effect"),
    ],
)
def test_a_table_that_cannot_work_is_refused(tmp_path, rest, cause):
    ((line, message),) = problems(
        tmp_path, "tasks: [table.yaml]", f"task: t\nphases: [reach, grasp]\n{rest}"
    )
    assert line == 3
    assert cause in message


def test_check_gives_every_error_with_its_file_and_line(tmp_path):
    (path := tmp_path / "memory.yaml").write_text("topcs: []\nwindow: {after: -1}")
    done = cli("check", path, "--json", check=False)
    assert [error["line"] for error in json.loads(done.stdout)["errors"]] == [1, 2]
    assert f"{path}:1: " in done.stderr
    assert f"{path}:2: " in done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda path: path.name)
def test_every_shipped_file_is_valid(path):
    assert "is valid" in cli("check", path).stdout
