"""Training data, read back by pandas and DuckDB."""

import json

import pytest

from memory_layer import Experience
from support import cli, cli_json
from support.messages import FLOAT, number
from support.scenes import TABLE, Scene

pandas = pytest.importorskip("pandas", reason="the test extra is not installed")
duckdb = pytest.importorskip("duckdb", reason="the test extra is not installed")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A task that is helped and succeeds, in v1; one that fails, in v2; and an agent's episode."""
    config = "window: {before: 3s, after: 0.5s}\ntriggers: {type: success, scope: task}"
    scene = Scene(tmp_path_factory.mktemp("training"), config, TABLE)
    scene.stream("/x", FLOAT, number)
    scene.stream("/stick", FLOAT, lambda t: 2 <= t <= 3 and number(-t), rate=20, role="operator")
    scene.wait(1)
    scene.do("start", task="pick", task_id="helped")
    scene.wait(1)
    scene.do("takeover", operator="ana", reason="stuck")
    scene.wait(1)
    scene.do("release", phase="grasp")
    scene.wait(1)
    scene.result()
    scene.wait(2)
    scene.signal_source.version = "v2"
    scene.restart()
    scene.stream("/new", FLOAT, number)
    scene.do("start", task="pick", task_id="dropped")
    scene.wait(1)
    scene.result("dropped")
    scene.last_case()
    with Experience(scene.data_dir.path) as memory, memory.start("open the door") as episode:
        episode.step(observation=[1, 2], action="pull", reward=1)
    return scene


def test_episodes_and_takeovers_are_on_one_grid_with_outcome_reward_and_provenance(scene, tmp_path):
    cli("export", "--data-dir", scene.data_dir.path, "-o", tmp_path, "--rate", 10)
    episodes, steps, held, events = (
        pandas.read_parquet(tmp_path / f"{name}.parquet")
        for name in ("episodes", "steps", "takeovers", "events")
    )
    assert sorted(episodes.verdict) == ["assisted", "failure", "success"]
    helped = steps[steps.episode_id == "helped"]
    assert list(helped.t) == pytest.approx([n / 10 for n in range(31)])  # though two cases overlap
    assert list(helped["/x"]) == pytest.approx(list(helped.t + 1), abs=0.011)
    assert (set(helped.reward), helped["/new"].isna().all()) == ({0.6}, True)
    assert list(held["/stick"]) == pytest.approx(list(-2 - held.t), abs=0.051)
    assert (len(held), *held.iloc[0][["operator", "outcome", "operator_topics"]]) == (
        11,
        "ana",
        "succeeded",
        "/stick",
    )
    assert set(held.phase) == {"reach"}
    assert json.loads(held.provenance[0])["version"] == {"robot software": "v1"}
    assert json.loads(events[events.type == "observation"].data.iloc[0]) == {"message": [1, 2]}
    query = f"SELECT outcome, count(\"/new\") FROM '{tmp_path}/steps.parquet' GROUP BY 1 ORDER BY 1"
    assert duckdb.sql(query).fetchall() == [("failed", 10), ("succeeded", 0)]


def test_it_filters_by_outcome_and_version_also_on_imported_cases(scene, tmp_path):
    def rows(data_dir, *filters):
        found = cli_json(
            "export", "--data-dir", data_dir, "-o", tmp_path / "out", "--rate", 10, *filters
        )["rows"]
        return found["episodes"], found["steps"], found["takeovers"]

    assert rows(scene.data_dir.path, "--outcome", "failed") == (1, 11, 0)
    assert rows(scene.data_dir.path, "--version", "v1") == (1, 31, 11)
    assert rows(scene.data_dir.path, "--version", "v9") == (0, 0, 0)
    assert len(pandas.read_parquet(tmp_path / "out" / "steps.parquet")) == 0
    cli("import", scene.data_dir.path, "--data-dir", tmp_path / "laptop")
    assert rows(tmp_path / "laptop", "--outcome", "succeeded") == (0, 31, 11)


def test_a_signal_that_no_case_has_is_a_failure(scene, tmp_path):
    export = ("export", "--data-dir", scene.data_dir.path, "-o", tmp_path, "--signal")
    assert "left out" in cli(*export, "/y", check=False).stderr
    assert {"t", "phase"} <= set(pandas.read_parquet(tmp_path / "steps.parquet"))
    assert cli_json(*export, "/new")["rows"]["steps"]  # only the later case has it
