"""The tutorial's commands, typed in order, print what it shows. Its last step is in test/ros."""

import re

import pytest

from support.manual import PAGES, Shell, blocks


def shape(line):
    """Ids, dates and the simulation's numbers may differ from run to run."""
    return re.sub(r"\b\d{8}-\d{6}-\w+|[\d.]*\d", "N", " ".join(line.split()))


def test_it_leads_from_two_bags_to_the_cause_and_a_regression_test(tmp_path):
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    pytest.importorskip("mujoco", reason="the demo extra is not installed")
    shell, printed = Shell(tmp_path), ""
    text = PAGES["tutorial"].read_text()
    for language, block in re.findall(r"^```(sh|text)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "sh":
            printed = "".join(shell.type(line) for line in block.splitlines())
            for case in tmp_path.glob("data/cases/*"):
                shell.names["CASE"] = case.name[-4:]
        else:
            remaining = map(shape, printed.splitlines())
            for line in block.splitlines():
                assert line == "..." or shape(line) in remaining, (line, printed)
    written = (tmp_path / "memory.yaml").read_text()
    assert all(line in written for line in blocks("tutorial", "yaml")[0].splitlines())
    assert "right_knee" in (tmp_path / "fall.html").read_text()
    again = shell.python(
        "from memory_layer.cli.main import main; print(main(['demo', '--bags=bags']))"
    )
    assert again == "1\n"  # it overwrites no bag
