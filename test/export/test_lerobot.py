"""LeRobot datasets, read back file by file. `make test-lerobot` loads one with LeRobot itself."""

import json

import numpy as np
import pytest

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cases.cameras import picture_of
from memory_layer.cases.retention import Retention, RetentionSettings
from support import cli, cli_json, manifest, teleoperation
from support.bench import START
from support.messages import FLOAT, JOINTS, joints, number
from support.scenes import TABLE, Scene
from support.teleoperation import RAW, colour, raw

pandas = pytest.importorskip("pandas", reason="the lerobot extra is not installed")
av = pytest.importorskip("av", reason="the lerobot extra is not installed")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return teleoperation.shift(tmp_path_factory.mktemp("lerobot"))


def export(data_dir, folder, *options):
    return cli_json("export", "--format", "lerobot", "--data-dir", data_dir, "-o", folder, *options)


def refusal(data_dir, folder, *options):
    arguments = ("export", "--format", "lerobot", "--data-dir", data_dir, "-o", folder, *options)
    done = cli(*arguments, check=False)
    assert done.returncode
    return done.stderr


def frames_in(folder):
    frames = pandas.read_parquet(folder / "data")
    return frames.assign(t=(frames.ros_time_ns - START.ros) / 1e9)


def test_each_frame_has_what_the_robot_saw_and_did_and_who_drove(scene, tmp_path):
    found = export(scene.data_dir.path, tmp_path)
    assert (found["fps"], found["cameras"]) == (10, ["/head/compressed", "/wrist"])
    frames = frames_in(tmp_path)
    helped = frames[frames.episode_index == 0]
    assert list(helped.t) == pytest.approx(np.arange(10, 81) / 10, abs=1e-5)  # from two cases
    assert list(helped.timestamp) == pytest.approx(list(helped.t - 1), abs=1e-5)
    driven = (frames.t > 3.99) & (frames.t < 5.99)
    assert list(frames.is_intervention) == list(driven)
    assert np.allclose(np.stack(frames["observation.state"]), np.outer(frames.t, [1, -1]))
    assert np.allclose(np.stack(frames.action)[:, 0], frames.t + np.where(driven, 100, 1))
    assert list(frames.success) == list(frames.episode_index == 0)
    assert list(frames.t[frames["next.done"]]) == pytest.approx([8, 14])
    for camera in ("head_compressed", "wrist"):
        paths = sorted(tmp_path.glob(f"videos/observation.images.{camera}/*/*.mp4"))
        pictures = [p.to_ndarray(format="rgb24") for path in paths for p in av.open(path).decode()]
        assert np.allclose(np.mean(pictures, (1, 2)), list(map(colour, frames.t)), atol=5)
    assert list(pandas.read_parquet(tmp_path / "meta/tasks.parquet").index) == [
        "pick customer=Acme",
        "拿起杯子",
    ]
    stats = json.loads((tmp_path / "meta/stats.json").read_text())
    assert stats["observation.state"]["mean"] == pytest.approx([frames.t.mean(), -frames.t.mean()])
    assert stats["observation.images.wrist"]["mean"][1] == [[pytest.approx(200 / 255)]]


def test_a_gap_is_skipped_and_splits_the_episode(scene, tmp_path):
    found = export(scene.data_dir.path, tmp_path / "a", "--outcome", "failed")
    assert found["skipped_frames"] == {"/head/compressed": 6}
    spans = frames_in(tmp_path / "a").groupby("episode_index").t.agg(["min", "max"])
    assert np.allclose(spans, [[11.5, 12.5], [13.2, 14]])
    episodes = pandas.read_parquet(tmp_path / "a/meta/episodes")
    assert list(episodes.seconds_into_task) == [0, 1.7]
    assert (set(episodes.task_id), episodes.is_whole_task.any()) == ({"dropped"}, False)
    named = ("--camera", "wrist", "--signal", "/load", "--action", "/policy", "--rate", 20)
    found = export(scene.data_dir.path, tmp_path / "b", "--task", "dropped", *named)
    assert (found["episodes"], found["frames"], found["state"]) == (1, 51, ["/load"])


def test_the_nodes_privacy_rules_apply_and_a_configuration_adds_to_them(tmp_path):
    rules = "fleet: {leave_out: /head/*, mask_keys: customer, mask_fields: {/policy: effort}}"
    data_dir = teleoperation.shift(tmp_path, rules).data_dir.path
    found = export(data_dir, tmp_path / "a")
    assert (found["cameras"], len(found["action"])) == (["/wrist"], 2)
    assert not [
        p for p in (tmp_path / "a").rglob("*.*") if p.is_file() and b"Acme" in p.read_bytes()
    ]
    assert pandas.read_parquet(tmp_path / "a/meta/tasks.parquet").index[0] == "pick customer=***"
    assert "privacy rules hide" in refusal(data_dir, tmp_path / "b", "--camera", "/head/compressed")
    (config := tmp_path / "more.yaml").write_text("fleet: {leave_out: /wrsit}")
    assert "/wrist" in refusal(data_dir, tmp_path / "b", "--config", config)
    config.write_text("fleet: {mask_fields: {/wrist: data, /joint_states: position}}")
    found = export(data_dir, tmp_path / "b", "--config", config)
    assert (found["cameras"], found["state"]) == ([], ["/load"])


