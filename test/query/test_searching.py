"""Queries, buckets, labels, similar cases, import and export."""

import csv
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest

from memory_layer.base.times import parse_time
from memory_layer.cases import labels
from memory_layer.query import similar
from memory_layer.query.archive import Archive
from memory_layer.timeline.filters import Query
from support import cli, cli_json, manifest, messages
from support.messages import FLOAT, JOINTS, joints
from support.scenes import TABLE, Scene, uci_cases


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """In v1, one of four grasps drops. In v2, two of two fail, one of them in a new way."""
    config = "window: {before: 1s, after: 0.2s}"
    scene = Scene(tmp_path_factory.mktemp("shift"), config, TABLE)
    scene.stream(
        "/joints", JOINTS, lambda t: joints(["=膝", "hip"], [t, np.nan if t % 1 == 0 else 1])
    )
    codes = [None, None, "dropped_17", None, "dropped_4", "jammed"]
    for number, code in enumerate(codes):
        if number == 4:
            scene.signal_source.version = "v2"
            scene.restart()
        scene.do("start", task="pick", task_id=f"t{number}x", work_order=f"order-{number // 3}")
        scene.result()
        scene.wait(2)
        scene.result(code)
        scene.wait(1)
    cli("label", scene.cases()[0], "--cause", "Actuator")
    return scene


@pytest.fixture
def copy(shift, tmp_path):
    return shutil.copytree(shift.cases()[0], tmp_path / "copied" / "renamed")


@pytest.mark.parametrize(
    ("wanted", "cases", "tasks"),
    [
        ({"task": "pick"}, "245", "012345"),
        ({"task": "t4"}, "4", "4"),
        ({"task": "pic"}, "", ""),
        ({"work_order": "order-1"}, "45", "345"),
        ({"robot": "another"}, "", ""),
        ({"phase": "grasp", "code": "jammed"}, "5", "5"),
        ({"outcome": "succeeded"}, "", "013"),
        ({"outcome": "failed", "version": "v2"}, "45", "45"),
        ({"label": "actuator"}, "2", "2"),
        ({"since": 1_800_000_009, "until": 1_800_000_015}, "4", "34"),
    ],
)
def test_cases_tasks_and_events_take_the_same_filters(shift, wanted, cases, tasks):
    archive, query = Archive(shift.data_dir, pytest.fail), Query(**wanted)
    assert "".join(row.task_id[1] for row in archive.cases(query, 0)) == cases
    assert "".join(task.task_id[1] for task in archive.tasks(query, 0)) == tasks
    assert "".join(sorted({event.task_id[1] for event in archive.events(query, 0)})) == tasks


def test_the_verbs_take_filters_as_people_type_them(shift):
    place = ("--data-dir", shift.data_dir.path)
    assert (
        len(
            cli_json(
                "cases", "--outcome", "fail", "--label", "none", "--since", "2026-01-01", *place
            )
        )
        == 2
    )
    assert [e["code"] for e in cli_json("events", "--task", "t5x", "--type", "fail", *place)] == [
        "jammed"
    ] * 2
    assert (
        "did you mean actuator" in cli("tasks", "--label", "actuater", *place, check=False).stderr
    )
    assert "such as 2h" in cli("events", "--since", "lunch", *place, check=False).stderr
    assert [case["code"] for case in cli_json("show", "--task", "t5", *place)["cases"]] == [
        "jammed"
    ]
    assert "matches 6 tasks" in cli("show", "--task", "t", *place, check=False).stderr
    assert cli_json("show", shift.cases()[1].name[:18], *place)["code"] == "dropped_4"


