"""Going over what has happened since the last time: collect, distil and consolidate."""

import fcntl
import json
from collections.abc import Callable

from memory_layer.base.data_dir import DataDir
from memory_layer.base.fisher import chance
from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json
from memory_layer.lessons import distil, failure_conditions, from_log, proposals, trace
from memory_layer.lessons.episode import Episode, EpisodeEvent
from memory_layer.lessons.lesson_table import ACTIVE, DAY, LessonTable
from memory_layer.lessons.store import Store
from memory_layer.tasks.state import TaskRecord
from memory_layer.tasks.stored import open_tasks
from memory_layer.tasks.table import Table
from memory_layer.timeline.log import LogReader

_AT_ONCE = 50  # episodes in one transaction
_REMEMBERED = 1000  # episodes of a task, to find conditions in
_NO_LONGER_SIGNIFICANT = 1e-3
_CONDITIONS = f"WHERE task = ? AND kind = 'condition' AND {ACTIVE}"


def is_mid_task(log: LogReader) -> bool:
    return any(task.status in ("running", "takeover") for task in open_tasks(log))


def _cursor(store: Store, log: LogReader) -> int:
    identity, seq = store.get("cursor") or (None, 0)
    return int(seq) if identity == log.identity() else 0


def has_work(store: Store, log: LogReader, now: float) -> bool:
    waiting = store.db.execute("SELECT 1 FROM episodes WHERE NOT distilled LIMIT 1").fetchone()
    overdue = now - (store.get("reflected") or now) > DAY
    return bool(
        waiting or overdue or store.get("unmined") or log.closed("task", _cursor(store, log), 1)
    )


def collect(store: Store, log: LogReader, go_on: Callable[[], bool] = lambda: True) -> None:
    """Each finished task becomes an episode, and so outlasts the log's retention."""
    while go_on() and (finished := log.closed("task", _cursor(store, log), _AT_ONCE)):
        read = [from_log.read_episode(TaskRecord.model_validate(task), log) for _, task in finished]
        with store.transaction():
            for episode, events in read:
                store.add_episode(
                    episode, map(EpisodeEvent.of, events), *from_log.given_reward(events)
                )
            store.put("cursor", (log.identity(), finished[-1][0]))


def _learn_from(episode: Episode, lesson_table: LessonTable, now: float) -> None:
    for lesson, went_well in distil.observations(episode):
        lesson_table.observe(lesson, went_well, episode.episode_id, episode.wall_time, now)
    firsts = episode.first_tries()
    earlier = f"{_CONDITIONS} AND created < ?"
    for lesson in lesson_table.select(earlier, episode.task, episode.wall_time):
        first = firsts.get(lesson.phase)
        if not (first and lesson.when and lesson.when.holds(first.signals | first.inputs)):
            continue
        if first.ok or without_ids(first.code) == lesson.code:
            lesson_table.use(lesson, not first.ok, now)


def distil_episodes(store: Store, now: float, go_on: Callable[[], bool]) -> int:
    """Each is taken and marked in one transaction, so two writers never count one twice."""
    count, lesson_table = 0, LessonTable(store)
    while go_on():
        with store.transaction():
            waiting = store.each_episode("WHERE NOT distilled ORDER BY number LIMIT ?", _AT_ONCE)
            if not (episodes := list(waiting)):
                break
            for episode in episodes:
                _learn_from(episode, lesson_table, now)
                store.db.execute(
                    "UPDATE episodes SET distilled = 1 WHERE id = ?", (episode.episode_id,)
                )
            tasks = {episode.task for episode in episodes}
            store.put("unmined", sorted(tasks.union(store.get("unmined") or ())))
        count += len(episodes)
    return count


def find_conditions(store: Store, now: float, go_on: Callable[[], bool]) -> None:
    samples, lesson_table, tests = {}, LessonTable(store), store.get("tests") or {}
    for task in store.get("unmined") or ():
        if not go_on():
            return
        last = store.each_episode("WHERE task = ? ORDER BY number DESC LIMIT ?", task, _REMEMBERED)
        samples[task] = failure_conditions.samples_of(list(last)[::-1])
        tests[task] = sum(sample.tests for sample in samples[task])
    for task, own in samples.items():
        found = {
            lesson.id: lesson for sample in own for lesson in sample.lessons(sum(tests.values()))
        }
        with store.transaction():
            for old in lesson_table.select(_CONDITIONS, task):
                for sample in own:
                    if old.id not in found and old.when and sample.phase == old.phase:
                        then = sample.tally(old.code, old.when)
                        hits, count = then.hits + then.otherwise[0], then.count + then.otherwise[1]
                        odds = chance(then.hits, then.count, hits, count)
                        if then.count >= old.count and odds > _NO_LONGER_SIGNIFICANT:
                            lesson_table.save(old.model_copy(update={"tier": "archived"}))
            for lesson in found.values():
                lesson_table.restate(lesson, now)
            store.put("tests", {name: count for name, count in tests.items() if count})
            store.put("unmined", [name for name in store.get("unmined") if name != task])


def reflect(store: Store, data_dir: DataDir, now: float, *, mid_task: bool = False) -> Json:
    """Unless `mid_task`, it stops as soon as a task is running, and leaves the rest for later."""
    lesson_table = LessonTable(store)
    with LogReader(data_dir.log) as log, (data_dir.path / "lessons.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)

        def go_on() -> bool:
            return mid_task or not is_mid_task(log)

        newest = store.db.execute("SELECT coalesce(max(number), 0) FROM lessons").fetchone()[0]
        collect(store, log, go_on)
        trace.close_abandoned(store, now - DAY)
        count = distil_episodes(store, now, go_on)
        find_conditions(store, now, go_on)
        with store.transaction():
            archived = lesson_table.consolidate(now)
            store.drop_old_episodes()
            store.put("reflected", now)
        running = log.running()
        tables = {t["task"]: Table.model_validate(t) for t in (running.tables if running else ())}
        recoveries = lesson_table.select(
            f"WHERE task IN (SELECT value FROM json_each(?)) AND kind = 'recovery' AND {ACTIVE}",
            json.dumps(list(tables)),
        )
        new = lesson_table.select("WHERE number > ? ORDER BY confidence DESC LIMIT 100", newest)
        return {
            "episodes": count,
            "new_lessons": [lesson.view({}) for lesson in new],
            "archived": archived,
            "proposals": list(proposals.propose(recoveries, tables)),
            "postponed": not go_on(),
        }
