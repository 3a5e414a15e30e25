"""Which tasks go into training data, and the cases that cover them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from memory_layer.base.payload import Json
from memory_layer.cases.recording import Recording
from memory_layer.cases.row import CaseRow
from memory_layer.lessons.episode import Episode
from memory_layer.query.archive import Searchable
from memory_layer.timeline.events import Event
from memory_layer.timeline.filters import Query


def _overlapping(rows: Sequence[CaseRow], episodes: Iterable[Episode]) -> set[str]:
    """The cases that may have a part of one of these episodes, whichever task they are of."""
    spans: dict[str | None, list[tuple[float, float]]] = {}
    for each in episodes:
        spans.setdefault(each.robot_id, []).append((each.wall_time, each.wall_time + each.duration))
    arrays = {robot: np.array(own).T for robot, own in spans.items()}
    found = set()
    for row in (row for row in rows if row.robot_id in arrays):
        starts, ends = arrays[row.robot_id]
        if (
            (starts <= row.wall_time + row.duration) & (ends >= row.wall_time - row.duration)
        ).any():
            found.add(row.case_id)
    return found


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
        near = _overlapping(rows, self.episodes.values())
        self.cases = [r for r in rows if (r.robot_id, r.task_id) in wanted or r.case_id in near]
        self._starts: dict[tuple[str, str], Event] = {}

    def _start_of(self, robot_id: str, task_id: str) -> Event | None:
        """From a case that has been read, or else from its episode."""
        if (key := (robot_id, task_id)) not in self._starts and key in self.episodes:
            for each in self.archive.episode_events(self.episodes[key]):
                if each.type == "start" and each.phase is None:
                    return self._starts.setdefault(key, each.as_event())
        return self._starts.get(key)

    def spans(self, recording: Recording) -> Iterator[tuple[str, float, float]]:
        """The id, start and end of each task that was under way in a case."""
        robot_id = recording.manifest.robot_id
        own = [
            e for e in recording.events if e.task_id and e.scope == "task" and e.origin != "emit"
        ]
        started = {event.task_id or "": event for event in own if event.type == "start"}
        self._starts |= {(robot_id, task_id): event for task_id, event in started.items()}
        earlier = (str(task.get("task_id")) for task in recording.opening.tasks)
        for task_id in dict.fromkeys([*earlier, *started]):
            if start := self._start_of(robot_id, task_id):
                ends = (recording.when(e) for e in own if e.task_id == task_id and e.ends_task)
                yield task_id, recording.when(start), next(ends, np.inf)

    def about(self, recording: Recording, task_id: str | None) -> Json | None:
        """From its episode; or for an imported case, or with no task, as far as the cases tell."""
        key = (recording.manifest.robot_id, task_id or "")
        if key in self._known:
            return self.episodes[key].row() if key in self.episodes else None
        row = self._unlogged.get((key[0], task_id))
        return row.model_dump() | {"episode_id": task_id} if row else None