def test_times_are_read_as_people_type_them():
    now = datetime(2026, 12, 25, 10, 30).timestamp()
    expected = {
        "2h": (25, 8, 30),
        "90 minutes ago": (25, 9, 0),
        "1w": (18, 10, 30),
        "Yesterday": (24, 0, 0),
        "2026-12-03": (3, 0, 0),
        "2026-12-03T14:05": (3, 14, 5),
        "9:15": (25, 9, 15),
        "30s": (25, 10, 29, 30),
    }
    assert {text: parse_time(text, now) for text in expected} == {
        text: datetime(2026, 12, *parts).timestamp() for text, parts in expected.items()
    }
    assert parse_time("yesterday", now, end=True) == parse_time("today", now)
    assert parse_time("1970-01-02T00:00:00Z", now) == 86400
    for text in ("2026-13-01", "", "-2h", "5", "2 fortnights"):
        with pytest.raises(ValueError, match="is not a time"):
            parse_time(text, now)


def trends(*arguments):
    return [
        (b["code"], b["count"], b["new_in"], [tuple(each.values())[:4] for each in b["versions"]])
        for b in cli_json("buckets", "--data-dir", *arguments)
    ]


def test_buckets_give_the_rate_in_each_version_and_flag_what_is_new(shift):
    assert trends(shift.data_dir.path) == [
        ("dropped_#", 2, None, [("v1", 1, 4, 0.25), ("v2", 1, 2, 0.5)]),
        ("jammed", 1, "v2", [("v1", 0, 4, 0.0), ("v2", 1, 2, 0.5)]),
    ]
    assert [bucket[2] for bucket in trends(shift.data_dir.path, "--version", "v2")] == ["v2", None]
    table = cli("buckets", "--data-dir", shift.data_dir.path).stdout
    assert "NEW in v2; v1: 0 in 4 (0.0%); v2: 1 in 2 (50.0%)" in table
    assert (
        len(
            cli_json(
                "cases", "--bucket", table.split("\n")[1][:6], "--data-dir", shift.data_dir.path
            )
        )
        == 2
    )


def test_imported_cases_bring_their_labels_and_their_attempts(shift, tmp_path):
    laptop = tmp_path / "laptop"
    for new in (True, False):
        assert [
            each["new"] for each in cli_json("import", shift.data_dir.path, "--data-dir", laptop)
        ] == [new] * 3
    assert cli_json("cases", "--data-dir", laptop)[0]["labels"]["cause"] == "actuator"
    assert trends(laptop)[0][3] == [("v1", 1, 4, 0.25), ("v2", 1, 2, 0.5)]
    assert len(cli_json("cases", "--outcome", "failed", "--data-dir", laptop)) == 3


def test_labels_set_on_two_copies_are_merged(copy, tmp_path):
    place = ("--data-dir", tmp_path / "laptop")
    case_id = manifest(copy)["case_id"]
    cli("import", copy, *place)
    cli("label", case_id, "--severity", "cycle time", "--note", "old", *place)
    cli("label", copy, "--note", "螺丝松了", "--pin", "--cause", "")
    cli("import", copy.parent, *place)
    found = cli_json("label", case_id, *place)
    assert [found[key] for key in labels.UNSET] == [None, "cycle_time", None, "螺丝松了", True]


def test_import_refuses_what_is_not_a_whole_case_and_goes_on(shift, copy, tmp_path):
    half, hostile = (shutil.copytree(copy, copy.with_name(name)) for name in ("half", "hostile"))
    next(half.glob("*.mcap")).write_bytes(next(copy.glob("*.mcap")).read_bytes()[:900])
    (hostile / "case.json").write_text(json.dumps(manifest(copy) | {"case_id": "../../escaped"}))
    errors = cli("import", copy.parent, "--data-dir", tmp_path / "laptop", check=False).stderr
    assert "half is incomplete" in errors
    assert "not a case's id" in errors
    assert [path.name for path in (tmp_path / "laptop" / "cases").iterdir()] == [
        shift.cases()[0].name
    ]


def test_a_suggestion_becomes_a_label_only_when_it_is_accepted(copy):
    before = (copy / "labels.json").read_bytes()
    found = cli_json("label", copy)
    assert (found["severity"], found["suggested"]["severity"]) == (None, "task_failed")
    assert "choose from" in cli("label", copy, "--cause", "gremlins", check=False).stderr
    assert (copy / "labels.json").read_bytes() == before
    found = cli_json("label", copy, "--accept")
    assert (found["cause"], found["severity"]) == ("actuator", "task_failed")