def test_imported_cases_export_and_bad_requests_write_nothing(scene, tmp_path):
    cli("import", scene.data_dir.path, "--data-dir", laptop := tmp_path / "laptop")
    assert export(laptop, tmp_path / "a")["episodes"] == 3
    assert list(pandas.read_parquet(tmp_path / "a/meta/tasks.parquet").index)[1] == "拿起杯子"
    assert "new or empty" in refusal(laptop, tmp_path / "a")
    for options, cause in {
        ("--version", "v9"): "no case covers",
        ("--signal", "/lod"): "did you mean /load",
        ("--camera", "/depth"): "cannot hold depth",
        ("--rate", 2.5): "whole number",
    }.items():
        assert cause in refusal(laptop, tmp_path / "b", *options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "laptop"]


@pytest.mark.parametrize(
    ("encoding", "pixel", "expected"),
    [
        ("rgb8", [250, 20, 5], (250, 20, 5)),
        ("bgra8", [5, 20, 250, 0], (250, 20, 5)),
        ("mono8", [77], (77, 77, 77)),
        ("yuv422_yuy2", [81, 90, 81, 240], (255, 0, 0)),
        ("yuv422", [90, 81, 240, 81], (255, 0, 0)),
    ],
)
def test_raw_frames_keep_their_colours_though_their_rows_are_padded(encoding, pixel, expected):
    pixels = np.array([pixel * 4 + [9] * 4] * 2, np.uint8)
    picture = picture_of(RAW, raw(pixels, encoding, width=4), (99, 99))
    assert np.allclose(np.asarray(picture), expected, atol=3)


def test_a_frame_that_cannot_be_decoded_says_why():
    pixels = np.zeros((2, 2), np.uint8)
    with pytest.raises(MemoryLayerError, match="bayer_rggb8"):
        picture_of(RAW, raw(pixels, "bayer_rggb8"))
    with pytest.raises(MemoryLayerError, match="too few bytes"):
        picture_of(RAW, raw(pixels, "rgb8", width=10**9, height=10**9))


def test_a_share_of_the_successes_is_recorded_and_retention_deletes_those_first(tmp_path):
    config = "window: {before: 1s, after: 0s}\ntriggers: {type: success, scope: task, sample: 0.25}"
    scene = Scene(tmp_path, config, TABLE)
    scene.stream("/x", FLOAT, number, 10)
    for count in range(60):
        scene.do("start", task="pick")
        scene.result()
        scene.wait(0.5)
        scene.result("dropped" if count % 20 == 0 else None)
    scene.wait(1)
    codes = [manifest(case)["code"] for case in scene.cases()]
    assert (codes.count("dropped"), 7 <= codes.count("success") <= 22) == (3, True)
    buckets = cli_json("buckets", "--data-dir", scene.data_dir.path)
    assert [bucket["code"] for bucket in buckets] == ["dropped"]
    largest = max(row["size"] for row in cli_json("cases", "--data-dir", scene.data_dir.path))
    Retention(scene.data_dir, RetentionSettings(cases={"size": 4 * largest})).enforce(0)
    assert [manifest(case)["code"] for case in scene.cases()].count("dropped") == 3


def test_a_task_goes_on_in_another_tasks_case_with_its_joints_lined_up(tmp_path):
    config = "window: {before: 2s, after: 0s}\nfleet: {mask_keys: customer}"
    scene = Scene(tmp_path, config, TABLE)
    scene.stream("/joint_states", JOINTS, lambda t: joints(["a", "b"], [t, -t]))
    scene.stream("/policy", JOINTS, lambda t: joints(["b", "a"], [-t, t]), role="command")
    scene.wait(1)
    scene.do("start", task="pick", task_id="long", slots={"customer": "Acme"})
    scene.emit(type="goal", source="planner", task_id="long", data={"message": "a box for ACME"})
    scene.wait(4)
    scene.result()
    scene.result()
    scene.do("start", task="pick", task_id="next")
    scene.wait(1)
    scene.result("dropped")
    scene.last_case()
    found = export(scene.data_dir.path, folder := tmp_path / "set", "--task", "long", "--rate", 10)
    frames = frames_in(folder)
    assert (found["frames"], found["skipped_frames"]) == (11, {"a case": 30})
    assert list(frames.t[frames["next.done"]]) == pytest.approx([5])
    assert np.allclose(np.stack(frames.action), np.stack(frames["observation.state"]))
    assert list(pandas.read_parquet(folder / "meta/tasks.parquet").index) == ["a box for ***"]


def test_a_damaged_case_is_named_and_the_rest_is_written(scene, tmp_path):
    cli("import", scene.data_dir.path, "--data-dir", laptop := tmp_path / "laptop")
    bag = max(laptop.glob("cases/*/*.mcap"))
    bag.write_bytes(b"damaged")
    assert f"{bag.parent.name} is left out" in refusal(laptop, tmp_path / "set")
    assert len(frames_in(tmp_path / "set")) == 71
