"""The example for Unitree's robots: Cyclone's own Python binding, against the real nodes."""

import ast
import os
import subprocess
import sys

import pytest

from support import ROOT, cli_json, manifest

EXAMPLE = ROOT / "examples/bare_dds.py"
PYTHON = os.environ.get("MEMORY_LAYER_G1_PYTHON", sys.executable)  # one that has cyclonedds
LOOPBACK = """<CycloneDDS><Domain>
  <General>
    <Interfaces><NetworkInterface name="lo"/></Interfaces><AllowMulticast>false</AllowMulticast>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>
  </Discovery>
</Domain></CycloneDDS>"""
EARLY_AND_INVALID = """
import os
from bare_dds import Memory

memory = Memory(int(os.environ["ROS_DOMAIN_ID"]), "/g1")
memory.emit("notice", "controller", code="early")
memory.emit("no_such_type", "controller")
print(memory.flush(0), flush=True)
input()
memory.flush(40)
print(memory.dropped)
"""


def test_it_is_written_for_python_3_8():
    ast.parse(EXAMPLE.read_text(), feature_version=(3, 8))


def test_its_events_wait_for_the_nodes_are_logged_once_and_make_a_case(nodes):
    pytest.importorskip("cyclonedds", reason="the package cyclonedds is not installed")
    environment = {**os.environ, "CYCLONEDDS_URI": LOOPBACK}
    with subprocess.Popen(
        [PYTHON, "-Bc", EARLY_AND_INVALID],
        cwd=EXAMPLE.parent,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as early:
        assert early.stdout.readline() == "False\n"
        nodes.start("window: {after: 0s}", namespace="/g1")
        assert early.communicate("\n")[0] == "1\n"
    place = ["--domain", os.environ["ROS_DOMAIN_ID"], "--namespace", "g1"]
    assert subprocess.check_output([PYTHON, EXAMPLE, *place], env=environment) == b"logged\n"

    (case,) = nodes.cases(1)
    assert manifest(case)["trigger"]["data"] == {"message": 'dropped the "cup"'}
    codes = [event["code"] for event in cli_json("events", "--data-dir", nodes.data_dir.path)]
    assert (codes.count("early"), codes.count("grasp_slip")) == (1, 1)
    assert "malformed_event" in codes
