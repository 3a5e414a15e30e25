"""Makes the golden files of a format of `stats.db`: `python -m support.golden_stats`, in `test`."""

import json
import shutil
import tempfile
from pathlib import Path

from memory_layer.stats.store import FORMAT
from support import cli_json, work_weeks
from support.golden import GOLDEN

QUESTIONS = ("stats --by version", "stats --by phase", "stats --compare v1 v2")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        work_weeks.two_versions(Path(folder), 30)
        answers = {each: cli_json(*each.split(), "--data-dir", folder) for each in QUESTIONS}
        (target := GOLDEN / f"stats-{FORMAT}").mkdir()
        shutil.copy(Path(folder, "stats.db"), target)
        (target / "stats.json").write_text(json.dumps(answers, indent=1))
