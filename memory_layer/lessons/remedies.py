"""What was done about each failure or takeover in an episode, and how the next attempt went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory_layer.base.ids import without_ids
from memory_layer.lessons.episode import Episode, EpisodeAttempt, EpisodeTakeover
from memory_layer.lessons.input_changes import InputChange, changes_between
from memory_layer.lessons.recovery import RecoveryAction, RecoveryKind


@dataclass(frozen=True, eq=False)
class Remedy:
    """One use of a recovery's `action`, of takeovers, or of both. With no next attempt, no `ok`."""

    episode: Episode
    phase: str
    code: str
    ok: bool | None
    action: str = ""
    changes: tuple[InputChange, ...] = ()
    takeovers: tuple[EpisodeTakeover, ...] = ()
    is_repeat: bool = False  # whether it tried the same again, inputs aside


def _next_attempt(
    episode: Episode, phase: str, start: int, later_takeovers: Sequence[EpisodeTakeover]
) -> tuple[bool | None, EpisodeAttempt | None]:
    """From try number `start` on. What follows a further takeover is that one's result."""
    following = next(iter(later_takeovers), None)
    tries = episode.tries[start : following.tries_before if following else None]
    if again := next((each for each in tries if each.phase == phase), None):
        return again.ok, again
    if following and following.phase == phase:
        return False, None
    if tries:
        order = episode.phases
        if (
            phase in order and tries[0].phase in order[order.index(phase) :]
        ):  # it went on from there
            return tries[0].ok, None
        return (None if tries[-1].ok else False), None
    if following or episode.outcome not in ("succeeded", "failed"):
        return None, None
    return episode.outcome == "succeeded", None  # its last attempt had no result of its own


def _together(takeovers: Sequence[EpisodeTakeover]) -> Iterator[tuple[EpisodeTakeover, ...]]:
    """Those with no attempt between them, as when two operators hold a task."""
    group: list[EpisodeTakeover] = []
    for held in takeovers:
        if group and (group[-1].resumed_phase or group[-1].tries_before != held.tries_before):
            yield tuple(group)
            group = []
        group.append(held)
    if group:
        yield tuple(group)


def _after_failure(episode: Episode, place: int, takeovers: Sequence[EpisodeTakeover]) -> Remedy:
    failed = episode.tries[place]
    later = [held for held in takeovers if (held.tries_before or 0) > place]
    action = RecoveryAction.parse(failed.then or "") if episode.origin == "robot" else None
    own: tuple[EpisodeTakeover, ...] = ()
    if (
        action
        and action.kind is RecoveryKind.RESUME
        and later
        and later[0].tries_before == place + 1
    ):
        own = next(_together(later))
    ok, again = _next_attempt(episode, failed.phase, place + 1, later[len(own) :])
    same = ("retry", failed.action, str(RecoveryAction(RecoveryKind.RESUME, failed.phase)))
    return Remedy(
        episode,
        failed.phase,
        without_ids(failed.code),
        ok,
        failed.then or "",
        changes_between(failed.inputs, again.inputs) if again else (),
        own,
        is_repeat=failed.then in same and not own,
    )


def remedies_in(episode: Episode) -> list[Remedy]:
    takeovers = [held for held in episode.takeovers if held.tries_before is not None]
    failures = (place for place, each in enumerate(episode.tries) if not each.ok and each.then)
    found = [_after_failure(episode, place, takeovers) for place in failures]
    after_failures = {id(held) for remedy in found for held in remedy.takeovers}
    passed = 0
    for group in _together(takeovers):
        first, passed = group[0], passed + len(group)
        if id(first) not in after_failures:
            phase = first.phase or ""
            ok, _ = _next_attempt(episode, phase, first.tries_before or 0, takeovers[passed:])
            found.append(Remedy(episode, phase, without_ids(first.code), ok, takeovers=group))
    return found
