"""Random faults under load, and one check: what was acknowledged is there, and losses are reported.

`make chaos` is the long run. MEMORY_LAYER_ROUNDS and MEMORY_LAYER_SEED choose another.
"""

import contextlib
import itertools
import os
import random
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import ROOT, cli_json, manifest, read_mcap, until
from support.load import TOPICS, Load

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from memory_layer import Client, MemoryLayerError
from memory_layer.base.data_dir import DataDir
from support.faults import DISK_SIZE, Faults

ROUNDS = int(os.environ.get("MEMORY_LAYER_ROUNDS", 15))
SEED = int(os.environ.get("MEMORY_LAYER_SEED", 1))
CONFIG = "window: {before: 1s, after: 0.5s}\ntasks: [job.yaml]\nretention: {keep_free: 0}"
TABLE = "task: job\nphases: [a, b, c]\nretry: [{limit: 1000}]"


def work(client, stop):
    """Gives each acknowledged result: its attempt, and whether it was a success."""
    rng, results = random.Random(SEED), []
    while not stop.is_set():
        task = client.command("start", task="job")["task"]
        while task["attempt"]:
            results.append((task["attempt"], rng.random() < 0.6))
            task = client.command("result", attempt=task["attempt"], ok=results[-1][1])["task"]
            time.sleep(0.05)
    return results


def emit(client, stop):
    sent = []
    for number in itertools.takewhile(lambda _: not stop.wait(0.05), itertools.count()):
        kind = "notice" if number % 40 else "fail"
        sent.append(client.emit(kind, "controller", code=f"code_{number // 80}"))
        client.flush()
    return sent


def dump(stop):
    promised = []
    with Client(timeout=2) as client:
        while not stop.wait(3):
            with contextlib.suppress(MemoryLayerError):
                promised.append(client.dump())
    return promised


def audit_log(events, faults, emitted, results):
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["id"] for event in events if event["source"] == "controller"] == emitted
    stormed = [event["id"] for event in events if event["source"] == "perception"]
    assert sorted(stormed) == sorted(itertools.chain(*faults.storms))
    outcomes = [
        e for e in events if e["type"] in ("success", "fail") and e["source"].startswith("skill")
    ]
    assert [(event["attempt"], event["type"] == "success") for event in outcomes] == results
    codes = Counter(event["code"] for event in events)
    of_the_log = (f"deleted {what}" for what in ("everything", "log.db", "log.db-wal"))
    assert codes["log_deleted"] == sum(faults.counts[name] for name in of_the_log)


def audit_triggers(events, cases, faults, dumps):
    assert set(dumps) <= cases.keys()
    case_of = {each["id"]: key for key, case in cases.items() for each in case["triggers"]}
    assert len(case_of) == sum(len(case["triggers"]) for case in cases.values())
    reported = [e for e in events if e["type"] == "fail" and e["origin"] == "emit"]
    assert {event["id"] for event in reported} <= case_of.keys()
    assert any(event["source"] == "controller" for event in reported)
    salvaged = sum(case["code"] == "unclean_shutdown" for case in cases.values())
    assert salvaged <= faults.counts["killed state_window"]
    for storm in faults.storms:
        assert len({case_of[event_id] for event_id in storm}) <= 10
    assert {case["provenance"]["configuration"]["window"]["before"] for case in cases.values()} == {
        1
    }


def audit_messages(folder, case):
    """Each message of the load has its number. Gives how many are missing between others."""
    messages, missing = read_mcap(folder), 0
    for topic in case["topics"]:
        own = [(time, content) for name, time, content in messages if name == topic["name"]]
        ticks = [np.dot(struct.unpack_from("<iI", c, 4), (1000, 1e-6)).round() for _, c in own]
        assert (len(ticks), ticks) == (topic["messages"], sorted(set(ticks))), folder
        holes = np.diff(ticks) // (2 if "wrench" in topic["name"] else 1) - 1
        gaps = [(gap["start"], gap["end"]) for gap in (*case["gaps"], *topic["gaps"])]
        unexplained = 0
        for index in np.flatnonzero(holes):
            start, end = own[index][0] / 1e9, own[index + 1][0] / 1e9
            if not any(first <= end and start <= last for first, last in gaps):
                unexplained += holes[index]
        assert unexplained <= (topic["lost"] or 0), (folder, topic["name"])
        assert not (case["complete"] and holes.any()), folder
        missing += int(holes.sum())
    if case["complete"]:
        length = case["window"]["end"] - case["window"]["start"]
        held = {each["name"]: (each["last"] or 0) - (each["first"] or 0) for each in case["topics"]}
        assert all(held.get(name, -1) >= length - 1 for name in TOPICS), folder
    return missing


def test_all_that_was_acknowledged_is_there_and_each_loss_is_reported(tmp_path, mount):
    (tmp_path / "job.yaml").write_text(TABLE)
    (config := tmp_path / "memory.yaml").write_text(f"{CONFIG}\ntopics: [{', '.join(TOPICS)}]")
    has_own_disk = mount(tmp_path / "disk", DISK_SIZE, required=False)
    data_dir, stop = DataDir(tmp_path / "disk/data"), threading.Event()
    data = ("--data-dir", data_dir.path, "--limit", 0)
    command = [sys.executable, "-m", "memory_layer", "run", "--config", config, *data[:2]]
    with contextlib.ExitStack() as stack:
        output = stack.enter_context((tmp_path / "output").open("w"))
        run = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stderr=output))
        stack.callback(run.terminate)
        stack.enter_context(Load("--times", 0.5))
        client, other = (stack.enter_context(Client(timeout=120)) for _ in range(2))
        rng = random.Random(SEED)
        faults = Faults(rng, data_dir, config, run.pid, other, has_own_disk=has_own_disk)
        stack.callback(faults.close)
        faults.wait_for_reports()
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stop.set)
        actors = [
            pool.submit(work, client, stop),
            pool.submit(emit, client, stop),
            pool.submit(dump, stop),
        ]
        faults.run(ROUNDS)
        stop.set()
        results, emitted, dumps = (actor.result() for actor in actors)
        faults.wait_for_reports()
        client.dump()
        until(lambda: not list(data_dir.spool.glob("captures/*")), "the last cases", timeout=300)
    assert "Traceback" not in (tmp_path / "output").read_text()
    events, folders = cli_json("events", *data), faults.cases()
    cases = {key: manifest(folder) for key, folder in folders.items()}
    assert len(cli_json("cases", *data)) == len(list(data_dir.cases.iterdir()))
    audit_log(events, faults, emitted, results)
    audit_triggers(events, cases, faults, dumps)
    missing = sum(audit_messages(folders[key], case) for key, case in cases.items())
    print(f"\n{ROUNDS} rounds: {dict(faults.counts)}")
    print(f"acknowledged: {len(emitted)} events, {100 * len(faults.storms)} in storms, ", end="")
    print(f"{len(results)} results and {len(dumps)} dumps")
    whole = sum(case["complete"] for case in cases.values())
    print(f"{len(cases)} cases, {whole} complete; {missing} messages missing, all reported")
