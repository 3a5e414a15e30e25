"""What each release stored still opens, and gives the answers that it gave then."""

import json
import shutil

import pytest

from memory_layer import Experience, __version__
from memory_layer.diagnosis import baseline
from memory_layer.stats import store
from support import cli, cli_json, contents, manifest, surface
from support.bench import Tasks
from support.golden import CONFIG, GOLDEN, READING, ask, run
from support.scenes import TABLE, Scene

# These read nothing stored, except `replay`, which needs ROS: see test/ros/test_released.py.
NOT_ASKED = {
    "replay",
    "baseline learn",
    "baseline show",  # it is asked of each format's own golden case
    *"check schema scan import dump emit takeover correction release resume abort mute".split(),
    *(f"plan {op}" for op in "add depend merge replace rollback undo set tell".split()),
}


@pytest.fixture(params=sorted(path.parent.name for path in GOLDEN.glob("*/answers.json")))
def release(request, tmp_path):
    return shutil.copytree(GOLDEN / request.param, tmp_path / "release")


def cut_to(old, new):
    """A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return pytest.approx(new, rel=1e-12, abs=1e-6) if isinstance(new, float) else new


def test_this_release_has_golden_files():
    assert (GOLDEN / __version__ / "answers.json").exists()


def test_the_verbs_give_the_answers_that_they_gave(release):
    then = json.loads((release / "answers.json").read_text())
    for question, answer in then["answers"].items():
        assert answer, question
        assert cut_to(answer, ask(release, question, then["case"])) == answer, question


def test_every_reading_verb_gives_text_and_its_released_json_fields(release):
    case = json.loads((release / "answers.json").read_text())["case"]
    printed = set()
    for question in READING:
        printed.update(surface.fields_of(ask(release, question, case), f"{question}: "))
    if (release / "answers.json").read_bytes() == (GOLDEN / "0.1.0/answers.json").read_bytes():
        assert sorted(surface.released("printed") - printed) == []
    for question in READING:
        assert run(release, question, case).strip(), question


@pytest.mark.parametrize("version", range(1, baseline.FORMAT + 1))
def test_a_baseline_of_each_format_gives_the_verdict_that_it_gave(version):
    folder = GOLDEN / f"baseline-{version}"
    then = json.loads((folder / "verdict.json").read_text())
    assert cut_to(then, cli_json("show", folder / "case")["verdict"]) == then
    assert cli_json("baseline", "show", folder / "case")["format"] == version


@pytest.mark.parametrize("version", range(1, store.FORMAT + 1))
def test_counts_of_each_format_give_the_figures_that_they_gave(version, tmp_path):
    folder = shutil.copytree(GOLDEN / f"stats-{version}", tmp_path / "data")
    Tasks(folder / "log.db")  # a new log, as after damage to the old one
    for question, then in json.loads((folder / "stats.json").read_text()).items():
        assert cut_to(then, cli_json(*question.split(), "--data-dir", folder)) == then


def test_no_reading_verb_is_left_out():
    asked = [f"{question} " for question in READING]
    for words, command in surface.commands():
        if "as_json" in [each.name for each in command.params] and words not in NOT_ASKED:
            assert any(question.startswith(f"{words} ") for question in asked), words


def test_show_names_parameters_that_were_stored_without_their_changes(release):
    case = json.loads((release / "answers.json").read_text())["case"]
    assert "/controller: 1 values\n" in run(release, "show {case}", case)


def test_a_case_is_whole_by_itself(release, tmp_path):
    (case,) = (release / "pool").iterdir()
    cli("export", case, "--signal", "load", "-o", tmp_path / "load.csv")
    loads = [row.split(",")[-1] for row in (tmp_path / "load.csv").read_text().split()[1:]]
    assert (len(loads), set(map(float, loads))) == (len(contents(case, "/load")), {1, 9})
    cli("import", case, "--data-dir", tmp_path / "laptop")
    assert len(cli_json("cases", "--label", "external", "--data-dir", tmp_path / "laptop")) == 1


def test_the_nodes_go_on_from_where_that_release_stopped(release):
    scene = Scene(release, CONFIG, TABLE)
    assert (scene.task.task_id, scene.task.status) == ("open", "interrupted")
    scene.wait(1)
    (case,) = (case for case in scene.cases() if manifest(case)["code"] == "unfinished")
    assert manifest(case)["cut_short"]
    assert len(contents(case, "/load")) >= 40
    assert scene.refused("resume", id="c0") == "id_reused"
    scene.do("abort", id="new")
    with Experience(release / "data") as memory:
        memory.reflect()
        assert "pull" in memory.recall("the door is stuck")[0]["text"]
    assert len(cli_json("episodes", "--data-dir", release / "data")) == 4
