"""A finished task, read from the log as an episode."""

import bisect
import re
from collections.abc import Iterator, Sequence

from memory_layer.base.ids import digest
from memory_layer.base.payload import Json
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.text import in_brief
from memory_layer.lessons.episode import (
    Episode,
    EpisodeAttempt,
    EpisodeEvent,
    EpisodeTakeover,
    scalars,
)
from memory_layer.lessons.recovery import RecoveryAction
from memory_layer.tasks.attempts import AttemptRecord, attempts_in
from memory_layer.tasks.state import TaskRecord
from memory_layer.tasks.stored import read_takeover
from memory_layer.timeline.events import Event
from memory_layer.timeline.log import LogReader

MAX_EVENTS = 20_000
_OF_THE_SOFTWARE = re.compile("model|version|software|policy|firmware|weights|checkpoint")


_Judged = list[tuple[AttemptRecord, Event]]


def era_of(log: LogReader, seq: int, version: str | None) -> str:
    """From the version, and the last that was announced of any model or software."""
    said = sorted(
        (e.source, e.code or "", repr(e.data), e.ref or "")
        for e in log.announcements(seq)
        if _OF_THE_SOFTWARE.search((e.code or "").lower())
    )
    return digest(version, said)[:12]


def era_now(log: LogReader) -> str | None:
    running = log.running()
    return era_of(log, log.last_seq(), running.version) if running else None


def _judged(own: Sequence[Event]) -> _Judged:
    """The attempts that have a result of their own or that crashed, each with that event."""
    ended = ((attempt, attempt.result) for attempt in attempts_in(own) if attempt.result)
    return [
        (attempt, result)
        for attempt, result in ended
        if result.type == "interrupt"
        or (result.scope == "action" and result.type in ("success", "fail"))
    ]


def _tries(task: TaskRecord, own: Sequence[Event], judged: _Judged) -> Iterator[EpisodeAttempt]:
    places = {event.id: place for place, event in enumerate(own, 1)}
    for attempt, result in judged:
        ok, after = result.type == "success", places[result.id]
        then = None if ok else RecoveryAction.after(result, own[after : after + 49])
        yield EpisodeAttempt(
            phase=attempt.phase,
            ok=ok,
            code=None if ok else result.code,
            inputs=scalars({"scene_id": task.scene_id, **attempt.slots, **attempt.inputs}),
            signals=scalars(attempt.signals),
            then=str(then) if then else None,
        )


def _takeovers(
    task_id: str, own: Sequence[Event], judged: _Judged, log: LogReader
) -> Iterator[EpisodeTakeover]:
    for event in own:
        if held := read_takeover(log, event.takeover_id):
            before = [result for _, result in judged if result.seq < event.seq]
            resumed = (each.resumed_phase for each in held.tasks if each.task_id == task_id)
            yield EpisodeTakeover(
                phase=event.phase,
                code=before[-1].code if before and before[-1].type != "success" else None,
                reason=held.reason,
                notes=held.notes()[:10],
                resumed_phase=next(resumed, None),
                tries_before=len(before),
            )


def place_takeovers(episode: Episode, events: Sequence[EpisodeEvent]) -> None:
    """For an episode of release 0.1.0, which did not say where among its tries they came."""
    own = [event.as_event() for event in events]
    own = [event for event in own if event.origin != "emit"]
    results = [result.seq for _, result in _judged(own) if result.type != "interrupt"]
    starts = [event.seq for event in own if event.takeover_id]
    for held, start in zip(episode.takeovers, starts, strict=False):
        held.tries_before = bisect.bisect(results, start)


def goal_of(task: str, slots: Json, events: Sequence[Event]) -> str:
    """What a `goal` event said, or else the task's name with its slots."""
    said = (e.data.get("message") or e.data.get("goal") for e in events if e.type == "goal")
    return str(next(said, None) or f"{task} {in_brief(mask_secrets(slots))}".strip())


def read_episode(task: TaskRecord, log: LogReader) -> tuple[Episode, list[Event]]:
    events = log.latest(MAX_EVENTS, task_id=task.task_id)
    own = [event for event in events if event.origin != "emit"]
    first, last = (own[0], own[-1]) if own else (None, None)
    duration = 0.0
    if first and last:
        duration = last.wall_time - first.wall_time
        if first.epoch == last.epoch:
            duration = last.window_time - first.window_time
    judged = _judged(own)
    episode = Episode(
        **task.model_dump(
            include={"task", "robot_id", "work_order", "version", "wall_time", "code"}
        ),
        episode_id=task.task_id,
        goal=goal_of(task.task, task.slots, events),
        origin="robot",
        era=era_of(log, first.seq if first else 0, task.version),
        duration=max(0, duration),
        outcome=task.status,
        tries=list(_tries(task, own, judged)),
        takeovers=list(_takeovers(task.task_id, own, judged, log)),
        phases=list(dict.fromkeys([*(e.phase for e in events if e.phase), *task.table["phases"]])),
    )
    return episode, events


def given_reward(events: Sequence[Event]) -> tuple[float | None, str | None]:
    """From the last `reward` event of scope `task`."""
    for event in reversed(events):
        reward, verdict = event.data.get("reward"), event.data.get("verdict")
        is_valid = isinstance(reward, int | float) and 0 <= reward <= 1
        if (event.type, event.scope) == ("reward", "task") and is_valid and reward is not None:
            return float(reward), verdict if isinstance(verdict, str) else None
    return None, None
