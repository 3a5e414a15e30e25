"""100 robots and a million cases in a real PostgreSQL, and the cap on an upload's rate."""

import contextlib
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from memory_layer.timeline.filters import Query
from support import cli
from support.messages import blank, pack
from support.scenes import Scene

FILL = """
CREATE TEMP TABLE made AS SELECT n, 'robot-' || n % 100 AS robot_id, 1.79e9 + n * 30.0 AS wall_time,
    'v' || (n - 1) / 100000 AS version, floor(200 * power(random(), 2))::int AS kind,
    to_char(to_timestamp(1.79e9 + n * 30.0), 'YYYYMMDD-HH24MISS-') || substr(md5(n::text), 1, 8) AS case_id
FROM generate_series(1, 1000000) AS n;
INSERT INTO cases (case_id, robot_id, wall_time, bucket, version, task, task_id, work_order, phase, code, outcome, cause)
SELECT case_id, robot_id, wall_time, substr(md5(kind::text), 1, 8), version, 'task' || kind % 10,
    'task' || kind % 10 || '-' || substr(md5(n::text), 9, 8), 'order-' || n / 50, 'phase' || kind % 7,
    'code' || kind, (ARRAY['succeeded', 'failed', 'aborted'])[1 + n % 3], CASE WHEN n % 5000 = 0 THEN 'actuator' END
FROM made;
INSERT INTO case_details SELECT case_id, robot_id, concat_ws('|', task, phase, code, 'skill'),
    to_jsonb(cases) || '{"duration": 25, "size": 50000000, "complete": true, "rerun_of": null, "signature": "", "time": 0,
        "cut_short": null, "type": "fail", "source": "skill", "scope": "action", "event_id": "", "attempts": 0, "triggers": 1, "messages": 0}', '{}' FROM cases;
INSERT INTO attempts SELECT robot_id, version, task, phase, count(*) * 40, min(wall_time) FROM cases GROUP BY 1, 2, 3, 4;
"""
LAST = 1.79e9 + 3e7


def _median(action):
    def timed():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return statistics.median(timed() for _ in range(5))


def queries():
    from memory_layer.fleet.archive import FleetArchive
    from memory_layer.fleet.database import Database
    from support.servers import Postgres

    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            Database(url := server.url("postgres")).migrate("s3://none", None)
            server.run(FILL)
            server.run("VACUUM ANALYZE")
            archive = FleetArchive(url, Path(folder))
            filters = {
                "no filter": {}, "a robot": {"robot": "robot-7"}, "a version": {"version": "v3"},
                "the last week": {"since": LAST - 7 * 86400}, "a task": {"task": "task3"},
                "a code and robot": {"code": "code150", "robot": "robot-7"}, "a label": {"label": "actuator"},
                "an outcome": {"outcome": "failed"}, "a phase that none has": {"phase": "none"},
            }  # fmt: skip
            for name, given in filters.items():
                cases = _median(lambda: archive.cases(Query(**given), 50))
                buckets = _median(lambda: archive.buckets(Query(**given)))
                print(f"{name}: cases {cases:.3f} s, buckets {buckets:.3f} s (target 1)")
            for verb in (("buckets",), ("cases", "--robot", "robot-7", "--outcome", "failed")):
                print(
                    f"the whole command {verb}: {_median(lambda: cli(*verb, '--fleet', url)):.2f} s"
                )
        finally:
            server.kill()


def cap():
    from memory_layer.fleet.database import Database
    from support.servers import S3, Postgres

    os.environ.update(AWS_ACCESS_KEY_ID="admin", AWS_SECRET_ACCESS_KEY="admin-secret")
    kind, rng = "std_msgs/msg/UInt8MultiArray", random.Random(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        for name in ("pg", "s3"):
            Path(folder, name).mkdir()
        stack.callback((postgres := Postgres(Path(folder, "pg"))).kill)
        stack.callback((s3 := S3(Path(folder, "s3"))).kill)
        Database(url := postgres.url("postgres")).migrate("s3://fleet", s3.endpoint)
        scene = Scene(Path(folder), "window: {before: 4s, after: 0s}")
        scene.stream(
            "/cloud",
            kind,
            lambda _: pack(blank(kind, data=np.frombuffer(rng.randbytes(10**6), np.uint8))),
            rate=10,
        )
        scene.wait(5)
        scene.emit()
        size = next(scene.last_case().glob("*.mcap")).stat().st_size / 1e6
        began = time.perf_counter()
        cli("sync", "--fleet", url, "--data-dir", scene.data_dir.path, "--bandwidth", "2MB")
        print(
            f"{size:.0f} MB at a cap of 2: {size / (time.perf_counter() - began):.2f} MB a second"
        )
