"""The recoveries, operators' fixes and approaches that one task's episodes show.

They are worked out anew from the latest episodes each time, since a later outcome can change which
input mattered, and which notes are one lesson.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memory_layer.lessons.episode import Episode, EpisodeTakeover
from memory_layer.lessons.input_changes import changes_that_matter
from memory_layer.lessons.lesson import SOURCES_KEPT, Lesson, LessonUse
from memory_layer.lessons.recovery import WITH_INPUTS
from memory_layer.lessons.remedies import Remedy, remedies_in
from memory_layer.lessons.wordings import Embed, first_wordings

_MOST_ACTIONS, _MOST_WORDINGS = 12, 10
_THEN = ", then "


@dataclass
class LessonEvidence:
    """A lesson, and its uses, oldest first."""

    lesson: Lesson
    uses: list[LessonUse] = field(default_factory=list)


class _Tally:
    """Gathers uses into lessons, by their keys."""

    def __init__(self) -> None:
        self.found: dict[object, LessonEvidence] = {}

    def add(
        self, key: object, episode: Episode, ok: bool | None, said: Iterable[str], **about: str
    ) -> Lesson:
        """`said` is how this use was worded. A lesson keeps the first, and lists the others."""
        if key not in self.found:
            self.found[key] = LessonEvidence(Lesson.model_validate(about | {"task": episode.task}))
        lesson = self.found[key].lesson
        self.found[key].uses.append(LessonUse(episode.episode_id, episode.wall_time, ok))
        lesson.hits, lesson.count = lesson.hits + bool(ok), lesson.count + (ok is not None)
        lesson.origin, lesson.era, lesson.version = episode.origin, episode.era, episode.version
        if lesson.episodes[-1:] != [episode.episode_id]:
            lesson.episodes = [*lesson.episodes, episode.episode_id][-SOURCES_KEPT:]
        for text in said:
            is_known = text.casefold() in lesson.topic.casefold()
            if not is_known and len(lesson.wordings) < _MOST_WORDINGS:
                lesson.wordings.append(text)
        return lesson


def _merged(uses: Iterable[tuple[str, bool | None]], embed: Embed | None) -> dict[str, str]:
    outcomes: dict[str, list[bool]] = {}
    for text, ok in uses:
        outcomes.setdefault(text, []).extend([] if ok is None else [ok])
    return first_wordings(outcomes, embed)


def _score(remedies: Sequence[Remedy]) -> tuple[int, int]:
    return sum(bool(each.ok) for each in remedies), sum(each.ok is not None for each in remedies)


def _recoveries(tally: _Tally, remedies: Sequence[Remedy], embed: Embed | None) -> list[Remedy]:
    """For one failure. Gives the plain retries, which the rest are measured against."""
    tried = [each for each in remedies if each.action and each.ok is not None]
    # A table's actions name its phases, and only an agent's are free text.
    firsts = _merged(((r.action, r.ok) for r in tried if r.episode.origin == "agent"), embed)
    by_action: dict[str, list[Remedy]] = {}
    for remedy in tried:
        by_action.setdefault(firsts.get(remedy.action, remedy.action), []).append(remedy)
    plain, others = [], []
    for action, own in by_action.items():
        named = changes_that_matter([(each.changes, bool(each.ok)) for each in own])
        for remedy, changes in zip(own, named, strict=True):
            how = " and ".join(change.text for change in changes)
            about = {"phase": remedy.phase, "code": remedy.code, "kind": "recovery"}
            about["action"] = f"{action}{WITH_INPUTS}{how}" if how else action
            key = tuple(map(str.casefold, about.values()))
            lesson = tally.add(key, remedy.episode, remedy.ok, [remedy.action], **about)
            lesson.sums_fixes = bool(remedy.takeovers) and (lesson.sums_fixes or lesson.count == 1)
            if remedy.is_repeat and not changes:
                plain.append((remedy, lesson))
            else:
                others.append(lesson)
    retries, of_retries = [remedy for remedy, _ in plain], {id(lesson) for _, lesson in plain}
    score = _score(retries)
    for lesson in others:
        lesson.otherwise = (0, 0) if id(lesson) in of_retries else score
    return retries


def _note(held: EpisodeTakeover) -> str:
    return "; ".join(held.notes)


def _fixes(
    tally: _Tally, remedies: Sequence[Remedy], retries: Sequence[Remedy], embed: Embed | None
) -> None:
    """Operators' notes on one failure, against plain retries or else takeovers with no note."""
    every = [(remedy, held) for remedy in remedies for held in remedy.takeovers]
    notes = _merged(((_note(held), remedy.ok) for remedy, held in every), embed)
    reasons = _merged(((held.reason or "", None) for _, held in every), embed)
    unnoted = [r for r in remedies if r.takeovers and not any(map(_note, r.takeovers))]
    plain_score, unnoted_score = _score(retries), _score(unnoted)
    for remedy, held in every:
        note, reason = notes[_note(held)], reasons[held.reason or ""]
        resumed = held.resumed_phase and f"resumed at {held.resumed_phase}"
        if not (note or resumed or reason):
            continue
        action = "; ".join(filter(None, (note, resumed))) or "no note was left"
        about = {"kind": "operator", "phase": remedy.phase, "code": remedy.code, "action": action}
        # Where a code says what was wrong, one fix is one lesson whatever reason was given.
        key = (*map(str.casefold, about.values()), "" if note and remedy.code else reason)
        said = (_note(held), held.reason or "")
        lesson = tally.add(key, remedy.episode, remedy.ok, said, **about, about=reason)
        lesson.of_next_attempt = True
        lesson.otherwise = unnoted_score if note and not retries else plain_score


def _approaches(tally: _Tally, episodes: Sequence[Episode], embed: Embed | None) -> None:
    own = [each for each in episodes if 0 < len(each.actions) <= _MOST_ACTIONS]
    own = [each for each in own if each.outcome in ("succeeded", "failed")]
    firsts = _merged(((text, each.went_well) for each in own for text in each.actions), embed)
    for episode in own:
        action = _THEN.join(firsts[text] for text in episode.actions)
        about = {"kind": "approach", "action": action, "about": episode.goal}
        said = [_THEN.join(episode.actions)]
        tally.add(action.casefold(), episode, episode.went_well, said, **about)


def distil(
    latest: Sequence[Episode], with_setbacks: Sequence[Episode], embed: Embed | None
) -> list[LessonEvidence]:
    """Both are oldest first. The second reaches further back, so that a rare failure adds up."""
    tally, by_failure = _Tally(), dict[tuple[str, str], list[Remedy]]()
    for episode in with_setbacks:
        for remedy in remedies_in(episode):
            by_failure.setdefault((remedy.phase, remedy.code), []).append(remedy)
    for remedies in by_failure.values():
        _fixes(tally, remedies, _recoveries(tally, remedies, embed), embed)
    _approaches(tally, latest, embed)
    return list(tally.found.values())
