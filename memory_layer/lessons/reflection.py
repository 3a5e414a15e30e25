"""Going over what has happened since the last time: collect, distil and consolidate."""

import fcntl
import json
from collections.abc import Callable, Sequence

from memory_layer.base.data_dir import DataDir
from memory_layer.base.fisher import chance
from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json
from memory_layer.lessons import distil, failure_conditions, from_log, proposals, trace
from memory_layer.lessons.episode import Episode, EpisodeEvent
from memory_layer.lessons.lesson_table import ACTIVE, DAY, LessonTable
from memory_layer.lessons.store import Store
from memory_layer.lessons.wordings import Embed
from memory_layer.tasks.state import TaskRecord
from memory_layer.tasks.stored import open_tasks
from memory_layer.tasks.table import Table
from memory_layer.timeline.log import LogReader

_AT_ONCE = 50  # episodes in one transaction
_REMEMBERED = 1000  # episodes of a task, to find lessons in
_METHOD = 2  # with a new number, the stored episodes are distilled again
_NO_LONGER_SIGNIFICANT = 1e-3
_CONDITIONS = f"WHERE task = ? AND kind = 'condition' AND {ACTIVE}"


def is_mid_task(log: LogReader) -> bool:
    return any(task.status in ("running", "takeover") for task in open_tasks(log))


def _cursor(store: Store, log: LogReader) -> int:
    identity, seq = store.get("cursor") or (None, 0)
    return int(seq) if identity == log.identity() else 0


def has_work(store: Store, log: LogReader, now: float) -> bool:
    waiting = store.db.execute("SELECT 1 FROM episodes WHERE NOT distilled LIMIT 1").fetchone()
    is_outdated = store.get("reflected") and (store.get("method") or [None])[0] != _METHOD
    overdue = now - (store.get("reflected") or now) > DAY
    return bool(
        waiting
        or overdue
        or is_outdated
        or store.get("unmined")
        or log.closed("task", _cursor(store, log), 1)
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


def _count_uses_of_conditions(episode: Episode, lesson_table: LessonTable, now: float) -> None:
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
                _count_uses_of_conditions(episode, lesson_table, now)
                store.db.execute(
                    "UPDATE episodes SET distilled = 1 WHERE id = ?", (episode.episode_id,)
                )
            tasks = {episode.task for episode in episodes}
            store.put("unmined", sorted(tasks.union(store.get("unmined") or ())))
        count += len(episodes)
    return count


def _latest(store: Store, task: str, clause: str = "") -> list[Episode]:
    newest = f"WHERE task = ? AND distilled {clause} ORDER BY number DESC LIMIT {_REMEMBERED}"
    return list(store.each_episode(newest, task))[::-1]


def _find_remedies(
    store: Store, latest: Sequence[Episode], now: float, embed: Embed | None
) -> None:
    """One that these episodes taught before, and now do not, has become part of another."""
    task, lesson_table = latest[0].task, LessonTable(store)
    with_setbacks = _latest(store, task, "AND usual IS NULL")
    for episode in with_setbacks:
        if any(held.tries_before is None for held in episode.takeovers):
            from_log.place_takeovers(episode, store.events(episode.episode_id))
    found = {each.lesson.id: each for each in distil.distil(latest, with_setbacks, embed)}
    recent = {episode.episode_id for episode in latest}
    every = recent.union(episode.episode_id for episode in with_setbacks)
    with store.transaction():
        for old in lesson_table.select(
            f"WHERE task = ? AND kind != 'condition' AND {ACTIVE}", task
        ):
            read = recent if old.kind == "approach" else every
            if old.id not in found and not read.isdisjoint(old.episodes):
                lesson_table.save(old.model_copy(update={"tier": "archived", "episodes": []}))
        for each in found.values():
            lesson_table.restate_evidence(each.lesson, each.uses, now)


def find_lessons(
    store: Store, now: float, go_on: Callable[[], bool], embed: Embed | None = None
) -> None:
    """For the tasks that have new episodes; or for all, if the method has changed."""
    with store.transaction():
        if store.get("method") != (method := [_METHOD, embed is not None]):
            tasks = store.db.execute("SELECT DISTINCT task FROM episodes WHERE distilled")
            store.put("unmined", [task for (task,) in tasks])
            store.put("method", method)
    samples, lesson_table, tests = {}, LessonTable(store), store.get("tests") or {}
    for task in store.get("unmined") or ():
        if not go_on():
            return
        if latest := _latest(store, task):
            _find_remedies(store, latest, now, embed)
        samples[task] = failure_conditions.samples_of(latest)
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


def reflect(
    store: Store,
    data_dir: DataDir,
    now: float,
    *,
    mid_task: bool = False,
    embed: Embed | None = None,
) -> Json:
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
        find_lessons(store, now, go_on, embed)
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
