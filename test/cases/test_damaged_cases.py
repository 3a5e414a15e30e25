"""A damaged case is named as such, and harms nothing else."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_layer.base.data_dir import DataDir
from memory_layer.cases import index
from memory_layer.cases.retention import Retention, RetentionSettings
from memory_layer.cli.main import main
from memory_layer.timeline.log import LogReader
from support import cli, manifest
from support.golden import GOLDEN

DAMAGE = {
    "a wrong type": lambda case: json.dumps(case | {"topics": 5}),
    "a huge time": lambda case: json.dumps(case | {"wall_time": 1e300}),
    "a huge count": lambda case: json.dumps(case | {"attempts": 10**400}),
    "nested 5,000 deep": lambda _: "[" * 5000 + "]" * 5000,
    "nested 500 deep": lambda case: json.dumps(case)[:-1] + f', "x": {"[" * 500}{"]" * 500}}}',
    "half a character": lambda case: json.dumps(case).replace('"robot"', '"\\ud800"'),
    "no object": lambda _: "[]",
    "a short signature": lambda case: json.dumps(case | {"signature": ""}),
}
WRONG = [None, True, -1, 1e300, 10**30, 8e9, "", "text\ud800", [], [[]], {}, {"a": {}}]
ORIGINALS = sorted((GOLDEN / "0.1.0/data/cases").iterdir())


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_it_is_listed_as_damaged_and_the_rest_goes_on(tmp_path, capsys, damage, is_indexed):
    data_dir = DataDir(tmp_path)
    data_dir.create()
    bad, *good = (shutil.copytree(case, data_dir.cases / case.name) for case in ORIGINALS)
    if is_indexed:
        index.update(data_dir)
    (bad / "case.json").write_text(DAMAGE[damage](manifest(bad)))
    for verb in ("buckets", "cases"):
        assert main([verb, "--data-dir", str(tmp_path)]) == 0
        out, errors = capsys.readouterr()
        assert f"{bad}/case.json is damaged" in errors
    assert out.splitlines()[1].split() == [bad.name, "damaged"]
    assert all(case.name in out for case in good)
    assert len(index.update(data_dir)) == 1
    (data_dir.spool / f"gone.size.{bad.name}").symlink_to(bad)
    retention = Retention(data_dir, RetentionSettings.model_validate({"cases": {"size": 1}}))
    retention.enforce(0)
    assert list(retention.unlogged(LogReader(data_dir.log)))
    assert bad.exists()


def test_show_names_the_damage(tmp_path):
    case = shutil.copytree(ORIGINALS[0], tmp_path / "case")
    (case / "case.json").write_text(DAMAGE["a huge time"](manifest(case)))
    assert "`wall_time` is out of range" in cli("show", case, check=False).stderr


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(1, len(value))):
            yield from places(value[key], (*path, key))


PLACES = [
    (case, name, path)
    for case in ORIGINALS
    for name in ("case.json", "opening.json", "labels.json")
    for path in places(json.loads((case / name).read_text()))
    if path
]


def damaged_copy(folder, original, name, path, wrong):
    case = shutil.copytree(original, folder / "cases" / original.name)
    parent = document = json.loads((case / name).read_text())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = wrong
    (case / name).write_text(json.dumps(document))
    return case


@settings(max_examples=80)
@given(st.sampled_from(PLACES), st.sampled_from(WRONG))
def test_any_wrong_value_gives_an_answer_or_a_message(tmp_path_factory, place, wrong):
    """`main` turns only our own errors into messages, so anything else fails this."""
    folder = tmp_path_factory.mktemp("damaged")
    case = damaged_copy(folder, *place, wrong)
    for verb in ("cases", "buckets"):
        assert main([verb, "--data-dir", str(folder)]) == 0
    assert main(["show", str(case)]) in (0, 1)
    assert main(["report", str(case), "-o", str(folder)]) in (0, 1)
    index.update(DataDir(folder))
