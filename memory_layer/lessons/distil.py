"""What one episode shows: each lesson that it bears on, and whether things then went well."""

from collections.abc import Iterator

from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json
from memory_layer.lessons.episode import Episode, EpisodeAttempt
from memory_layer.lessons.lesson import Lesson
from memory_layer.lessons.recovery import WITH_INPUTS

_MOST_ACTIONS = 12


def _adjustment(before: EpisodeAttempt, after: EpisodeAttempt) -> str:
    """How the inputs were changed, if only one or two clearly were."""
    changes = []
    for name in sorted(before.inputs.keys() & after.inputs.keys()):
        old, new = before.inputs[name], after.inputs[name]
        if isinstance(old, str | bool) or isinstance(new, str | bool):
            if without_ids(str(old)) != without_ids(str(new)):
                changes.append(f"{name} = {without_ids(str(new))}")
        elif abs(new - old) > 0.2 * max(abs(old), abs(new)):
            changes.append(f"{'higher' if new > old else 'lower'} {name}")
    return WITH_INPUTS + " and ".join(changes) if 0 < len(changes) <= 2 else ""


def observations(episode: Episode) -> Iterator[tuple[Lesson, bool]]:
    own: Json = episode.model_dump(include={"task", "origin", "era", "version"})
    succeeded = episode.outcome == "succeeded"
    for place, failed in enumerate(episode.tries):
        if not failed.ok and failed.then:
            again = next(
                (each for each in episode.tries[place + 1 :] if each.phase == failed.phase), None
            )
            if again or episode.outcome in ("succeeded", "failed"):
                action = failed.then + (_adjustment(failed, again) if again else "")
                about = {"phase": failed.phase, "code": without_ids(failed.code), "action": action}
                yield Lesson(kind="recovery", **own | about), again.ok if again else succeeded
    for held in episode.takeovers:
        done = [*held.notes, *([f"resumed at {held.resumed_phase}"] if held.resumed_phase else [])]
        if done or held.reason:
            where = {"phase": held.phase or "", "code": without_ids(held.code)}
            where["about"] = held.reason or ""
            action = "; ".join(done) or "no note was left"
            yield Lesson(kind="operator", action=action, **where, **own), succeeded
    if 0 < len(episode.actions) <= _MOST_ACTIONS and episode.outcome in ("succeeded", "failed"):
        good = episode.reward >= 0.5 if episode.judged_by == "caller" else succeeded
        action = ", then ".join(episode.actions)
        yield Lesson(kind="approach", action=action, about=episode.goal, **own), good
