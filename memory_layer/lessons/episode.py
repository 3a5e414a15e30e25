"""An episode, and how it is judged."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from memory_layer.base.payload import Json, Payload, Record, flatten
from memory_layer.base.secrets import mask_secrets
from memory_layer.base.text import shorten
from memory_layer.timeline.events import Event
from memory_layer.timeline.filters import Query


def scalars(values: Any) -> Json:
    """The inputs that a condition can be about, by their dotted names."""
    flat = flatten(mask_secrets(values or {}))
    return {name: value for name, value in flat if isinstance(value, str | int | float)}


class EpisodeAttempt(Payload):
    """An attempt, or an agent's step that can fail."""

    phase: str
    ok: bool
    code: str | None = None
    inputs: Json = {}
    signals: Json = {}
    action: str | None = Field(None, description="What an agent did in it.")
    then: str | None = Field(None, description="What was done about its failure.")


class EpisodeTakeover(Payload):
    """A takeover during an episode."""

    phase: str | None
    code: str | None = Field(description="Of the failure before it.")
    reason: str | None
    notes: list[str]
    resumed_phase: str | None
    tries_before: int | None = Field(None, description="Of its episode's. Not in release 0.1.0.")


class EpisodeEvent(Record):
    """An episode's copy of an event. A robot's has all of an Event's fields, an agent's these."""

    seq: int
    id: str
    parent: str | None
    type: str
    source: str
    wall_time: float
    data: Json
    phase: str | None = None
    code: str | None = None

    @classmethod
    def of(cls, event: Event) -> "EpisodeEvent":
        return cls.model_validate(event.model_dump(mode="json"))

    def as_event(self) -> Event:
        """Only a robot's can be one."""
        return Event.model_validate(self.model_dump())


class Episode(Payload):
    """One finished task or agent run, with its outcome."""

    episode_id: str
    task: str
    goal: str
    origin: str = Field(description="robot or agent.")
    robot_id: str | None = None
    work_order: str | None = None
    version: str | None = None
    era: str = Field("", description="Changes when the software or a model does.")
    wall_time: float
    duration: float
    outcome: str = Field(description="succeeded, failed, aborted or interrupted.")
    code: str | None = None
    tries: list[EpisodeAttempt] = []
    takeovers: list[EpisodeTakeover] = []
    actions: list[str] = []
    phases: list[str] = []
    verdict: str = ""
    reward: float = 0
    judged_by: str = Field("rules", description="rules or caller.")
    summary: str = ""

    @property
    def went_well(self) -> bool:
        return self.reward >= 0.5 if self.judged_by == "caller" else self.outcome == "succeeded"

    def first_tries(self) -> dict[str, EpisodeAttempt]:
        return {each.phase: each for each in reversed(self.tries)}

    def fits(self, query: Query) -> bool:
        stages = [(None, self.code), *((each.phase, each.code) for each in self.tries)]
        return query.fits(self, self.episode_id, stages) and query.outcome in (None, self.outcome)

    def row(self) -> Json:
        return self.model_dump(exclude={"tries", "takeovers", "actions"})


def judge(
    episode: Episode,
    usual_duration: float | None,
    reward: float | None = None,
    verdict: str | None = None,
) -> None:
    """A success starts at 1, and loses a share for each setback, takeover and delay."""
    failures = [each for each in episode.tries if not each.ok]
    if episode.outcome == "succeeded":
        pace = 1.0
        if usual_duration and episode.duration:
            pace = min(1, 1.2 * usual_duration / episode.duration)
        own = max(0.25, 0.85 ** len(failures) * 0.6 ** len(episode.takeovers) * max(0.7, pace**0.5))
        episode.verdict = (
            "assisted" if episode.takeovers else "recovered" if failures else "success"
        )
    else:
        done = {each.phase for each in episode.tries if each.ok}
        own = 0.2 * len(done) / max(1, len(episode.phases)) / (1 + len(episode.takeovers))
        episode.verdict = "failure"
    episode.reward = round(own, 3) if reward is None else reward
    episode.verdict = verdict or episode.verdict
    episode.judged_by = "rules" if reward is None and verdict is None else "caller"
    episode.summary = _summary(episode, failures)


def _summary(episode: Episode, failures: Sequence[EpisodeAttempt]) -> str:
    setbacks = dict.fromkeys(
        " in ".join(filter(None, (each.code, each.phase))) for each in failures
    )
    parts = [
        f"{shorten(episode.goal, 100)} "
        f"{episode.outcome}{f' ({episode.code})' if episode.code else ''} after "
        f"{episode.duration:.1f} s",
        *([f"failures: {', '.join(setbacks)}"] if failures else []),
        *([f"takeovers: {len(episode.takeovers)}"] if episode.takeovers else []),
    ]
    return shorten(" ".join("; ".join(parts).split()), 300)
