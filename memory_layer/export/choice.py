"""Which tasks go into training data, and the cases that cover them."""

from collections.abc import Iterator

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.cases.recording import Recording
from memory_layer.query.archive import Searchable
from memory_layer.timeline.filters import Query


def task_spans(recording: Recording) -> Iterator[tuple[str, float, float]]:
    """Each task's id, start and end."""
    own = [e for e in recording.events if e.task_id and e.scope == "task" and e.origin != "emit"]
    for start in (event for event in own if event.type == "start"):
        ends = (e for e in own if e.task_id == start.task_id and e.ends_task)
        yield start.task_id or "", recording.when(start), next(map(recording.when, ends), np.inf)


class TaskChoice:
    """The episodes that fit a query, and their cases, oldest first."""

    def __init__(self, archive: Searchable, query: Query) -> None:
        self.archive = archive
        every_episode = archive.episodes(Query(robot=query.robot), 0)
        self._known = {(each.robot_id, each.episode_id) for each in every_episode}
        self.episodes = {(e.robot_id, e.episode_id): e for e in archive.episodes(query, 0)}
        every = archive.cases(Query(robot=query.robot, version=query.version), 0)
        rows = [row for row in every if not row.rerun_of]
        self._unlogged = {(row.robot_id, row.task_id): row for row in archive.cases(query, 0)}
        wanted = self.episodes.keys() | (self._unlogged.keys() - self._known)
        self.cases = [row for row in rows if (row.robot_id, row.task_id) in wanted]

    def about(self, recording: Recording, task_id: str | None) -> Json | None:
        """From its episode; or for an imported case, or with no task, as far as the cases tell."""
        key = (recording.manifest.robot_id, task_id or "")
        if key in self._known:
            return self.episodes[key].row() if key in self.episodes else None
        row = self._unlogged.get((key[0], task_id))
        return row.model_dump() | {"episode_id": task_id} if row else None
