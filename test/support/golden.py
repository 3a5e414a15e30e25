"""Makes a release's golden files: `python -m support.golden`, in `test`. They are never remade."""

import json
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from memory_layer import Experience, __version__
from support import ROOT, cli, cli_json, messages
from support.messages import FLOAT, JOINTS, number
from support.scenes import TABLE, Scene

GOLDEN = ROOT / "test" / "golden"
CONFIG = """
window: {before: 2s, after: 0.5s}
signals: {load: {topic: /load}}
detectors: {overload: {when: load > 5, scope: stop}}
"""
QUESTIONS = [
    "cases",
    "events --limit 0",
    "tasks",
    "task helped",
    "takeovers --each",
    "buckets",
    "show {case}",
    "label {case}",
    "plan show",
    "plan history",
    "episodes",
    "episode retried",
    "lessons",
    "regress --pool {folder}/pool",
]
READING = [
    *QUESTIONS,
    "show {first}",
    "show --task helped",
    "takeovers",
    "stats",
    "lessons list",
    "similar {case}",
    "report {case} -o {folder}/case.html",
    "report {first} -o {folder}/case.html",
    "report -o {folder}/buckets.html",
    "export {case} -o {folder}/case.csv",
    "export -o {folder}/training",
    "compare {first} {case} -o {folder}/comparison.html",
    "recall slip",
    "lessons explain {lesson}",
    "lessons stats",
    "plan list",
    "plan ready",
    "plan blocked",
    "plan replaced box",
    "plan before target",
    "pool list --pool {folder}/pool",
    "sync --dry-run",
    "status",
    "rerun {first}",
    "reflect --mid-task",
]
"""Every verb that reads what is stored. The last two also add to it."""
_CHANGING = {"confidence"}  # with the day on which it is asked


def run(folder, question, case, *options):
    names = {"first": min(path.name for path in (folder / "data/cases").iterdir())}
    names["lesson"] = "{lesson}" in question and ask(folder, "lessons", case)[0]["lesson_id"]
    words = [word.format(folder=folder, case=case, **names) for word in question.split()]
    fails = question == "status"  # since no node is running
    return cli(*words, *options, "--data-dir", folder / "data", check=not fails).stdout


def ask(folder, question, case):
    text = run(folder, question, case, "--json")
    return json.loads(
        text.replace(str(folder), "."),
        object_hook=lambda found: {k: v for k, v in found.items() if k not in _CHANGING},
    )


class _EarlierBoot(Scene):
    now = replace(Scene.now, epoch="an-earlier-boot")


def _a_shift(folder):
    """It ends as if by a power cut: with a task under way, and a capture in the spool."""
    scene = _EarlierBoot(folder, CONFIG, TABLE)
    scene.provenance = {"parameters": {"/controller": {"values": {"gain": 2.0}}}}
    scene.stream("/load", FLOAT, lambda t: number(9 if 7 < t < 7.3 else 1), rate=20)
    scene.stream("/joint_states", JOINTS, lambda t: messages.joints(["knee"], [t / 10]), rate=20)
    steps = [{"op": "add", "step": name, "task": "pick"} for name in ("cup", "lid", "box")]
    scene.do("plan", work_order="order-7", operations=steps)
    scene.do("plan", operations=[{"op": "replace", "step": "box", "by": "bag"}])
    scene.wait(2)
    scene.do("start", task="pick", task_id="retried", work_order="order-7")
    for code in (None, "slip", None):
        scene.wait(0.3)
        scene.result(code)
    scene.do("start", task="pick", task_id="helped", work_order="order-7")
    scene.do("takeover", operator="ana", reason="盒子歪了")
    scene.wait(0.5)
    scene.do("correction", note="set it straight")
    scene.do("release", phase="grasp")
    scene.result()
    scene.wait(3)
    scene.do("start", task="pick", task_id="open", work_order="order-7")
    scene.wait(2)
    scene.cases()
    scene.emit(code="unfinished")
    scene.wait(0.2)
    scene.log_writer.close()
    return scene.data_dir.path


def make(target):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        os.chdir(folder)  # so that no path of this computer is stored
        data = _a_shift(Path()).resolve()
        with Experience(data) as memory:
            with memory.start("open the door") as episode:
                episode.step(action="push", code="stuck")
                episode.step(action="pull", ok=True)
            memory.reflect(mid_task=True)
        here = ("--data-dir", data)
        case = cli_json("cases", "--code", "overload", *here)[0]["case_id"]
        cli("label", case, "--cause", "external", "--note", "a second box on top", *here)
        cli("pool", "add", case, "--expect", "fires overload", "--pool", folder / "pool", *here)
        answers = {question: ask(folder, question, case) for question in QUESTIONS}
        passing = shutil.ignore_patterns("*shm", "*-wal", "ring", "locks", "*.lock")
        shutil.copytree(folder, target, ignore=passing)
    text = json.dumps({"case": case, "answers": answers}, indent=1, ensure_ascii=False)
    (target / "answers.json").write_text(text + "\n")


if __name__ == "__main__":
    make(GOLDEN / __version__)