def test_people_who_label_at_once_lose_nothing(copy):
    def note(number):
        labels.set_labels(copy, labels.change({"note": str(number)}, None, time.time()))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(note, range(24)))
    assert len(labels.read_labels(copy)["history"]) == 25


def test_export_gives_every_sample_and_text_stays_text(copy, tmp_path):
    pq = pytest.importorskip("pyarrow.parquet", reason="the review extra is not installed")
    cli("export", copy, "-o", tmp_path / "a.csv")
    cli("export", copy, "-o", tmp_path / "a.parquet")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    table = pq.read_table(tmp_path / "a.parquet").to_pydict()
    knee = "/joints.position[=膝]"
    assert (
        [float(row[knee]) for row in rows]
        == table[knee]
        == pytest.approx(np.arange(700, 821) / 100)
    )
    assert (rows[0]["/joints.position[hip]"], table["/joints.position[hip]"][:2]) == ("", [None, 1])
    assert (rows[0]["phase"], rows[-1]["phase"]) == ("grasp", "")
    assert (
        len(cli("export", copy, "-o", "-", "--rate", 10, "--signal", "/joints").stdout.split())
        == 14
    )
    assert "did you mean" in cli("export", copy, "--signal", "/joint.position", check=False).stderr


def test_a_phase_that_looks_like_a_formula_is_quoted_in_csv(tmp_path):
    scene = Scene(tmp_path, "window: {before: 0.5s, after: 0s}")
    scene.stream("/joints", JOINTS, lambda _: joints(["a"], [-1]))
    scene.do("start", task="own", mode="follow")
    scene.do("enter", phase="=1+1")
    scene.wait(1)
    scene.result("failed")
    assert cli("export", scene.last_case(), "-o", "-").stdout.split()[1].endswith(",'=1+1,-1.0")


def test_a_case_far_from_all_others_gets_no_suggestion_from_its_nearest(tmp_path):
    scene = Scene(tmp_path, "window: {before: 0.9s, after: 0s}")
    sizes = [1, 2, 3, 4, 5, 6, 1000]
    scene.stream("/x", FLOAT, lambda t: messages.number(sizes[min(int(t), 6)] * np.sin(20 * t)))
    for size in sizes:
        scene.wait(1 - 0.1 * (size == 1))
        scene.emit(code=f"size_{size}")
    scene.wait(0.1)
    cases = {manifest(case)["code"]: case for case in scene.cases()}
    cli("label", cases["size_6"], "--cause", "external")
    here = ("--data-dir", scene.data_dir.path)
    assert "suggested cause: external" in cli("similar", cases["size_5"], *here).stdout
    assert cli_json("similar", cases["size_1000"], *here)[0]["code"] == "size_6"
    assert "suggested" not in cli("similar", cases["size_1000"], *here).stdout


def test_similar_cases_beat_scaled_statistics_on_real_failures(tmp_path):
    accuracy = []
    for name in ("lp1", "lp2", "lp3"):
        scene, kinds = uci_cases(tmp_path / name, name)
        rows = Archive(scene.data_dir, pytest.fail).cases(Query(), 0)
        prints = similar.fingerprints(scene.data_dir, rows, pytest.fail)
        found = [
            similar.nearest(prints[r.case_id], [o for o in rows if o != r], prints)[0] for r in rows
        ]
        kind_of = {path.name: kind for path, kind in kinds.items()}
        accuracy.append(
            np.mean(
                [kind_of[a.case_id] == kind_of[b.case_id] for a, b in zip(rows, found, strict=True)]
            )
        )
    print(accuracy)
    assert np.mean(accuracy) > np.mean([0.94, 0.70, 0.79])
    cli("label", found[0].path, "--cause", "external")
    printed = cli("similar", rows[0].case_id, "--data-dir", scene.data_dir.path).stdout
    assert f"suggested cause: external, as in {found[0].case_id}" in printed
