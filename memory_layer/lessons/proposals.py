"""Edits to the retry and rollback tables that the lessons argue for. A person makes them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memory_layer.lessons.lesson import Lesson
from memory_layer.tasks.table import Table, TableRow

_FEWEST_TO_DROP, _FEWEST_TO_ADD = 10, 5
_BY_OPERATOR, _ROLLED_BACK = "an operator resumes at ", "roll back to "


def _allows(rows: Sequence[TableRow], lesson: Lesson) -> Any:
    row = next((row for row in rows if row.matches(lesson.phase, lesson.code)), None)
    return row if row and row.limit else None


def _edit(lesson: Lesson, table: Table) -> tuple[str, dict[str, Any]] | None:
    row: dict[str, Any] = {"phase": lesson.phase, "code": lesson.code}
    retry = _allows(table.retry, lesson)
    rollback = _allows(table.rollback, lesson)
    if lesson.count >= _FEWEST_TO_DROP and lesson.hits <= 0.1 * lesson.count:
        if retry and lesson.action == "retry":
            return "retry", row | {"limit": 0}
        if rollback and lesson.action == _ROLLED_BACK + rollback.to:
            return "rollback", row | {"to": rollback.to, "limit": 0}
    target = lesson.action.removeprefix(_BY_OPERATOR)
    if (
        lesson.count >= _FEWEST_TO_ADD
        and lesson.hits >= 0.8 * lesson.count
        and target in table.all_phases
    ):
        if target == lesson.phase:
            return "retry", row | {"limit": retry.limit + 1 if retry else 1}
        return "rollback", row | {
            "to": target,
            "limit": rollback.limit + 1 if rollback and rollback.to == target else 1,
        }
    return None


def _summed(lessons: Sequence[Lesson]) -> Iterator[Lesson]:
    """A table decides to retry, say, and not with which inputs. So those variants count as one."""
    variants: dict[tuple[str, ...], list[Lesson]] = {}
    for lesson in lessons:
        action = lesson.action.partition(" with ")[0]
        variants.setdefault((lesson.task, lesson.phase, lesson.code, action), []).append(lesson)
    for (*_, action), own in variants.items():
        counts = {key: sum(getattr(each, key) for each in own) for key in ("hits", "count")}
        yield own[0].model_copy(update={"action": action, **counts})


def propose(lessons: Sequence[Lesson], tables: Mapping[str, Table]) -> Iterator[dict[str, Any]]:
    """Each row belongs at the top of its table."""
    for lesson in _summed(lessons):
        table = tables.get(lesson.task)
        if (
            table
            and table.mode == "lead"
            and lesson.phase in table.all_phases
            and "#" not in lesson.code
            and (edit := _edit(lesson, table))
        ):
            yield {
                "task": lesson.task,
                "table": edit[0],
                "row": edit[1],
                "evidence": lesson.sentence(),
            }
