"""Statistics: how often they are wrong, in seeded simulation, and their speed."""

import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path

from memory_layer.base.ids import digest
from memory_layer.timeline.log import Log
from support import chance, cli, work_weeks
from support.console import Console

EVENTS = 1_000_000


def honesty(rounds=2000):
    lowest = [1, 1]
    for seed, case in enumerate(
        itertools.product((8, 30, 150), (0.03, 0.25, 0.5), (0, 0.05, 0.25))
    ):
        held = chance.coverage(5000 + seed, rounds, *case)
        lowest = list(map(min, lowest, held))
        print(f"tasks, failure rate, hard share {case}: {held[0]:.1%} and {held[1]:.1%}")
    print(
        f"ranges that held, at worst: tasks {lowest[0]:.1%}, attempts {lowest[1]:.1%} (target 95%)"
    )
    false = []
    for tasks, rates in itertools.product((10, 50, 300), ([0.5], [0.3, 0.1, 0.4, 0.2])):
        false.append(chance.called_different(2000 + tasks, rounds, tasks, rates, rates, 0.1))
        print(f"equal versions, {tasks} tasks of {len(rates)} phases: {false[-1]:.1%}")
    print(f"called different, at worst: {max(false):.1%} (target at most 5%)")
    for tasks in (20, 50, 100):
        found = chance.called_different(3000, rounds // 4, tasks, [0.02, 0.12], [0.02, 0.43])
        print(f"12% against 43% in one phase, {tasks} tasks of each: found in {found:.0%}")


def _copies(events, number):
    """The same tasks again, later and with other ids."""
    shift = number * (events[-1].wall_time - events[0].wall_time + 1)
    for event in events:
        own = {key: getattr(event, key) + shift for key in ("wall_time", "window_time")}
        own |= {"id": digest(event.id, number), "parent": digest(event.parent, number)}
        yield event.model_copy(update=own | {"task_id": f"{event.task_id}-{number}"})


def _timed(action, rounds=5):
    def once():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(rounds))


def speed():
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "data")).mkdir()
        robot = work_weeks.Tasks(Path(scratch, "log.db"), work_weeks.TABLE)
        work_weeks.work(robot, "v1", 300, 0.2, pause=10)
        events = robot.events()
        for number in range(copies := -(-EVENTS // len(events))):
            with Log(folder / "log.db", f"v{1 + 4 * number // copies}") as log, log.transaction():
                log.append(list(_copies(events, number)))
        place = ("--data-dir", folder)
        print(f"{copies * len(events)} events of {copies * 300} tasks")
        print(f"counting them all, if no node has: {_timed(lambda: cli('stats', *place), 1):.1f} s")
        print(f"stats.db: {(folder / 'stats.db').stat().st_size / 1e6:.0f} MB")
        os.sync()
        for question in (
            ("tasks", "--limit", 1),  # a peer, which reads next to nothing
            *(("stats", "--by", by) for by in ("task", "phase", "version", "robot", "day")),
            ("stats", "--by", "phase", "--outcome", "succeeded"),
            ("stats", "--by", "phase", "--code", "slip"),
            ("stats", "--compare", "v1", "v2"),
            ("buckets",),
        ):
            seconds = _timed(lambda question=question: cli(*question, *place))
            print(f"{' '.join(map(str, question))}: {seconds:.2f} s (target 1)")
        with Console(*place) as console:
            for path in ("/stats", "/stats?by=phase", "/buckets"):
                print(f"the console's {path}: {_timed(lambda path=path: console.ask(path)):.2f} s")
