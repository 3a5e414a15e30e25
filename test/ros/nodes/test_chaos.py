"""Random kills under load, then an audit against all that was acknowledged.

`make chaos` is the long run. MEMORY_LAYER_KILLS and MEMORY_LAYER_SEED choose another.
"""

import contextlib
import itertools
import os
import random
import signal
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, children, cli_json, manifest, read_mcap, until
from support.load import Load

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from memory_layer import Client, MemoryLayerError
from memory_layer.base import health
from memory_layer.base.data_dir import PROCESSES, DataDir

KILLS = int(os.environ.get("MEMORY_LAYER_KILLS", 15))
SEED = int(os.environ.get("MEMORY_LAYER_SEED", 1))
CONFIG = "window: {before: 1s, after: 0.5s}\ntasks: [job.yaml]"
TABLE = "task: job\nphases: [a, b, c]\nretry: [{limit: 1000}]"


def kill_at_random(data_dir, supervisor):
    """A node, all of them, or the process that is writing a case. Gives the number of each."""
    rng, killed = random.Random(SEED), Counter()
    for _ in range(KILLS):
        time.sleep(rng.uniform(0, 1.5))
        names = rng.choice(
            [*([name] for name in PROCESSES), *([name] for name in PROCESSES), PROCESSES]
        )
        until(lambda names=names: all(map(data_dir.holder, names)), "a restart")
        victims = [data_dir.holder(name) for name in names]
        with_writer = rng.random() < 0.5
        assert set(victims) <= set(children(supervisor))
        for victim in [
            *victims,
            *(pid for each in victims if with_writer for pid in children(each)),
        ]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        until(lambda victims=victims: not set(victims) & set(children(supervisor)))
        killed.update(names)
    return killed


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


def test_nothing_that_was_acknowledged_is_lost_or_doubled(tmp_path):
    (tmp_path / "job.yaml").write_text(TABLE)
    (tmp_path / "memory.yaml").write_text(CONFIG)
    data_dir, stop = DataDir(tmp_path / "data"), threading.Event()
    data = ("--data-dir", data_dir.path, "--limit", 0)
    command = [
        sys.executable,
        "-m",
        "memory_layer",
        "run",
        "--config",
        tmp_path / "memory.yaml",
        *data[:2],
    ]
    with contextlib.ExitStack() as stack:
        output = stack.enter_context((tmp_path / "output").open("w"))
        run = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stderr=output))
        stack.callback(run.terminate)
        stack.enter_context(Load())
        client = stack.enter_context(Client(timeout=120))
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stop.set)
        actors = [
            pool.submit(work, client, stop),
            pool.submit(emit, client, stop),
            pool.submit(dump, stop),
        ]
        killed = kill_at_random(data_dir, run.pid)
        stop.set()
        results, emitted, dumps = (actor.result() for actor in actors)
        for name in PROCESSES:
            health.clear(data_dir.ring, name)
        until(lambda: all(health.read(data_dir.ring, name) for name in PROCESSES))
        client.dump()
        until(lambda: not list(data_dir.spool.glob("captures/*")), "the last cases", timeout=300)

    assert "Traceback" not in (tmp_path / "output").read_text()
    events, cases = cli_json("events", *data), cli_json("cases", *data)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["id"] for event in events if event["source"] == "controller"] == emitted
    outcomes = [
        e for e in events if e["type"] in ("success", "fail") and e["source"].startswith("skill")
    ]
    assert [(event["attempt"], event["type"] == "success") for event in outcomes] == results
    assert set(dumps) <= {case["case_id"] for case in cases}
    assert len(cases) == len(list(data_dir.cases.iterdir()))
    listed = Counter(
        trigger["id"] for case in cases for trigger in manifest(case["path"])["triggers"]
    )
    failures = [e["id"] for e in events if (e["type"], e["source"]) == ("fail", "controller")]
    assert [listed[failure] for failure in failures] == [1] * len(failures) != []
    assert set(listed.values()) == {1}
    salvaged = sum(case["code"] == "unclean_shutdown" for case in cases)
    assert 0 < salvaged <= killed["state_window"]
    for case in cases:
        messages = read_mcap(case["path"])
        for topic in manifest(case["path"])["topics"]:
            stamps = [
                struct.unpack_from("<iI", c, 4) for name, _, c in messages if name == topic["name"]
            ]
            assert (len(stamps), stamps) == (topic["messages"], sorted(set(stamps)))
    print(
        f"\n{KILLS} kills {dict(killed)}: {len(emitted)} events, {len(results)} results, ", end=""
    )
    print(f"{len(failures)} failures and {len(dumps)} dumps acknowledged; {len(cases)} cases")
