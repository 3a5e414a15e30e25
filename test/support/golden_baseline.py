"""Makes the golden case of a baseline's format: `python -m support.golden_baseline`, in `test`."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from memory_layer.diagnosis.baseline import FORMAT
from support import cli, cli_json
from support.golden import GOLDEN
from support.scenes import humanoid

BLAMED = ("module", "thin", "relation", "onset", "held", "baseline")


def make(target):
    """The demo's humanoid stands while its baseline is learnt, and then its legs go limp."""
    scene = humanoid(Path(), description=True)
    scene.wait(4)
    scene.emit(code="healthy")
    Path("memory.yaml").write_text("")
    cli(
        "baseline",
        "learn",
        scene.last_case().resolve(),
        "--config",
        Path("memory.yaml").resolve(),
        "--data-dir",
        scene.data_dir.path.resolve(),
    )
    stored = json.loads(scene.data_dir.baseline.read_text())
    scene.data_dir.baseline.write_text(json.dumps(stored | {"bags": ["healthy"]}))
    scene.body._stiffness[
        [name.endswith(("ankle_pitch", "knee")) for name in scene.body.joints]
    ] = 0
    scene.wait(3)
    case = shutil.copytree(scene.cases()[-1], target / "case")
    verdict = cli_json("show", case)["verdict"]
    (target / "verdict.json").write_text(json.dumps({key: verdict[key] for key in BLAMED}) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # so that no path of this computer is stored
        make(GOLDEN / f"baseline-{FORMAT}")
