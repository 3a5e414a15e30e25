"""Edits to the retry and rollback tables that the lessons argue for. A person makes them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memory_layer.base.payload import Json
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.recovery import RecoveryAction, RecoveryKind
from memory_layer.tasks.table import Table, TableRow
from memory_layer.tasks.timeouts import INTERRUPTS

_FEWEST_TO_DROP, _FEWEST_TO_ADD = 10, 5


def _allows(rows: Sequence[TableRow], lesson: Lesson) -> Any:
    row = next((row for row in rows if row.matches(lesson.phase, lesson.code)), None)
    return row if row and row.limit else None


def _edit(lesson: Lesson, action: RecoveryAction, table: Table) -> tuple[str, Json] | None:
    row: Json = {"phase": lesson.phase, "code": lesson.code}
    retry = _allows(table.retry, lesson)
    rollback = _allows(table.rollback, lesson)
    if lesson.count >= _FEWEST_TO_DROP and lesson.hits <= 0.1 * lesson.count:
        if retry and action == RecoveryAction(RecoveryKind.RETRY):
            return "retry", row | {"limit": 0}
        if rollback and action == RecoveryAction(RecoveryKind.ROLLBACK, rollback.to):
            return "rollback", row | {"to": rollback.to, "limit": 0}
    works = lesson.count >= _FEWEST_TO_ADD and lesson.hits >= 0.8 * lesson.count
    if works and action.kind is RecoveryKind.RESUME and action.phase in table.all_phases:
        if action.phase == lesson.phase:
            return "retry", row | {"limit": retry.limit + 1 if retry else 1}
        had = rollback.limit if rollback and rollback.to == action.phase else 0
        return "rollback", row | {"to": action.phase, "limit": had + 1}
    return None


def _summed(lessons: Sequence[Lesson]) -> Iterator[tuple[Lesson, RecoveryAction]]:
    """A table decides to retry, say, and not with which inputs. So those variants count as one."""
    variants: dict[tuple[str, str, str, RecoveryAction], list[Lesson]] = {}
    for lesson in lessons:
        if action := RecoveryAction.parse(lesson.action):
            variants.setdefault((lesson.task, lesson.phase, lesson.code, action), []).append(lesson)
    for (*_, action), own in variants.items():
        counts = {key: sum(getattr(each, key) for each in own) for key in ("hits", "count")}
        yield (
            own[0].model_copy(update={"action": str(action), "otherwise": (0, 0), **counts}),
            action,
        )


def propose(lessons: Sequence[Lesson], tables: Mapping[str, Table]) -> Iterator[Json]:
    """Each row belongs at the top of its table."""
    for lesson, action in _summed(lessons):
        table = tables.get(lesson.task)
        if not table or table.mode != "lead" or lesson.phase not in table.all_phases:
            continue
        if (
            "#" not in lesson.code
            and lesson.code not in INTERRUPTS
            and (edit := _edit(lesson, action, table))
        ):
            name, row = edit
            yield {"task": lesson.task, "table": name, "row": row, "evidence": lesson.sentence()}
