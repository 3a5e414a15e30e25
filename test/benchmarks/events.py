"""Storing events, and finding them again among a million, with ten thousand cases."""

import json
import os
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from benchmarks.latency import timed
from benchmarks.rig import Memory, percentiles, report
from memory_layer import Client
from memory_layer.base import cdr
from memory_layer.cases import index
from memory_layer.timeline.events import Draft, stamp
from memory_layer.timeline.filters import Query
from memory_layer.timeline.log import LogReader
from support import until
from support.bench import Bench
from support.live import Peer

RATE, SECONDS = 8000, 8


def storing():
    peer = Peer("_flood")
    peer.node.destroy_subscription(
        next(s for s in peer.node.subscriptions if "events" in s.topic_name)
    )
    with Memory(config="") as memory, Client() as client:
        client.command("takeover")
        until(peer.emitter.get_subscription_count)
        log = LogReader(memory.data_dir.log)
        replies = []
        stop = threading.Event()

        def operate():
            while not stop.wait(0.05):
                replies.append(timed(lambda: client.command("correction", note="still here")))

        (operator := threading.Thread(target=operate)).start()
        began = time.monotonic()
        for number in range(RATE * SECONDS):
            event = {
                "id": os.urandom(16).hex(),
                "type": "observation",
                "source": "perception",
                "data": {"n": number},
            }
            peer.emitter.publish(cdr.pack_string(json.dumps(event)))
            if number % 20 == 0:
                time.sleep(max(0, began + number / RATE - time.monotonic()))
        rate = (log.last_seq() - len(replies)) / (time.monotonic() - began)
        stop.set()
        operator.join()
    peer.close()
    report(
        f"events stored, of {RATE} offered", f"{rate:.0f} a second", "at least 5000", rate >= 5000
    )
    report("  a command meanwhile", percentiles(replies))


def querying():
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), "window: {after: 0s}")
        bench.emit()
        bench.wait(0.1)
        text = (bench.cases()[0] / "case.json").read_text()
        log = bench.log_writer.log
        for number in range(9999):
            (case := bench.data_dir.cases / f"case-{number}").mkdir()
            (case / "case.json").write_text(text)
        index.update(bench.data_dir)
        event = stamp(Draft(type="notice", source="skill/grasp"), bench.now, "robot", "emit")
        for task in range(10):
            with log.transaction():
                log.append(
                    [
                        event.model_copy(
                            update={"id": f"{task}-{n}", "task_id": f"t{task}-{n // 100}"}
                        )
                        for n in range(100_000)
                    ]
                )
        reader = LogReader(bench.data_dir.log)
        queries = {
            "the newest events": lambda: reader.latest(50),
            "one task's events": lambda: reader.latest(None, task_id="t3-77"),
            "events of a rare type": lambda: reader.latest(50, type="fail"),
            "events of a rare source": lambda: reader.latest(50, source="operator"),
            "the newest cases": lambda: index.list_cases(bench.data_dir, 50),
            "one task's cases": lambda: index.list_cases(bench.data_dir, 50, Query(task="none")),
        }
        for name, query in queries.items():
            taken = median(timed(query) for _ in range(9))
            report(name, f"{taken * 1e3:.1f} ms", "at most 50 ms", taken <= 0.05)
